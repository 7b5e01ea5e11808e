"""Lays a run out as tables of plain values, for exports and pandas."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs

from evalhawk_kernel import Case, PluginError, Verdict
from evalhawk_sdk.internal.records.codec import case_fields

from .columns import error_kind
from .outcomes import ERROR_KINDS, grade, outcome
from .result import Result
from .sheets import Row, Sheet

Record = Mapping[str, Any]

_WHOSE = ("dataset", "judge", "criterion")
_SLICE = ("slice_column", "slice_value")
_COUNTS = ("rows", "decided", "unknown", "errors", *ERROR_KINDS)
_ESTIMATE = ("metric", "value", "low", "high", "n", "method", "worst", "best", "note")
_LABELLED = ("labelled", "tp", "fp", "tn", "fn")
_USAGE = ("input_tokens", "output_tokens", "cost", "latency_p50", "latency_p95", "latency_p99")
_ROW = (
    *("run", *_WHOSE, "id", "group", "repeat", "input", "output", "reference", "label"),
    *("status", "decision", "score", "threshold", "grade", "outcome", "error", "reason", "raw"),
    *("categories", "input_tokens", "output_tokens", "cost", "latency", "cached"),
)
_HOW_ASKED = ("shown", "left_out", "paraphrased")  # details of a guard's verdict
_TO_READ = (*_WHOSE, "id", "input", "output", "label", "decision", "score", "outcome", "reason")


@attrs.frozen
class Table:
    title: str
    columns: Sequence[str]  # always written; others follow when a record has them
    records: Iterable[Record]  # which may be read only once
    to_read: Sequence[str] = ()  # the columns kept in a format for people, when not all

    def to_frame(self) -> Any:
        try:
            import pandas
        except ImportError as error:
            raise PluginError("to_frame() needs pandas. Run `pip install pandas`.") from error
        frame = pandas.DataFrame(list(self.records))
        return frame.reindex(columns=list(dict.fromkeys([*self.columns, *frame.columns])))


def row_table(
    run: str, thresholds: Mapping[Sheet, float], rows: Iterable[tuple[Sheet, Row]] | None = None
) -> Table:
    """Give each of `rows` a record, or by default every row of these sheets."""
    if rows is None:
        rows = ((sheet, row) for sheet in thresholds for row in sheet.rows())
    records = (_record(run, sheet, row, thresholds[sheet]) for sheet, row in rows)
    return Table("Rows", _ROW, records, _TO_READ)


def _record(run: str, sheet: Sheet, row: Row, threshold: float) -> Record:
    example, verdict, case = row.example, row.verdict, row.example.case
    decision = verdict.decide(threshold)
    record = {
        "run": run,
        "dataset": sheet.dataset,
        "judge": sheet.judge,
        "criterion": sheet.criterion.name,
        "id": example.id,
        "group": example.group or None,
        "repeat": case.repeat,
        "input": case.input,
        "output": case.output,
        "reference": case.reference,
        "label": row.label,
        "status": verdict.status,
        "decision": decision,
        "score": verdict.score,
        "threshold": threshold,
        "grade": grade(sheet.criterion, decision),
        "outcome": outcome(sheet.criterion, verdict.status, decision, row.label),
        "error": error_kind(verdict),
        "reason": verdict.reason,
        "raw": verdict.raw,
        "categories": verdict.categories,
        "input_tokens": verdict.input_tokens,
        "output_tokens": verdict.output_tokens,
        "cost": verdict.cost,
        "latency": verdict.latency if verdict.batch_size == 1 else None,
        "cached": verdict.cached,
    }
    if not (fields := case_fields(case)).keys() <= record.keys():
        record |= _other_fields(case, fields)
    if verdict.batch_size > 1:
        record |= {"batch_size": verdict.batch_size, "batch_latency": verdict.latency}
    if verdict.details or verdict.members:
        record |= {f"score.{name}": value for name, value in _label_scores(verdict).items()}
        record |= {key: verdict.details[key] for key in _HOW_ASKED if key in verdict.details}
    for name, value in verdict.measures.items():
        record[f"measure.{name}"] = value
    for name, value in {**case.metadata, **example.columns}.items():
        if not name.startswith("evalhawk."):
            record[f"data.{name}"] = value
    return record


def _other_fields(case: Case, fields: Mapping[str, Any]) -> dict[str, Any]:
    """A field of the case that has no column of its own gets one where it is set."""
    others = {name: value for name, value in fields.items() if name not in (*_ROW, "metadata")}
    if case.tool_calls:
        others["tool_calls"] = [dict(call) for call in case.tool_calls]
    if case.expected_calls is not None:
        others["expected_calls"] = list(case.expected_calls)
    if case.attachments:
        others["attachments"] = [each.name or each.sha256 for each in case.attachments]
    return others


def _label_scores(verdict: Verdict) -> Mapping[str, Any]:
    """Return a classifier's score for each label. A wrapper has its members', under their roles."""
    for key in ("probabilities", "category_scores"):
        if isinstance(scores := verdict.details.get(key), Mapping):
            return scores
    return {
        f"{role}.{name}": score
        for role, member in verdict.members.items()
        for name, score in _label_scores(member).items()
    }


def result_tables(about: Record, results: Sequence[Result], as_one: bool) -> list[Table]:
    """Give each metric a record. In a file of one table, that record carries the counts too."""
    counts, metrics = [], []
    for column, value, result in _parts(results):
        whose = {**_whose(result), "slice_column": column, "slice_value": value}
        by_kind = not column and "errors" in result.counts  # not for slices, or across criteria
        kinds = {kind: result.errors.get(kind, 0) if by_kind else None for kind in ERROR_KINDS}
        counted = {**about, **whose, **result.counts, **kinds, **result.usage}
        if result.has_scores:
            counted["threshold"] = result.threshold
        if result.at_fpr:
            counted["at_fpr"] = result.at_fpr
        if result.paraphrased:
            counted["paraphrased"] = True
        counts.append(counted)
        estimates = result.to_dict()["metrics"] or {None: {}}
        metrics += [
            {**(counted if as_one else whose), "metric": name, **estimate}
            for name, estimate in estimates.items()
        ]
    sliced = _SLICE if any(result.slices for result in results) else ()
    whose = (*_WHOSE, *_SLICE)
    tallies = (*_COUNTS, *_LABELLED, *_USAGE)
    if as_one:
        return [Table("Summary", (*about, *whose, *_ESTIMATE, *tallies), metrics)]
    return [
        Table(
            "Counts", (*about, *whose, *tallies), counts, (*_WHOSE, *sliced, *_COUNTS, "threshold")
        ),
        Table("Metrics", (*whose, *_ESTIMATE), metrics, (*_WHOSE, *sliced, *_ESTIMATE)),
    ]


def _parts(results: Sequence[Result]) -> Iterator[tuple[str | None, str | None, Result]]:
    for result in results:
        yield None, None, result
        for column, parts in result.slices.items():
            yield from ((column, value, part) for value, part in parts.items())


def _whose(owner: Result) -> dict[str, str]:
    return {"dataset": owner.dataset, "judge": owner.judge, "criterion": owner.criterion.name}
