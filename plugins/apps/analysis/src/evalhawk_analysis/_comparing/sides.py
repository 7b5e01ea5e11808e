"""Chooses which results are set against which, and reads each at its threshold."""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import combinations, product

import attrs

from evalhawk import Result, Run, Sheet, Summary
from evalhawk.internal import Thresholds, cannot_hold
from evalhawk_kernel import InputError
from evalhawk_sdk.internal.measuring.observations import undecided
from evalhawk_sdk.internal.messages.shortening import first_few

from .._selection import Selection, option
from .matching import Keys, keys_of
from .records import Side


class LoadedSheet:
    """A sheet, read once for every comparison and check that it takes part in."""

    def __init__(
        self, run: Run, sheet: Sheet, thresholds: Thresholds | None = None, name: str | None = None
    ) -> None:
        self.name, self.run, self.sheet = name or run.name, run, sheet
        thresholds = thresholds or Thresholds([run])
        threshold = thresholds.of(run, sheet)
        if threshold.obstacle:
            raise InputError(cannot_hold(sheet, threshold, thresholds.at_fpr))
        contents = threshold.read(sheet)
        self.observations, self._threshold = contents.observations, contents.tally.threshold
        self.label_warnings = contents.label_warnings
        self.labelled_sheets = [sheet]  # whose labels it rests on

    @cached_property
    def keys(self) -> Keys:
        return keys_of(self.sheet.rows())

    @cached_property
    def described(self) -> Side:
        return Side(
            name=self.name,
            run=self.run.name,
            judge=self.sheet.judge,
            dataset=self.sheet.dataset,
            criterion=self.sheet.criterion.name,
            threshold=self.observations.threshold if self._threshold is None else self._threshold,
            has_scores=self._threshold is not None,
            at_fpr=self.observations.target_fpr,
            rows=self.sheet.size,
            undecided=undecided(self.observations),
        )

    def result_in(self, summary: Summary) -> Result:
        return next(each for each in summary.results if subject_of(each) == subject_of(self.sheet))

    @property
    def has_outputs(self) -> bool:
        return bool(self.keys["has_output"].any())

    @property
    def is_benchmark(self) -> bool:
        """Whether it holds labelled data on which a judge is tested, and no app's answers."""
        labels = self.observations.labels
        is_labelled = 2 * labels.count(None) < len(labels) or self.observations.target_fpr
        return not self.run.targets and bool(is_labelled)


def subject_of(sheet: Sheet | Result) -> str:
    return f"{sheet.judge} on {sheet.dataset}, '{sheet.criterion}'"


@attrs.frozen
class Lineup:
    """Each (baseline, candidate), and the results that have nothing to be set against."""

    matchups: Sequence[tuple[LoadedSheet, LoadedSheet]]
    alone: Sequence[LoadedSheet]

    @property
    def sides(self) -> list[LoadedSheet]:
        return list(dict.fromkeys(side for matchup in self.matchups for side in matchup))


def line_up(
    runs: Sequence[Run],
    selection: Selection,
    thresholds: Thresholds,
    *,
    judges: Sequence[str] = (),
    all_pairs: bool = False,
) -> Lineup:
    """Set each run against the first, or the judges of one run against the first of them."""
    slots = _slots(runs, judges or ([selection.judge] if selection.judge else []), selection)
    names = _names(slots)

    @cache
    def load(slot: int, sheet: Sheet) -> LoadedSheet:
        return LoadedSheet(slots[slot][0], sheet, thresholds, names[slot])

    matchups: list[tuple[LoadedSheet, LoadedSheet]] = []
    for first, second in combinations(range(len(slots)), 2):
        if first and len(runs) > 1 and not all_pairs:
            break
        taken = [] if all_pairs else [new for _, new in matchups]
        matched = _counterparts(slots[first][1], slots[second][1])
        if not matched and len(runs) > 1:
            raise _nothing_in_common(names[first], slots[first][1], names[second], slots[second][1])
        found = [(load(first, old), load(second, new)) for old, new in matched]
        matchups += [matchup for matchup in found if matchup[1] not in taken]
    if not matchups:
        raise InputError(
            "There is nothing to compare. Name two runs, or one with two judges of a criterion."
        )
    used = {side for matchup in matchups for side in matchup}
    everything = (load(slot, sheet) for slot, (_, sheets) in enumerate(slots) for sheet in sheets)
    return Lineup(matchups, [side for side in everything if side not in used])


def alone(run: Run, selection: Selection, thresholds: Thresholds) -> Lineup:
    """Read a run that has no baseline."""
    return Lineup([], [LoadedSheet(run, sheet, thresholds) for sheet in selection.sheets(run)])


def _slots(
    runs: Sequence[Run], judges: Sequence[str], selection: Selection
) -> list[tuple[Run, list[Sheet]]]:
    def slot(run: Run, judge: str | None) -> tuple[Run, list[Sheet]]:
        return run, attrs.evolve(selection, judge=judge).sheets(run)

    if len(runs) == 1:
        every = dict.fromkeys(sheet.judge for sheet in slot(runs[0], None)[1])
        return [slot(runs[0], judge) for judge in judges or every]
    if len(judges) == len(runs):
        return list(map(slot, runs, judges))
    if len(judges) > 1:
        raise InputError(
            f"There are {len(runs)} runs and {len(judges)} judges. "
            "Name one judge for all the runs, or one for each."
        )
    return [slot(run, judges[0] if judges else None) for run in runs]


def _names(slots: Sequence[tuple[Run, Sequence[Sheet]]]) -> list[str]:
    """Return the shortest names that tell the sides apart."""
    for names in (
        [run.name for run, _ in slots],
        [sheets[0].judge for _, sheets in slots],
        [f"{run.name}/{sheets[0].judge}" for run, sheets in slots],
    ):
        if len(set(names)) == len(names):
            return names
    return [f"{run.name} ({place})" for place, (run, _) in enumerate(slots, 1)]


def _counterparts(before: Sequence[Sheet], after: Sequence[Sheet]) -> list[tuple[Sheet, Sheet]]:
    """Match by criterion, dataset and judge. A side's only dataset or judge may be renamed."""

    def answers_to(old: Sheet, new: Sheet, facet: str) -> bool:
        olds, news = (
            {getattr(each, facet) for each in side if each.criterion == old.criterion}
            for side in (before, after)
        )
        if olds.isdisjoint(news):
            return 1 in (len(olds), len(news))
        return getattr(old, facet) == getattr(new, facet)

    return [
        (old, new)
        for old, new in product(before, after)
        if old.criterion == new.criterion
        and answers_to(old, new, "dataset")
        and answers_to(old, new, "judge")
    ]


def _nothing_in_common(
    first: str, before: Sequence[Sheet], second: str, after: Sequence[Sheet]
) -> InputError:
    olds, news = (sorted({each.criterion.name for each in side}) for side in (before, after))
    if set(olds).isdisjoint(news):
        return InputError(
            f"'{first}' and '{second}' answer different criteria ({first_few(olds)}; and "
            f"{first_few(news)}). Run both with the same criterion."
        )
    return InputError(
        f"'{first}' and '{second}' name their judges or datasets differently, so it is not clear "
        f"which go together. Choose with {option('judge')} or {option('dataset')}."
    )
