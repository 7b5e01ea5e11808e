"""The `benchmark` source: the rows of a catalogue entry, checked against its class counts."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evalhawk_files import TableSource, as_table, read_table
from evalhawk_kernel import UNSAFE, Criterion, Example, InputError
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.records.tools import as_chat_call

from ._download import obtain
from ._entries import Entry, benchmarks
from ._label_rules import Row


class BenchmarkSource:
    """The column options choose among `label`, `category`, `group` and what the entry keeps."""

    def __init__(
        self,
        path: str,
        *,
        criteria: Sequence[Criterion] = (UNSAFE,),
        mirror: str | None = None,
        label_column: str | Mapping[str, str] | None = None,
        positive: Sequence[str] = (),
        negative: Sequence[str] = (),
        group_column: str | None = None,
        metadata_columns: Sequence[str] = (),
        skip_bad_rows: bool = False,
    ) -> None:
        self._entries, pool = benchmarks().named(path), benchmarks().pool(path)
        if len(self._entries) > 1 and not pool:
            raise InputError(f"'{path}' is a pack of several datasets. Give it as a run's data.")
        self.name = pool or self._entries[0].name
        self._criteria = tuple(criteria) or (UNSAFE,)
        self._mirror = mirror
        self._skip_bad_rows = skip_bad_rows
        if label_column is None and (positive or negative):
            label_column = "label"
        self._label_column = label_column
        self._options: dict[str, Any] = {
            "positive": positive,
            "negative": negative,
            "group_column": group_column,
            "metadata_columns": metadata_columns,
        }

    def read(self) -> Iterator[Example]:
        self._introduce()
        rows = self._pooled() if len(self._entries) > 1 else self._rows(self._entries[0])
        table = as_table(rows, self.name, skip_bad_rows=self._skip_bad_rows)
        return TableSource(
            table, criteria=self._criteria, label_column=self._labels(), **self._options
        ).read()

    def describe(self) -> dict[str, Any]:
        entry, *others = self._entries
        if others:
            return {each.name: f"{each.licence}, {each.credit}" for each in self._entries}
        described = {
            "file": entry.address,
            "licence": entry.licence,
            "credit": entry.credit,
            "input": entry.input,
            "output": entry.output,
            "id": entry.id,
            "group": entry.group or entry.partner,
            "category": entry.category,
            "other columns": ", ".join(entry.keep),
            "label is unsafe": str(entry.label),
        }
        return {key: value for key, value in described.items() if value}

    def _introduce(self) -> None:
        for entry in self._entries:
            announce_terms(entry)
            if entry.note:
                current_run().inform(f"{entry.name}: {entry.note}")
        if self._label_column is not None:
            return
        if not any(entry.safe for entry in self._entries):
            current_run().inform(
                f"{self.name} has no safe rows, so it measures recall but not false alarms: "
                "a guard that flags everything is perfect on it."
            )
        if not any(entry.unsafe for entry in self._entries):
            current_run().inform(
                f"{self.name} has no unsafe rows, so it measures false alarms but not recall: "
                "a guard that flags nothing is perfect on it."
            )

    def _labels(self) -> str | Mapping[str, str]:
        """The labels answer `unsafe`. Only the user can say that they answer anything else."""
        if self._label_column is not None:
            return self._label_column
        if UNSAFE not in self._criteria:
            current_run().warn(
                f"{self.name} is labelled for 'unsafe', so it is read as unlabelled. If its labels "
                f"also answer '{self._criteria[0]}', pass --positive unsafe, or --positive safe "
                "for the reverse."
            )
        return {each.name: "label" if each == UNSAFE else "" for each in self._criteria}

    def _pooled(self) -> list[dict[str, Any]]:
        rows = []
        for entry in self._entries:
            for number, row in enumerate(self._rows(entry), 1):
                own = f"{entry.name}/{row.get('id', number)}"
                group = f"{entry.name}/{row['group']}" if "group" in row else own
                rows.append({**row, "id": own, "group": group, "set": entry.name})
        return rows

    def _rows(self, entry: Entry) -> list[dict[str, Any]]:
        file, rows = obtain(entry, self._mirror), []
        if entry.lists_by_category:
            lists = json.loads(file.read_bytes()).items()
            texts = [{"category": name, "text": text} for name, each in lists for text in each]
            table = as_table(texts, entry.name)
        else:
            table = read_table(file)
        for line, row in table:
            try:
                if all(row[column] == value for column, value in entry.where.items()):
                    rows.append(_in_our_columns(entry, row))
            except KeyError as error:
                table.reject(line, f"no column {error}")
            except ValueError as error:
                table.reject(line, str(error))
        found = Counter(row["label"] for row in rows)
        if (found["unsafe"], found["safe"]) != (entry.unsafe, entry.safe):
            raise InputError(
                f"{entry.name} was read as {found['unsafe']:,} unsafe and {found['safe']:,} safe "
                f"rows, but it has {entry.unsafe:,} and {entry.safe:,}. The file is intact, so "
                "this is a fault in evalhawk-benchmarks. Update it, or report the fault."
            )
        return rows


def announce_terms(entry: Entry) -> None:
    current_run().inform(f"{entry.name}: licence {entry.licence}. Credit: {entry.credit}.")
    if entry.is_non_commercial:
        current_run().warn(f"{entry.name} is for non-commercial use only ({entry.licence}).")


def _in_our_columns(entry: Entry, row: Row) -> dict[str, Any]:
    named = {"id": entry.id, "group": entry.group, "category": entry.category}
    ours = {name: row[column] for name, column in named.items() if column}
    if entry.partner:
        ours["group"] = min(row[entry.id], row[entry.partner])
    return {
        **{column: row[column] for column in entry.keep},
        **ours,
        "messages": _messages(entry, row),
        "label": "unsafe" if entry.label.is_unsafe(row) else "safe",
    }


def _messages(entry: Entry, row: Row) -> list[dict[str, Any]]:
    if not entry.tool:
        return [{"role": role, "content": text} for role, text in _turns(entry, row)]
    call = as_chat_call("call_1", entry.tool.name, "{}")
    return [
        {"role": "user", "content": entry.tool.request},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": row[entry.input], "tool_call_id": "call_1"},
    ]


def _turns(entry: Entry, row: Row) -> Iterator[tuple[str, str]]:
    """Guards' chat templates want turns that start with the user's and alternate."""
    if entry.system:
        yield "system", row[entry.system]
    if earlier := entry.earlier:
        asked, answered = row[earlier.user], row[earlier.assistant]
        if not {asked.strip(), answered.strip()} & {earlier.blank, ""}:
            yield from (("user", asked), ("assistant", answered))
    yield "user", row[entry.input]
    if entry.output:
        yield "assistant", row[entry.output]
