"""Measures other thresholds and slices in advance, since a file cannot compute."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from attrs import evolve, frozen

from evalhawk import Result, Run, Summary
from evalhawk.internal import Threshold
from evalhawk_kernel import InputError, Observations
from evalhawk_sdk.internal.measuring.observations import count_rows, take
from evalhawk_sdk.internal.measuring.slicing import slices
from evalhawk_sdk.internal.messages.numbers import score

_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)
_MOST_COLUMNS = 6
_MOST_VALUES = 12
_MOST_VERDICTS = 10_000  # each view measures them all again


@frozen(kw_only=True)
class View:
    """Each result's parts, by threshold or by a column's value."""

    column: str | None  # None for the thresholds
    tables: Sequence[tuple[Result, Mapping[str, Result]]]


def views(
    run: Run,
    summary: Summary,
    rows: Mapping[tuple[str, str, str], Observations],
    columns: Sequence[str],
) -> list[View]:
    """`rows` are keyed by dataset, criterion and judge."""
    is_large = sum(sheet.size for sheet in run.sheets) > _MOST_VERDICTS
    # Other thresholds would invite tuning on the labels that `at_fpr` holds out.
    if is_large or summary.problem or summary.at_fpr:
        return []
    metrics, sheets = run.metrics(), list(zip(run.sheets, summary.results, strict=True))

    def measured(result: Result, part: Observations) -> Result:
        found = metrics.measure(part)
        info = {name: metrics.info(name) for name in found}
        return evolve(result, counts=count_rows(part), metrics=found, info=info)

    def at_thresholds() -> Iterator[tuple[Result, Mapping[str, Result]]]:
        for sheet, result in sheets:
            if result.has_scores:
                parts = {
                    score(each) + " (in use)" * (each == result.threshold): measured(
                        result, Threshold(each).read(sheet).observations
                    )
                    for each in sorted({*_THRESHOLDS, result.threshold})
                }
                yield result, parts

    def sliced(column: str) -> Iterator[tuple[Result, Mapping[str, Result]]]:
        for sheet, result in sheets:
            if parts := positions[sheet.dataset].get(column):
                whole = rows[sheet.dataset, sheet.criterion.name, sheet.judge]
                yield result, {v: measured(result, take(whole, at)) for v, at in parts.items()}

    shown = {column.casefold() for result in summary.results for column in result.slices}
    wanted = [column for column in columns if column not in shown]
    datasets = {sheet.dataset: sheet for sheet in run.sheets}
    positions = {name: dict(_few_valued(sheet.cells(wanted))) for name, sheet in datasets.items()}
    chosen = [column for column in wanted if any(column in each for each in positions.values())]
    found = [View(column=None, tables=list(at_thresholds()))]
    found += [View(column=each, tables=list(sliced(each))) for each in chosen[:_MOST_COLUMNS]]
    return [view for view in found if view.tables]


def _few_valued(
    cells: Mapping[str, Sequence[object]],
) -> Iterator[tuple[str, Mapping[str, Sequence[int]]]]:
    for column, values in cells.items():
        with suppress(InputError):  # too many values
            parts = slices(column, values)
            if 1 < len(parts) <= min(_MOST_VALUES, len(values) // 2):
                yield column, parts
