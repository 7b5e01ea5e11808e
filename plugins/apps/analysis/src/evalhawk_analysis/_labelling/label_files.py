"""Reads a file of labels against a sheet. Nothing is saved here, so a bad file changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any

import attrs

from evalhawk import Label, Run, Sheet
from evalhawk.internal import person
from evalhawk_files import LabelReader, Table
from evalhawk_kernel import Design, InputError
from evalhawk_sdk.internal.measuring.slicing import text_of
from evalhawk_sdk.internal.messages.numbers import count
from evalhawk_sdk.internal.messages.shortening import first_few
from evalhawk_sdk.internal.records.rows.labels import UNSURE

from .columns import LabelColumns
from .matching import Matcher
from .stamps import StampReader


@attrs.frozen(kw_only=True)
class Unmatched:
    line: int
    id: str
    cause: str


@attrs.frozen(kw_only=True)
class FileLabels:
    labels: Sequence[Label]
    drawn: Mapping[Design | None, Iterable[tuple[str, int]]]  # the rows that no stored sample has
    changed: int
    blank: int
    unmatched: Sequence[Unmatched]
    warnings: Sequence[str]


def read_labels(
    table: Table,
    columns: LabelColumns,
    run: Run,
    sheet: Sheet,
    *,
    design: Design | None,
    positive: Sequence[str],
    negative: Sequence[str],
    trust_row_numbers: bool,
) -> FileLabels:
    use_ids = "id" in columns.roles and (sheet.has_ids or trust_row_numbers)
    if not (use_ids or {"key", "input"} & set(columns.roles)):
        numbered = "" if sheet.has_ids else " The run's ids are only row numbers."
        raise InputError(
            f"{table.name}: cannot tell which rows these labels are for.{numbered} "
            f"Give --id-column or --input-column. {table.about_columns()}"
        )
    matcher = Matcher(sheet, use_ids=use_ids)
    answers = _AnswerReader(table, columns, sheet, positive, negative)
    stamps = StampReader(run, sheet, design)
    labels: defaultdict[str, dict[str, Label]] = defaultdict(dict)  # by person, then content
    new_label = partial(Label, named=columns.named, created=datetime.now(UTC).isoformat())
    listed: defaultdict[Design | None, dict[tuple[str, int], None]] = defaultdict(dict)
    from_elsewhere: defaultdict[str, set[str]] = defaultdict(set)  # contents, by sample
    unmatched, contradicted, blank = [], [], 0
    for line, row in table:
        if (given := answers.read(line, row)) is None:
            continue
        blank += not given
        cells = {role: text_of(row.get(column)) for role, column in columns.roles.items()}
        drawn_as, sample = stamps.read(cells.get("draw", ""))
        try:
            content = matcher.find(cells)
        except LookupError as error:
            if given:
                unmatched.append(Unmatched(line=line, id=cells.get("id", ""), cause=str(error)))
            continue
        if sample in stamps.seeds:
            from_elsewhere[sample].add(content)
            sample = ""
        elif not sample and (given or drawn_as != "picked"):
            copy = matcher.copy_of(content, cells.get("id", ""), person(cells.get("labeller", "")))
            listed[drawn_as][content, copy] = None
        for labeller, value in given.items():
            theirs = labels[person(labeller)]
            if content in theirs and theirs[content].value != value:
                contradicted.append(line)
                value = None
            theirs[content] = new_label(
                content=content,
                value=value,
                labeller=labeller,
                design=drawn_as,
                note=cells.get("note", "").strip(),
                sample=sample,
                corrects=matcher.from_data.get(content),
            )
    answers.finish()
    warnings = [*_about_unmatched(table, unmatched), *stamps.warnings]
    if not labels:
        cause = (
            " ".join(warnings) or f"Every cell of {first_few(list(columns.labellers))} is empty."
        )
        raise InputError(f"{table.name} holds no label for the run '{run.name}'. {cause}")
    if contradicted:
        warnings.append(
            f"{table.name}, {table.unit} {first_few(contradicted)}: a labeller answers the same "
            "content in two ways, so their answer counts as unsure."
        )
    found = _placed(table, [x for theirs in labels.values() for x in theirs.values()], matcher)
    changed = sum(_changes(label, matcher) for label in found)
    if changed and not found[0].named:
        warnings.append(
            f"{table.name} names no labeller, so it corrects {count(changed, 'earlier label')}. "
            f"If it is a second opinion, import it again with --labeller {found[0].labeller}."
        )
    drawn: dict[Design | None, Iterable[tuple[str, int]]] = {
        key: _sample_rows(rows, key, found, matcher, stamps) for key, rows in listed.items()
    }
    for sample, contents in from_elsewhere.items():
        again = stamps.drawn_again(contents, stamps.seeds[sample])
        drawn["random"] = [*drawn.get("random", ()), *again]
    return FileLabels(
        labels=found,
        drawn=drawn,
        changed=changed,
        blank=blank,
        unmatched=unmatched,
        warnings=warnings,
    )


def _sample_rows(
    rows: Collection[tuple[str, int]],
    design: Design | None,
    labels: Sequence[Label],
    matcher: Matcher,
    stamps: StampReader,
) -> Iterable[tuple[str, int]]:
    """Return the rows of a file that names no stored sample. Its blank ones were drawn too."""
    contents = {content for content, _ in rows}
    if len(rows) == len(contents) and (sample := stamps.sample_asking(contents, design)):
        return sample.rows
    if len(contents) == len(matcher.totals):  # the whole run, with labels where somebody looked
        contents.difference_update(label.content for label in labels)
        return [row for row in rows if row[0] not in contents]
    return rows


def _placed(table: Table, labels: list[Label], matcher: Matcher) -> list[Label]:
    """Settle whose answers a file without a labeller holds, where named labellers came before."""
    if labels[0].named:
        return labels
    earlier = ((new, old) for new in labels for old in matcher.given.get(new.content, ()))
    named = [(new, old) for new, old in earlier if old.named]
    if any(person(new.labeller) == person(old.labeller) for new, old in named):
        return [attrs.evolve(label, named=True) for label in labels]
    if rivals := sorted({old.labeller for new, old in named if old.value not in (None, new.value)}):
        raise InputError(
            f"{table.name} names no labeller, and differs from the labels of {first_few(rivals)}. "
            f"To correct them, give --labeller {rivals[0]}. For a second opinion, give another "
            "name."
        )
    return labels


def _changes(new: Label, matcher: Matcher) -> bool:
    for old in matcher.given.get(new.content, ()):
        if person(old.labeller) == person(new.labeller) or not (old.named or new.named):
            return old.value != new.value
    return not new.named and new.corrects not in (None, new.value)


def _about_unmatched(table: Table, unmatched: Sequence[Unmatched]) -> list[str]:
    return [
        f"{count(total, 'labelled row')} of {table.name} not imported ({table.unit} "
        f"{first_few([row.line for row in unmatched if row.cause == cause])}): {cause}."
        for cause, total in Counter(row.cause for row in unmatched).items()
    ]


class _AnswerReader:
    """Reads a row's labels by labeller."""

    def __init__(
        self,
        table: Table,
        columns: LabelColumns,
        sheet: Sheet,
        positive: Sequence[str],
        negative: Sequence[str],
    ) -> None:
        self._table, self._columns = table, columns
        self._spellings: dict[str, str] = {}  # the first of each labeller's
        listed = {word.casefold() for word in (*positive, *negative, *sheet.criterion.classes)}
        self._unsure = set(UNSURE) - listed
        # One reader for all columns, since one labeller may never use a word that another does.
        self._reader = LabelReader(
            sheet.criterion, " or ".join(columns.labellers), positive=positive, negative=negative
        )

    def read(
        self, line: int, row: Mapping[str, Any]
    ) -> dict[str, bool | str | float | None] | None:
        """Return None for a bad row, which the table reports at its end."""
        given: dict[str, bool | str | float | None] = {}
        for column, labeller in self._columns.labellers.items():
            cell = row.get(column)
            is_unsure = text_of(cell).strip().casefold() in self._unsure
            try:
                value = None if is_unsure else self._reader(cell)
            except ValueError as error:
                return self._table.reject(line, str(error))
            if value is None and not is_unsure:
                continue
            who = self._columns.roles.get("labeller")
            if who and not (labeller := text_of(row.get(who)).strip()):
                return self._table.reject(line, f"column {who!r} names no labeller")
            name = self._spellings.setdefault(person(labeller), " ".join(labeller.split()))
            given[name] = value
        return given

    def finish(self) -> None:
        self._reader.finish()
