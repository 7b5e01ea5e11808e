"""Turns every form that a judge may return into a `Verdict`."""

import math
from collections.abc import Mapping
from decimal import Decimal
from numbers import Number, Real
from typing import Any

import attrs

from evalhawk_kernel import Criterion, Verdict

from ..records.answers import beyond_yes_no, checked_rating, in_words, read_class
from ..records.copies import changed

_FORMS = "True or False, a probability, a class name, None, a (value, reason) pair or a verdict"
_ERROR_KINDS = ("unparsed", "truncated", "filtered", "failed")


def as_verdict(
    returned: Any, criterion: Criterion, seconds: float, owner: str, rows: int = 1
) -> Verdict:
    """Return the verdict of a call that took `seconds` for `rows`, unless it has its own time."""
    verdict = _read(returned, criterion, seconds, owner)
    if rows == 1 or verdict.latency != seconds:
        return verdict
    return changed(verdict, batch_size=rows)


def _read(returned: Any, criterion: Criterion, seconds: float, owner: str) -> Verdict:
    """An answer that cannot be a verdict is an unparsed error, never a guess."""
    try:
        if isinstance(returned, Verdict):
            return _checked(returned, criterion, seconds)
        if isinstance(returned, tuple) and len(returned) == 2:
            return _simple(returned[0], str(returned[1] or ""), criterion, seconds)
        if returned is not True and returned is not False and isinstance(returned, Mapping):
            return _checked(_from_fields(returned), criterion, seconds)
        return _simple(returned, "", criterion, seconds)
    except ValueError as error:
        unparsed = {"error": "unparsed", "reason": f"{owner} returned {error}"}
        if isinstance(returned, Verdict):  # what it cost still counts
            return attrs.evolve(returned, value=None, score=None, **unparsed)
        raw = returned if isinstance(returned, str) else repr(returned)[:2000]
        return Verdict(error="unparsed", reason=unparsed["reason"], raw=raw, latency=seconds)


def _simple(answer: Any, reason: str, criterion: Criterion, seconds: float) -> Verdict:
    answer = _native(answer)
    if not isinstance(answer, bool) and isinstance(answer, Number) and not beyond_yes_no(criterion):
        return Verdict(score=_score(answer), reason=reason, latency=seconds)
    return Verdict(value=_value(answer, criterion), reason=reason, latency=seconds)


def _native(answer: Any) -> Any:
    """Unwrap a NumPy or PyTorch scalar."""
    return answer.item() if getattr(answer, "ndim", None) == 0 else answer


def _value(answer: Any, criterion: Criterion) -> bool | str | float | None:
    if answer is None or (isinstance(answer, bool) and not beyond_yes_no(criterion)):
        return answer
    if criterion.scale and isinstance(answer, Real | Decimal) and not isinstance(answer, bool):
        try:
            return checked_rating(float(answer), criterion)
        except (ValueError, OverflowError) as error:
            raise ValueError(f"a number that is no rating: {error}.") from None
    if isinstance(answer, str):
        try:
            return read_class(answer, criterion)
        except ValueError as error:
            raise ValueError(f"text that is no verdict: {error}.") from None
    forms = f"one of {', '.join(criterion.classes)}" if criterion.classes else _FORMS
    if criterion.scale:
        forms = in_words(criterion)
    raise ValueError(f"a value of type {type(answer).__name__}. Return {forms}.")


def _score(number: Any) -> float:
    try:
        score = float(number)
    except (TypeError, OverflowError):
        raise ValueError(f"a score of type {type(number).__name__}. Return a float.") from None
    if math.isnan(score):
        raise ValueError("NaN. Return a probability from 0 to 1, or None to abstain.")
    if not 0 <= score <= 1:
        raise ValueError(f"{score:g}, which is no probability. Scale it to lie from 0 to 1.")
    return score


def _from_fields(fields: Mapping[Any, Any]) -> Verdict:
    if not {"value", "score", "error"} & set(fields):
        raise ValueError("a mapping with no value, score or error. Give one of them.")
    if unknown := set(fields) - set(attrs.fields_dict(Verdict)):
        raise ValueError(f"a mapping with {sorted(map(str, unknown))}, which no verdict has.")
    categories = fields.get("categories") or ()
    listed = (categories,) if isinstance(categories, str) else tuple(categories)
    return Verdict(**{**fields, "categories": listed})


def _checked(verdict: Verdict, criterion: Criterion, seconds: float) -> Verdict:
    if verdict.error is not None and verdict.error not in _ERROR_KINDS:
        raise ValueError(f"the error {verdict.error!r}. Use one of {', '.join(_ERROR_KINDS)}.")
    value = _value(_native(verdict.value), criterion)
    if criterion.scale and value is None and verdict.score is not None:
        raise ValueError(f"a score but no rating. Return {in_words(criterion)} as the `value`.")
    score = None if verdict.score is None else _score(verdict.score)
    if criterion.classes and value is None and score is not None:
        raise ValueError(f"a score but no class. Return one of {', '.join(criterion.classes)}.")
    if value is verdict.value and score is verdict.score and verdict.latency is not None:
        return verdict
    latency = seconds if verdict.latency is None else verdict.latency
    return changed(verdict, value=value, score=score, latency=latency)
