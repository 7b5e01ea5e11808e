"""Compares runs, or the judges of one run."""

from collections.abc import Iterator, Sequence
from typing import Unpack

import attrs

from evalhawk.internal import ALL_PASS, GivenThresholds, Thresholds, judged_name
from evalhawk_kernel import InputError, Metric
from evalhawk_sdk.internal.measuring.metric_set import suits

from .._arguments import as_list, check_choice
from .._selection import RunLike, RunOptions, Selection, warn
from .changes import Better, check_one_way, shared_level, usual_metric
from .differences import Question, difference, slice_pairs
from .joining import joined_pairs
from .pairing import Pairs, pair
from .records import Comparison, Difference
from .sides import line_up, subject_of


def compare(
    runs: RunLike | Sequence[RunLike],
    *others: RunLike,
    metric: str | None = None,
    judges: str | Sequence[str] = (),
    threshold: GivenThresholds = None,
    at_fpr: float | None = None,
    better: Better | None = None,
    by: str | Sequence[str] = (),
    all_pairs: bool = False,
    paired: bool | None = None,
    same_judge: bool = False,
    extra_metrics: Sequence[Metric | str] = (),
    **options: Unpack[RunOptions],
) -> Comparison:
    """Compare each run with the first, on every criterion that they share.

    With one run, its targets are compared, or else its judges: those in `judges`, or all. With
    several, `judges` names one judge for all or one for each. Runs that share few rows are compared
    unpaired, unless `paired` says otherwise. An app's runs that different judges graded get no
    uncorrected ruling, unless `same_judge` vouches that they answer alike. Runs that cannot be
    compared raise InputError.

    `threshold` and `at_fpr` are as in `Run.summary`. With `at_fpr`, the usual metric is recall.
    """
    check_choice("better", better, Better)
    selection = Selection(**options)
    listed = runs if isinstance(runs, Sequence) and not isinstance(runs, str) else [runs]
    with selection.open(*listed, *others) as named:
        stored = named[0].by_target() if len(named) == 1 and len(as_list(judges)) < 2 else named
        summaries = {run: run.summary() for run in stored}
        thresholds = Thresholds(stored, threshold, at_fpr)
        lineup = line_up(stored, selection, thresholds, judges=as_list(judges), all_pairs=all_pairs)
        every = [
            pair(old, new, new.run.metrics(extra_metrics), paired, same_judge)
            for old, new in lineup.matchups
        ]
        if metric == ALL_PASS:
            every = joined_pairs(every, same_judge)
        sides = dict.fromkeys(side for each in every for side in (each.baseline, each.candidate))
        check_one_way(better, sides, every[0].metrics, [metric] if metric else [])
        chosen, skipped = _with_metrics(every, metric)
        level = shared_level(len(chosen))
        parts = [slice_pairs(pairs, as_list(by)) for pairs, _ in chosen]
        slice_level = shared_level(sum(len(values) for each in parts for values in each.values()))
        differences = []
        for (pairs, name), sliced in zip(chosen, parts, strict=True):
            question = Question(
                metric=name, is_usual=not metric, level=level, better=better, summaries=summaries
            )
            differences.append(_with_slices(pairs, sliced, question, slice_level))
        warnings = [
            *(
                f"Nothing is compared with {subject_of(side.sheet)} in the run '{side.run.name}'."
                for side in lineup.alone
            ),
            *skipped,
            *(f"{side.name}: {warning}" for side in sides for warning in side.label_warnings),
            *(warning for pairs, _ in chosen for warning in pairs.warnings),
            *(() if metric else _uncorrected(chosen)),
        ]
        comparison = Comparison(
            metric=differences[0].metric,
            criterion=differences[0].criterion,
            level=level,
            slice_level=slice_level,
            sides=[each.described for each in sides],
            differences=differences,
            problems={each.run: each.problem for each in summaries.values() if each.problem},
            warnings=list(dict.fromkeys(warnings)),
            info={name: pairs.metrics.info(name) for pairs, name in chosen},
        )
    warn(*comparison.warnings)
    return comparison


def _with_metrics(
    every: Sequence[Pairs], metric: str | None
) -> tuple[list[tuple[Pairs, str]], list[str]]:
    """Give each its metric. Of several criteria, one that has none is left out, with the reason."""
    by_result: dict[tuple[str, str], list[Pairs]] = {}
    for pairs in every:
        sheet = pairs.baseline.sheet
        by_result.setdefault((sheet.criterion.name, sheet.dataset), []).append(pairs)
    chosen, skipped = [], []
    for group in by_result.values():
        criterion = group[0].after.criterion
        if metric and len(by_result) > 1:
            info = group[0].metrics.info(metric)
            if info.criteria and not suits(info, criterion):
                skipped.append(f"{metric} does not apply to the criterion '{criterion}'.")
                continue
        try:
            name = metric or usual_metric(group)
        except InputError as refusal:
            skipped.append(str(refusal))
        else:
            chosen += [(pairs, name) for pairs in group]
    if not chosen:
        raise InputError(skipped[0])
    return chosen, skipped


def _with_slices(
    pairs: Pairs, parts: dict[str, dict[str, Pairs]], question: Question, level: float
) -> Difference:
    of_slice = attrs.evolve(question, level=level)
    sliced = {
        column: {value: difference(part, of_slice, with_flips=False) for value, part in by.items()}
        for column, by in parts.items()
    }
    return attrs.evolve(difference(pairs, question), slices=sliced)


def _uncorrected(chosen: Sequence[tuple[Pairs, str]]) -> Iterator[str]:
    for pairs, metric in chosen:
        if metric == judged_name(pairs.after.criterion):
            leans = "says yes more often" if metric == "rate" else "rates higher"
            yield (
                f"Without labels, this shows which judge {leans}, not which is right."
                if pairs.of_judges
                else f"The {metric}s of '{pairs.after.criterion}' are uncorrected: they include "
                "the judge's mistakes. To correct them, label the same random rows of each run "
                "(`evalhawk labels sample`)."
            )
