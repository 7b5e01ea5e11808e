"""Measures how a metric differs between paired rows, and says what that means."""

import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

import attrs

import evalhawk_stats as stats
from evalhawk_kernel import Estimate, InputError, Observations
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from ._comparison import Difference, Flip
from ._observations import Meter, one_against_rest, take, undefined
from ._pairing import Pairs
from ._wording import count, signed

Better: TypeAlias = Literal["higher", "lower"]

_AGAINST_LABELS: dict[str, Better] = {
    **dict.fromkeys(("accuracy", "recall", "precision", "f1", "mcc", "auroc"), "higher"),
    **dict.fromkeys(("fpr", "fnr"), "lower"),
}
_RATES = ("rate", "corrected_rate", "mean_score")
_OF_A_CLASS = re.compile(r"(\w+)\[(.+)\]")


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
        stats.compare(p.before, p.after, "corrected_rate").value is not None for p in all_pairs
    ):
        return "corrected_rate"
    return "rate"


def for_metric(pairs: Pairs, metric: str) -> tuple[Observations, Observations, str]:
    """Return the rows and the plain name on which `metric`, such as `recall[spam]`, is compared."""
    before, after, classes = pairs.before, pairs.after, pairs.after.criterion.classes
    if (found := _OF_A_CLASS.fullmatch(metric)) and found[2] in classes:
        before, after = one_against_rest(before, found[2]), one_against_rest(after, found[2])
        metric = found[1]
    measures = sorted({*before.measures, *after.measures})
    known = [*(["accuracy"] if before.criterion.classes else stats.COMPARABLE), *measures]
    if metric not in known:
        known += [f"{name}[{each}]" for name in ("rate", "recall") for each in classes]
        raise InputError(f"'{metric}' cannot be compared here. {did_you_mean(metric, known)}")
    return before, after, metric


def good_way(pairs: Pairs, metric: str) -> Better | None:
    """A judge that flags more rows is not thereby better or worse, so that has no good way."""
    name, good = metric.partition("[")[0], pairs.after.criterion.good
    if name in _AGAINST_LABELS:
        return _AGAINST_LABELS[name]
    if metric not in _RATES or good is None or pairs.of_judges:
        return None
    return "higher" if good else "lower"


def difference(
    pairs: Pairs, metric: str, meter: Meter, level: float, better: Better | None
) -> Difference:
    before, after, name = for_metric(pairs, metric)
    change = stats.compare(before, after, name, level=level)
    statuses = zip(before.statuses, after.statuses, strict=True)
    decided = [i for i, both in enumerate(statuses) if both == ("decided", "decided")]
    if name != "corrected_rate":  # whose strata include the undecided rows
        before, after = take(before, decided), take(after, decided)
    better = good_way(pairs, metric) or better
    moved = _moved(change)
    found = Difference(
        baseline=pairs.baseline.name,
        candidate=pairs.candidate.name,
        metric=metric,
        before=_level_of(before, name, meter),
        after=_level_of(after, name, meter),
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


def _level_of(observations: Observations, name: str, meter: Meter) -> Estimate:
    found = meter.measure(observations, name) if observations.statuses else None
    return found or undefined("These rows do not define it.")


def _moved(change: Estimate) -> Better | None:
    if change.low is None or change.high is None:
        return None
    return "higher" if change.low > 0 else "lower" if change.high < 0 else None


def _sentence(found: Difference, what: str) -> str:
    change, sides = found.change, (found.candidate, found.baseline)
    if change.value is None:
        return "Cannot tell whether '{}' differs from '{}' in {}. {}".format(
            *sides, what, change.note
        )
    figures = (
        f"{what} changed by {signed(change.value)} (likely between {signed(change.low)} and "
        f"{signed(change.high)}) over {count(found.pairs, 'paired row')}"
        + f", {found.undecided:,} of them undecided"
        * bool(found.undecided)
    )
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
    examples = []
    for side, contender in enumerate((pairs.baseline, pairs.candidate)):
        wanted = {pairs.positions[i][side]: i for i in changed}
        rows = enumerate(contender.sheet.rows())
        examples.append({wanted[at]: row.example for at, row in rows if at in wanted})
    flips = [
        Flip(
            id=examples[1][i].id,
            input=examples[1][i].case.input,
            direction=_direction(pairs, i, metric, better),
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
    pairs: Pairs, position: int, metric: str, better: Better | None
) -> Literal["better", "worse", "changed"]:
    old, new = pairs.before.decisions[position], pairs.after.decisions[position]
    if old is None or new is None:
        return "changed"
    if pairs.of_judges or metric.partition("[")[0] in _AGAINST_LABELS:
        was_good, is_good = (
            old == pairs.before.labels[position],
            new == pairs.after.labels[position],
        )
    else:
        good = pairs.after.criterion.good
        if metric in _RATES and better:
            good = better == "higher"
        was_good, is_good = old == good, new == good
    return "changed" if was_good == is_good else "better" if is_good else "worse"
