"""Compares runs, or the judges of one run."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import Unpack

import attrs

from evalhawk import Run, Sheet
from evalhawk_kernel import InputError, Metric
from evalhawk_sdk.internal.measuring.observations import (
    undecided,
)

from .._arguments import as_list, check_choice, check_shares
from .._selection import RunLike, RunOptions, Selection, refuse_several, warn
from .differences import Better, difference, usual_metric
from .pairing import LoadedSheet, Pairs, pair
from .records import Comparison, Side

_RISK = 0.05


def compare(
    runs: RunLike | Sequence[RunLike],
    *others: RunLike,
    metric: str | None = None,
    judges: str | Sequence[str] = (),
    threshold: float | None = None,
    better: Better | None = None,
    all_pairs: bool = False,
    extra_metrics: Sequence[Metric | str] = (),
    **options: Unpack[RunOptions],
) -> Comparison:
    """Compare each run with the first, on the rows that they share.

    With one run, its judges are compared: those in `judges`, or all. With several, `judges` names
    one judge for all or one for each. Runs that cannot be compared raise InputError.
    """
    check_choice("better", better, Better)
    check_shares(threshold=threshold)
    selection = Selection(**options)
    listed = runs if isinstance(runs, Sequence) and not isinstance(runs, str) else [runs]
    with selection.open(*listed, *others) as stored:
        chosen = _choose(stored, as_list(judges or selection.judge or ()), selection)
        loaded = [
            LoadedSheet(run, sheet, threshold, name)
            for name, (run, sheet) in zip(_names(chosen), chosen, strict=True)
        ]
        twos = combinations(loaded, 2) if all_pairs else product(loaded[:1], loaded[1:])
        paired = [pair(old, new, new.run.metrics(extra_metrics)) for old, new in twos]
        comparison = _compare(loaded, paired, metric, better)
    warn(*comparison.warnings)
    return comparison


def _compare(
    loaded: Sequence[LoadedSheet],
    paired: Sequence[Pairs],
    metric: str | None,
    better: Better | None,
) -> Comparison:
    name = metric or usual_metric(paired)
    level = 1 - _RISK / len(paired)
    warnings = [
        f"The run '{run.name}' did not finish. The rows it never reached count as undecided."
        for run in (each.run for each in loaded)
        if run.status != "complete"
    ]
    warnings += [warning for pairs in paired for warning in pairs.warnings]
    if name == "rate" and not metric:
        warnings.append(
            "Without labels, this shows which judge says yes more often, not which is right."
            if any(pairs.of_judges for pairs in paired)
            else "The rates are uncorrected: they include the judge's mistakes. To correct them, "
            "label the same random rows of each run (`evalhawk labels sample`)."
        )
    return Comparison(
        metric=name,
        criterion=loaded[0].sheet.criterion.name,
        level=level,
        sides=[_side(each) for each in loaded],
        differences=[difference(pairs, name, level, better) for pairs in paired],
        warnings=list(dict.fromkeys(warnings)),
        info=paired[0].metrics.info(name),
    )


def _choose(
    runs: Sequence[Run], judges: Sequence[str], selection: Selection
) -> list[tuple[Run, Sheet]]:
    def sheet_of(run: Run, judge: str | None) -> tuple[Run, Sheet]:
        return run, attrs.evolve(selection, judge=judge).sheet(run)

    if len(runs) == 1:
        sheets = attrs.evolve(selection, judge=None).sheets(runs[0])
        refuse_several(runs[0], sheets, ("criterion", "dataset"))
        chosen = [sheet_of(runs[0], judge) for judge in judges or [s.judge for s in sheets]]
    elif len(judges) in (0, 1, len(runs)):
        each = judges if len(judges) == len(runs) else [judges[0] if judges else None] * len(runs)
        chosen = [sheet_of(run, judge) for run, judge in zip(runs, each, strict=True)]
    else:
        raise InputError(
            f"There are {len(runs)} runs and {len(judges)} judges. "
            "Give --judge once for all runs, or once for each."
        )
    if len(chosen) < 2:
        raise InputError("There is nothing to compare. Name two runs, or one run with two judges.")
    return chosen


def _names(chosen: Sequence[tuple[Run, Sheet]]) -> list[str]:
    """Return the shortest names that tell the sides apart."""
    for names in (
        [run.name for run, _ in chosen],
        [sheet.judge for _, sheet in chosen],
        [f"{run.name}/{sheet.judge}" for run, sheet in chosen],
    ):
        if len(set(names)) == len(names):
            return names
    return [f"{run.name} ({place})" for place, (run, _) in enumerate(chosen, 1)]


def _side(loaded: LoadedSheet) -> Side:
    return Side(
        name=loaded.name,
        run=loaded.run.name,
        judge=loaded.sheet.judge,
        dataset=loaded.sheet.dataset,
        rows=loaded.sheet.size,
        undecided=undecided(loaded.observations),
    )
