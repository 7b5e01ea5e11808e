"""Joins the questions of the Berkeley Function Calling Leaderboard to their accepted answers."""

from collections.abc import Iterator
from typing import Any

from evalhawk_sdk.internal.records.cells import as_text, quoted
from evalhawk_sdk.internal.records.rows.mappings import table_of_values
from evalhawk_sdk.internal.records.rows.table import Reject, Table

from .internal.json_files import line_values
from .internal.text_file import TextFile

COLUMNS = {"id", "question", "function"}


def with_answers(questions: Table, file: TextFile) -> Table:
    """Add `ground_truth` from the file of the same name under `possible_answer`, if there is one.

    The irrelevance tests have none, since the right answer is to call nothing.
    """
    path = file.path.parent / "possible_answer" / file.path.name
    if not path.is_file() and "irrelevance" not in file.path.name:
        return questions
    answers: dict[str, Any] | None = None
    if path.is_file():
        beside = TextFile(path, file.encoding)
        table = table_of_values(str(path), lambda reject: line_values(beside, reject), details={})
        answers = {as_text(row.get("id")): row.get("ground_truth") for _, row in table}

    def values(reject: Reject) -> Iterator[tuple[int, Any]]:
        for line, row in line_values(file, reject):
            name = as_text(row.get("id")) if isinstance(row, dict) else None
            if name is None:
                yield line, row
            elif answers is None or name in answers:
                yield line, {**row, "ground_truth": [] if answers is None else answers[name]}
            else:
                reject(line, f"{path} has no answer for {quoted(name)}")

    details = {**questions.details, "answers": str(path) if answers else "no call is expected"}
    return table_of_values(questions.name, values, details=details)
