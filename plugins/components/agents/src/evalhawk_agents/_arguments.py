"""Compares a call's arguments with the expected ones."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from attrs import frozen

from evalhawk_checks.internal import same_json
from evalhawk_kernel import ExpectedCall

from ._steps import shown

Arguments = Literal["exact", "superset", "subset", "ignore"]

# BFCL's answers assume that these are ignored. A leading sign and a decimal point are kept.
_IGNORED_BY_BFCL = re.compile(r"[ ,/_*^]|(?<!^)-|-(?![\d.])|\.(?!\d)")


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
    return _IGNORED_BY_BFCL.sub("", text.strip()).casefold().replace("'", '"') or text
