"""One judge's verdicts on one dataset and criterion, joined to the rows and their labels."""

from collections.abc import Iterable, Iterator, Sequence

import attrs

from evalhawk_kernel import Criterion, Design, Example, Observations, Store, Verdict
from evalhawk_sdk.internal.records.codec import load_record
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
from .columns import NOT_JUDGED, Columns


@attrs.frozen(kw_only=True)
class Row:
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
        stored = load_labels(self._store, self._record, self._run.threshold)
        for key, text, verdict in self._joined():
            example = load_record(Example, text)
            content = key[:CONTENT_HASH_LENGTH]
            label = example.labels.get(self.criterion.name)
            design = None if label is None else self._run.design
            if labels := stored.get(content, ()):
                label, design = consensus(labels, label, design)
            yield Row(
                example=example,
                content=content,
                verdict=NOT_JUDGED if verdict is None else load_record(Verdict, verdict),
                label=label,
                labels=labels,
                design=design,
                held_out=is_held_out(example.group or example.case.input),
                lacks_output=NO_OUTPUT in example.columns,
            )

    def observations(self, threshold: float | None = None) -> Observations:
        """Return the rows as columns for metrics, in the order of `rows()`."""
        return read_columns(self, threshold).observations()

    def add_labels(self, labels: Iterable[Label]) -> None:
        """Save labels of rows that were drawn from this sheet."""
        save_labels(self._store, self._record, self._run.threshold, labels)

    def _joined(self) -> Iterator[tuple[str, str, str | None]]:
        for keys, texts in keyed_rows(self._store, self._record.dataset):
            verdicts = self._store.get(self._record.collection, keys)
            yield from zip(keys, texts, map(verdicts.get, keys), strict=True)


def read_columns(sheet: Sheet, threshold: float | None, by: Sequence[str] = ()) -> Columns:
    run = sheet._run
    threshold = run.threshold if threshold is None else threshold
    columns = Columns(sheet._record, threshold, run, by)
    columns.extend(sheet._joined(), load_labels(sheet._store, sheet._record, threshold))
    return columns
