"""Chooses a metric, says which way is good for it, and estimates its change."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

import attrs

from evalhawk import Summary
from evalhawk.internal import corrected_name, is_corrected, judged_name
from evalhawk_kernel import Estimate, InputError, Observations
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.measuring.observations import choices, has_scores, kind_of
from evalhawk_sdk.internal.messages.numbers import count, number
from evalhawk_sdk.internal.messages.shortening import first_few

from .._selection import option
from .pairing import Pairs
from .sides import LoadedSheet

Better: TypeAlias = Literal["higher", "lower"]
RISK = 0.05  # of any wrong finding among all those of one comparison or gate


def shared_level(findings: int) -> float:
    """Return the level at which this many intervals all hold together (Bonferroni)."""
    return 1 - RISK / max(findings, 1)


def is_labelled(rows: Observations) -> bool:
    return any(label is not None for label in rows.labels)


def usual_metric(all_pairs: Sequence[Pairs]) -> str:
    """Judges compete on agreement, and apps on the rate or mean, corrected if labels allow it."""
    labelled = all(is_labelled(pairs.after) for pairs in all_pairs)
    criterion = all_pairs[0].after.criterion
    if criterion.classes:
        # How well the judge agrees with people on an app's outputs says nothing of the app.
        if labelled and any(pairs.of_judges for pairs in all_pairs):
            return "accuracy"
        rate = f"rate[{criterion.classes[0]}]"
        raise InputError(
            f"'{criterion}' has classes{'' if labelled else ' and no labels'}. Name a class as the "
            f"metric, such as '{corrected_name(rate) if labelled else rate}'."
        )
    if all_pairs[0].after.target_fpr is not None:
        return "recall"
    if labelled and any(pairs.of_judges for pairs in all_pairs):
        return "quadratic_kappa" if criterion.scale else "accuracy"
    judged = judged_name(criterion)
    corrected = corrected_name(judged)
    if labelled and all(change_in(pairs, corrected).value is not None for pairs in all_pairs):
        return corrected
    return judged


def unlabelled_change(pairs: Pairs) -> str:
    """Say so if labels correct only one side, and the judge may flatter the candidate.

    New outputs may fool the judge, and only labels of their own can show whether they do.
    """
    judged = judged_name(pairs.after.criterion)
    corrected, sides = corrected_name(judged), (pairs.baseline, pairs.candidate)
    if pairs.of_judges or not any(is_labelled(side.observations) for side in sides):
        return ""
    if change_in(pairs, corrected).value is not None:
        return ""
    old, new = (pairs.metrics.estimate(side.observations, corrected) for side in sides)
    remedy = f"or take the judge's word by naming the metric '{judged}'."
    if old and old.value is not None:
        return (
            f"Labels correct '{pairs.baseline.name}' but not '{pairs.candidate.name}', whose "
            f"outputs may fool the judge. Label a sample of it too, {remedy}"
        )
    said = pairs.metrics.estimate(pairs.candidate.observations, judged)
    if new and said and is_flattered(said, new, pairs.after.criterion.good):
        return (
            f"The judge gives '{pairs.candidate.name}' {number(said.value)} where its labels give "
            f"{number(new.value)}. Label a sample of '{pairs.baseline.name}' too, {remedy}"
        )
    return ""


def is_flattered(judged: Estimate, corrected: Estimate, good: bool | None) -> bool:
    """Tell whether the judge's figure lies beyond the labels' interval, and not on its bad side."""
    if judged.value is None or corrected.low is None or corrected.high is None:
        return False
    is_above, is_below = judged.value > corrected.high, judged.value < corrected.low
    return (is_above and good is not False) or (is_below and good is not True)


def changed_judge(pairs: Pairs, metric: str | None = None) -> str:
    """Say so if the change in this metric, or in the rows' verdicts, may be the judge's."""
    if not pairs.is_regraded:
        return ""
    if metric and (is_corrected(metric) or pairs.metrics.info(metric).against_labels):
        return ""
    return (
        f"'{pairs.baseline.name}' and '{pairs.candidate.name}' were graded by different judges or "
        "thresholds, so a difference may come from the judge and not the app. Grade both with one "
        f"judge (`evalhawk run --from-run {pairs.baseline.run.name}` judges stored outputs again), "
        f"or label a sample of each for the corrected {judged_name(pairs.after.criterion)}. "
        f"If the judge answers as it did, set {option('same_judge')}."
    )


def good_way(pairs: Pairs, metric: str, stated: Better | None = None) -> Better | None:
    """Return which way is good. A judge is neither better nor worse for saying yes more often."""
    info = pairs.metrics.info(metric)
    if info.better == "criterion" and pairs.of_judges:
        return stated
    return info.direction(pairs.after.criterion) or stated


def check_one_way(
    stated: Better | None, sides: Iterable[LoadedSheet], metrics: MetricSet, named: Sequence[str]
) -> None:
    """Refuse one direction for several criteria, since it may suit `polite` and not `toxic`."""
    if stated is None or (named and all(metrics.info(m).better != "criterion" for m in named)):
        return
    criteria = (side.sheet.criterion for side in sides)
    if len(undefined := sorted({c.name for c in criteria if c.good is None and not c.classes})) > 1:
        raise InputError(
            f"{option('better')} would apply to several criteria ({first_few(undefined)}), and "
            f"may be wrong for some. Choose one with {option('criterion')}, or run with each "
            "defined as `good: true` or `good: false`."
        )


def no_good_way(what: str, criterion: str | None) -> InputError:
    """`criterion` is given where its definition could settle the matter."""
    defined = f", or run with '{criterion}' defined as `good: true` or `good: false`"
    return InputError(
        f"Nothing says which way is good for {what}. State it with {option('better')} as higher "
        f"or lower{defined if criterion else ''}."
    )


def describe(pairs: Pairs, metric: str) -> str:
    criterion = pairs.after.criterion
    judged = judged_name(criterion)
    what = f"mean '{criterion}' rating" if criterion.scale else f"'{criterion}' rate"
    names = {judged: f"the uncorrected {what}", corrected_name(judged): f"the corrected {what}"}
    return names.get(metric, metric)


def change_in(pairs: Pairs, metric: str, level: float = 0.95) -> Estimate:
    estimate = pairs.metrics.difference if pairs.paired else pairs.metrics.unpaired_difference
    return estimate(pairs.before, pairs.after, metric, level=level)


def with_crashes_lost(pairs: Pairs, metric: str, better: Better | None) -> Pairs:
    """Give each row that has begun to crash the answer that is worst for this metric."""
    after, info, crashed = pairs.after, pairs.metrics.info(metric), pairs.crashed
    if not crashed:
        return pairs
    if info.against_labels:
        _, unlike, *_ = choices(after.criterion)
        lost = {row: unlike(after.labels[row]) for row in crashed if after.labels[row] is not None}
    elif info.better == "criterion" and better and not is_corrected(metric):
        lost = dict.fromkeys(crashed, (after.criterion.scale or (False, True))[better == "lower"])
    else:
        return pairs
    statuses, decisions, scores = list(after.statuses), list(after.decisions), list(after.scores)
    is_scored = has_scores(pairs.before) and kind_of(after.criterion) == "yes-no"
    for row, answer in lost.items():
        statuses[row], decisions[row] = "decided", answer
        scores[row] = float(answer is True) if is_scored else scores[row]
    filled = attrs.evolve(after, statuses=statuses, decisions=decisions, scores=scores)
    return attrs.evolve(pairs, after=filled)


def left_out(summary: Summary, dataset: str) -> tuple[float, str]:
    """Return the share of the dataset's rows that the run could not use, and that in words."""
    lost = summary.left_out.get(dataset, 0)
    rows = lost + next(each.counts["rows"] for each in summary.results if each.dataset == dataset)
    return lost / rows, f"{lost:,} of {count(rows, 'row')} could not be used and were left out"


def row_caveats(pairs: Pairs) -> list[str]:
    """Say what a reader of any change must know about the rows behind it."""
    caveats = []
    if not pairs.paired:
        caveats.append(
            "The runs are on different rows and are compared unpaired, so a difference may come "
            "from the rows."
        )
    for side, left in (
        (pairs.baseline, pairs.only_baseline),
        (pairs.candidate, pairs.only_candidate),
    ):
        if left:
            caveats.append(f"This leaves out {count(left, 'row')} that only '{side.name}' has.")
    if crashed := len(pairs.crashed):
        caveats.append(
            f"'{pairs.candidate.name}' crashes on {count(crashed, 'row')} that had a verdict "
            "before, and each is a regression."
        )
    return caveats
