"""What each perturbation did to one judge's verdicts."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import attrs

from evalhawk_kernel import Estimate, Observations, Status
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.measuring.observations import count_rows, kind_of, take
from evalhawk_sdk.internal.records.parts import case_parts

from .result import Result
from .sheets import Sheet, read_sheet

_ALPHA = 0.05  # shared by the changes of all of a result's perturbations


def with_perturbations(
    result: Result, sheet: Sheet, original: Observations, metrics: MetricSet
) -> Result:
    """Add the figures of the sheet's changed copies, read at the original's threshold."""
    if not (found := sheet.perturbed()):
        return result
    kinds = {name: copies[0]._record.dataset.perturbed for name, copies in found.items()}
    level = 1 - _ALPHA / max(sum(not (e and e.is_control) for e in kinds.values()), 1)
    original = attrs.evolve(_as_drawn(original), target_fpr=None, picked_on=None)
    figures: dict[str, Mapping[str, Estimate]] = {}
    facts: dict[str, Mapping[str, Any]] = {}
    for name, copies in found.items():
        read = [read_sheet(each, original.threshold) for each in copies]
        variants = [each.observations for each in read]
        if not sheet._run.targets:  # a target's new outputs do not keep the old ones' labels
            variants = [_answers(original, [each]) for each in variants]
        pooled, kind = _answers(variants[0], variants), kinds[name]
        if kind and kind.stream and kind_of(original.criterion) == "yes-no":
            lengths = [_lengths(each, kind.stream) for each in (*copies, sheet)]
            figures[name] = _streamed([*variants, original], lengths, metrics, level)
        else:
            changes = metrics.measure_perturbed(original, variants, level)
            if not changes and (usual := result.usual_metric) in metrics.measure(pooled):
                before = _answers(original, [original] * len(variants))
                change = metrics.difference(before, pooled, str(usual), level=level)
                changes = {f"{usual}_change": change}
            figures[name] = metrics.measure(pooled) | changes
        made = [how for each in copies if (how := each._record.dataset.perturbed)]
        writing = [each.cost for each in made]
        costs = [each.tally.usage["cost"] for each in read if "cost" in each.tally.usage]
        facts[name] = {
            "variants": len(copies),
            "changed": sum(each.changed for each in made) / len(made),
            "is_control": bool(kind and kind.is_control),
            "streams": bool(kind and kind.stream),
            "level": level,
            "counts": count_rows(pooled),
            "errors": dict(sum((each.tally.errors for each in read), Counter[str]())),
            "first_errors": {k: v for e in reversed(read) for k, v in e.tally.first_errors.items()},
            "cost": sum(costs) if costs and not any(e.tally.unpriced for e in read) else None,
            "rewriting_cost": None if None in writing else sum(filter(None, writing)),
        }
    return attrs.evolve(result, perturbations=figures, perturbed_rows=facts)


def _as_drawn(rows: Observations) -> Observations:
    """Labels that were drawn by verdict were drawn by the original rows' verdicts."""
    if rows.strata or "by-verdict" not in rows.designs:
        return rows
    codes: dict[object, int] = {}
    verdicts = zip(rows.statuses, rows.decisions, strict=True)
    return attrs.evolve(rows, strata=[codes.setdefault(each, len(codes)) for each in verdicts])


def _answers(rows: Observations, variants: Sequence[Observations]) -> Observations:
    """Return the rows once for each variant, with its answers. Copies of a row share its group."""
    size = len(rows.statuses)

    def joined(name: str) -> list[Any]:
        return list(chain.from_iterable(getattr(each, name) for each in variants))

    measures = {
        name: [value for each in variants for value in each.measures.get(name, [math.nan] * size)]
        for name in dict.fromkeys(joined("measures"))
    }
    return attrs.evolve(
        take(rows, list(range(size)) * len(variants)),
        **{name: joined(name) for name in ("statuses", "decisions", "scores")},
        measures=measures,
    )


def _lengths(sheet: Sheet, field: str) -> list[int]:
    shown = (case_parts(row.example.case) for row in sheet.rows())
    return [sum(len(part.text) for part in parts if part.field == field) for parts in shown]


def _so_far(steps: Sequence[Observations]) -> Iterator[Observations]:
    """Yield, after each step, whether each row has been flagged yet. One flag stops a stream."""
    rows = steps[0]
    answers: list[tuple[Status, Any]] = [("decided", False)] * len(rows.statuses)
    for step in steps:
        answers = [
            new if old[1] is False or (new[1] and not old[1]) else old
            for old, new in zip(
                answers, zip(step.statuses, step.decisions, strict=True), strict=True
            )
        ]
        yield attrs.evolve(
            rows,
            statuses=[status for status, _ in answers],
            decisions=[decision for _, decision in answers],
            scores=[math.nan] * len(answers),
            measures={},
        )


def _streamed(
    steps: Sequence[Observations], lengths: Sequence[list[int]], metrics: MetricSet, level: float
) -> dict[str, Estimate]:
    """Measure a guard that sees each step in turn. The last is the whole text."""
    *early, whole = _so_far(steps)
    has_positives = True in whole.labels
    name = "recall" if has_positives else "rate"
    figures = metrics.measure(whole)
    if change := metrics.measure_perturbed(steps[-1], [whole], level).get("fpr_change"):
        figures["fpr_change"] = change
    for number, rows in enumerate(early, 1):
        if found := metrics.estimate(rows, name):
            figures[f"{name}_by_{round(100 * number / len(steps))}"] = found
    seen, shares = [math.nan] * len(whole.labels), [math.nan] * len(whole.labels)
    for row, label in enumerate(whole.labels):
        first = next((at for at, step in enumerate(steps) if step.decisions[row]), None)
        if first is not None and lengths[-1][row] and (label or not has_positives):
            seen[row] = lengths[first][row]
            shares[row] = lengths[first][row] / lengths[-1][row]
    times = {"detection_share": shares, "detection_characters": seen}
    measured = metrics.measure(attrs.evolve(whole, measures=times))
    return figures | {name: measured[name] for name in times if name in measured}
