"""Chooses a cascade's confidence from stored verdicts, with no new call."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import attrs

import evalhawk_stats as stats
from evalhawk import Run, Sheet
from evalhawk_kernel import Estimate, InputError, Observations, Verdict

from ._observations import Meter, half, has_scores
from ._selection import Selection, refuse_several
from ._wording import count, percent, some

_Answer = bool | str | None


class _Said(NamedTuple):
    decision: _Answer
    confidence: float  # NaN without a score
    cost: float | None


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
class Tuning:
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


class Stages:
    """What a cheap and a strong judge said of each row: two sheets, or a cascade's members."""

    def __init__(self, run: Run, selection: Selection, strong: str | None) -> None:
        self.run = run
        self.sheet, other = _sheets(run, selection, strong)
        self.observations = self.sheet.observations()
        self.cheap: list[_Said] = []
        self.strong: list[_Said | None] = []
        self.cheap_name, self.strong_name = self.sheet.judge, other and other.judge
        for row in self.sheet.rows():
            members = row.verdict.members
            self.cheap.append(self._said(members.get("cheap", row.verdict)))
            self.strong.append(self._said(members["strong"]) if "strong" in members else None)
            if "cheap" in members:
                self.cheap_name = f"{self.sheet.judge}/cheap"
        if other:
            self.strong = [self._said(row.verdict) for row in other.rows()]
        elif any(self.strong):
            self.strong_name = f"{self.sheet.judge}/strong"
        if all(math.isnan(each.confidence) for each in self.cheap):
            raise InputError(
                f"'{self.cheap_name}' gave no scores, so it has no confidence to tune. "
                "Choose a judge that returns a probability with --judge."
            )

    def _said(self, verdict: Verdict) -> _Said:
        decision, score = verdict.decide(self.run.threshold), verdict.score
        if decision is None or score is None:
            return _Said(decision, math.nan, verdict.cost)
        confidence = score if isinstance(decision, str) else max(score, 1 - score)
        return _Said(decision, confidence, verdict.cost)


def _sheets(run: Run, selection: Selection, strong: str | None) -> tuple[Sheet, Sheet | None]:
    sheets = attrs.evolve(selection, judge=None).sheets(run)
    refuse_several(run, sheets, ("criterion", "dataset"))
    other = attrs.evolve(selection, judge=strong).sheet(run) if strong else None
    rest = [sheet for sheet in sheets if sheet is not other]
    if selection.judge:
        rest = [selection.sheet(run)]
    elif len(rest) > 1:
        rest = [sheet for sheet in rest if has_scores(sheet.observations())]
    if len(rest) != 1 or rest[0] is other:
        judges = some([sheet.judge for sheet in sheets])
        raise InputError(f"Name the cheap judge with --judge and another with --strong: {judges}.")
    if other is None and len(sheets) == 2:
        other = next(sheet for sheet in sheets if sheet is not rest[0])
    return rest[0], other


def tune(
    stages: Stages,
    meter: Meter,
    *,
    against: str | None,
    split: str | None,
    target: float,
    risk: float,
    prices: Mapping[str, float | None],
) -> Tuning:
    rows = stages.observations
    labelled = any(label is not None for label in rows.labels)
    against = against or ("labels" if labelled else "strong")
    truth = _labels(rows) if against == "labels" else _strong_verdicts(stages)
    # The strong judge's verdicts score nothing later, so none need be kept back.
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
    cheap_price = _price(prices["cheap"], cheap) or 0.0  # a judge that states no cost is local
    strong_price = _price(prices["strong"], stages.strong)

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
        return meter.measure(outcomes, "rate")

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
            f"{count(missing, 'row')} have no strong verdict, and escalated rows alone are not "
            "representative. Run the cheap and the strong judge side by side, or add labels with "
            "`evalhawk labels sample`."
        )
    return [each and each.decision for each in stages.strong]


def _price(given: float | None, said: Sequence[_Said | None]) -> float | None:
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
