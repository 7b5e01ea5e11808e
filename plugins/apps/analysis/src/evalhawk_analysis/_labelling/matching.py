"""Finds the judged content that a row of labels is about."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from evalhawk import Label, Sheet

from .._ids import plain_id
from .sample_files import KEY_PREFIX


class _Text(NamedTuple):
    """Hashes of a text as it is, and as it may come back from a spreadsheet."""

    exact: int
    loose: int


def _text(text: str | None) -> _Text:
    return _Text(hash(text or ""), hash(_loose(text or "")))


def _loose(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


class Matcher:
    """Matches by key, else by id checked against any text, else by text alone."""

    def __init__(self, sheet: Sheet, *, use_ids: bool) -> None:
        self.given: dict[str, Sequence[Label]] = {}  # by content
        self.from_data: dict[str, bool | str] = {}
        self.has_outputs = False
        self._use_ids = use_ids
        self._texts: dict[str, dict[str, _Text]] = {}
        self._by_id: defaultdict[str, set[str]] = defaultdict(set)
        self._by_input: defaultdict[int, set[str]] = defaultdict(set)
        self._by_plain_id: defaultdict[str, set[str]] = defaultdict(set)
        self._copies: Counter[str] = Counter()
        self._copies_by_id: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        self._listed: Counter[Hashable] = Counter()
        for row in sheet.rows():
            case = row.example.case
            texts = {"input": _text(case.input), "output": _text(case.output)}
            row_id = plain_id(_loose(row.example.id))
            self._by_plain_id[row_id].add(row.content)
            self._copies_by_id[row.content, row_id].append(self._copies[row.content])
            self._copies[row.content] += 1
            if row.labels:
                self.given[row.content] = row.labels
            if sheet.criterion.name in row.example.labels:
                self.from_data[row.content] = row.example.labels[sheet.criterion.name]
            self.has_outputs |= case.output is not None
            self._texts[row.content] = texts
            self._by_id[_loose(row.example.id)].add(row.content)
            self._by_input[texts["input"].loose].add(row.content)

    def find(self, cells: Mapping[str, str]) -> str:
        """Return the content, or raise LookupError with the cause. `cells` are by role."""
        if key := cells.get("key", "").strip():
            if (content := key.lower().removeprefix(KEY_PREFIX)) not in self._texts:
                raise LookupError("drawn from a run with other inputs or outputs")
            return content
        fields = ("input", "output") if self.has_outputs else ("input",)
        texts = {field: _text(cells[field]) for field in fields if field in cells}
        if not cells.get("input", "").strip():
            texts.pop("input", None)  # an output can be empty, but an input was only left out
        row_id, with_id = _loose(cells.get("id", "")), set[str]()
        if self._use_ids:
            with_id = self._by_id.get(row_id) or self._by_plain_id.get(plain_id(row_id), with_id)
        found = self._with_texts(with_id, texts)
        if not found and "input" in texts:
            found = self._with_texts(self._by_input.get(texts["input"].loose, set()), texts)
        if len(found) > 1:
            raise LookupError("fits several different rows; add an id or output column")
        if found:
            return found[0]
        if with_id:
            raise LookupError("the run has this id, but with another input or output")
        raise LookupError("no such row in the run")

    def copy_of(self, content: str, row_id: str, labellers: Hashable) -> int:
        """Return which row of that content a line means: the one with its id, or else the next."""
        row_id = plain_id(_loose(row_id)) if self._use_ids else ""
        if not (copies := self._copies_by_id.get((content, row_id))):
            row_id, copies = "", range(self._copies[content])
        self._listed[content, row_id, labellers] += 1
        return copies[min(self._listed[content, row_id, labellers], len(copies)) - 1]

    def covers(self, contents: set[str]) -> bool:
        return len(contents) == len(self._texts)

    def _with_texts(self, contents: set[str], texts: Mapping[str, _Text]) -> list[str]:
        def agreeing(form: str) -> list[str]:
            return [
                content
                for content in contents
                if all(
                    getattr(self._texts[content][field], form) == getattr(text, form)
                    for field, text in texts.items()
                )
            ]

        return agreeing("exact") or agreeing("loose")
