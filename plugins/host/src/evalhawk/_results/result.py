"""How one judge did on one dataset and criterion."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from evalhawk_kernel import Criterion, Estimate, MetricInfo


@attrs.frozen(kw_only=True)
class Result:
    """How one judge did on one dataset and criterion."""

    dataset: str
    judge: str
    criterion: Criterion
    counts: Mapping[str, int]
    metrics: Mapping[str, Estimate]
    info: Mapping[str, MetricInfo] = attrs.field(repr=False)  # for each name in `metrics`
    threshold: float = 0.5  # a score this high held
    has_scores: bool = False  # without them, the threshold changes nothing
    at_fpr: float | None = None  # the rate that it was held to, so only held-out labels count
    errors: Mapping[str, int] = attrs.Factory(dict[str, int])  # by kind; "missing" was not judged
    first_errors: Mapping[str, str] = attrs.Factory(dict[str, str])  # one example of each kind
    usage: Mapping[str, float | None] = attrs.Factory(dict[str, float | None])
    categories: Mapping[str, int] = attrs.Factory(dict[str, int])  # that the judge named
    slices: Mapping[str, Mapping[str, "Result"]] = attrs.Factory(dict)  # by column, then value
    warnings: Sequence[str] = ()
    paraphrased: bool = False  # a guard was asked in evalhawk's words, and not in its maker's
    # By perturbation: the metrics of its changed rows, and their paired changes from these rows.
    perturbations: Mapping[str, Mapping[str, Estimate]] = attrs.Factory(dict)
    # By perturbation: its `counts`, `errors`, `cost`, `variants` and the share `changed`.
    perturbed_rows: Mapping[str, Mapping[str, Any]] = attrs.Factory(dict)

    @property
    def is_mostly_labelled(self) -> bool:
        """Whether it tests the judge. With fewer labels, it measures the rows."""
        return bool(self.at_fpr) or 2 * self.counts.get("labelled", 0) > self.counts["rows"]

    @property
    def usual_metric(self) -> str | None:
        """The estimate that stands for it: one against labels when every row has a label."""
        labelled = bool(self.at_fpr) or self.counts.get("labelled") == self.counts["rows"]
        usual = (n for n, i in self.info.items() if i.usual and i.against_labels == labelled)
        return next(usual, None)

    @property
    def rows_metric(self) -> str | None:
        """The estimate that stands for its rows: the corrected one, where labels give it."""
        judged = next((n for n, i in self.info.items() if i.usual and not i.against_labels), None)
        return corrected_name(judged) if judged and self.defined(corrected_name(judged)) else judged

    def defined(self, name: str) -> Estimate | None:
        """Return the estimate of this name, if there is one and it has a value."""
        found = self.metrics.get(name)
        return found if found and found.value is not None else None

    def to_dict(self) -> dict[str, Any]:
        fields = attrs.asdict(self, recurse=False, filter=attrs.filters.exclude("info"))
        fields["threshold"] = self.threshold if fields.pop("has_scores") else None
        fields["criterion"] = self.criterion.name
        fields["metrics"] = {name: estimate_fields(each) for name, each in self.metrics.items()}
        fields["perturbations"] = {
            perturbation: {name: estimate_fields(each) for name, each in figures.items()}
            for perturbation, figures in self.perturbations.items()
        }
        fields["slices"] = {
            column: {
                value: {key: part.to_dict()[key] for key in ("counts", "metrics")}
                for value, part in parts.items()
            }
            for column, parts in self.slices.items()
        }
        fields["warnings"] = list(self.warnings)
        return fields


def judged_name(criterion: Criterion) -> str:
    """Return the metric that takes the judge's word about the rows."""
    return "mean" if criterion.scale else "rate"


def corrected_name(judged: str) -> str:
    return f"corrected_{judged}"


def is_corrected(metric: str) -> bool:
    """Tell whether this is a corrected rate or mean, whose labels cover the undecided rows too."""
    return metric.partition("[")[0] in map(corrected_name, ("rate", "mean"))


def estimate_fields(estimate: Estimate) -> dict[str, Any]:
    """Return an estimate as strict JSON, which has no NaN."""
    fields = attrs.asdict(estimate)
    return {
        k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in fields.items()
    }
