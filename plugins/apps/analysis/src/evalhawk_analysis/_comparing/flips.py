"""Says whether a row passes, and finds the rows whose verdict changed."""

from collections.abc import Iterator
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
    """A row passes when its verdict agrees with its label, or else when it is the good answer."""

    by_labels: bool
    good: bool | None = None

    def passes(self, rows: Observations, row: int) -> bool | None:
        """Return None when nothing says what the verdict should be."""
        wanted = rows.labels[row] if self.by_labels else self.good
        return None if wanted is None else rows.decisions[row] == wanted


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
    passed, passes = rule.passes(pairs.before, row), rule.passes(pairs.after, row)
    if passed is None or passes is None or passed == passes:
        return "changed"
    return "better" if passes else "worse"
