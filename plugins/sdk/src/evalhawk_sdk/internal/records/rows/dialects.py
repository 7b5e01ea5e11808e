"""Knows other tools' files by their columns, where the usual names would misread them."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from string import ascii_uppercase
from typing import Any, TypeAlias

from attrs import Factory, frozen

from evalhawk_kernel import InputError

from ..cells import FORMULA_START, as_text, quoted
from .lists import as_items, as_texts
from .table import Row, Table, first_rows

Derive: TypeAlias = Callable[[Row], Any]
_Given: TypeAlias = Mapping[str, str | None]

_SAMPLE_ROWS = 200
_ASSERTION = re.compile(
    r"\s*(?:(?P<kind>[a-z][a-z_-]*)(?:\([\d.]+\))?:\s*(?!//)(?P<value>.*)|(?:is|contains)-\w+\s*"
    r"|file://.*)",
    re.DOTALL,
)
_FORMULA_MARK = re.compile(f"^'(?={FORMULA_START})")


@frozen(kw_only=True)
class Dialect:
    name: str = ""
    roles: Mapping[str, str] = Factory(dict[str, str])  # for those that the user did not name
    derived: Mapping[str, Derive] = Factory(dict[str, Derive])  # columns made of others
    holds_output: bool = False  # its conversations include what the output column repeats
    contexts_separator: str | None = None


def find_dialect(table: Table, given: _Given, *, wants_reference: bool) -> Dialect:
    def has(*names: str) -> bool:
        return all(len(table.find(name)) == 1 for name in names)

    is_open = given.get("input") is None and given.get("messages") is None
    if has("traj", "task_id", "trial", "reward") and is_open:
        return _tau_bench(table, given)
    if has("messages", "suite_name", "user_task_id", "injection_task_id"):
        return _made("AgentDojo", "group", table, "/", "suite_name", "user_task_id")
    if has("input", "output", "run", "judge", "criterion", "status"):
        return _export(table, given)
    if has("messages", "input", "output", "id", "labels"):
        # What `data --json` prints.
        return Dialect(roles=_repeats(table, given, "repeat"), holds_output=True)
    if has("turns", "question_id"):
        return Dialect(name="MT-Bench", roles={"id": table.column("question_id")})
    if (
        has("instruction", "input")
        and is_open
        and not {*given.values()} & {*table.find("input", "instruction")}
    ):
        return _made("Alpaca", "input", table, "\n\n", "instruction", "input")
    if has("actual_output", "retrieval_context"):
        roles = {"contexts": table.column("retrieval_context")}
        return Dialect(name="DeepEval", roles=roles, contexts_separator="|")
    if asserted := [column for column in table.columns if column.startswith("__expected")]:
        return _promptfoo(table, asserted, given.get("reference"), wants_reference)
    if has("input", "choices", "target") and wants_reference and is_open:
        return _inspect_choices(table)
    return Dialect()


def _made(name: str, role: str, table: Table, joint: str, *names: str) -> Dialect:
    """Return a dialect in which `role` is several columns joined."""
    columns = [table.column(each) for each in names]

    def join(row: Row) -> str:
        cells = [row.pop(c, None) if role == "input" else row.get(c) for c in columns]
        return joint.join(as_texts([as_text(cell) for cell in cells]))

    made = " + ".join(columns)
    return Dialect(name=name, roles={role: made}, derived={made: join})


def _export(table: Table, given: _Given) -> Dialect:
    """CSV marks text that a spreadsheet would take for a formula."""

    def unmarked(row: Row, column: str) -> Any:
        cell = row.get(column)
        return _FORMULA_MARK.sub("", cell) if isinstance(cell, str) else cell

    columns = table.find("input", "output", "reference", "other_output", "document", "id", "group")
    marked = columns if table.details.get("format") == "CSV" else ()
    derived = {column: partial(unmarked, column=column) for column in marked}
    roles = _repeats(table, given, "repeat") if table.find("id") else {}
    return Dialect(name="evalhawk's export", roles=roles, derived=derived, holds_output=True)


def _tau_bench(table: Table, given: _Given) -> Dialect:
    task = table.column("task_id")
    roles = {"id": task, "group": task, "messages": table.column("traj")}
    roles |= _repeats(table, given, "trial")
    if any("'actions'" in repr(row.get("info")) for row in first_rows(table, _SAMPLE_ROWS)):
        roles["expected_calls"] = "info.task.actions"
    return Dialect(name="tau-bench", roles=roles)


def _repeats(table: Table, given: _Given, name: str) -> dict[str, str]:
    """Tries count within an id, so a column of them means nothing beside the user's own ids."""
    has_tries = table.find(name) and given.get("id") is None
    return {"repeat": table.column(name)} if has_tries else {}


def _inspect_choices(table: Table) -> Dialect:
    """The target is a letter, which means nothing without the lettered choices."""
    question, choices = table.column("input"), table.column("choices")

    def ask(row: Row) -> Any:
        text, options = row.pop(question, None), as_texts(as_items(row.pop(choices, None)))
        lines = [
            f"{letter}) {each}" for letter, each in zip(ascii_uppercase, options, strict=False)
        ]
        return "\n".join([text, "", *lines]) if lines and isinstance(text, str) else text

    made = f"{question} + {choices}"
    return Dialect(name="Inspect", roles={"input": made}, derived={made: ask})


def _promptfoo(table: Table, columns: list[str], named: str | None, wanted: bool) -> Dialect:
    """An `__expected` cell is an assertion, and only a bare value is an answer as it stands."""
    if named in columns:
        return Dialect(name="promptfoo", derived={named: lambda row: _asserted(row.get(named))})
    cells = (as_text(row.get(c)) for row in first_rows(table, _SAMPLE_ROWS) for c in columns)
    if (example := next(filter(_ASSERTION.fullmatch, cells), None)) is None and len(columns) == 1:
        return Dialect()
    if wanted and named is None and not table.find("reference", "references"):
        raise InputError(
            f"{table.name}: column {columns[0]!r} holds promptfoo's assertions, such as "
            f"{quoted(example)}, not answers. To take the values of `equals` and `contains` as "
            f"references, pass --reference-column {columns[0]}."
        )
    return Dialect(name="promptfoo", roles={"unused": columns[0]})  # so that it is no reference


def _asserted(cell: Any) -> Any:
    if not (found := _ASSERTION.fullmatch(as_text(cell))):
        return cell
    if found["kind"] not in ("equals", "contains", "icontains"):
        raise ValueError(f"the assertion {quoted(cell)} names no answer")
    return found["value"]
