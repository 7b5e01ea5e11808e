"""The rows that flipped in a comparison, each with both sides whole."""

from collections.abc import Iterator, Sequence
from itertools import count, islice

from evalhawk import Row, Run, Sheet
from evalhawk_analysis import Comparison, Difference, Flip
from evalhawk_kernel import Case, Criterion, Example, Verdict

from ._rows import Judged, JudgedRow

_CHUNK = 5_000  # flips whose rows are held at once


def flipped_rows(comparison: Comparison, runs: Sequence[Run]) -> Iterator[JudgedRow]:
    """Yield the flips of each difference, the worse first.

    Of a run that is not in `runs`, only what the comparison itself holds can be shown.
    """
    runs = [*runs, *(part for run in runs for part in run.by_target())]
    sheets = {(r.name, s.judge, s.dataset, s.criterion.name): s for r in runs for s in r.sheets}
    positions = count()
    for difference in comparison.differences:
        found = [sheets.get((s.run, s.judge, s.dataset, s.criterion)) for s in difference.sides]
        for start in range(0, len(difference.flips), _CHUNK):
            flips = difference.flips[start : start + _CHUNK]
            old, new = (_rows(sheet, flips, side) for side, sheet in enumerate(found))
            for flip, *rows in zip(flips, old, new, strict=True):
                yield _flipped(next(positions), difference, flip, rows)


def _rows(sheet: Sheet | None, flips: Sequence[Flip], side: int) -> list[Row]:
    if sheet is None:
        return [_outline(flip, side) for flip in flips]
    wanted = {flip.positions[side] for flip in flips}
    rows = {at: row for at, row in enumerate(islice(sheet.rows(), max(wanted) + 1)) if at in wanted}
    return [rows[flip.positions[side]] for flip in flips]


def _outline(flip: Flip, side: int) -> Row:
    output = (flip.output_before, flip.output_after)[side]
    after = Verdict(value=flip.after, reason=flip.reason, error=flip.error)
    return Row(
        example=Example(id=flip.id, case=Case(input=flip.input, output=output)),
        content="",
        verdict=after if side else Verdict(value=flip.before),
        label=flip.label if side else None,
        labels=(),
        design=None,
    )


def _flipped(position: int, difference: Difference, flip: Flip, rows: Sequence[Row]) -> JudgedRow:
    decisions, outcomes = (flip.before, flip.after), ((), (flip.direction,))
    verdicts = [
        Judged(
            judge=side.name,
            criterion=Criterion(side.criterion),
            row=rows[at],
            decision=decisions[at],
            threshold=side.threshold,
            outcomes=outcomes[at],
        )
        for at, side in enumerate(difference.sides)
    ]
    return JudgedRow(
        position=position,
        dataset=difference.sides[1].dataset,
        example=rows[1].example,
        verdicts=verdicts,
        is_flip=True,
    )
