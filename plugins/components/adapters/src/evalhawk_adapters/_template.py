"""Text with `{name}` placeholders, checked when loaded and substituted once."""

from collections.abc import Collection, Mapping
from string import Formatter

from evalhawk_sdk.internal.messages.suggest import did_you_mean

_BRACES = "Write {{ and }} for literal braces."


class Template:
    """Placeholders are plain names, so a template can reach no attribute or item."""

    def __init__(self, text: str, known: Collection[str], key: str) -> None:
        self.text = text
        try:
            fields = [field for field in Formatter().parse(text) if field[1] is not None]
        except ValueError as error:
            raise ValueError(f"{key}: {error}. {_BRACES}") from error
        for _, name, layout, _ in fields:
            if not name or not name.isidentifier() or "{" in (layout or ""):
                raise ValueError(f"{key}: {{{name}}} is not a plain placeholder. {_BRACES}")
            if name not in known:
                hint = did_you_mean(name, known)
                raise ValueError(f"{key}: unknown placeholder {{{name}}}. {hint}")
        self.names = frozenset(name for _, name, _, _ in fields if name)
        try:
            self.fill(dict.fromkeys(self.names, ""))
        except ValueError as error:
            raise ValueError(f"{key}: {error}. {_BRACES}") from error

    def fill(self, values: Mapping[str, str]) -> str:
        return self.text.format_map(values)
