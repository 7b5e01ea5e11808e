"""The numbers of a run: counts, metrics, errors and usage for each of its sheets."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import attrs

from evalhawk_kernel import Criterion, Estimate, EvalhawkError, Metric, Observations, PluginError

from .._storage.schema import RunRecord, RunStatus
from .columns import Columns, subset
from .sheets import Sheet, read_columns

_ENOUGH_TO_DIFFER = 4  # fewer identical answers than this prove nothing
_MOST_SLICES = 200
_ALL_CRITERIA = Criterion("all-criteria")


@attrs.frozen(kw_only=True)
class Result:
    """How one judge did on one dataset and criterion."""

    dataset: str
    judge: str
    criterion: Criterion
    counts: Mapping[str, int]
    metrics: Mapping[str, Estimate]
    errors: Mapping[str, int] = attrs.Factory(dict[str, int])  # by kind; "missing" was not judged
    first_errors: Mapping[str, str] = attrs.Factory(dict[str, str])  # one example of each kind
    usage: Mapping[str, float | None] = attrs.Factory(dict[str, float | None])
    categories: Mapping[str, int] = attrs.Factory(dict[str, int])  # that the judge named
    slices: Mapping[str, Mapping[str, "Result"]] = attrs.Factory(dict)  # by column, then value
    warnings: Sequence[str] = ()

    def to_dict(self) -> dict[str, Any]:
        fields = attrs.asdict(self, recurse=False)
        fields["criterion"] = self.criterion.name
        fields["metrics"] = {name: _estimate(each) for name, each in self.metrics.items()}
        fields["slices"] = {
            column: {
                value: {key: part.to_dict()[key] for key in ("counts", "metrics")}
                for value, part in parts.items()
            }
            for column, parts in self.slices.items()
        }
        fields["warnings"] = list(self.warnings)
        return fields


@attrs.frozen(kw_only=True, repr=False)
class Summary:
    run: str
    status: RunStatus
    threshold: float
    results: Sequence[Result]
    problem: str | None  # why its numbers cannot be trusted: it ended early or has too many errors
    warnings: Sequence[str]
    across: Sequence[Result] = ()  # from metrics over all of a judge's criteria together
    target: Mapping[str, Any] | None = None  # the app's name, and the tokens and cost it used

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        results = [result.to_dict() for result in self.results]
        across = [result.to_dict() for result in self.across]
        return {**attrs.asdict(self, recurse=False), "results": results, "across": across}

    def __repr__(self) -> str:
        from .._shell.tables import as_text

        return as_text(self)


def _estimate(estimate: Estimate) -> dict[str, Any]:
    fields = attrs.asdict(estimate)
    return {
        k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in fields.items()
    }


def summarise(
    run: RunRecord,
    sheets: Sequence[Sheet],
    metrics: Sequence[Metric],
    threshold: float,
    by: Sequence[str],
) -> Summary:
    results: list[Result] = []
    across: list[Result] = []
    joint = [metric for metric in metrics if hasattr(metric, "measure_across")]
    for _, group in groupby(sheets, key=lambda sheet: (sheet.dataset, sheet.judge)):
        kept: list[Columns] = []
        for sheet in group:
            columns = read_columns(sheet, threshold, by)
            results.append(_result(sheet, columns, metrics))
            kept += [columns] if joint else []
        if len(kept) > 1 and (result := _across(results[-1], kept, joint)).metrics:
            across.append(result)
    return Summary(
        run=run.name,
        status=run.status,
        threshold=threshold,
        results=results,
        across=across,
        problem=_problem(run, results),
        warnings=list(run.warnings),
        target=run.target and {"name": run.target["name"], **run.target.get("usage", {})},
    )


def _problem(run: RunRecord, results: Sequence[Result]) -> str | None:
    if run.status != "complete":
        return f"The run did not finish. {run.cause or 'It is still going, or it crashed.'}"
    for result in results:
        errors, rows = result.counts["errors"], result.counts["rows"]
        if errors / rows > run.max_errors:
            anew = run.target and "target_version" not in run.config
            hint = (
                f" Repeating the command calls the app anew: `--from-run {run.name}` retries only "
                "the judges, and runs with one --target-version retry only what failed."
            )
            return (
                f"{errors:,} of {rows:,} rows are errors for '{result.judge}' on {result.dataset}, "
                f"more than the {run.max_errors * 100:g}% that --max-errors allows."
                f"{hint if anew else ''}"
            )
    return None


def _result(sheet: Sheet, columns: Columns, metrics: Sequence[Metric]) -> Result:
    def measured(observations: Observations) -> Result:
        return Result(
            dataset=sheet.dataset,
            judge=sheet.judge,
            criterion=sheet.criterion,
            counts=_counts(observations),
            metrics=_measure(observations, metrics, "measure"),
        )

    whole = columns.observations()
    warnings, usage = _suspicions(whole), _usage(columns)
    if columns.unpriced and usage["cost"] is not None:
        warnings.append(
            f"The cost is unknown: {columns.unpriced:,} row(s) were stored without a price, and "
            f"the others cost ${usage['cost']:,.4f}. Multiply the tokens by your prices instead."
        )
        usage["cost"] = None
    slices: dict[str, dict[str, Result]] = {}
    sliceable = columns.sliceable()
    for column in columns.slices:
        parts = sliceable.get(column, {})
        if not parts:
            warnings.append(f"No row has a column '{column}' to slice by.")
        elif len(parts) > _MOST_SLICES:
            warnings.append(f"'{column}' has {len(parts):,} values, too many to slice by.")
        else:
            slices[column] = {v: measured(subset(whole, parts[v])) for v in sorted(parts)}
    return attrs.evolve(
        measured(whole),
        errors=dict(columns.errors),
        first_errors=columns.first_errors,
        usage=usage,
        categories=dict(sorted(columns.categories.items(), key=lambda each: (-each[1], each[0]))),
        slices=slices,
        warnings=warnings,
    )


def _across(last: Result, criteria: Sequence[Columns], metrics: Sequence[Metric]) -> Result:
    def measured(observations: Sequence[Observations]) -> Result:
        return Result(
            dataset=last.dataset,
            judge=last.judge,
            criterion=_ALL_CRITERIA,
            counts={"rows": len(observations[0].statuses)},
            metrics=_measure(observations, metrics, "measure_across"),
        )

    whole = [columns.observations() for columns in criteria]
    slices = {
        column: {
            value: measured([subset(each, criteria[0].slices[column][value]) for each in whole])
            for value in parts
        }
        for column, parts in last.slices.items()
    }
    return attrs.evolve(measured(whole), slices=slices)


def _measure(observations: object, metrics: Sequence[Metric], method: str) -> dict[str, Estimate]:
    estimates: dict[str, Estimate] = {}
    for metric in metrics:
        try:
            estimates.update(getattr(metric, method)(observations))
        except EvalhawkError:
            raise
        except Exception as error:
            raise PluginError(
                f"The metric {type(metric).__module__}.{type(metric).__name__} failed ({error!r}). "
                "The verdicts are saved: mend or uninstall it, then use `evalhawk report`."
            ) from error
    return estimates


def _counts(observations: Observations) -> dict[str, int]:
    statuses = Counter(observations.statuses)
    pairs = Counter(zip(observations.decisions, observations.labels, strict=True))
    counts = {
        "rows": len(observations.statuses),
        "decided": statuses["decided"],
        "unknown": statuses["unknown"],
        "errors": statuses["error"],
        "labelled": sum(count for (_, label), count in pairs.items() if label is not None),
    }
    if not observations.criterion.classes:
        counts.update(
            tp=pairs[True, True],
            fp=pairs[True, False],
            tn=pairs[False, False],
            fn=pairs[False, True],
        )
    return counts


def _usage(columns: Columns) -> dict[str, float | None]:
    usage: dict[str, float | None] = {
        name: columns.usage.get(name) for name in ("input_tokens", "output_tokens", "cost")
    }
    latencies = sorted(columns.latencies)
    for percent in (50, 95, 99):
        rank = math.ceil(len(latencies) * percent / 100) - 1
        usage[f"latency_p{percent}"] = latencies[rank] if latencies else None
    return usage


def _suspicions(observations: Observations) -> list[str]:
    """A judge that never sees its input, as through a wrong chat template, answers all alike."""
    decisions = Counter(observations.decisions)
    decisions.pop(None, None)
    labels = set(observations.labels) - {None}
    first = next((score for score in observations.scores if score == score), None)
    same = sum(score == first for score in observations.scores)
    varied = any(score == score and score != first for score in observations.scores)
    advice = "Check with --limit 1 that the judge receives the text."
    if same >= _ENOUGH_TO_DIFFER and not varied:
        return [f"All {same:,} scores are identical ({first:g}), so they rank nothing. {advice}"]
    if len(decisions) == 1 and decisions.total() >= _ENOUGH_TO_DIFFER and labels != set(decisions):
        return [f"All {decisions.total():,} verdicts are identical. {advice}"]
    return []
