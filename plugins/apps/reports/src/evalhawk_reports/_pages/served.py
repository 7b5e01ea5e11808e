"""What differs when the web app serves a page."""

import re
from collections.abc import Mapping, Sequence

from attrs import Factory, frozen

_QUOTED = re.compile(r"(?<!\w)'[^']*'")
_COMMAND = re.compile(r"(?<![\w-])--[a-z]|`evalhawk ")
_LAUNCH = re.compile(r"`evalhawk ui|llama-server|llama\.cpp")  # no page can start a program
_ASIDE = re.compile(r" \(`[^`]*`\)")
_SENTENCE_END = re.compile(r"(?<=[.?!]) (?=[A-Z'`\d])|\n(?=[A-Z])")


@frozen(kw_only=True)
class Served:
    rows: str  # the address that gives the page's rows
    query: str = ""  # that gives this page again, without its filter of rows
    label: str = ""  # the address at which to label them
    by: Sequence[str] = ()  # the columns that the reader chose to slice by
    thresholds: Mapping[str, float] = Factory(dict[str, float])  # that the reader gave, by judge


def without_flags(message: str) -> str:
    """Keep what a message says is so, and leave out its advice for the command line.

    The first clause always stays, so that no warning is lost whole.
    """
    message = _ASIDE.sub("", message.replace("that --max-errors allows", "that the run allows"))
    kept = []
    for sentence in _SENTENCE_END.split(message):
        clauses = sentence.split("; ")
        plain = [each for each in clauses if not _is_shell_advice(each)]
        if not kept and clauses[0] not in plain:
            plain.insert(0, clauses[0])
        if plain:
            kept.append(sentence if plain == clauses else "; ".join(plain).rstrip(".") + ".")
    return " ".join(kept)


def _is_shell_advice(clause: str) -> bool:
    return bool(_COMMAND.search(_QUOTED.sub("", clause))) and not _LAUNCH.search(clause)
