"""Ranks the judges, or the targets, on one criterion and dataset, for every display of a run."""

import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

import attrs

from evalhawk_kernel import Criterion, Estimate, MetricInfo, Observations
from evalhawk_sdk.internal.measuring.metric_set import MetricSet, suits

from .result import Result, estimate_fields, is_corrected
from .sensitivity import threshold_caution
from .thresholds import held_to

_MOST_COLUMNS = 4
_AT_ONE_FPR = ("recall", "fpr", "auroc")
_RISK = 0.05
_PARTLY_LABELLED = (
    "Labels correct only some of these targets, and the others' outputs may fool the judge. "
    "Label a sample of each."
)
_PARAPHRASED = (
    "* Asked in evalhawk's own words, not its maker's, so its place may differ with theirs."
)


@attrs.frozen(kw_only=True)
class Standing:
    """One judge's or target's place on a leaderboard."""

    result: Result
    rank: int | None = None  # from 1, and shared by equal values; None without a value to rank
    gap: Estimate | None = None  # the first judge's value minus this one's, on the same rows
    tied: bool = False  # these rows cannot tell it from the first judge
    target: Mapping[str, Any] | None = None  # on a board of targets, its name and usage

    @property
    def rival(self) -> str:
        """The judge or target that holds the place."""
        return self.target["name"] if self.target else self.result.judge

    @property
    def usage(self) -> Mapping[str, Any]:
        """Its cost and latency."""
        return self.target or self.result.usage

    @property
    def name(self) -> str:
        """Its name in a ranking, with the mark that `Leaderboard.footnote` explains."""
        return f"{self.rival} *" if self.result.paraphrased else self.rival

    def to_dict(self) -> dict[str, Any]:
        gap = self.gap and estimate_fields(self.gap)
        return {
            "judge": self.result.judge,
            "target": self.target,
            "rank": self.rank,
            "gap": gap,
            "tied": self.tied,
            "paraphrased": self.result.paraphrased,
        }


@attrs.frozen(kw_only=True)
class Leaderboard:
    """The judges of one criterion on one dataset: the best first, when `ranked_by` is set."""

    dataset: str
    criterion: Criterion
    ranked_by: str | None  # an estimate's name; undecided rows count as mistakes
    columns: Mapping[str, MetricInfo]  # the estimates to show side by side
    standings: Sequence[Standing]
    level: float  # of each gap's interval, so that all hold together 95% of the time
    at_fpr: float | None = None  # the false-positive rate that its ranked judges are held to
    caution: str = ""  # why the first judge may not be the best one
    judge: str | None = None  # if set, the standings are targets, which this judge graded

    @property
    def kind(self) -> str:
        """What it ranks: "judge" or "target"."""
        return "target" if self.judge else "judge"

    @property
    def faults(self) -> str:
        """What undecided rows count as in the ranking, or nothing where labels cover them."""
        if is_corrected(self.ranked_by or ""):
            return ""
        return "failures" if self.judge else "mistakes"

    @property
    def method(self) -> str:
        """How the thresholds were picked, or nothing when they were given."""
        return held_to(self.at_fpr) if self.at_fpr else ""

    @property
    def footnote(self) -> str:
        """What the mark beside some names means, or nothing when no name has it."""
        return _PARAPHRASED if any(each.result.paraphrased for each in self.standings) else ""

    def to_dict(self) -> dict[str, Any]:
        return {
            **attrs.asdict(self, recurse=False),
            "criterion": self.criterion.name,
            "columns": list(self.columns),
            "standings": [standing.to_dict() for standing in self.standings],
        }


def headline(results: Iterable[Result]) -> dict[str, MetricInfo]:
    """Choose the few estimates on which these results are set side by side."""
    results = list(results)
    defined = _defined(results)
    if "decided" not in results[0].counts:  # across criteria, where only plugins' metrics apply
        return dict(list(defined.items())[:_MOST_COLUMNS])
    shown = [(name, info) for name, info in defined.items() if info.headline is not None]
    shown.sort(key=lambda each: each[1].headline or 0)
    if not any(result.is_mostly_labelled for result in results):
        # Such a run measures its rows, so one figure about the judge is enough.
        of_judge = [(name, info) for name, info in shown if info.against_labels and info.usual]
        shown = [(name, info) for name, info in shown if not info.against_labels] + of_judge
    return dict(shown[:_MOST_COLUMNS])


def leaderboard(
    rivals: Sequence[tuple[Result, Callable[[], Observations]]],
    metrics: MetricSet,
    unheld: Container[str] = (),
) -> Leaderboard:
    """Rank results, each of which comes with a function that returns its rows.

    The judges in `unheld` cannot meet the false-positive rate of the others, so they get no rank.
    """
    results = [result for result, _ in rivals]
    criterion, defined, columns = results[0].criterion, _defined(results), headline(results)
    ranking = [
        name
        for name, info in defined.items()
        if info.ranks is not None and info.direction(criterion) and suits(info, criterion)
    ]
    name = min(ranking, key=lambda each: defined[each].ranks or 0, default=None)
    at_fpr, aside = None, [result for result in results if result.judge in unheld]
    if len(aside) < len(results):
        rivals = [each for each in rivals if each[0].judge not in unheld]
        if at_fpr := rivals[0][0].at_fpr:
            name = "recall" if "recall" in defined else None
            columns = {n: defined[n] for n in _AT_ONE_FPR if n in defined}
    elif any(result.at_fpr for result in results):
        name = None
    level = _level(rivals)
    standings = [Standing(result=result) for result in results]
    if name:
        standings = _ranked(rivals, name, defined[name], metrics, level)
        standings += [Standing(result=result) for result in aside if at_fpr]
    if name and len(rivals) > 1:
        columns = dict(list({name: defined[name], **columns}.items())[:_MOST_COLUMNS])
    return Leaderboard(
        dataset=results[0].dataset,
        criterion=criterion,
        ranked_by=name,
        columns=columns,
        standings=standings,
        level=level,
        at_fpr=at_fpr,
        caution=threshold_caution(standings[0].result, rivals) if name == "f1" else "",
    )


def target_leaderboard(
    dataset: str,
    rivals: Sequence[tuple[Result, Callable[[], Observations]]],
    targets: Mapping[str, Mapping[str, Any]],
    metrics: MetricSet,
) -> Leaderboard:
    """Rank one judge's results on the outputs of several `targets`, given by dataset."""
    results = [result for result, _ in rivals]
    criterion, defined = results[0].criterion, _defined(results)
    shown = (n for n, i in defined.items() if i.headline is not None and not i.against_labels)
    columns = sorted(shown, key=lambda each: defined[each].headline or 0)
    names = {each.rows_metric for each in results if each.rows_metric}
    name = min(names, key=is_corrected, default=None)
    level, caution = _level(rivals), ""
    standings = [Standing(result=result) for result in results]
    if name and name in defined and defined[name].direction(criterion):
        standings = _ranked(rivals, name, defined[name], metrics, level)
        columns.insert(0, name)
        if any(each != name and is_corrected(each) for each in names):
            caution = _PARTLY_LABELLED
            standings[1:] = [attrs.evolve(each, tied=True) for each in standings[1:]]
    else:
        name = None
    return Leaderboard(
        dataset=dataset,
        criterion=criterion,
        judge=results[0].judge,
        ranked_by=name,
        columns={each: defined[each] for each in list(dict.fromkeys(columns))[:_MOST_COLUMNS]},
        standings=[attrs.evolve(each, target=targets[each.result.dataset]) for each in standings],
        level=level,
        caution=caution,
    )


def _level(rivals: Sequence[object]) -> float:
    """The leader is chosen by looking, so every pair counts as a comparison made."""
    return 1 - _RISK / max(1, math.comb(len(rivals), 2))


def _defined(results: Sequence[Result]) -> dict[str, MetricInfo]:
    return {n: i for result in results for n, i in result.info.items() if result.defined(n)}


def _ranked(
    rivals: Sequence[tuple[Result, Callable[[], Observations]]],
    name: str,
    info: MetricInfo,
    metrics: MetricSet,
    level: float,
) -> list[Standing]:
    sign = 1 if info.direction(rivals[0][0].criterion) == "higher" else -1

    def merit(result: Result) -> float:
        """Rank by the worst case, so that failing on hard rows lifts no judge."""
        found = result.metrics.get(name)
        if found is None or found.value is None:
            return -math.inf
        return sign * (found.value if found.worst is None else found.worst)

    (leader, read_leader), *others = sorted(rivals, key=lambda each: -merit(each[0]))
    standings = [Standing(result=leader, rank=1)]
    if others:
        leading = read_leader()
        for result, read in others:
            gap = metrics.difference(read(), leading, name, level=level)
            least = gap.low if sign > 0 else gap.high
            rank = 1 + sum(merit(rival) > merit(result) for rival, _ in rivals)
            standings.append(
                Standing(
                    result=result,
                    rank=rank if result.defined(name) else None,
                    gap=gap,
                    tied=least is None or sign * least <= 0,
                )
            )
    return standings
