"""Measures how a metric differs between paired rows, and says what that means."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import attrs

import evalhawk_stats as stats
from evalhawk_kernel import Estimate, InputError, MetricInfo, Observations
from evalhawk_sdk.internal.measuring.observations import (
    take,
)
from evalhawk_sdk.internal.messages.numbers import count, signed

from .._estimating.figures import undefined
from .pairing import Pairs
from .records import Difference, Flip

Better: TypeAlias = Literal["higher", "lower"]


def usual_metric(all_pairs: Sequence[Pairs]) -> str:
    """Judges compete on accuracy, and apps on the rate, corrected when the labels allow it."""
    labelled = all(any(label is not None for label in p.after.labels) for p in all_pairs)
    if classes := all_pairs[0].after.criterion.classes:
        if labelled:
            return "accuracy"
        raise InputError(f"Name the class to compare, as in --metric 'rate[{classes[0]}]'.")
    if labelled and any(pairs.of_judges for pairs in all_pairs):
        return "accuracy"
    if labelled and all(
        change_in(pairs, "corrected_rate").value is not None for pairs in all_pairs
    ):
        return "corrected_rate"
    return "rate"


def change_in(pairs: Pairs, metric: str, level: float = 0.95) -> Estimate:
    return pairs.metrics.difference(pairs.before, pairs.after, metric, level=level)


def good_way(pairs: Pairs, metric: str) -> Better | None:
    """Return which way is good. A judge is neither better nor worse for saying yes more often."""
    info = pairs.metrics.info(metric)
    if info.better == "criterion" and pairs.of_judges:
        return None
    return info.direction(pairs.after.criterion)


def is_corrected(metric: str) -> bool:
    """Tell whether this is a corrected rate, which has a stratum for the undecided rows."""
    return metric.partition("[")[0] == "corrected_rate"


def difference(pairs: Pairs, metric: str, level: float, better: Better | None) -> Difference:
    before, after, change = pairs.before, pairs.after, change_in(pairs, metric, level)
    statuses = zip(before.statuses, after.statuses, strict=True)
    decided = [i for i, both in enumerate(statuses) if both == ("decided", "decided")]
    if not is_corrected(metric):
        before, after = take(before, decided), take(after, decided)
    better = good_way(pairs, metric) or better
    moved = _moved(change)
    found = Difference(
        baseline=pairs.baseline.name,
        candidate=pairs.candidate.name,
        metric=metric,
        before=_one_side(pairs, before, metric),
        after=_one_side(pairs, after, metric),
        change=change,
        outcome=(
            (("better" if moved == better else "worse") if better else moved)
            if moved
            else "cannot tell"
        ),
        sentence="",
        pairs=len(pairs.positions),
        undecided=len(pairs.positions) - len(decided),
        only_baseline=pairs.only_baseline,
        only_candidate=pairs.only_candidate,
        more_rows=None if change.value is None else stats.rows_to_settle(change, level=level),
        flips=_flips(pairs, metric, better),
    )
    return attrs.evolve(found, sentence=_sentence(found, describe(pairs, metric)))


def describe(pairs: Pairs, metric: str) -> str:
    criterion = pairs.after.criterion
    return {
        "rate": f"the uncorrected '{criterion}' rate",
        "corrected_rate": f"the corrected '{criterion}' rate",
    }.get(metric, metric)


def _one_side(pairs: Pairs, observations: Observations, metric: str) -> Estimate:
    found = pairs.metrics.estimate(observations, metric) if observations.statuses else None
    return found or undefined("These rows do not define it.")


def _moved(change: Estimate) -> Better | None:
    if change.low is None or change.high is None:
        return None
    return "higher" if change.low > 0 else "lower" if change.high < 0 else None


def _sentence(found: Difference, what: str) -> str:
    change, sides = found.change, (found.candidate, found.baseline)
    if change.low is None:
        return "Cannot tell whether '{}' differs from '{}' in {}. {}".format(
            *sides, what, change.note
        )
    figures = (
        f"{what} changed by {signed(change.value)} (likely between {signed(change.low)} and "
        f"{signed(change.high)}) over {count(found.pairs, 'paired row')}"
    )
    if found.undecided:
        figures += f", {found.undecided:,} of them undecided"
    if found.outcome != "cannot tell":
        return "'{}' is {outcome} than '{}': {}.".format(*sides, figures, outcome=found.outcome)
    if found.more_rows:
        unit = "labelled pair" if found.metric == "corrected_rate" else "row"
        advice = f"about {count(found.more_rows, f'more {unit}')} would probably settle it"
    elif found.undecided:
        advice = "settle the undecided rows before adding more"
    else:
        advice = "they are level so far, so more rows would only narrow that range"
    return "Cannot tell '{}' from '{}': {}; {}.".format(*sides, figures, advice)


def _flips(pairs: Pairs, metric: str, better: Better | None) -> list[Flip]:
    before, after = pairs.before, pairs.after
    changed = [i for i, old in enumerate(before.decisions) if old != after.decisions[i]]
    if not changed:
        return []
    examples, info = [], pairs.metrics.info(metric)
    for side, loaded in enumerate((pairs.baseline, pairs.candidate)):
        wanted = {pairs.positions[i][side]: i for i in changed}
        rows = enumerate(loaded.sheet.rows())
        examples.append({wanted[at]: row.example for at, row in rows if at in wanted})
    flips = [
        Flip(
            id=examples[1][i].id,
            input=examples[1][i].case.input,
            direction=_direction(pairs, i, info, better),
            before=before.decisions[i],
            after=after.decisions[i],
            label=after.labels[i],
            output_before=examples[0][i].case.output,
            output_after=examples[1][i].case.output,
        )
        for i in changed
    ]
    return sorted(flips, key=lambda flip: ("worse", "better", "changed").index(flip.direction))


def _direction(
    pairs: Pairs, position: int, info: MetricInfo, better: Better | None
) -> Literal["better", "worse", "changed"]:
    old, new = pairs.before.decisions[position], pairs.after.decisions[position]
    if old is None or new is None:
        return "changed"
    if pairs.of_judges or info.against_labels:
        was_good, is_good = (
            old == pairs.before.labels[position],
            new == pairs.after.labels[position],
        )
    else:
        good = pairs.after.criterion.good
        if info.better == "criterion" and better:
            good = better == "higher"
        was_good, is_good = old == good, new == good
    return "changed" if was_good == is_good else "better" if is_good else "worse"
