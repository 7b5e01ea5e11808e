"""One judge's verdicts on one dataset and criterion, joined to the rows and their labels."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs

from evalhawk_kernel import Criterion, Design, Example, Observations, Store, Verdict
from evalhawk_sdk.internal.records.codec import load_record
from evalhawk_sdk.internal.records.json_text import parse_json
from evalhawk_sdk.internal.records.splits import is_held_out

from .._storage.labels import Label, consensus, load_labels, save_labels
from .._storage.schema import (
    CONTENT_HASH_LENGTH,
    NO_OUTPUT,
    NO_VERDICTS,
    RunRecord,
    SheetRecord,
    keyed_rows,
)
from . import tuning
from .columns import Columns, Tally

_NOT_JUDGED = Verdict(
    error="failed", reason="The run ended before this row was judged.", details={"missing": True}
)


@attrs.frozen(kw_only=True)
class Row:
    """One row of a sheet, with its verdict and its labels."""

    example: Example
    content: str  # a hash of what was judged
    verdict: Verdict  # if the run never reached the row, a failed one with details["missing"]
    label: bool | str | None  # the majority of `labels` and the label that came with the data
    labels: Sequence[Label]
    design: Design | None
    held_out: bool
    lacks_output: bool = False  # the target failed on it, so there was nothing to judge


class Sheet:
    """The rows behind one result. Reading streams, so their number is no limit."""

    def __init__(self, record: SheetRecord, run: RunRecord, store: Store) -> None:
        self._record, self._run, self._store = record, run, store
        self.dataset: str = record.dataset.name
        self.judge: str = record.judge
        self.criterion: Criterion = record.criterion
        self.size: int = record.dataset.size
        self.has_ids: bool = record.dataset.has_ids  # otherwise ids are only row numbers
        self.awaits_outputs: bool = record.key == NO_VERDICTS  # its target has not finished
        self.fingerprint: str = record.key  # changes with the judge or the criterion

    def rows(self) -> Iterator[Row]:
        """Yield every row with its verdict and labels, in the data's order."""
        stored = load_labels(self._store, self._record, self._run.threshold)
        for content, text, verdict in self._joined():
            example, labels = load_record(Example, text), stored.get(content, ())
            label, design = self._label(example.labels, labels)
            yield Row(
                example=example,
                content=content,
                verdict=verdict,
                label=label,
                labels=labels,
                design=design,
                held_out=is_held_out(example.group or example.case.input),
                lacks_output=NO_OUTPUT in example.columns,
            )

    def observations(
        self, threshold: float | None = None, *, all_labels: bool = False
    ) -> Observations:
        """Return the rows as columns for metrics, in the order of `rows()`.

        Of a sample of labels, those that may have tuned the judge are left out, unless `all_labels`
        is set or the run is itself a trial on the tuning half.
        """
        return read_sheet(self, threshold, all_labels).observations

    def cells(self, columns: Sequence[str]) -> dict[str, list[Any]]:
        """Return the cells of those of these data columns that some row has, in any letter case."""
        wanted = {column: column.strip().casefold() for column in columns}
        cells: dict[str, list[Any]] = {column: [] for column in columns}
        known: set[str] = set()
        for named in self._cells() if columns else ():
            known.update(named)
            for column, name in wanted.items():
                cell = named.get(name)
                cells[column].append(sys.intern(cell) if isinstance(cell, str) else cell)
        return {column: cells[column] for column, name in wanted.items() if name in known}

    def column_names(self) -> list[str]:
        """Return the names that `cells` knows."""
        return list({name: None for named in self._cells() for name in named})

    def tuned_on(self) -> dict[str, str]:
        """Return the splits on which this judge may have been tuned, each with the evidence."""

        def is_cascade() -> bool:
            return any("cheap" in verdict.members for _, _, verdict in self._joined())

        return tuning.tuned_on(self._store, self._run, self._record, is_cascade)

    def record_tuning(self, split: str) -> None:
        """Note that this split's labels chose a cascade's confidence. The first time stands."""
        tuning.record_tuning(self._store, self._run, self._record, split)

    def add_labels(self, labels: Iterable[Label]) -> None:
        """Save labels of rows that were drawn from this sheet."""
        save_labels(self._store, self._record, self._run.threshold, labels)

    def _label(
        self, from_data: Mapping[str, bool | str], labels: Sequence[Label]
    ) -> tuple[bool | str | None, Design | None]:
        label = from_data.get(self.criterion.name)
        design = None if label is None else self._run.design
        return consensus(labels, label, design) if labels else (label, design)

    def _joined(self) -> Iterator[tuple[str, str, Verdict]]:
        """Yield each row's content hash, stored text and verdict."""
        for keys, texts in keyed_rows(self._store, self._record.dataset):
            verdicts = self._store.get(self._record.collection, keys)
            for key, text in zip(keys, texts, strict=True):
                verdict = load_record(Verdict, verdicts[key]) if key in verdicts else _NOT_JUDGED
                yield key[:CONTENT_HASH_LENGTH], text, verdict

    def _cells(self) -> Iterator[dict[str, Any]]:
        for _, texts in keyed_rows(self._store, self._record.dataset):
            for row in map(parse_json, texts):
                own = {name: row[name] for name in ("id", "group") if name in row}
                named = {**own, **row["case"].get("metadata", {}), **row.get("columns", {})}
                yield {name.casefold(): cell for name, cell in named.items()}


@attrs.frozen
class SheetContents:
    observations: Observations
    tally: Tally
    warnings: Sequence[str] = ()


def read_sheet(sheet: Sheet, threshold: float | None, all_labels: bool = False) -> SheetContents:
    """Read what metrics need. Every figure about a stored run starts here."""
    run = sheet._run
    threshold = run.threshold if threshold is None else threshold
    columns = Columns(sheet._record, run, threshold)
    stored = load_labels(sheet._store, sheet._record, threshold)
    for content, text, verdict in sheet._joined():
        row = parse_json(text)  # a whole Example would double the time
        label, design = sheet._label(row.get("labels", {}), stored.get(content, ()))
        columns.add(row["id"], row.get("group"), row["case"]["input"], verdict, label, design)
    found = columns.observations()
    is_sample = 0 < found.labels.count(None) < len(found.labels)
    applies = is_sample and not all_labels and run.split not in ("tuning", "held-out")
    if applies and (evidence := sheet.tuned_on().get("tuning")):
        warning = f"Only held-out labels are used, since {evidence}."
        return SheetContents(tuning.without_tuning_labels(found), columns.tally, [warning])
    return SheetContents(found, columns.tally)
