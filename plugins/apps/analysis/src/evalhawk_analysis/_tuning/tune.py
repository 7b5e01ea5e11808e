"""Chooses a cascade's confidence from stored verdicts, with no new call."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Literal, TypeAlias, Unpack

import attrs

import evalhawk_stats as stats
from evalhawk.internal import load_metrics
from evalhawk_kernel import Estimate, InputError, Observations
from evalhawk_sdk.internal.messages.numbers import count, percent

from .._arguments import check_choice
from .._record import Record
from .._selection import RunLike, RunOptions, Selection, warn_if_unfinished
from .._splits import half
from .stages import StageAnswer, Stages

Against: TypeAlias = Literal["labels", "strong"]
TuningSplit: TypeAlias = Literal["tuning", "all"]
_Answer: TypeAlias = bool | str | float | None


@attrs.frozen(kw_only=True)
class Step:
    confidence: float
    accepted: float  # the share of rows that the cheap judge answers
    labelled: int
    mistakes: int
    accuracy: Estimate  # on those rows
    certified: bool
    overall_accuracy: Estimate | None  # of the whole cascade, where the strong verdicts are known
    cost_per_1000: float | None


@attrs.frozen(kw_only=True)
class Tuning(Record):
    """The certified confidence, or None, and every step that was tried."""

    run: str
    cheap: str
    strong: str | None
    against: str
    split: str
    target: float
    risk: float
    confidence: float | None
    held_out_accuracy: Estimate | None  # on the accepted rows that tuning never saw
    sentence: str
    steps: Sequence[Step]
    note: str


def tune(
    run: RunLike = "latest",
    *,
    strong: str | None = None,
    against: Against | None = None,
    target: float = 0.9,
    risk: float = 0.05,
    split: TuningSplit | None = None,
    cheap_cost: float | None = None,
    strong_cost: float | None = None,
    **options: Unpack[RunOptions],
) -> Tuning:
    """Find the lowest confidence at which the run's cheap judge can be trusted to answer alone.

    The store notes which labels were used, so that they do not score the cascade later.
    """
    check_choice("against", against, Against)
    check_choice("split", split, TuningSplit)
    if any(cost is not None and not 0 <= cost < math.inf for cost in (cheap_cost, strong_cost)):
        raise InputError("A cost is the dollars that one row takes. Give 0 or more.")
    selection = Selection(**options)
    with selection.open(run) as (stored,):
        warn_if_unfinished(stored)
        stages = Stages(stored, selection, strong)
        tuning = _certify(stages, against, split, target, risk, cheap_cost, strong_cost)
        if tuning.against == "labels":
            stages.sheet.record_tuning(tuning.split)
    return tuning


def _certify(
    stages: Stages,
    against: Against | None,
    split: TuningSplit | None,
    target: float,
    risk: float,
    cheap_cost: float | None,
    strong_cost: float | None,
) -> Tuning:
    rows, metrics = stages.observations, load_metrics(stages.run.workspace.catalogue)
    labelled = any(label is not None for label in rows.labels)
    against = against or ("labels" if labelled else "strong")
    truth = _labels(rows) if against == "labels" else _strong_verdicts(stages)
    # Only labels are held out, since only labels score the cascade later.
    split = split or ("tuning" if against == "labels" else "all")
    if not (used := half(rows, split)):
        raise InputError(f"The run '{stages.run.name}' has no row in the {split} half.")
    cheap = stages.cheap
    certificate = stats.certify_cascade(
        [cheap[i].confidence for i in used],
        [None if truth[i] is None else cheap[i].decision == truth[i] for i in used],
        target=target,
        risk=risk,
        groups=[rows.groups[i] for i in used],
    )
    cheap_price = _price(cheap_cost, cheap) or 0.0  # a judge that states no cost is local
    strong_price = _price(strong_cost, stages.strong)

    def accuracy(positions: Sequence[int], confidence: float) -> Estimate | None:
        said = [
            cheap[i] if cheap[i].confidence >= confidence else stages.strong[i] for i in positions
        ]
        scored = [
            (i, each) for i, each in zip(positions, said, strict=True) if truth[i] is not None
        ]
        if not scored or any(each is None for _, each in scored):
            return None
        # Right and wrong as a rate, so that an undecided row counts as wrong and does not vanish.
        outcomes = Observations(
            criterion=attrs.evolve(rows.criterion, classes=()),
            statuses=["decided" for _ in scored],
            decisions=[each is not None and each.decision == truth[i] for i, each in scored],
            scores=[math.nan] * len(scored),
            labels=[None] * len(scored),
            groups=[rows.groups[i] for i, _ in scored],
        )
        return metrics.estimate(outcomes, "rate")

    steps = [
        Step(
            **attrs.asdict(step, recurse=False),
            overall_accuracy=accuracy(used, step.confidence),
            cost_per_1000=(
                None
                if strong_price is None
                else 1000 * (cheap_price + (1 - step.accepted) * strong_price)
            ),
        )
        for step in certificate.steps
    ]
    chosen, held_out = certificate.confidence, None
    if chosen is not None and split == "tuning":
        accepted = [i for i in half(rows, "held-out") if cheap[i].confidence >= chosen]
        held_out = accuracy(accepted, chosen)
    result = Tuning(
        run=stages.run.name,
        cheap=stages.cheap_name,
        strong=stages.strong_name,
        against=against,
        split=split,
        target=target,
        risk=risk,
        confidence=chosen,
        held_out_accuracy=held_out,
        sentence="",
        steps=steps,
        note=certificate.note,
    )
    return attrs.evolve(result, sentence=_sentence(result, certificate.needed))


def _labels(rows: Observations) -> Sequence[_Answer]:
    """Return the labels that are representative: all of them, or else those drawn at random."""
    if None not in rows.labels:
        return rows.labels
    pairs = zip(rows.labels, rows.designs, strict=True)
    labels = [label if design == "random" else None for label, design in pairs]
    if all(label is None for label in labels):
        raise InputError(
            "The guarantee needs labels drawn at random, and the run has none. Draw some with "
            "`evalhawk labels sample`, import yours with --design random if they are, or tune on "
            "a strong judge with --against strong."
        )
    return labels


def _strong_verdicts(stages: Stages) -> Sequence[_Answer]:
    if missing := sum(each is None for each in stages.strong):
        raise InputError(
            f"No strong verdict covers {count(missing, 'row')}, and escalated rows alone are not "
            "representative. Run the cheap and the strong judge side by side, or add labels with "
            "`evalhawk labels sample`."
        )
    return [each and each.decision for each in stages.strong]


def _price(given: float | None, said: Sequence[StageAnswer | None]) -> float | None:
    costs = [each.cost for each in said if each and each.cost is not None]
    return given if given is not None else fmean(costs) if costs else None


def _sentence(tuning: Tuning, needed: int) -> str:
    whom = "people" if tuning.against == "labels" else f"'{tuning.strong}'"
    promise = f"agrees with {whom} on at least {tuning.target * 100:g}%"
    step = next((each for each in tuning.steps if each.confidence == tuning.confidence), None)
    if step is None:
        return (
            f"Send every row to the strong judge: at no confidence is it shown that "
            f"'{tuning.cheap}' {promise} of the rows it answers, which takes {needed:,} confident "
            "rows checked without a mistake, and more with any."
        )
    return (
        f"Set `confidence: {step.confidence!r}`: '{tuning.cheap}' then answers "
        f"{percent(step.accepted)} of rows alone and {promise} of them, with at most a "
        f"{tuning.risk * 100:g}% chance that this promise is wrong."
    )
