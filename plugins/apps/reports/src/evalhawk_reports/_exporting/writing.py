"""Writes a run's rows or summary to a file."""

import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import attrs

from evalhawk import Result, Run, Summary
from evalhawk.internal import ERROR_KINDS, GivenThresholds, row_table, summary_tables
from evalhawk_kernel import InputError
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from .._saving import writing
from .formats import FORMATS, Document, Format


@attrs.frozen(kw_only=True)
class Export:
    """What `export` wrote, with the counts that a reader of the file should know."""

    output: str
    summary: Summary
    warnings: Sequence[str]

    @property
    def lines(self) -> list[str]:
        """A sentence for each result, with its counts of decided, unknown and failed rows."""
        return [_tally(result) for result in self.summary.results]

    def to_dict(self) -> dict[str, Any]:
        """Return what `export --json` prints."""
        keys = ("dataset", "judge", "criterion", "counts", "errors")
        results = [result.to_dict() for result in self.summary.results]
        return {
            "run": self.summary.run,
            "output": self.output,
            "problem": self.summary.problem,
            "results": [{key: result[key] for key in keys} for result in results],
        }


def export(
    run: Run,
    output: str | os.PathLike[str],
    *,
    format: str | None = None,
    summary: bool = False,
    threshold: GivenThresholds = None,
    at_fpr: float | None = None,
    by: Sequence[str] = (),
    metrics: Sequence[Any] = (),
) -> Export:
    """Write a run's rows, or with `summary` its metrics, to a file or to `-` for stdout.

    The format follows the file's suffix, unless `format` names one. The workspace must be open.
    """
    output = os.fspath(output)
    form = _format_of(output, format)
    if (by or metrics) and not summary:
        raise InputError("--by and --metric shape the summary. Add --summary, or drop them.")
    if output == "-" and form is FORMATS["xlsx"]:
        raise InputError("XLSX and --json need a file. Name one with --output.")
    if not summary:
        _check_size(run, form)
    found = run.summary(threshold=threshold, at_fpr=at_fpr, by=by, metrics=metrics)
    tables = summary_tables(found, as_one=summary and form.holds_one_table)
    if not summary:
        thresholds = zip(run.sheets, (each.threshold for each in found.results), strict=True)
        tables = [row_table(run.name, dict(thresholds)), tables[0]]
    store = found.store if isinstance(found.store, str) else None
    to_stdout = output == "-"
    with (
        nullcontext(sys.stdout.buffer) if to_stdout else writing(Path(output), store, [run]) as out
    ):
        form.write(Document(title=f"Run {run.name}", problem=found.problem, tables=tables), out)
        out.flush()
    warnings = [f"{r.judge}: {text}" for r in found.results if summary for text in r.warnings]
    return Export(
        output=output, summary=found, warnings=[*warnings, *filter(None, [found.problem])]
    )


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


def _check_size(run: Run, form: Format) -> None:
    rows = sum(sheet.size for sheet in run.sheets)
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
