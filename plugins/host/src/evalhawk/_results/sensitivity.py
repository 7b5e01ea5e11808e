"""Finds out whether a leaderboard's first judge is first only because of the thresholds."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from evalhawk_kernel import Observations
from evalhawk_sdk.internal.measuring.labelling import is_by_verdict
from evalhawk_sdk.internal.messages.numbers import number

from .result import Result

_LEAST_GAIN = 0.01  # in F1; choosing a threshold by looking gains about this much by itself


def threshold_caution(
    leader: Result, rivals: Sequence[tuple[Result, Callable[[], Observations]]]
) -> str:
    """Say so if another judge would lead, were each read at its best threshold."""
    if not any(result.has_scores for result, _ in rivals if result is not leader):
        return ""
    best = {}
    for result, read in rivals:
        if is_by_verdict(rows := read()):  # counts of such labels do not stand for the rows
            return ""
        best[result.judge] = _best_f1(rows)
    other = max(best, key=best.__getitem__)
    if best[other] < best[leader.judge] + _LEAST_GAIN:
        return ""
    return (
        f"This order comes from the thresholds: with each judge at its best one for these rows, "
        f"'{other}' has an F1 of {number(best[other])} and '{leader.judge}' "
        f"{number(best[leader.judge])}. Compare them at one false-positive rate before you "
        "choose; use --at-fpr F."
    )


def _best_f1(rows: Observations) -> float:
    """As in the ranking, an undecided row is a mistake."""
    at_score = {True: Counter[float](), False: Counter[float]()}
    for score, decision, label in zip(rows.scores, rows.decisions, rows.labels, strict=True):
        if label is not None:
            is_flagged = not label if decision is None else decision
            fixed = math.inf if is_flagged else -math.inf
            at_score[bool(label)][fixed if math.isnan(score) else score] += 1
    positives, hits, flagged, best = at_score[True].total(), 0, 0, 0.0
    for score in sorted({*at_score[True], *at_score[False]} - {-math.inf}, reverse=True):
        hits += at_score[True][score]
        flagged += at_score[True][score] + at_score[False][score]
        best = max(best, 2 * hits / (positives + flagged))
    return best
