"""Reads a file of labels against a sheet. Nothing is saved here, so a bad file changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from evalhawk import Label, Run, Sheet
from evalhawk_files import LabelReader, Table
from evalhawk_kernel import Design, InputError
from evalhawk_sdk.internal.measuring.slicing import text_of
from evalhawk_sdk.internal.messages.numbers import count

from .._wording import some
from .columns import LabelColumns
from .matching import Matcher
from .stamps import StampReader

UNSURE = ("unsure", "not sure", "unclear", "unknown", "?")


@attrs.frozen(kw_only=True)
class Unmatched:
    line: int
    id: str
    cause: str


@attrs.frozen(kw_only=True)
class FileLabels:
    labels: Sequence[Label]
    drawn: Mapping[Design | None, Sequence[tuple[str, int]]]  # the rows that no stored sample has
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
    labels: dict[tuple[str, str], Label] = {}
    listed: defaultdict[Design | None, dict[tuple[str, int], None]] = defaultdict(dict)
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
        if not sample and (given or drawn_as != "picked"):
            copy = matcher.copy_of(content, cells.get("id", ""), cells.get("labeller"))
            listed[drawn_as][content, copy] = None
        for labeller, value in given.items():
            key = content, labeller.casefold()
            if key in labels and labels[key].value != value:
                contradicted.append(line)
                value = None
            labels[key] = Label(
                content=content,
                value=value,
                labeller=labeller,
                design=drawn_as,
                note=cells.get("note", "").strip(),
                sample=sample,
                named=columns.named,
                corrects=matcher.from_data.get(content),
            )
    answers.finish()
    warnings = [*_about_unmatched(table, unmatched), *stamps.warnings]
    if not labels:
        cause = " ".join(warnings) or f"Every cell of {some(list(columns.labellers))} is empty."
        raise InputError(f"{table.name} holds no label for the run '{run.name}'. {cause}")
    if contradicted:
        warnings.append(
            f"{table.name}, {table.unit} {some(contradicted)}: a labeller answers the same "
            "content in two ways, so their answer counts as unsure."
        )
    found = _placed(table, list(labels.values()), matcher)
    changed = sum(_changes(label, matcher) for label in found)
    if changed and not found[0].named:
        warnings.append(
            f"{table.name} names no labeller, so it corrects {count(changed, 'earlier label')}. "
            f"If it is a second opinion, import it again with --labeller {found[0].labeller}."
        )
    answered = {label.content for label in found}
    return FileLabels(
        labels=found,
        drawn={
            key: _sample_rows(list(rows), key, answered, matcher, stamps)
            for key, rows in listed.items()
        },
        changed=changed,
        blank=blank,
        unmatched=unmatched,
        warnings=warnings,
    )


def _sample_rows(
    rows: list[tuple[str, int]],
    design: Design | None,
    answered: set[str],
    matcher: Matcher,
    stamps: StampReader,
) -> Sequence[tuple[str, int]]:
    """Return the rows that a file without stamps stands for. Its blank ones were drawn too."""
    contents = {content for content, _ in rows}
    for sample in stamps.samples.values():  # the stamps may have been cut from a sample's file
        first = list(dict.fromkeys(content for content, _ in sample.rows))[: len(contents)]
        if sample.design == design and set(first) == contents and len(rows) == len(contents):
            return sample.rows
    if matcher.covers(contents):  # the whole run, with labels where somebody looked
        return [row for row in rows if row[0] in answered]
    return rows


def _placed(table: Table, labels: list[Label], matcher: Matcher) -> list[Label]:
    """Settle whose answers a file without a labeller holds, where named labellers came before."""
    if labels[0].named:
        return labels
    earlier = [(new, old) for new in labels for old in matcher.given.get(new.content, ())]
    named = [(new, old) for new, old in earlier if old.named]
    if any(new.labeller.casefold() == old.labeller.casefold() for new, old in named):
        return [attrs.evolve(label, named=True) for label in labels]
    if rivals := sorted({old.labeller for new, old in named if old.value not in (None, new.value)}):
        raise InputError(
            f"{table.name} names no labeller, and differs from the labels of {some(rivals)}. To "
            f"correct them, give --labeller {rivals[0]}. For a second opinion, give another name."
        )
    return labels


def _changes(new: Label, matcher: Matcher) -> bool:
    for old in matcher.given.get(new.content, ()):
        if old.labeller.casefold() == new.labeller.casefold() or not (old.named or new.named):
            return old.value != new.value
    return not new.named and new.corrects not in (None, new.value)


def _about_unmatched(table: Table, unmatched: Sequence[Unmatched]) -> list[str]:
    return [
        f"{count(total, 'labelled row')} of {table.name} not imported ({table.unit} "
        f"{some([row.line for row in unmatched if row.cause == cause])}): {cause}."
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
        listed = {word.casefold() for word in (*positive, *negative, *sheet.criterion.classes)}
        self._unsure = set(UNSURE) - listed
        # One reader for all columns, since one labeller may never use a word that another does.
        self._reader = LabelReader(
            sheet.criterion, " or ".join(columns.labellers), positive=positive, negative=negative
        )

    def read(self, line: int, row: Mapping[str, Any]) -> dict[str, bool | str | None] | None:
        """Return None for a bad row, which the table reports at its end."""
        given: dict[str, bool | str | None] = {}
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
            given[labeller] = value
        return given

    def finish(self) -> None:
        self._reader.finish()
