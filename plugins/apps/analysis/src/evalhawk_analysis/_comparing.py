"""Compares runs, or the judges of one run."""

from collections.abc import Sequence
from itertools import combinations

from evalhawk import Run, Sheet, load_catalogue
from evalhawk_kernel import Catalogue, InputError

from ._comparison import Comparison, Side
from ._differences import Better, difference, usual_metric
from ._observations import Meter, undecided
from ._pairing import Contender, pair
from ._selection import Selection, refuse_several

_RISK = 0.05


def compare(
    runs: Sequence[Run],
    *,
    metric: str | None = None,
    judges: Sequence[str] = (),
    dataset: str | None = None,
    criterion: str | None = None,
    threshold: float | None = None,
    better: Better | None = None,
    all_pairs: bool = False,
    catalogue: Catalogue | None = None,
) -> Comparison:
    """Compare each run with the first, on the rows they share. Their workspace must be open.

    With one run, its judges are compared: those in `judges`, or all. With several, `judges` names
    one judge for all or one for each. Runs that cannot be compared raise InputError.
    """
    chosen = _choose(runs, [judges] if isinstance(judges, str) else judges, dataset, criterion)
    contenders = [
        Contender(name, run, sheet, threshold)
        for name, (run, sheet) in zip(_names(chosen), chosen, strict=True)
    ]
    rivals = [(contenders[0], each) for each in contenders[1:]]
    paired = [pair(*two) for two in (combinations(contenders, 2) if all_pairs else rivals)]
    name = metric or usual_metric(paired)
    level = 1 - _RISK / len(paired)
    meter = Meter(catalogue or load_catalogue())
    warnings = [
        f"The run '{run.name}' did not finish. The rows it never reached count as undecided."
        for run in runs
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
        criterion=contenders[0].sheet.criterion.name,
        level=level,
        sides=[_side(each) for each in contenders],
        differences=[difference(pairs, name, meter, level, better) for pairs in paired],
        warnings=list(dict.fromkeys(warnings)),
    )


def _choose(
    runs: Sequence[Run], judges: Sequence[str], dataset: str | None, criterion: str | None
) -> list[tuple[Run, Sheet]]:
    def sheet_of(run: Run, judge: str | None) -> tuple[Run, Sheet]:
        return run, Selection(judge=judge, dataset=dataset, criterion=criterion).sheet(run)

    if len(runs) == 1:
        sheets = Selection(dataset=dataset, criterion=criterion).sheets(runs[0])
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


def _side(contender: Contender) -> Side:
    return Side(
        name=contender.name,
        run=contender.run.name,
        judge=contender.sheet.judge,
        dataset=contender.sheet.dataset,
        rows=contender.sheet.size,
        undecided=undecided(contender.observations),
    )
