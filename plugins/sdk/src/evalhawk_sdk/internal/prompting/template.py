"""Text with `{name}` placeholders, checked when loaded and substituted once."""

from collections.abc import Collection, Mapping
from pathlib import Path
from string import Formatter

from evalhawk_kernel import InputError

from ..files.text import open_text
from ..messages.suggest import did_you_mean

_BRACES = "Write {{ and }} for literal braces."


class Template:
    """Placeholders are plain names, so a template can reach no attribute or item.

    A mistake raises ValueError, with a message that starts with `title`.
    """

    def __init__(self, text: str, known: Collection[str], title: str) -> None:
        self.text = text
        try:
            fields = [field[1:] for field in _parsed(text) if field[1] is not None]
            for name, layout, _ in fields:
                if not (name and name.isidentifier()) or "{" in (layout or ""):
                    raise ValueError(f"{{{name}}} is not a plain placeholder")
                if name not in known:
                    hint = did_you_mean(name, known)
                    raise ValueError(f"unknown placeholder {{{name}}}. {hint}".rstrip(" ."))
            self.names = frozenset(name for name, _, _ in fields if name)
            self.fill(dict.fromkeys(self.names, ""))
        except ValueError as error:
            cause = str(error) if str(error).endswith("?") else f"{error}."
            raise ValueError(f"{title}: {cause} {_BRACES}") from error
        # Those with a format or a conversion, as in {name:.80}, which may cut the value.
        self.formatted = frozenset(name for name, *changes in fields if name and any(changes))

    def fill(self, values: Mapping[str, str]) -> str:
        return self.text.format_map(values)


def read_prompt_file(path: Path, encoding: str | None) -> str:
    """Return a prompt's text from a user's file, with its line ends. An empty file is refused."""
    with open_text(path, encoding=encoding) as file:
        text = file.read()
    if not text.strip():
        raise InputError(f"{path} is empty. Put the prompt's text in it.")
    return text


def _parsed(text: str) -> list[tuple[str, str | None, str | None, str | None]]:
    try:
        return list(Formatter().parse(text))
    except ValueError:
        raise ValueError("a brace has no partner") from None
