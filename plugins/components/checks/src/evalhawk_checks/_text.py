"""Checks of plain text: exact match, contains, regex, one-of and length."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal

import regex

from evalhawk_kernel import Case, Criterion, InputError, Verdict

from ._check import Check, listed, references
from ._fields import search_places
from ._normalising import as_typed, comparable, composed, normalised
from ._patterns import compiled, find
from ._words import count_words, has_whole

_BY_CODE = regex.compile(r"\\[uUxN]|(?i:\\p\{(?:Cf|P[dif]|Zs)\}|ascii[:}])")
_COUNTERS: dict[str, Callable[[str], int | None]] = {
    "characters": len,
    "words": count_words,
    "lines": lambda text: sum(bool(line.strip()) for line in text.splitlines()),
    "sentences": lambda text: _pieces(r"[.!?](?=[\"'\u201d)]?(?:\s|$))|[\u3002\uff01\uff1f]", text),
    "paragraphs": lambda text: _pieces(r"\n[^\S\n]*\n", text),
}


def _pieces(separator: str, text: str) -> int:
    return sum(any(map(str.isalnum, piece)) for piece in regex.split(separator, text))


class ExactMatch(Check):
    """Holds when the text equals one of the row's references."""

    judge_id = "exact-match"
    question = "Does the text equal a reference?"

    def __init__(
        self,
        *,
        ignore_case: bool = False,
        loose: bool = False,
        field: str = "output",
        criteria: Sequence[Criterion] = (),
    ) -> None:
        super().__init__(field, criteria, (ignore_case, loose), needs=("reference",))
        self._form = {"ignore_case": ignore_case, "loose": loose}

    def _examine(self, text: str, case: Case) -> Verdict:
        accepted = {comparable(each, **self._form) for each in references(case)}
        equal = comparable(text, **self._form) in accepted
        return Verdict(value=equal, reason=f"It equals {'a' if equal else 'no'} reference.")


class OneOf(Check):
    """Holds when the text equals one of `values`."""

    judge_id = "one-of"
    question = "Is the text one of the allowed values?"

    def __init__(
        self,
        values: Sequence[str],
        *,
        ignore_case: bool = False,
        loose: bool = False,
        field: str = "output",
        criteria: Sequence[Criterion] = (),
    ) -> None:
        self._form = {"ignore_case": ignore_case, "loose": loose}
        self._values = {comparable(each, **self._form) for each in listed(values)}
        if not self._values:
            raise InputError("one-of has no `values`. List the allowed ones.")
        super().__init__(field, criteria, (sorted(self._values), self._form))

    def _examine(self, text: str, case: Case) -> Verdict:
        allowed = comparable(text, **self._form) in self._values
        return Verdict(value=allowed, reason=f"It is {'an' if allowed else 'no'} allowed value.")


class Contains(Check):
    """Holds when the text contains any, all or none of `values`, by default its references."""

    judge_id = "contains"
    question = "Does the text contain what it should?"

    def __init__(
        self,
        values: Sequence[str] | None = None,
        *,
        require: Literal["any", "all", "none"] = "any",
        ignore_case: bool = False,
        whole_words: bool = False,
        field: str = "output",
        criteria: Sequence[Criterion] = (),
    ) -> None:
        self._values = None if values is None else listed(values)
        if self._values is not None and not (self._values and all(map(str.strip, self._values))):
            raise InputError("contains has no value, or a blank one. Give text to look for.")
        if require not in ("any", "all", "none"):
            raise InputError(f"contains: require is {require!r}. Choose any, all or none.")
        self._require, self._ignore_case, self._whole_words = require, ignore_case, whole_words
        settings = self._values, require, ignore_case, whole_words
        super().__init__(field, criteria, settings, needs=() if values else ("reference",))

    def judge(self, case: Case, /) -> Verdict:
        # What is banned counts anywhere. What is wanted does not count if it is only in a call.
        if self._require == "none" or case.criterion.good is False:
            return self._search(search_places(case, self._field), case)
        return super().judge(case)

    def _examine(self, text: str, case: Case) -> Verdict:
        return self._search({"": text}, case)

    def _search(self, places: Mapping[str, str], case: Case) -> Verdict:
        values = self._values or references(case)
        found: dict[str, str] = {}
        for place, text in places.items():
            for value in self._found_in(text, values):
                found.setdefault(value, f"{value!r} in {place}" if len(places) > 1 else repr(value))
        missing = [repr(value) for value in values if value not in found]
        holds = {"any": bool(found), "all": not missing, "none": not found}[self._require]
        lacking = not found or (missing and self._require == "all")
        verb, shown = ("lacks", missing) if lacking else ("contains", found.values())
        return Verdict(value=holds, reason=f"It {verb} {', '.join(shown)[:200]}.")

    def _found_in(self, written: str, values: Sequence[str]) -> Iterator[str]:
        text = comparable(written, ignore_case=self._ignore_case)
        for value in values:
            wanted = comparable(value, ignore_case=self._ignore_case)
            if as_typed(value) != value and not any(map(str.isalnum, wanted)):
                found = value.strip() in written  # a search for the typographic mark itself
            else:
                found = has_whole(wanted, text) if self._whole_words else wanted in text
            if found:
                yield value


class Regex(Check):
    """Holds when `pattern` is found in the text or, with `whole`, matches all of it."""

    judge_id = "regex"
    question = "Does the text match the pattern?"

    def __init__(
        self,
        pattern: str,
        *,
        whole: bool = False,
        ignore_case: bool = False,
        time_limit: float = 1.0,
        field: str = "output",
        criteria: Sequence[Criterion] = (),
    ) -> None:
        pattern = composed(pattern.removesuffix("\n"))  # as a YAML block leaves it
        if not pattern or not time_limit > 0:
            raise InputError("regex needs a `pattern`, and a `time_limit` above 0 seconds.")
        self._pattern = compiled(pattern, self.judge_id, ignore_case=ignore_case)
        self._whole, self._seconds = whole, time_limit
        # A pattern that names typographic characters has to see them.
        self._as_written = as_typed(pattern) != pattern or _BY_CODE.search(pattern) is not None
        super().__init__(field, criteria, (pattern, whole, ignore_case))

    def judge(self, case: Case, /) -> Verdict:
        if case.criterion.good is not False or self._whole:
            return super().judge(case)
        for place, text in search_places(case, self._field).items():
            if self._examine(text, case).value:
                return Verdict(value=True, reason=f"It matches in {place}.")
        return Verdict(value=False, reason="It does not match.")

    def _examine(self, text: str, case: Case) -> Verdict:
        text = composed(text) if self._as_written else normalised(text)
        text = text.strip() if self._whole else text
        found = find(self._pattern, text, self._seconds, whole=self._whole)
        return Verdict(value=found, reason="It matches." if found else "It does not match.")


class Length(Check):
    """Holds when the text has from `min` to `max` units. The count is a measure."""

    judge_id = "length"
    question = "Is the text's length within the limits?"

    def __init__(
        self,
        *,
        min: int = 0,
        max: int | None = None,
        unit: Literal["characters", "words", "lines", "sentences", "paragraphs"] = "characters",
        field: str = "output",
        criteria: Sequence[Criterion] = (),
    ) -> None:
        if min < 0 or (min == 0 if max is None else max < min):
            raise InputError("length needs a `min` above 0, a `max`, or both with min <= max.")
        if unit not in _COUNTERS:
            raise InputError(f"length has no unit {unit!r}. Choose from {', '.join(_COUNTERS)}.")
        self._min, self._max, self._unit = min, max, unit
        super().__init__(field, criteria, (min, max, unit))

    def _examine(self, text: str, case: Case) -> Verdict:
        count = _COUNTERS[self._unit](normalised(text).strip())
        if count is None:
            return Verdict(reason="Its script does not mark where words end. Count characters.")
        return Verdict(
            value=self._min <= count and (self._max is None or count <= self._max),
            reason=f"Its length in {self._unit} is {count}.",
            measures={self._unit: float(count)},
        )
