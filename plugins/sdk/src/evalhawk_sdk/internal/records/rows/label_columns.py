"""Decides which column answers which criterion, and reads a row's labels from them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from evalhawk_kernel import Criterion, InputError

from ...calling.context import current_run
from ...messages.suggest import did_you_mean
from ..answers import Value, beyond_yes_no
from ..cells import NO_VALUE, as_text, is_empty, quoted
from ..json_values import decode_cell
from .labels import LabelReader, names_criterion, polarity
from .names import LABEL_OR_REFERENCE, USUAL
from .table import Row, Table, first_rows, listed

_SAMPLE_ROWS = 200
_COMPARED_ROWS = 5000
_SPELLINGS_SHOWN = 20
_BY_CRITERION = "--label-column CRITERION=COLUMN,CRITERION=COLUMN"


def named_label_columns(
    table: Table, criteria: Sequence[Criterion], given: str | Mapping[str, str]
) -> dict[str, str]:
    """Return the names that the user gave, by criterion. "" names no column."""
    names = [criterion.name for criterion in criteria]
    if isinstance(given, str):
        if "=" not in given or given in table.columns:
            return dict.fromkeys(names, given)
        pairs = (pair.partition("=") for pair in given.split(","))
        given = {name.strip(): column.strip() for name, _, column in pairs}
    for name in given:
        if name not in names:
            raise InputError(
                f"--label-column names {name!r}, which is not a criterion of this run. "
                + did_you_mean(name, names)
            )
    return dict(given)


def find_label_column(
    table: Table, criterion: Criterion, criteria: Sequence[Criterion], free: Sequence[str]
) -> str | None:
    """Return the one free column that is named after the criterion, or is plainly a label."""
    others = [other for other in criteria if other.name != criterion.name]
    named = [
        column
        for column in free
        if polarity(column, criterion) is not None
        and (polarity(column, criterion) or not any(polarity(column, other) for other in others))
        and (not others or beyond_yes_no(criterion) or names_criterion(column, criterion))
    ]
    plain = [column for column in table.find(*USUAL["label"]) if column in free]
    if others:
        plain = [c for c in plain if not named and criterion in owners_of(table, c, criteria)]
    found = list(dict.fromkeys(named + plain))
    # A bare `label` that differs from a `ground_truth` is often a model's.
    if found in ([], table.find("label")) and not others and "reference" not in criterion.needs:
        doubtful = [column for column in table.find(*LABEL_OR_REFERENCE) if column in free]
        truths = [column for column in doubtful if holds_labels(table, column, criterion)]
        found += [c for c in truths if not found or _differ(table, (found[0], c), criterion)]
    if len(found) > 1:
        flag = _BY_CRITERION if others else "--label-column"
        raise InputError(
            f"{table.name}: the '{criterion.name}' label could be in {listed(found, ' or ')}. "
            f"Choose with {flag}."
        )
    return found[0] if found else None


def owners_of(table: Table, column: str, criteria: Sequence[Criterion]) -> Sequence[Criterion]:
    """Return which of several criteria a column answers: all, if it holds objects."""
    cells = {as_text(row.get(column)).strip() for row in first_rows(table, _SAMPLE_ROWS)}
    words = [cell for cell in cells if cell.casefold() not in NO_VALUE and cell[0] != "{"]
    if not words:
        return criteria
    owners = [c for c in criteria if any(names_criterion(word, c) for word in words)]
    if len(owners) != 1:
        raise InputError(f"{table.name}: {_one_label_for_several(column)}.")
    return owners


def _one_label_for_several(column: str) -> str:
    return (
        f"column {quoted(column)} holds one label, but there are several criteria; "
        f"say which it answers with {_BY_CRITERION}"
    )


def holds_labels(table: Table, column: str, criterion: Criterion) -> bool:
    """Tell a `ground_truth` of labels, which judges must not see, from one of answers."""
    read, labels, others = LabelReader(criterion, column), 0, 0
    for row in first_rows(table, _SAMPLE_ROWS):
        try:
            labels += read(row.get(column)) is not None
        except ValueError:
            others += 1
    return labels > others


def _differ(table: Table, columns: Sequence[str], criterion: Criterion) -> bool:
    readers = {column: LabelReader(criterion, column) for column in columns}
    for row in first_rows(table, _COMPARED_ROWS):
        with suppress(ValueError):
            if len({read(row.get(column)) for column, read in readers.items()} - {None}) > 1:
                return True
    return False


class LabelColumns:
    """Takes the labels out of rows. A cell is one label, or an object of labels by criterion."""

    def __init__(
        self,
        criteria: Sequence[Criterion],
        columns: Mapping[str, str],
        positive: Sequence[Any],
        negative: Sequence[Any],
    ) -> None:
        self._positive, self._negative = positive, negative
        self._none_is_yes_no = all(map(beyond_yes_no, criteria))
        self._readers: dict[tuple[str, str], LabelReader] = {}
        self._keys_seen: dict[str, None] = {}
        self._plan = [
            (criterion, criterion.name, column, self._reader(criterion, column))
            for criterion in criteria
            if (column := columns.get(criterion.name)) is not None
        ]
        used = list(columns.values())
        self._shared = {column for column in used if used.count(column) > 1}

    def read(self, row: Row) -> dict[str, bool | str | float]:
        labels: dict[str, bool | str | float] = {}
        for criterion, name, column, reader in self._plan:
            cell = row.get(column)
            if type(cell) is str:
                if (label := reader.seen.get(cell)) is not None:  # most rows end here
                    labels[name] = label
                    continue
                if cell[:1] == "{":
                    cell = decode_cell(cell)
            if type(cell) is dict:
                label = self._from_object(cell, criterion, column)
            elif column in self._shared and not is_empty(cell):
                raise ValueError(_one_label_for_several(column))
            else:
                label = reader(cell)
            if label is not None:
                labels[name] = label
        return labels

    def finish(self) -> None:
        for reader in self._readers.values():
            reader.finish()
        for _, name, column, _ in self._plan:
            if self._keys_seen and not self.mapping().get(name):
                current_run().warn(
                    f"No row has a '{name}' label in column {quoted(column)}, whose keys are "
                    f"{listed(list(self._keys_seen))}. Name one with --label-column {column}.KEY."
                )

    def mapping(self) -> dict[str, dict[str, Value]]:
        """Return, by criterion, the spellings met so far and how each was read."""
        found: dict[str, dict[str, Value]] = {}
        for (name, _), reader in self._readers.items():
            spellings = sorted(reader.seen.items(), key=lambda pair: pair[0])[:_SPELLINGS_SHOWN]
            found.setdefault(name, {}).update(pair for pair in spellings if pair[0].strip())
        return found

    def _from_object(self, cell: Row, criterion: Criterion, column: str) -> Value:
        if len(self._keys_seen) < _SPELLINGS_SHOWN:
            self._keys_seen.update(dict.fromkeys(cell))
        keys = [criterion.name] if criterion.name in cell else cell
        labels = {
            self._reader(criterion, key)(cell[key])
            for key in keys
            if key == criterion.name or polarity(key, criterion) is not None
        } - {None}
        if len(labels) > 1:
            raise ValueError(f"the keys of column {quoted(column)} disagree on '{criterion.name}'")
        return labels.pop() if labels else None

    def _reader(self, criterion: Criterion, column: str) -> LabelReader:
        key = criterion.name, column
        if key not in self._readers:
            applies = not beyond_yes_no(criterion) or self._none_is_yes_no
            self._readers[key] = LabelReader(
                criterion,
                column.rpartition(".")[2] or column,
                positive=self._positive if applies else (),
                negative=self._negative if applies else (),
            )
        return self._readers[key]
