"""Plans the labels for an interval of some width, and the rows that show an effect."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Literal, NamedTuple, Unpack

import attrs

import evalhawk_stats as stats
from evalhawk.internal import load_metrics
from evalhawk_kernel import Estimate, InputError, Observations
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.measuring.observations import is_tuned
from evalhawk_sdk.internal.messages.numbers import count

from .._arguments import check_shares
from .._comparing.pairing import pair
from .._comparing.sides import LoadedSheet
from .._estimating.figures import rates
from .._record import Record
from .._selection import RunLike, RunOptions, Selection, warn

_ACCURACY = 0.9  # a judge's sensitivity and specificity, until labels say otherwise
_DEFAULT_WIDTH = 0.1
_DEFAULTS = {
    "rate": 0.5,
    "sensitivity": _ACCURACY,
    "specificity": _ACCURACY,
    "rows": None,
    "changed": 0.2,
}


class Assumption(NamedTuple):
    value: Any
    origin: Literal["default", "run", "flag"]


class Measured(NamedTuple):
    """What a run says of the figures that a plan needs."""

    figures: dict[str, float]
    corrected: Estimate
    scale: tuple[float, float] | None = None
    usable: float = 1.0  # the share of rows whose labels count: the held-out half, after tuning


@attrs.frozen(kw_only=True)
class Plan(Record):
    """What was not asked for is None, and is left out of the JSON."""

    width: float | None = None
    labels: int | None = None  # for a corrected rate of that width
    rows: int | None = None  # for a rate that needs no correcting
    more_labels: int | None = None  # than the run has
    effect: float | None = None
    power: float | None = None
    paired_rows: int | None = None
    assumed: Mapping[str, Assumption]
    sentence: str

    def to_dict(self) -> dict[str, Any]:
        """Return what the command prints with `--json`."""
        fields = {name: value for name, value in super().to_dict().items() if value is not None}
        assumed = {name: {"value": a.value, "from": a.origin} for name, a in self.assumed.items()}
        return {**fields, "assumed": assumed}


def plan(
    run: RunLike | None = None,
    *,
    width: float | None = None,
    effect: float | None = None,
    rate: float | None = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    rows: int | None = None,
    changed: float | None = None,
    baseline: RunLike | None = None,
    power: float = 0.8,
    **options: Unpack[RunOptions],
) -> Plan:
    """Say how many labels give an interval of some `width`, or how many rows show an `effect`.

    A run's own figures replace the defaults, `baseline` measures `changed`, and arguments
    override both.
    """
    check_shares(effect=effect, power=power, changed=changed)
    check_shares(rate=rate, sensitivity=sensitivity, specificity=specificity)
    if baseline is not None and (run is None or effect is None):
        raise InputError("--baseline needs a RUN to set it against, and --effect.")
    selection = Selection(**options)
    measured = None if run is None else _measure(selection, run, baseline)
    if measured and measured.scale:
        if any(
            each is not None for each in (effect, rate, sensitivity, specificity, rows, changed)
        ):
            raise InputError("The run has a scale, so only --width applies, in the scale's points.")
        return _for_mean(width, measured, measured.scale)
    given = dict(zip(_DEFAULTS, (rate, sensitivity, specificity, rows, changed), strict=True))
    known = _assumed(measured)
    known |= {name: Assumption(value, "flag") for name, value in given.items() if value is not None}
    flips, grouping = known.pop("changed"), known.pop("paired_design_effect", None)
    grouping = grouping or known.get("design_effect")
    found = Plan(assumed={}, sentence="")
    if width is not None or effect is None:
        found = _for_width(_DEFAULT_WIDTH if width is None else width, known, measured)
    if effect is None:
        return found
    if changed is None:  # no fewer rows can flip than the effect needs
        flips = flips._replace(value=max(flips.value, effect))
    paired_rows = stats.rows_for_effect(effect, changed=flips.value, power=power)
    assumed = {**found.assumed, "changed": flips}
    if grouping:
        paired_rows = math.ceil(paired_rows * grouping.value)
        assumed["paired_design_effect"] = grouping
    sentence = (
        f"Run both versions on about {count(paired_rows, 'row')} to detect a change of "
        f"{effect * 100:g} points {power:.0%} of the time."
    )
    return attrs.evolve(
        found,
        effect=effect,
        power=power,
        paired_rows=paired_rows,
        assumed=assumed,
        sentence=f"{found.sentence} {sentence}".strip(),
    )


def measure(observations: Observations, metrics: MetricSet) -> Measured:
    found = rates(observations, metrics)
    estimates = {"rate": found.judged if found.corrected.value is None else found.corrected}
    estimates |= found.agreement
    figures = {n: e.value for n, e in estimates.items() if n in _DEFAULTS and e.value is not None}
    if figures.get("rate") in (0, 1):  # no case so far does not mean that there are none
        figures["rate"] = ((estimates["rate"].low or 0) + (estimates["rate"].high or 1)) / 2
    if len(set(groups := observations.groups)) < len(groups):
        # A noisy judge hides how alike a group's rows are, which its labels may show.
        columns = observations.decisions, observations.labels
        figures["design_effect"] = max(_design_effect(each, groups) for each in columns)
    size = found.counts["rows"]
    rows = (sum(observations.held_out) if is_tuned(observations) else 0) or size
    scale = observations.criterion.scale
    return Measured({**figures, "rows": rows}, found.corrected, scale, rows / size)


def _design_effect(values: Sequence[Any], groups: Sequence[int]) -> float:
    known = [at for at, value in enumerate(values) if isinstance(value, Real)]
    return stats.design_effect([values[at] for at in known], [groups[at] for at in known])


def more_labels(measured: Measured, width: float) -> int:
    """Return what `plan` advises for a run with these figures. `width` is a share of a scale."""
    if scale := measured.scale:
        return _for_mean(width * (scale[1] - scale[0]), measured, scale).more_labels or 0
    assumed = _assumed(measured)
    del assumed["changed"]
    return _for_width(width, assumed, measured).more_labels or 0


def _assumed(measured: Measured | None) -> dict[str, Assumption]:
    known = {name: Assumption(value, "default") for name, value in _DEFAULTS.items()}
    figures = measured.figures if measured else {}
    return known | {name: Assumption(value, "run") for name, value in figures.items()}


def _measure(selection: Selection, run: RunLike, baseline: RunLike | None) -> Measured:
    with selection.open(*([run] if baseline is None else [run, baseline])) as runs:
        own, *earlier = (LoadedSheet(each, selection.sheet(each)) for each in runs)
        metrics = load_metrics(own.run.workspace.catalogue)
        pairs = pair(earlier[0], own, metrics, paired=True) if earlier else None
    observations = own.observations
    if observations.criterion.classes:
        raise InputError(f"'{observations.criterion}' has classes. Plan with --rate, and no RUN.")
    measured = measure(observations, metrics)
    if pairs:
        warn(*pairs.warnings)
        both = list(zip(pairs.before.decisions, pairs.after.decisions, strict=True))
        measured.figures["changed"] = sum(old != new for old, new in both) / len(both)
        if len(set(groups := pairs.after.groups)) < len(groups):
            changes = [bool(new) - bool(old) for old, new in both]
            measured.figures["paired_design_effect"] = _design_effect(changes, groups)
    return measured


def _for_width(width: float, assumed: Mapping[str, Assumption], measured: Measured | None) -> Plan:
    labels = stats.labels_for_width(width, **{name: each.value for name, each in assumed.items()})
    rows = stats.rows_for_width(width, rate=assumed["rate"].value)
    if grouping := assumed.get("design_effect"):
        rows = math.ceil(rows * grouping.value)
    more, so_far = None, ""
    if measured is not None:
        if all(each.origin != "flag" for each in assumed.values()):
            labels = _checked_by_interval(labels, width, measured)
        labels, more, so_far = _to_draw(labels, measured)
    sentence = (
        f"Label about {count(labels, 'random row')}{so_far} for a corrected rate with an interval "
        f"{width * 100:g} points wide; a rate that needs no correcting takes {count(rows, 'row')}."
    )
    return Plan(
        width=width, labels=labels, rows=rows, more_labels=more, assumed=assumed, sentence=sentence
    )


def _for_mean(width: float | None, measured: Measured, scale: tuple[float, float]) -> Plan:
    """Shrink the run's own interval. Without one, assume ratings as varied as a scale allows."""
    span, found, rows = scale[1] - scale[0], measured.corrected, int(measured.figures["rows"])
    width = _DEFAULT_WIDTH * span if width is None else width
    if not 0 < width < span:
        raise InputError(f"width is {width:g}. Give it in the scale's points, below {span:g}.")
    if found.low is None or found.high is None:
        labels = stats.rows_for_width(width / span, rate=0.5)
        labels = math.ceil(labels * measured.figures.get("design_effect", 1))
    else:
        labels = math.ceil(found.n * ((found.high - found.low) / width) ** 2)
    if labels > rows and (found.low is not None):
        raise InputError(
            f"The run's {count(rows, 'row')} may be too few for an interval {width:g} points wide, "
            "even with all labelled. Ask for a wider one, or run on more rows."
        )
    labels, more, so_far = _to_draw(min(labels, rows), measured)
    sentence = (
        f"Label about {count(labels, 'random row')}{so_far} for a corrected mean with an "
        f"interval {width:g} points wide."
    )
    assumed = {"rows": Assumption(rows, "run")}
    return Plan(width=width, labels=labels, more_labels=more, assumed=assumed, sentence=sentence)


def _to_draw(usable: int, measured: Measured) -> tuple[int, int, str]:
    """Return the rows to label for this many usable labels, how many are new, and that in words."""
    lacking = max(0, usable - measured.corrected.n)
    labels, more = (math.ceil(each / measured.usable) for each in (usable, lacking))
    so_far = f"{more:,} more than the run has" if more else "the run has enough"
    return labels, more, f" ({so_far}{'; only the held-out half counts' * (measured.usable < 1)})"


def _checked_by_interval(planned: int, width: float, measured: Measured) -> int:
    """The run's own interval says whether it has enough, where the forecast says otherwise."""
    found = measured.corrected
    if found.low is None or found.high is None:
        return planned
    if (excess := (found.high - found.low) / width) <= 1:
        return min(planned, found.n)
    if planned > found.n:
        return planned
    return min(math.ceil(found.n * excess**2), int(measured.figures["rows"]))
