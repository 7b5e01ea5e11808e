"""Checks of JSON text: its validity and its fields."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from evalhawk_kernel import CallError, Case, Criterion, InputError, Verdict

from ._check import Check, listed, references
from ._normalising import comparable

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_ABSENT = object()


def _refuse_constant(name: str) -> None:
    raise json.JSONDecodeError(f"{name} is not allowed", name, 0)


def _load(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=_refuse_constant)
    except json.JSONDecodeError:
        raise
    except (RecursionError, ValueError) as error:  # it may be valid, so this is not a FAIL
        raise CallError(
            "The JSON is too deep, or a number too long, to read.", "unparsed"
        ) from error


class JsonCheck(Check):
    """A check that fails for text that is not JSON."""

    _allow_fence = False

    def _examine(self, text: str, case: Case) -> Verdict:
        if self._allow_fence and (fenced := _FENCED.fullmatch(text.strip())):
            text = fenced[1]
        try:
            document = _load(text)
        except json.JSONDecodeError as error:
            return self._not_json(f"It is not JSON: {error}.", case)
        try:
            return self._examine_json(document, case)
        except RecursionError as error:
            raise CallError("The JSON is nested too deeply to check.", "unparsed") from error

    def _not_json(self, reason: str, case: Case) -> Verdict:
        return Verdict(value=False, reason=reason)

    def _examine_json(self, document: Any, case: Case) -> Verdict:
        return Verdict(value=True, reason="It is JSON.")


class ValidJson(JsonCheck):
    """Holds when the whole text is one JSON value."""

    judge_id = "valid-json"
    question = "Is the text valid JSON?"

    def __init__(
        self,
        *,
        allow_fence: bool = False,
        field: str = "output",
        criteria: Sequence[Criterion] = (),
    ) -> None:
        self._allow_fence = allow_fence
        super().__init__(field, criteria, (allow_fence,))


class FieldMatch(JsonCheck):
    """Holds when the JSON's fields equal those of `expected`, or else of a reference.

    `paths` chooses among the reference's fields. The share that match is a measure.
    """

    judge_id = "field-match"
    question = "Do the JSON fields have the expected values?"

    def __init__(
        self,
        paths: Sequence[str] = (),
        *,
        expected: Mapping[str, Any] | None = None,
        ignore_case: bool = False,
        allow_fence: bool = False,
        field: str = "output",
        criteria: Sequence[Criterion] = (),
    ) -> None:
        if expected is not None and (paths or not expected):
            raise InputError("field-match takes `paths`, or `expected` values by path. Give one.")
        self._paths, self._ignore_case, self._allow_fence = listed(paths), ignore_case, allow_fence
        # Through JSON, so that a date in YAML is the text that an output would hold.
        self._expected = expected and json.loads(json.dumps(dict(expected), default=str))
        settings = self._paths, self._expected, ignore_case, allow_fence
        super().__init__(field, criteria, settings, needs=() if expected else ("reference",))

    def _not_json(self, reason: str, case: Case) -> Verdict:
        self._wanted(case)  # a bad reference is an error, whatever the output
        return Verdict(value=False, reason=reason, measures={"fields_matched": 0.0})

    def _examine_json(self, document: Any, case: Case) -> Verdict:
        outcomes, form = [], partial(comparable, ignore_case=self._ignore_case)
        for wanted in self._wanted(case):
            wrong = [p for p in wanted if not same_json(_at(document, p), wanted[p], form)]
            outcomes.append((1 - len(wrong) / len(wanted), wrong))
        share, wrong = max(outcomes)
        reason = f"Wrong or missing: {', '.join(wrong)[:200]}." if wrong else "Every field matches."
        return Verdict(value=not wrong, reason=reason, measures={"fields_matched": share})

    def _wanted(self, case: Case) -> list[Mapping[str, Any]]:
        """Return the expected values by path, for each acceptable answer."""
        if self._expected:
            return [self._expected]
        return [each for text in references(case) for each in self._from_reference(text)]

    def _from_reference(self, text: str) -> list[Mapping[str, Any]]:
        try:
            reference = _load(text)
        except json.JSONDecodeError:
            reference = text
        if len(self._paths) == 1 and not isinstance(reference, dict):
            if not isinstance(reference, list) or _at(reference, self._paths[0]) is _ABSENT:
                # A cell does not say whether 42 is a number or text.
                return [{self._paths[0]: reference}, {self._paths[0]: text}]
        elif not self._paths and not (isinstance(reference, dict) and reference):
            raise CallError("The reference is no JSON object. Make it one, or name one of `paths`.")
        wanted = {path: _at(reference, path) for path in self._paths or reference}
        if absent := [path for path, value in wanted.items() if value is _ABSENT]:
            raise CallError(f"The reference has no '{absent[0]}'. Add it, or correct `paths`.")
        return [wanted]


def same_json(found: Any, wanted: Any, form: Callable[[str], str]) -> bool:
    """Compare JSON values, with texts in the given `form`. 1 equals 1.0, but not true."""
    same = partial(same_json, form=form)
    if isinstance(found, str) and isinstance(wanted, str):
        return form(found) == form(wanted)
    if isinstance(found, list | tuple) and isinstance(wanted, list | tuple):
        return len(found) == len(wanted) and all(map(same, found, wanted))
    if isinstance(found, dict) and isinstance(wanted, dict):
        return found.keys() == wanted.keys() and all(same(found[k], wanted[k]) for k in wanted)
    return found == wanted and isinstance(found, bool) == isinstance(wanted, bool)


def _at(document: Any, path: str) -> Any:
    """Return the value at a path such as `items.0.name`. A key that holds dots comes first."""
    if isinstance(document, dict) and path in document:
        return document[path]
    for step in path.split("."):
        if isinstance(document, dict):
            document = document.get(step, _ABSENT)
        elif isinstance(document, list) and step.isdecimal() and int(step) < len(document):
            document = document[int(step)]
        else:
            return _ABSENT
    return document
