"""One judge's verdicts on one dataset and criterion, joined to the rows and their labels."""

import sys
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs

from evalhawk_kernel import Criterion, Design, Example, Observations, Store, Verdict
from evalhawk_sdk.internal.measuring.observations import open_rows
from evalhawk_sdk.internal.messages.numbers import count
from evalhawk_sdk.internal.records.codec import load_record
from evalhawk_sdk.internal.records.json_text import parse_json
from evalhawk_sdk.internal.records.splits import is_held_out

from .._storage import labels as stored
from .._storage.label_metadata import metadata_of_rows
from .._storage.labels import DrawnRow, DrawnSample, Label, person
from .._storage.runs import load_runs
from .._storage.schema import (
    NO_OUTPUT,
    NO_VERDICTS,
    RunRecord,
    SheetRecord,
    content_of,
    contents_of,
    keyed_rows,
)
from .._storage.written import question_for_labellers
from . import tuning
from .columns import Columns, Tally
from .labelling import SheetLabels, without_picked_labels
from .money import RunPrices, title_of

_NOT_JUDGED = Verdict(
    error="failed", reason="The run ended before this row was judged.", details={"missing": True}
)


@attrs.frozen(kw_only=True)
class Row:
    """One row of a sheet, with its verdict and its labels."""

    example: Example
    content: str  # a hash of what was judged
    verdict: Verdict  # if the run never reached the row, a failed one with details["missing"]
    label: (
        bool | str | float | None
    )  # the majority of `labels` and the label that came with the data
    labels: Sequence[Label]  # about its content; a copy that was not drawn has no `label`
    design: Design | None  # how it was drawn
    is_open: bool = False  # it was asked about, and is unsure, tied or passed over

    @property
    def held_out(self) -> bool:
        """Whether it is in the half on which nothing may be tuned."""
        return is_held_out(self.example.group or self.example.case.input)

    @property
    def lacks_output(self) -> bool:
        """Whether the target failed on it, so that there was nothing to judge."""
        return NO_OUTPUT in self.example.columns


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
        self.is_trial: bool = run.split == "tuning"  # its labels tune, and do not score
        self.fingerprint: str = record.key  # changes with the judge or the criterion
        self.is_released: bool = record.is_released  # by 1.0, whose fingerprints were others
        self.question: str = question_for_labellers(run, record)  # with the judge's own or rubric
        self.question_column: str = record.question_column  # metadata with each row's question
        self.question_key: str = record.question_key  # sheets with the same one share labels
        self.population: str = record.population  # and with the same one, samples

    def rows(self) -> Iterator[Row]:
        """Yield every row with its verdict and labels, in the data's order."""
        labels = self._labels(self._run.threshold)
        for content, text, verdict in self._joined():
            example = load_record(Example, text)
            label = labels.next_row(content, example.labels.get(self.criterion.name))
            yield Row(
                example=example,
                content=content,
                verdict=verdict,
                label=label.value,
                labels=label.answers,
                design=label.design,
                is_open=label.is_open,
            )

    def observations(
        self,
        threshold: float | None = None,
        *,
        all_labels: bool = False,
        design: Design | None = None,
    ) -> Observations:
        """Return the rows as columns for metrics, in the order of `rows()`.

        Labels that may have tuned the judge are left out, unless `all_labels` is set or the run is
        itself a trial on the tuning half. `design` is that of the labels that state none.
        """
        return read_sheet(self, threshold, all_labels, design).observations

    def perturbed(self) -> dict[str, list["Sheet"]]:
        """Return each perturbation's sheets, one for each variant, with these rows in order."""
        own, found = self._record, dict[str, list[Sheet]]()
        wanted = (own.dataset.source, own.dataset.target, self.size, own.judge, own.criterion)
        for each in self._run.sheets:
            rows, how = each.dataset, each.dataset.perturbed
            if how and (how.original, rows.target, rows.size, each.judge, each.criterion) == wanted:
                found.setdefault(how.name, []).append(Sheet(each, self._run, self._store))
        return found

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
        labelled = (row.content for row in self.rows() if row.label is not None)
        tuning.record_tuning(self._store, self._run, self._record, split, labelled)

    def contents(self) -> Iterator[str]:
        """Yield each row's `content`, which is quicker than reading the rows."""
        return contents_of(self._store, self._record)

    def samples(self, keys: Container[str] | None = None) -> Iterator[tuple[str, DrawnSample]]:
        """Yield the samples drawn from these rows for this question, or some of them, by key."""
        return stored.load_samples(self._store, self._record, keys)

    def add_sample(self, design: Design | None, rows: Iterable[DrawnRow]) -> str:
        """Save drawn rows in their order, and return the key for the labels that answer them.

        A row is its content, and the number of earlier rows with that content.
        """
        strata = (self._record.collection, self._run.threshold) if design == "by-verdict" else None
        sample = DrawnSample(design=design, rows=tuple(rows), strata=strata)
        return stored.save_sample(self._store, self._record, sample)

    def add_labels(
        self,
        labels: Iterable[Label],
        drawn: Mapping[Design | None, Iterable[DrawnRow]] | None = None,
    ) -> None:
        """Save labels of these rows.

        Those without a `sample` answer the rows in `drawn` under their design. By default each
        stands for one row, so a labeller who answers a content twice has drawn two of its copies.
        """
        given = list(labels)
        rows = _drawn_by(given) if drawn is None else drawn
        samples = {design: self.add_sample(design, each) for design, each in rows.items()}
        metadata = metadata_of_rows(self._store, self._record)
        home = {"run": self._run.id, "population": self.population}

        def place(label: Label) -> dict[str, str]:
            sample = label.sample or samples.get(label.design, "")
            return {"sample": sample, "metadata": metadata[label.content], **home}

        stored.save_labels(self._store, self._record, given, place)

    def withdraw_labels(self, labels: Iterable[Label]) -> list[str]:
        """Take these answers away from these rows, and return the other runs that keep some.

        A run keeps the answers that were given in it, until they are withdrawn there.
        """
        given = list(labels)
        self.add_labels(attrs.evolve(each, withdrawn=True, hides_borrowed=True) for each in given)
        homes = {label.run for label in given} - {self._run.id}
        return [run.name for run in load_runs(self._store) if run.id in homes]

    def answered(self) -> set[str]:
        """Return the contents that were answered for these rows, leaving out borrowed labels."""
        return self._labels(self._run.threshold).answered()

    def answers(self) -> Iterator[Label]:
        """Yield each labeller's standing answer to those contents, without reading the rows."""
        return self._labels(self._run.threshold).answers()

    def label_warnings(self) -> list[str]:
        """Say which stored labels were given under other metadata, without reading the verdicts."""
        return self._labels(self._run.threshold).warnings

    def hold(self, content: str, labeller: str) -> bool:
        """Keep a content from other labellers, in any process, for ten minutes or until the next.

        Return False if another has it.
        """
        return stored.hold(self._store, self._record, content, labeller)

    def _labels(self, threshold: float) -> SheetLabels:
        return SheetLabels(self._store, self._run, self._record, threshold)

    def _strata(self, drawn_by: Iterable[tuple[str, float]]) -> list[int]:
        """Number the rows by the verdicts that they had when samples were drawn by verdict."""
        codes: dict[tuple[object, ...], int] = {}
        strata: list[int] = []
        for keys, _ in keyed_rows(self._store, self._record.dataset):
            columns: list[list[object]] = []
            for collection, threshold in drawn_by:
                verdicts = self._verdicts(collection, keys)
                columns.append([(each.status, each.decide(threshold)) for each in verdicts])
            strata += (codes.setdefault(row, len(codes)) for row in zip(*columns, strict=True))
        return strata

    def _verdicts(self, collection: str, keys: Sequence[str]) -> list[Verdict]:
        found = self._store.get(collection, keys)
        title, priced = title_of("judge", self.judge), self._prices.applied
        return [
            priced(title, load_record(Verdict, found[key])) if key in found else _NOT_JUDGED
            for key in keys
        ]

    @cached_property
    def _prices(self) -> RunPrices:
        return RunPrices(self._store, self._run)

    def _joined(self) -> Iterator[tuple[str, str, Verdict]]:
        """Yield each row's content hash, stored text and verdict."""
        for keys, texts in keyed_rows(self._store, self._record.dataset):
            verdicts = self._verdicts(self._record.collection, keys)
            for key, text, verdict in zip(keys, texts, verdicts, strict=True):
                yield content_of(self._record, key, text), text, verdict

    def _cells(self) -> Iterator[dict[str, Any]]:
        for _, texts in keyed_rows(self._store, self._record.dataset):
            for row in map(parse_json, texts):
                own = {name: row[name] for name in ("id", "group") if name in row}
                named = {**own, **row["case"].get("metadata", {}), **row.get("columns", {})}
                yield {name.casefold(): cell for name, cell in named.items()}


def _drawn_by(labels: Iterable[Label]) -> dict[Design | None, dict[DrawnRow, None]]:
    rows: defaultdict[Design | None, dict[DrawnRow, None]] = defaultdict(dict)
    given: Counter[tuple[str, str]] = Counter()
    for label in labels:
        if not (label.sample or label.withdrawn):
            rows[label.design][label.content, given[label.content, person(label.labeller)]] = None
            given[label.content, person(label.labeller)] += 1
    return rows


@attrs.frozen
class SheetContents:
    observations: Observations
    tally: Tally
    warnings: Sequence[str] = ()
    label_warnings: Sequence[str] = ()  # those that say why stored labels count otherwise here


def read_sheet(
    sheet: Sheet, threshold: float | None, all_labels: bool = False, design: Design | None = None
) -> SheetContents:
    """Read what metrics need. Every figure about a stored run starts here."""
    run, name = sheet._run, sheet.criterion.name
    threshold = run.threshold if threshold is None else threshold
    columns, labels = Columns(sheet._record, run, threshold), sheet._labels(threshold)
    for content, text, verdict in sheet._joined():
        row = parse_json(text)  # a whole Example would double the time
        label, drawn, is_open, _ = labels.next_row(content, row.get("labels", {}).get(name))
        if is_open:  # only a design tells it from a row that nobody was asked about
            drawn = drawn or design or "picked"
        elif label is not None:
            drawn = drawn or design
        columns.add(row["id"], row.get("group"), row["case"]["input"], verdict, label, drawn)
    found, warnings = columns.observations(), list(dict.fromkeys(labels.warnings))
    if labels.strata - {(sheet._record.collection, threshold)}:
        found = attrs.evolve(found, strata=sheet._strata(sorted(labels.strata)))
    picked, found = found.designs.count("picked"), without_picked_labels(found)
    if picked and "picked" not in found.designs:
        warnings.append(
            f"The figures rest on the sampled labels, and leave out {picked:,} that were picked "
            "by hand or borrowed from other rows."
        )
    if left_open := len(open_rows(found)):
        warnings.append(
            f"Labelling left {count(left_open, 'row')} open: unsure, tied or passed over. "
            f"See `evalhawk labels list {run.name} --disputed`."
        )
    tuned = sheet.tuned_on() if any(label is not None for label in found.labels) else {}
    if evidence := tuned.get("all"):
        used = tuning.tuned_rows(sheet._store, run, sheet._record, sheet.contents())
        if lost := sum(g and each is not None for g, each in zip(used, found.labels, strict=True)):
            found = tuning.without_labels(found, used)
            warnings.insert(
                0,
                f"The figures leave out {count(lost, 'label')}, since {evidence} with them and "
                "held none out. Score the cascade on other labelled rows.",
            )
    if all_labels or all(found.held_out):
        return SheetContents(found, columns.tally, warnings, labels.warnings)
    if sheet.is_trial and tuning.has_tuning_labels(found):
        warnings.append("This is a trial on the tuning half, so its figures may flatter the judge.")
    elif evidence := tuned.get("tuning"):
        warnings.insert(0, f"Only held-out labels are used, since {evidence}.")
        found = tuning.without_tuning_labels(found)
    return SheetContents(found, columns.tally, warnings, labels.warnings)
