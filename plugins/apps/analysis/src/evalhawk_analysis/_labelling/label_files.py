"""Reads a file of labels against a sheet. Nothing is saved here, so a bad file changes nothing."""

from collections import Counter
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
from .drawing import draw_stamp
from .matching import Matcher

_UNSURE = ("unsure", "not sure", "unclear", "unknown", "?")


@attrs.frozen(kw_only=True)
class Unmatched:
    line: int
    id: str
    cause: str


@attrs.frozen(kw_only=True)
class FileLabels:
    labels: Sequence[Label]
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
    stamps = _StampReader(run, sheet, matcher.contents)
    labels: dict[tuple[str, str], Label] = {}
    unmatched, contradicted, blank, skipped = [], [], 0, 0
    for line, row in table:
        if (given := answers.read(line, row)) is None:
            continue
        if not given:
            blank += 1
            continue
        skipped = blank
        cells = {role: text_of(row.get(column)) for role, column in columns.roles.items()}
        try:
            content = matcher.find(cells)
        except LookupError as error:
            unmatched.append(Unmatched(line=line, id=cells.get("id", ""), cause=str(error)))
            continue
        for labeller, value in given.items():
            if (earlier := labels.get((content, labeller))) and earlier.value != value:
                contradicted.append(line)
                value = None
            labels[content, labeller] = Label(
                content=content,
                value=value,
                labeller=labeller,
                design=design or stamps.design(cells.get("draw", "")),
                note=cells.get("note", "").strip(),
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
    if skipped and "draw" in columns.roles:
        warnings.append(
            f"{count(skipped, 'drawn row')} were passed over. If they are the hard ones, "
            "the corrected rate will be biased: label them too."
        )
    return FileLabels(
        labels=list(labels.values()),
        changed=sum(matcher.given.get(key, new.value) != new.value for key, new in labels.items()),
        blank=blank,
        unmatched=unmatched,
        warnings=warnings,
    )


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
        self._unsure = set(_UNSURE) - listed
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


class _StampReader:
    """Reads the stamp that `labels sample` puts on each row."""

    def __init__(self, run: Run, sheet: Sheet, contents: Sequence[str]) -> None:
        self._designs: dict[str, Design] = {
            draw_stamp(run, sheet, contents, design): design for design in ("random", "by-verdict")
        }
        self._run_name = run.name
        self.warnings: set[str] = set()

    def design(self, stamp: str) -> Design | None:
        stamp = " ".join(stamp.lower().split())
        if not stamp or stamp in self._designs:
            return self._designs.get(stamp)
        design: Design = "picked"  # only unchanged rows match, and those are not a random sample
        self.warnings.add(
            f"This sample was not drawn from these rows and verdicts of '{self._run_name}', so its "
            f"design here is '{design}'. Name the run and judge that it was drawn from."
        )
        return design
