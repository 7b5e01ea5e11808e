"""Several metrics as one, which finds an estimate by its name."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import attrs

from evalhawk_kernel import (
    Criterion,
    Estimate,
    EvalhawkError,
    InputError,
    Metric,
    MetricInfo,
    Observations,
    PluginError,
)

from ..messages.suggest import did_you_mean
from .labelling import allowing_for_open, is_by_verdict, noting_thinned, thinned
from .observations import kind_of, one_against_rest
from .resampling import resampled_difference
from .unpaired import unpaired_difference

_OF_A_CLASS = re.compile(r"(\w+)\[(.+)\]", re.DOTALL)
_NUMBERED = re.compile(r"(\w+_)(\d+)")


def suits(info: MetricInfo, criterion: Criterion) -> bool:
    return kind_of(criterion) in info.criteria


class MetricSet:
    """The metrics of a run. Where two give one name, the later stands.

    `others` are searched only for a name that `metrics` do not give, and are loaded only then.
    """

    def __init__(self, metrics: Sequence[Metric], others: Iterable[Metric] = ()) -> None:
        self._metrics = list(metrics)
        self._unloaded, self._others = iter(others), list[Metric]()
        self._described = {n: i for metric in metrics for n, i in _descriptions(metric).items()}
        self.has_across: bool = any(hasattr(metric, "measure_across") for metric in metrics)

    def measure(self, observations: Observations) -> dict[str, Estimate]:
        """Return every estimate that applies to these rows."""
        rows = self._with_units(observations)
        return {n: e for metric in self._metrics for n, e in _measure(metric, rows).items()}

    def measure_across(self, criteria: Sequence[Observations]) -> dict[str, Estimate]:
        """Return the estimates over several criteria together."""
        if any(map(is_by_verdict, criteria)):
            criteria = [thinned(each)[0] if is_by_verdict(each) else each for each in criteria]
        joint = [metric for metric in self._metrics if hasattr(metric, "measure_across")]
        return {n: e for each in joint for n, e in _call(each, "measure_across", criteria).items()}

    def measure_perturbed(
        self, original: Observations, variants: Sequence[Observations], level: float
    ) -> dict[str, Estimate]:
        """Return the paired changes between some rows and their perturbed copies."""
        able = [metric for metric in self._metrics if hasattr(metric, "measure_perturbed")]
        found = (_call(each, "measure_perturbed", original, variants, level) for each in able)
        return {name: estimate for each in found for name, estimate in each.items()}

    def info(self, name: str) -> MetricInfo:
        """Describe an estimate. One that no metric describes has its name as title, and no more."""
        stem, of_class = found.groups() if (found := _OF_A_CLASS.fullmatch(name)) else (name, "")
        for described in self._all_descriptions():
            if info := described.get(name):
                return attrs.evolve(info, title=info.title or name)
            if (number := _NUMBERED.fullmatch(name)) and (info := described.get(number[1] + "{k}")):
                return attrs.evolve(info, title=info.title.replace("{k}", number[2]) or name)
            if info := described.get(stem):
                return attrs.evolve(
                    info,
                    title=f"{info.title or stem} of {of_class}",
                    better=None if info.better == "criterion" else info.better,
                    criteria=("classes",),
                    headline=None if info.against_labels else info.headline,
                    ranks=None,
                    usual=False,
                )
        return MetricInfo(title=name)

    def names(self, observations: Observations | None = None) -> list[str]:
        """List the described estimates, or all that can be asked for on these rows."""
        described = {name: info for name, info in self._described.items() if "{k}" not in name}
        if observations is None:
            return [name for name, info in described.items() if info.criteria]
        suited = [name for name, info in described.items() if suits(info, observations.criterion)]
        return list(dict.fromkeys([*self.measure(observations), *suited]))

    def estimate(self, observations: Observations, name: str) -> Estimate | None:
        """Return one estimate, or None when no metric gives it for these rows."""
        rows = self._with_units(observations)
        for metric in self._candidates():
            if found := _measure(metric, rows).get(name) or _measure_one(metric, rows, name):
                return found
        if of_class := self._of_class(rows.criterion, name):
            return self.estimate(one_against_rest(rows, of_class[1]), of_class[0])
        return None

    def difference(
        self, before: Observations, after: Observations, name: str, *, level: float = 0.95
    ) -> Estimate:
        """Estimate after minus before, for rows that pair by position.

        The value covers the pairs decided on both sides. The interval holds whatever the undecided
        rows would have been, and `worst` and `best` are the least and greatest value they allow.
        """
        _check_comparable(before.criterion, after.criterion)
        if of_class := self._of_class(after.criterion, name):
            name, chosen = of_class
            before, after = one_against_rest(before, chosen), one_against_rest(after, chosen)
        before, after = self._with_units(before), self._with_units(after)
        metric = self._source(before, after, name)
        difference = partial(_difference, metric, name, level)
        info = _descriptions(metric).get(name)
        if info and not info.against_labels and hasattr(metric, "compare"):
            return difference(before, after)
        return allowing_for_open(lambda *sides: {name: difference(*sides)}, before, after)[name]

    def unpaired_difference(
        self, before: Observations, after: Observations, name: str, *, level: float = 0.95
    ) -> Estimate:
        """Estimate after minus before, for two separate sets of rows such as two days of traffic.

        Undecided rows are allowed for as in `difference`.
        """
        _check_comparable(before.criterion, after.criterion)
        of_class = self._of_class(after.criterion, name)
        if not of_class:
            self._source(before, after, name)  # refuses a name that nothing gives
        return unpaired_difference(lambda rows: self.estimate(rows, name), before, after, level)

    def _source(self, before: Observations, after: Observations, name: str) -> Metric:
        for metric in self._candidates():
            if any(
                name in _plain(metric, side) or _measure_one(metric, side, name)
                for side in (after, before)
            ):
                return metric
        # These rows lack what it needs, such as labels. Its own comparison says so best.
        for metric in self._candidates():
            if (info := _descriptions(metric).get(name)) and suits(info, after.criterion):
                return metric
        advice = did_you_mean(name, self.names(after))
        raise InputError(f"'{name}' cannot be compared here. {advice}")

    def _of_class(self, criterion: Criterion, name: str) -> tuple[str, str] | None:
        """Split `recall[spam]` into a yes/no estimate and the class that counts as yes."""
        found = _OF_A_CLASS.fullmatch(name)
        if not found or found[2] not in criterion.classes:
            return None
        info = self._described.get(found[1])
        return (found[1], found[2]) if info and "yes-no" in info.criteria else None

    def _candidates(self) -> Iterator[Metric]:
        yield from reversed(self._metrics)
        yield from self._others
        for metric in self._unloaded:
            self._others.append(metric)
            yield metric

    def _all_descriptions(self) -> Iterator[Mapping[str, MetricInfo]]:
        yield self._described
        yield from map(_descriptions, self._others)

    def _with_units(self, observations: Observations) -> Observations:
        described = self._described
        units = {name: described[name].unit for name in observations.measures if name in described}
        if units.items() <= observations.units.items():
            return observations
        return attrs.evolve(observations, units={**units, **observations.units})


def _plain(metric: Metric, rows: Observations) -> Mapping[str, Estimate]:
    """Measure the rows as they are. A metric that names other kinds is not shown ratings."""
    if rows.criterion.scale:
        kinds = {kind for info in _descriptions(metric).values() for kind in info.criteria}
        if kinds and "scale" not in kinds:
            return {}
    return _call(metric, "measure", rows)


def _measure(metric: Metric, rows: Observations) -> Mapping[str, Estimate]:
    """Measure the rows, allowing for how their labels were drawn and for the open ones."""
    if not any(rows.designs):
        return _plain(metric, rows)
    infos = _descriptions(metric).values()
    if any(info.reweights for info in infos):
        if not any(info.against_labels for info in infos):
            return _plain(metric, rows)
    elif is_by_verdict(rows):
        (thin,), whole = thinned(rows), _plain(metric, rows)
        return {
            name: found if found == whole.get(name) else noting_thinned(found, rows, thin)
            for name, found in allowing_for_open(partial(_plain, metric), thin).items()
        }
    return allowing_for_open(partial(_plain, metric), rows)


def _measure_one(metric: Metric, rows: Observations, name: str) -> Estimate | None:
    return _call(metric, "measure_one", rows, name) if hasattr(metric, "measure_one") else None


def _difference(metric: Metric, name: str, level: float, *sides: Observations) -> Estimate:
    """Use the metric's own comparison, or else resample."""
    skewed = any(map(is_by_verdict, sides))
    reweights = any(info.reweights for info in _descriptions(metric).values())
    if (
        hasattr(metric, "compare")
        and (reweights or not skewed)
        and (found := _call(metric, "compare", *sides, name, level))
    ):
        return found
    if skewed:
        thin = thinned(*sides)
        found = _difference(metric, name, level, *thin)
        if _plain(metric, thin[1]).get(name) == _plain(metric, sides[1]).get(name):
            return found
        return noting_thinned(found, sides[1], thin[1])
    before, after = sides
    return resampled_difference(lambda rows: _plain(metric, rows).get(name), before, after, level)


def _check_comparable(before: Criterion, after: Criterion) -> None:
    if (before.classes, before.scale) != (after.classes, after.scale):
        what = "classes" if before.classes != after.classes else "scales"
        raise InputError(f"The two criteria have different {what}. Compare runs of one criterion.")


def _descriptions(metric: Metric) -> Mapping[str, MetricInfo]:
    return _call(metric, "describe") if hasattr(metric, "describe") else {}


def _call(metric: Metric, method: str, *arguments: object) -> Any:
    try:
        return getattr(metric, method)(*arguments)
    except EvalhawkError:
        raise
    except Exception as error:
        raise PluginError(
            f"The metric {type(metric).__module__}.{type(metric).__name__} failed ({error!r}). "
            "The verdicts are saved: mend or uninstall it, then use `evalhawk report`."
        ) from error
