"""Finds the columns of a file of labels."""

import re
from collections.abc import Mapping, Sequence

import attrs

from evalhawk_files import Table
from evalhawk_kernel import Criterion, InputError
from evalhawk_sdk.internal.messages.shortening import first_few
from evalhawk_sdk.internal.records.rows.labels import polarity
from evalhawk_sdk.internal.records.rows.names import USUAL

from .sample_files import DRAW_COLUMN, KEY_COLUMN

_USUAL = {
    **{role: USUAL[role] for role in ("id", "input", "output")},
    "labeller": ("labeller", "labeler", "annotator", "annotator_id", "rater", "reviewer"),
    "note": ("note", "notes", "comment", "comments"),
    "key": (KEY_COLUMN,),
    "draw": (DRAW_COLUMN,),
}
_ANONYMOUS = ("label", "human", "human_label", "gold_label", "final_label", "annotation")
_NUMBERED = re.compile(r"(annotat(or|ion)|labell?er|label|rater|reviewer|human)[\W_]*\d+", re.I)


@attrs.frozen(kw_only=True)
class LabelColumns:
    roles: Mapping[str, str]  # a key of _USUAL -> its column
    labellers: Mapping[str, str]  # a column of labels -> who gave them, unless the row says
    named: bool = True  # otherwise only the file's name stands for the labeller


def find_columns(
    table: Table,
    criterion: Criterion,
    *,
    named: Mapping[str, str | None],
    label_columns: Sequence[str],
    labeller: str | None,
    file_stem: str,
) -> LabelColumns:
    """Place the columns that the user named, then find the rest. "" switches a role off."""
    columns = list(dict.fromkeys(table.column(name, "--label-column") for name in label_columns))
    columns = columns or _label_columns(table, criterion)
    roles = {}
    for role, names in _USUAL.items():
        given = "" if role == "labeller" and labeller else named.get(role)
        if given is not None:
            found = [table.column(given, f"--{role}-column")] if given else []
        else:
            found = [each for each in table.find(*names) if each not in columns]
            found = [each for each in table.find(role) if each in found] or found
        if len(found) > 1 and role in named:
            raise InputError(
                f"{table.name}: the {role} could be in {first_few(found)}. "
                f"Choose with --{role}-column."
            )
        if found:
            roles[role] = found[0]
    if len(columns) > 1:
        if labeller or named.get("labeller"):
            raise InputError(
                f"{table.name}: each of {first_few(columns)} is one labeller's column, so "
                "--labeller and --labeller-column do not apply. Give one --label-column, or drop "
                "that flag."
            )
        roles.pop("labeller", None)
        return LabelColumns(roles=roles, labellers={column: column for column in columns})
    is_anonymous = columns[0] in table.find(*_ANONYMOUS, criterion.name) or (
        not label_columns and polarity(columns[0], criterion) is not None
    )
    name = labeller or (file_stem if is_anonymous else columns[0])
    is_named = bool(labeller) or "labeller" in roles or not is_anonymous
    return LabelColumns(roles=roles, labellers={columns[0]: name}, named=is_named)


def _label_columns(table: Table, criterion: Criterion) -> list[str]:
    single = table.find(criterion.name) or table.find(*_ANONYMOUS)
    numbered = [column for column in table.columns if _NUMBERED.fullmatch(column.strip())]
    if not (single or numbered):  # such as `is_safe`
        single = [column for column in table.columns if polarity(column, criterion) is not None]
    if len(single) + bool(numbered) == 1:
        return single or numbered
    found = (
        f"The labels could be in {first_few(single + numbered)}." if single else "No labels found."
    )
    raise InputError(
        f"{table.name}: {found} Name the column with --label-column, once for each labeller. "
        + table.about_columns()
    )
