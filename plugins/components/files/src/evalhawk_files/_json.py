"""Reads JSON Lines, a JSON array, or an object that holds one, as a table."""

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.records.rows.mappings import table_of_values
from evalhawk_sdk.internal.records.rows.names import USUAL, fold
from evalhawk_sdk.internal.records.rows.table import Table, listed

from . import _bfcl
from .internal.json_files import Document, has_a_value_a_line, line_values
from .internal.text_file import TextFile

_NUMBERED = r'\{\s*"\d+"\s*:'  # as pandas writes a column by default


def read_json_table(file: TextFile, *, key: str | None) -> Table:
    name = str(file.path)
    if key is None and has_a_value_a_line(file):
        details = {"format": "JSONL"}
        table = table_of_values(name, lambda reject: line_values(file, reject), details=details)
        return _bfcl.with_answers(table, file) if set(table.columns) == _bfcl.COLUMNS else table
    document = Document(file)
    start, key = _find_rows(document, name, key)
    details = {"format": "JSON"} | ({"key": key} if key else {})
    return table_of_values(name, lambda reject: document.values(reject, start), details=details)


def _find_rows(document: Document, name: str, key: str | None) -> tuple[int | None, str | None]:
    """Return where the array of rows starts, and its key; None if the top level holds the rows."""
    members = document.members()
    if members is None:
        if key:
            raise InputError(f"{name} is not one JSON object, so it has no key {key!r}.")
        return None, None
    arrays = [member for member, at in members.items() if document.starts_with(at, r"\[")]
    if key is None:
        inputs = {m: at for m, at in members.items() if fold(m) in USUAL["input"]}
        is_numbered = any(document.starts_with(at, _NUMBERED) for at in inputs.values())
        if is_numbered or members.keys() == {"columns", "index", "data"}:
            raise InputError(
                f"{name} holds columns, not rows. Save it with one object for each row, as "
                "pandas does with to_json(orient='records')."
            )
        objects = [member for member in arrays if document.starts_with(members[member] + 1, "{")]
        if {"messages", "traj"} & set(arrays) or (inputs.keys() - arrays and not objects):
            return None, None
        if len(found := objects or arrays) == 1:
            key = found[0]
    if key is None or key not in arrays:
        raise InputError(
            f"{name}: cannot tell which array holds the rows. Name it with "
            f"--data-option key=NAME. Its arrays are {listed(arrays)}."
        )
    return members[key], key
