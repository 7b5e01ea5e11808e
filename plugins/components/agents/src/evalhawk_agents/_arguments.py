"""Compares a call's arguments with the expected ones."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from attrs import frozen

from evalhawk_checks.internal import same_json
from evalhawk_kernel import ExpectedCall

from ._steps import shown

Arguments = Literal["exact", "superset", "subset", "ignore"]

# BFCL's answers assume that these are ignored, which is safe only away from numbers.
_MARKS = re.compile(r"[ ,./_*^-]+")
_THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}(?:,\d{3})+(?!,?\d)")
_DATE = re.compile(r"\b(?:\d{4}([/.-])\d\d?\1\d\d?|\d\d?([/.-])\d\d?\2\d{4})\b")


@frozen
class Comparison:
    mode: Arguments
    ignored: tuple[str, ...]
    ignore_case: bool

    def differences(self, given: Any, expected: ExpectedCall) -> Iterator[str]:
        """Yield a phrase for each way in which the `given` arguments are not those expected."""
        wanted = expected.get("accepted", expected.get("arguments"))
        if self.mode == "ignore" or wanted is None:
            return
        given = {} if given in ("", None) else given
        if not (isinstance(given, dict) and isinstance(wanted, dict)):
            if not self._is_same(given, wanted):
                yield f"has the arguments {shown(given)}, not {shown(wanted)}"
            return
        has_choices = "accepted" in expected
        for name, value in wanted.items():
            if name in self.ignored:
                continue
            if name not in given:
                if self.mode != "subset" and not (has_choices and "" in value):
                    yield f"lacks '{name}'"
            elif has_choices:
                if not _is_accepted(given[name], value):
                    choices = " or ".join(shown(each) for each in value if each != "")
                    yield f"has {name}={shown(given[name])}, not {choices or 'nothing'}"
            elif not self._is_same(given[name], value):
                yield f"has {name}={shown(given[name])}, not {shown(value)}"
        if self.mode != "superset":
            extra = [name for name in given if name not in wanted and name not in self.ignored]
            yield from (f"has the unexpected argument '{name}'" for name in extra)

    def _is_same(self, given: Any, wanted: Any) -> bool:
        return same_json(given, wanted, str.casefold if self.ignore_case else str)


def _is_accepted(given: Any, choices: list[Any]) -> bool:
    return any(_fits(given, choice) for choice in choices)


def _fits(given: Any, choice: Any) -> bool:
    if same_json(given, choice, _as_bfcl_compares):
        return True
    if isinstance(given, list) and isinstance(choice, list):
        return len(given) == len(choice) and all(map(_fits, given, choice))
    if isinstance(given, dict) and _has_choices(choice):
        return given.keys() <= choice.keys() and all(
            _is_accepted(given[key], each) if key in given else "" in each
            for key, each in choice.items()
        )
    return False


def _has_choices(choice: Any) -> bool:
    """An accepted object lists the accepted values of each of its own keys."""
    values = choice.values() if isinstance(choice, Mapping) else ()
    return bool(values) and all(isinstance(each, list) for each in values)


def _as_bfcl_compares(text: str) -> str:
    plain = _THOUSANDS.sub(lambda number: number[0].replace(",", ""), text.strip())
    plain = _DATE.sub(lambda date: re.sub("[/.]", "-", date[0]), plain)
    return _MARKS.sub(_meaningful, plain).casefold().replace("'", '"') or text


def _meaningful(found: re.Match[str]) -> str:
    """Keep the marks without which a number would be another: 1/2 is not 12, nor x^2 x*2."""
    text, (start, end) = found.string, found.span()
    before, after = text[max(0, start - 2) : start], text[end : end + 1]
    marks = re.sub(r"[ ,_]|\.(?!$)", "", found[0]).replace("**", "^")
    if not after.isdigit():
        return re.sub(r"[^/^]", "", marks) if before[-1:].isdigit() and after else ""
    if before[-1:].isdigit():
        return marks or " "
    is_hyphen = found[0] == "-" and len(before) == 2 and before.isalpha()  # as in COVID-19
    return "" if is_hyphen else marks
