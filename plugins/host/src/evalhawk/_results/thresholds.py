"""Decides the threshold at which each judge's scores are read. Every display asks here."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Protocol, TypeAlias

import attrs

from evalhawk_kernel import InputError, Observations
from evalhawk_sdk.internal.measuring.labelling import is_by_verdict
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.measuring.observations import has_scores, kind_of
from evalhawk_sdk.internal.messages.numbers import percent
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from .sheets import Sheet, SheetContents, read_sheet
from .tuning import without_tuning_labels

EVERY_JUDGE = "*"
_ENOUGH_FALSE_ALARMS = 5  # with fewer, the threshold is mostly noise

# One threshold for all, or thresholds by judge, by RUN/JUDGE, and under "*" for the others.
GivenThresholds: TypeAlias = float | Mapping[str, float] | None


class _Run(Protocol):
    id: str
    name: str
    threshold: float
    sheets: Sequence[Sheet]

    def metrics(self, extra: Sequence[Any] = ()) -> MetricSet: ...


@attrs.frozen
class Threshold:
    """How one sheet is read."""

    value: float
    at_fpr: float | None = None  # the rate that it was held to, so only held-out labels count
    is_picked: bool = False  # for that rate; otherwise it was given, or there are no scores
    obstacle: str = ""  # why the judge cannot be held to the rate that was asked for

    def read(self, sheet: Sheet) -> SheetContents:
        contents = read_sheet(sheet, self.value)
        return attrs.evolve(contents, observations=self.scoring(contents.observations))

    def scoring(self, whole: Observations) -> Observations:
        """Return the rows that may score the judge: not those that held it to a rate."""
        if self.at_fpr is None:
            return whole
        return attrs.evolve(
            without_tuning_labels(whole),
            target_fpr=self.at_fpr,
            picked_on=whole if self.is_picked else None,
        )


class Thresholds:
    """The thresholds that were asked for, checked against the runs that they are to serve."""

    def __init__(
        self, runs: Sequence[_Run], given: GivenThresholds = None, at_fpr: float | None = None
    ) -> None:
        named = given if isinstance(given, Mapping) else {EVERY_JUDGE: given}
        self._given = {name: value for name, value in named.items() if value is not None}
        self._found: dict[tuple[str, str, str, str], Threshold] = {}
        self.at_fpr = at_fpr
        for name, value in self._given.items():
            _check(name, value, runs)
        if at_fpr is None:
            return
        if not (isinstance(at_fpr, Real) and 0 < at_fpr < 1):
            raise InputError(
                f"The false-positive rate is {at_fpr!r}. Give one between 0 and 1, such as 0.02."
            )
        if EVERY_JUDGE in self._given:
            raise InputError(
                "A false-positive rate picks each judge's threshold, so it contradicts one "
                "threshold for all. Give only one of them."
            )
        self._metrics = runs[0].metrics([{"type": "recall-at-fpr", "fpr": at_fpr}])

    def usual(self, run: _Run) -> float:
        """Return the threshold of the judges that have none of their own."""
        return self._given.get(EVERY_JUDGE, run.threshold)

    def of(self, run: _Run, sheet: Sheet) -> Threshold:
        """Return a sheet's threshold. Picking one for a false-positive rate reads the sheet."""
        own = self._given.get(f"{run.name}/{sheet.judge}", self._given.get(sheet.judge))
        value = float(self.usual(run) if own is None else own)
        if self.at_fpr is None:
            return Threshold(value)
        key = (run.id, sheet.dataset, sheet.judge, sheet.criterion.name)
        if key not in self._found:
            rows = sheet.observations(value, all_labels=True)
            self._found[key] = self._held_to(self.at_fpr, rows, is_fixed=own is not None)
        return self._found[key]

    def _held_to(self, fpr: float, rows: Observations, *, is_fixed: bool) -> Threshold:
        halves = zip(rows.decisions, rows.labels, rows.held_out, strict=True)
        alarms = [d for d, label, held in halves if label is False and d is not None and not held]
        if why := _lack(rows, len(alarms), fpr):
            return Threshold(rows.threshold, obstacle=why)
        can_move = has_scores(rows) and not is_fixed
        if picked := can_move and self._metrics.estimate(rows, "threshold_at_fpr"):
            if picked.value is None:
                return Threshold(rows.threshold, fpr, obstacle=picked.note)
            return Threshold(picked.value, fpr, is_picked=True)
        if (share := alarms.count(True) / len(alarms)) <= fpr:
            return Threshold(rows.threshold, fpr)
        why = "Its threshold is fixed" if has_scores(rows) else "It gives no scores"
        why += f", and it flags {percent(share)} of the tuning half's negatives."
        return Threshold(rows.threshold, fpr, obstacle=why)


def held_to(fpr: float) -> str:
    return (
        f"Each judge is held to a false-positive rate of {fpr:g} on the tuning half, and measured "
        "on the held-out half. Recall's interval includes the threshold's noise."
    )


def cannot_hold(sheet: Sheet, threshold: Threshold, fpr: float | None) -> str:
    return (
        f"'{sheet.judge}' cannot be held to a false-positive rate of {fpr:g} on {sheet.dataset}. "
        f"{threshold.obstacle}"
    )


def _check(name: str, value: object, runs: Sequence[_Run]) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        whose = "" if name == EVERY_JUDGE else f" of '{name}'"
        raise InputError(f"The threshold{whose} is {value!r}. Give a share from 0 to 1.")
    judges = {sheet.judge: None for run in runs for sheet in run.sheets}
    in_runs = {f"{run.name}/{sheet.judge}" for run in runs for sheet in run.sheets}
    if name not in {EVERY_JUDGE, *judges, *in_runs}:
        raise InputError(
            f"There is no judge '{name}' to give a threshold. {did_you_mean(str(name), judges)}"
        )


def _lack(rows: Observations, negatives: int, fpr: float) -> str:
    """Say what these rows lack for picking a threshold on one half and measuring on the other."""
    if kind_of(rows.criterion) != "yes-no":
        return "That needs a yes-or-no criterion."
    if is_by_verdict(rows):
        return "That needs labels that were not drawn by verdict."
    if len(set(rows.held_out)) < 2:
        return "That needs both tuning and held-out rows. Run on all the data, without --split."
    needed = math.ceil(_ENOUGH_FALSE_ALARMS / fpr - 1e-9)
    if negatives >= needed:
        return ""
    advice = "Add rows labelled negative"
    if (least := math.ceil(1000 * _ENOUGH_FALSE_ALARMS / max(negatives, 1)) / 1000) < 1:
        advice += f", or allow a rate of {least:g} or more"
    return (
        f"That needs {needed:,} decided negatives in the tuning half, about {2 * needed:,} in "
        f"all, and it has {negatives:,}. {advice}."
    )
