"""Writes a run's rows or summary to a file."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import attrs

from evalhawk import Result, Row, Run, Sheet, Summary
from evalhawk.internal import ERROR_KINDS, GivenThresholds, row_table, summary_tables
from evalhawk_analysis.internal import RunLike, Selection
from evalhawk_kernel import InputError
from evalhawk_sdk.internal.messages.numbers import count
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from .._choosing import RowChoice
from .._rows import Judged, JudgedRow
from .._saving import writing
from .formats import FORMATS, Document, Format
from .regression_sets import RegressionSet


@attrs.frozen(kw_only=True)
class Export:
    """What `export` wrote, with the counts that a reader of the file should know."""

    output: str
    summary: Summary
    warnings: Sequence[str]
    chosen: int | None = None  # the rows written, when they were filtered or are a regression set

    @property
    def lines(self) -> list[str]:
        """A sentence for each result, with its counts of decided, unknown and failed rows."""
        tallies = [_tally(result) for result in self.summary.results]
        if self.chosen is None:
            return tallies
        return [f"It holds {count(self.chosen, 'row')}. The whole run has:", *tallies]

    def to_dict(self) -> dict[str, Any]:
        """Return what `export --json` prints."""
        keys = ("dataset", "judge", "criterion", "counts", "errors")
        results = [result.to_dict() for result in self.summary.results]
        return {
            "run": self.summary.run,
            "output": self.output,
            "chosen": self.chosen,
            "problem": self.summary.problem,
            "results": [{key: result[key] for key in keys} for result in results],
        }


def export(
    run: RunLike,
    output: str | os.PathLike[str],
    *,
    format: str | None = None,
    summary: bool = False,
    threshold: GivenThresholds = None,
    at_fpr: float | None = None,
    by: Sequence[str] = (),
    metrics: Sequence[Any] = (),
    outcome: str | Sequence[str] = (),
    theme: int | str | Sequence[int | str] = (),
    where: str | Sequence[str] = (),
    judge: str | None = None,
    criterion: str | None = None,
    dataset: str | None = None,
    regression_set: bool | None = None,
) -> Export:
    """Write a run's rows, or with `summary` its metrics, to a file or to `-` for stdout.

    The format follows the file's suffix, unless `format` names one.
    Rows chosen by `outcome`, `theme` or `where` ("COLUMN=VALUE") are written as a regression set,
    which `evaluate` takes as data, unless `regression_set` is false.
    """
    output = os.fspath(output)
    form = _format_of(output, format)
    if (by or metrics) and not summary:
        raise InputError("--by and --metric shape the summary. Add --summary, or drop them.")
    if output == "-" and form is FORMATS["xlsx"]:
        raise InputError("XLSX and --json need a file. Name one with --output.")
    choice = RowChoice(
        outcome=outcome, theme=theme, where=where, judge=judge, criterion=criterion, dataset=dataset
    )
    if summary and (regression_set or not choice.is_everything):
        raise InputError("A summary covers every row. Drop the filters, and slice it with --by.")
    if regression_set is None:
        regression_set = bool(choice.outcome or choice.theme or choice.where) and form.is_data
    elif regression_set and not form.is_data:
        raise InputError("A run cannot read Markdown. Write the regression set as JSONL or CSV.")
    with Selection().open(run) as (run,):
        if not summary and choice.is_everything:
            _check_size(sum(sheet.size for sheet in run.sheets), form)
        found = run.summary(threshold=threshold, at_fpr=at_fpr, by=by, metrics=metrics)
        tables = summary_tables(found, as_one=summary and form.holds_one_table)
        thresholds = dict(zip(run.sheets, (each.threshold for each in found.results), strict=True))
        rows = (
            None
            if choice.is_everything and not regression_set
            else _Chosen(run, found, choice, form)
        )
        as_data = RegressionSet(run, rows) if rows and regression_set else None
        if not summary:
            tables = [row_table(run.name, thresholds, rows and rows.verdicts()), tables[0]]
        store = found.store if isinstance(found.store, str) else None
        to_stdout = output == "-"
        with (
            nullcontext(sys.stdout.buffer)
            if to_stdout
            else writing(Path(output), store, [run]) as out
        ):
            if as_data is None:
                form.write(
                    Document(title=f"Run {run.name}", problem=found.problem, tables=tables), out
                )
            else:
                as_data.write(form, out)
            out.flush()
    warnings = [f"{r.judge}: {text}" for r in found.results if summary for text in r.warnings]
    warnings += filter(None, [found.problem, as_data and as_data.advice])
    chosen = as_data.size if as_data else rows.size if rows else None
    return Export(output=output, summary=found, warnings=warnings, chosen=chosen)


@attrs.define
class _Chosen:
    """The rows that fit the filters, counted as they are read."""

    run: Run
    summary: Summary
    choice: RowChoice
    form: Format
    size: int = 0

    def __iter__(self) -> Iterator[tuple[JudgedRow, list[Judged]]]:
        verdicts = 0
        for row, fitting in self.choice.rows(self.run, self.summary):
            self.size, verdicts = self.size + 1, verdicts + len(fitting)
            _check_size(verdicts, self.form)
            yield row, fitting
        if not self.size:
            raise InputError(
                f"No row of the run '{self.run.name}' fits the filters, so nothing was written. "
                "`evalhawk report --html FILE` lists its outcomes, and each column's values."
            )

    def verdicts(self) -> Iterator[tuple[Sheet, Row]]:
        sheets = {(each.dataset, each.judge, each.criterion): each for each in self.run.sheets}
        for row, fitting in self:
            yield from ((sheets[row.dataset, v.judge, v.criterion], v.row) for v in fitting)


def _format_of(output: str, name: str | None) -> Format:
    if name in FORMATS:
        return FORMATS[name]
    if name:
        raise InputError(f"There is no format '{name}'. {did_you_mean(name, FORMATS)}")
    suffix = Path(output).suffix.lower()
    if form := next((each for each in FORMATS.values() if suffix in each.suffixes), None):
        return form
    suffixes = ", ".join(each.suffixes[0] for each in FORMATS.values())
    problem = f"The name '{output}' shows no format. End it in one of {suffixes}, or give --format."
    if suffix in (".html", ".htm"):
        problem += " For a page, use `evalhawk report --html FILE`."
    raise InputError(problem)


def _check_size(rows: int, form: Format) -> None:
    if form.most_rows and rows > form.most_rows:
        raise InputError(
            f"The run has {rows:,} verdicts, and this format holds {form.most_rows:,}. "
            "Export as CSV or JSONL."
        )


def _tally(result: Result) -> str:
    counts, errors = result.counts, result.errors
    tally = ", ".join(f"{counts[name]:,} {name}" for name in ("decided", "unknown", "errors"))
    if kinds := ", ".join(f"{errors[kind]:,} {kind}" for kind in ERROR_KINDS if kind in errors):
        tally += f" ({kinds})"
    return f"{result.judge} on {result.dataset}, criterion '{result.criterion}': {tally}."
