"""Observations as NumPy columns, converted once and shared by every metric."""

import weakref
from collections.abc import Sequence

import numpy as np
from attrs import frozen

from evalhawk_kernel import Criterion, InputError, Observations
from evalhawk_sdk.internal.measuring.observations import Answer

from ._clusters import Codes, Flags, Floats, Groups, group_codes

ABSENT = -1


@frozen(kw_only=True, eq=False)
class Columns:
    """Decisions and labels are 1 or 0, or an index into the criterion's classes, or ABSENT.

    On a scale they are 0 or ABSENT, and `ratings` gives the numbers.
    """

    decisions: Codes
    labels: Codes
    decided: Flags
    labelled: Flags
    scored: Flags  # decided, and with a score
    scores: Floats
    groups: Groups


# Keyed by identity, since observations hold lists. An entry goes when its observations do.
_converted: dict[int, Columns] = {}


def columns_of(observations: Observations) -> Columns:
    """Return the columns, converting them on the first request."""
    key = id(observations)
    if key not in _converted:
        _converted[key] = _convert(observations)
        weakref.finalize(observations, _converted.pop, key, None)
    return _converted[key]


def _convert(observations: Observations) -> Columns:
    _check_lengths(observations)
    decisions = _encode(observations.decisions, "decision", observations.criterion)
    labels = _encode(observations.labels, "label", observations.criterion)
    scores = np.asarray(observations.scores, np.float64)
    decided = decisions != ABSENT
    return Columns(
        decisions=decisions,
        labels=labels,
        decided=decided,
        labelled=labels != ABSENT,
        scored=decided & np.isfinite(scores),
        scores=scores,
        groups=group_codes(np.asarray(observations.groups, np.int64)),
    )


def _check_lengths(observations: Observations) -> None:
    rows = len(observations.statuses)
    named = [(name, getattr(observations, name)) for name in ("decisions", "scores", "labels")]
    for name, column in (*named, ("groups", observations.groups), *observations.measures.items()):
        if len(column) != rows:
            raise InputError(
                f"The column {name!r} has {len(column)} entries for {rows} rows. "
                "Give every column one entry a row."
            )


def ratings(values: Sequence[Answer | None], what: str, criterion: Criterion) -> Floats:
    """Return the numbers on a criterion's scale, with NaN where there is none."""
    least, most = criterion.scale or (0, 1)
    for row, value in enumerate(values, 1):
        if value is not None and (isinstance(value, str) or not least <= value <= most):
            raise InputError(
                f"Row {row} has the {what} {value!r}, but the criterion {criterion.name!r} is "
                f"rated from {least:g} to {most:g}. Correct the {what} or the criterion's scale."
            )
    return np.array(values, np.float64)


def _encode(values: Sequence[Answer | None], what: str, criterion: Criterion) -> Codes:
    if criterion.scale:
        return np.where(np.isnan(ratings(values, what, criterion)), ABSENT, 0)
    allowed = criterion.classes or (False, True)
    codes: dict[Answer | None, int] = {None: ABSENT, **{v: i for i, v in enumerate(allowed)}}
    width = np.int8 if len(allowed) < 128 else np.int32
    try:
        return np.fromiter(map(codes.__getitem__, values), width, len(values))
    except KeyError as error:
        row, value = next((i, value) for i, value in enumerate(values, 1) if value not in codes)
        raise InputError(
            f"Row {row} has the {what} {value!r}, but the criterion {criterion.name!r} allows only "
            f"{', '.join(map(repr, allowed))}. Correct the {what} or the criterion's classes."
        ) from error
