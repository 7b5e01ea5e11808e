"""Finds the judged content that a row of labels is about."""

import sys
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from evalhawk import Sheet

from .._ids import plain_id
from .sample_files import KEY_PREFIX


class Given(NamedTuple):
    """What an import needs to know of an earlier `Label`."""

    labeller: str
    named: bool
    value: bool | str | float | None


def _loose(text: str) -> str:
    """Return a text as it may come back from a spreadsheet."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def _forms(field: str, text: str) -> tuple[int, int]:
    """Return hashes of a cell as it should be, and as it is still recognised."""
    if field == "id":
        return hash(_loose(text)), hash(plain_id(_loose(text)))
    return hash(text), hash(_loose(text))


class Matcher:
    """Matches by key, else by id checked against any text, else by text alone.

    It keeps hashes in arrays, by a row's position, so that a large run stays small.
    """

    def __init__(self, sheet: Sheet, *, use_ids: bool) -> None:
        self.given: dict[str, tuple[Given, ...]] = {}  # by content
        self.from_data: dict[str, bool | str | float] = {}
        self.totals: Counter[str] = Counter()  # the rows of each content
        self.has_outputs = False
        self._use_ids = use_ids
        self._contents: list[str] = []
        self._copies = array("q")
        self._exact = {field: array("q") for field in ("id", "input", "output")}
        self._loose = {field: array("q") for field in self._exact}
        self._indexes: dict[tuple[str, ...], tuple[Sequence[int], Sequence[int]]] = {}
        self._listed: Counter[Hashable] = Counter()
        shared: dict[tuple[Given, ...], tuple[Given, ...]] = {}
        for row in sheet.rows():
            case, content = row.example.case, sys.intern(row.content)
            texts = {"id": row.example.id, "input": case.input, "output": case.output or ""}
            for field, text in texts.items():
                exact, loose = _forms(field, text)
                self._exact[field].append(exact)
                self._loose[field].append(loose)
            self._contents.append(content)
            self._copies.append(self.totals[content])
            self.totals[content] += 1
            if row.labels:
                given = tuple(Given(x.labeller, x.named, x.value) for x in row.labels)
                self.given[content] = shared.setdefault(given, given)
            if sheet.criterion.name in row.example.labels:
                self.from_data[content] = row.example.labels[sheet.criterion.name]
            self.has_outputs |= case.output is not None

    def find(self, cells: Mapping[str, str]) -> str:
        """Return the content, or raise LookupError with the cause. `cells` are by role."""
        if key := cells.get("key", "").strip():
            if (content := key.lower().removeprefix(KEY_PREFIX)) not in self.totals:
                raise LookupError("drawn from a run with other inputs or outputs")
            return sys.intern(content)
        fields = ("input", "output") if self.has_outputs else ("input",)
        texts = {field: _forms(field, cells[field]) for field in fields if field in cells}
        if not cells.get("input", "").strip():
            texts.pop("input", None)  # an output can be empty, but an input was only left out
        with_id = self._with_id(cells.get("id", ""))
        found = self._agreeing(with_id, texts)
        if not found and "input" in texts:
            found = self._agreeing(self._look_up(texts), texts)
        contents = {self._contents[position] for position in found}
        if len(contents) > 1:
            raise LookupError("fits several different rows; add an id or output column")
        if contents:
            return contents.pop()
        if with_id:
            raise LookupError("the run has this id, but with another input or output")
        raise LookupError("no such row in the run")

    def copy_of(self, content: str, row_id: str, labeller: str) -> int:
        """Return which row of that content a line means: the one with its id, or else the next."""
        if self.totals[content] == 1:
            return 0
        with_id = (at for at in self._with_id(row_id) if self._contents[at] == content)
        if not (copies := [self._copies[at] for at in with_id]):
            row_id, copies = "", range(self.totals[content])
        self._listed[content, row_id, labeller] += 1
        return copies[min(self._listed[content, row_id, labeller], len(copies)) - 1]

    def _with_id(self, row_id: str) -> list[int]:
        wanted = {"id": _forms("id", row_id)}
        return self._agreeing(self._look_up(wanted), wanted) if self._use_ids else []

    def _look_up(self, wanted: Mapping[str, tuple[int, int]]) -> Sequence[int]:
        """Return the rows that may have these cells. Of identical rows, a text finds the first."""
        fields = tuple(wanted)
        if fields not in self._indexes:
            keys = array("q", map(hash, zip(*(self._loose[each] for each in fields), strict=True)))
            rows = (at for at, copy in enumerate(self._copies) if not copy or "id" in fields)
            order = array("q", sorted(rows, key=keys.__getitem__))
            self._indexes[fields] = array("q", map(keys.__getitem__, order)), order
        (keys, order), key = self._indexes[fields], hash(tuple(h[1] for h in wanted.values()))
        return order[bisect_left(keys, key) : bisect_right(keys, key)]

    def _agreeing(self, rows: Iterable[int], wanted: Mapping[str, tuple[int, int]]) -> list[int]:
        """Return those that have these cells exactly, or else those that have them loosely."""
        loose = [at for at in rows if all(self._loose[f][at] == h[1] for f, h in wanted.items())]
        exact = [at for at in loose if all(self._exact[f][at] == h[0] for f, h in wanted.items())]
        return exact or loose
