"""Says whether a row passes, and finds the rows whose verdict changed."""

from collections.abc import Iterator
from math import inf
from typing import Literal

import attrs

from evalhawk import Row
from evalhawk_kernel import Observations

from .changes import Better
from .matching import Positions
from .pairing import Pairs
from .records import Flip
from .sides import LoadedSheet

_WORST_FIRST = ("worse", "better", "changed")


@attrs.frozen(kw_only=True)
class PassRule:
    """A row passes when its verdict agrees with its label, or else when it is the good answer.

    A rating passes within one point of its label, or on the good side of `limit`.
    """

    by_labels: bool
    good: bool | None = None
    limit: float | None = None

    def passes(self, rows: Observations, row: int) -> bool | None:
        """Return None when nothing says what the verdict should be."""
        if rows.criterion.scale:
            if (merit := self.merit(rows, row)) is None:
                return None
            if self.by_labels:
                return merit >= -1
            return None if self.limit is None else merit >= self.limit * (1 if self.good else -1)
        wanted = rows.labels[row] if self.by_labels else self.good
        return None if wanted is None else rows.decisions[row] == wanted

    def merit(self, rows: Observations, row: int) -> float | None:
        """Return a number that is higher for a better verdict, or None when nothing says."""
        if not rows.criterion.scale:
            return self.passes(rows, row)
        rating, wanted = rows.decisions[row], rows.labels[row] if self.by_labels else self.good
        if wanted is None:
            return None
        if rating is None:
            return -inf
        if self.by_labels:
            return -abs(float(rating) - float(wanted))
        return float(rating) if wanted else -float(rating)


def pass_rule(pairs: Pairs, metric: str, better: Better | None) -> PassRule:
    """Return what it is for a row to pass, as this metric sees it."""
    info = pairs.metrics.info(metric)
    if info.better == "criterion" and better:
        return PassRule(by_labels=False, good=better == "higher")
    by_labels = pairs.of_judges or info.against_labels
    return PassRule(by_labels=by_labels, good=pairs.after.criterion.good)


def flipped(pairs: Pairs) -> list[int]:
    before, after = pairs.before.decisions, pairs.after.decisions
    return [i for i in range(len(pairs.new_rows)) if before[i] != after[i]]


def find_flips(pairs: Pairs, rule: PassRule) -> list[Flip]:
    """Return the pairs with two different verdicts, those for the worse first."""
    before, after = pairs.before, pairs.after
    changed = flipped(pairs)

    def rows(side: LoadedSheet, positions: Positions) -> Iterator[tuple[int, Row]]:
        wanted = dict(zip(positions[changed].tolist(), changed, strict=True))
        every = enumerate(side.sheet.rows() if changed else ())
        return ((wanted[at], row) for at, row in every if at in wanted)

    outputs = {i: row.example.case.output for i, row in rows(pairs.baseline, pairs.old_rows)}
    flips = [
        Flip(
            id=row.example.id,
            positions=(int(pairs.old_rows[i]), int(pairs.new_rows[i])),
            input=row.example.case.input,
            direction=direction(pairs, i, rule),
            before=before.decisions[i],
            after=after.decisions[i],
            label=after.labels[i],
            output_before=outputs[i],
            output_after=row.example.case.output,
            error=row.verdict.error,
            reason=row.verdict.reason,
        )
        for i, row in rows(pairs.candidate, pairs.new_rows)
    ]
    return sorted(flips, key=lambda flip: _WORST_FIRST.index(flip.direction))


def direction(pairs: Pairs, row: int, rule: PassRule) -> Literal["better", "worse", "changed"]:
    if pairs.after.statuses[row] == "error":
        return "worse"
    old, new = rule.merit(pairs.before, row), rule.merit(pairs.after, row)
    if old is None or new is None or old in (new, -inf):
        return "changed"
    return "better" if new > old else "worse"
