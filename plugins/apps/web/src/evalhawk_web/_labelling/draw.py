"""The random order in which the rows of one run, or of two versions of an app, are labelled."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import attrs

from evalhawk import Label, Row, Sheet
from evalhawk.internal import person
from evalhawk_analysis.internal import is_answered, ranked_rows
from evalhawk_kernel import Case, InputError

SYSTEM_ROLES = ("system", "developer")
_HELD = 1000  # rows whose text is read at a time


class Shown(NamedTuple):
    """All of a row that labelling may see."""

    case: Case
    unanswered: bool


@attrs.define(eq=False)
class Item:
    """One piece of content to label, and where it lies in each version that drew it."""

    rank: str
    content: str
    positions: dict[int, int]  # by version
    # The rows that its answer draws: its own, and the copies of earlier contents beside it.
    rows: dict[int, list[tuple[str, int]]]


class Draw:
    """The rows in the order of `labels sample`, so both ways of labelling extend one sample.

    Two versions' outputs for one input share a rank, and come in the order of their hashes.
    """

    def __init__(self, sheets: Sequence[Sheet]) -> None:
        self.sheets = sheets
        self.criterion = sheets[0].criterion
        self.lock = threading.RLock()
        self._shown: dict[str, Shown] = {}
        self._drawn: list[set[int]] = [set() for _ in sheets]  # positions with a random label
        self._from_data: list[set[int]] = [set() for _ in sheets]
        self._answers: defaultdict[tuple[int, str], dict[str, Label]] = defaultdict(dict)
        self._known = [sheet.answered() for sheet in sheets]
        self.hides_system = False  # the versions' system prompts differ, and so would name them
        self.items = self._ordered()
        self._by_rank: defaultdict[str, list[Item]] = defaultdict(list)
        self._rank_at: list[dict[int, str]] = [{} for _ in sheets]
        for item in self.items:
            self._by_rank[item.rank].append(item)
            for version, position in item.positions.items():
                self._rank_at[version][position] = item.rank
        self.size = len(self._by_rank)

    def _ordered(self) -> list[Item]:
        items: dict[tuple[str, str], Item] = {}
        ranks: list[set[str]] = [set() for _ in self.sheets]
        systems: list[set[int]] = [set() for _ in self.sheets]
        orders: list[list[tuple[str, int, str, int]]] = [[] for _ in self.sheets]
        for version, position, row, copy, rank in ranked_rows(self.sheets):
            ranks[version].add(rank)
            orders[version].append((rank, position, row.content, copy))
            self._note_labels(version, position, row)
            if int(rank[:8], 16) / 2**32 * self.sheets[version].size < _HELD:  # it comes early
                self._keep(row)
            turns = row.example.case.messages
            system = tuple(turn["content"] for turn in turns if turn["role"] in SYSTEM_ROLES)
            systems[version].add(hash(system))
        if len(ranks) > 1 and ranks[0].isdisjoint(ranks[1]):
            raise InputError("The two runs share no row. Run both versions on the same data.")
        self.hides_system = systems[0] != systems[-1]
        for version, order in enumerate(orders):
            self._ask_once(version, sorted(order), items)
        return [items[key] for key in sorted(items)]

    def _ask_once(
        self,
        version: int,
        order: Sequence[tuple[str, int, str, int]],
        items: dict[tuple[str, str], Item],
    ) -> None:
        """Make an item of each content's first row. A later copy is drawn with an item near it."""
        seen: set[str] = set()
        rows: list[tuple[str, int]] = []
        owed: list[tuple[str, int]] = []  # copies after an item that another sample drew
        is_done = False
        for rank, position, content, copy in order:
            is_drawn = position in self._drawn[version]
            if content in seen:
                rows.append((content, copy))
                if is_done and not is_drawn:
                    owed.append((content, copy))
                continue
            seen.add(content)
            rows, is_done = [(content, copy)], is_drawn
            if not is_done:
                rows, owed = [*owed, *rows], []
            item = items.setdefault((rank, content), Item(rank, content, {}, {}))
            item.positions[version], item.rows[version] = position, rows

    def _note_labels(self, version: int, position: int, row: Row) -> None:
        if row.design == "random" and is_answered(row):
            for label in row.labels:
                if label.design == "random":
                    self._answers[version, row.content][person(label.labeller)] = label
            self._drawn[version].add(position)
            if (version, row.content) not in self._answers:
                self._from_data[version].add(position)

    def _keep(self, row: Row) -> None:
        self._shown[row.content] = Shown(row.example.case, row.lacks_output)

    def shown(self, item: Item) -> Shown:
        if item.content not in self._shown:
            start = self.items.index(item)
            wanted = {each.content for each in self.items[max(0, start - 20) : start + _HELD]}
            self._shown.clear()
            for sheet in self.sheets:
                for row in sheet.rows():
                    if row.content in wanted:
                        self._keep(row)
        return self._shown[item.content]

    def is_labelled(self, item: Item) -> bool:
        return all(place in self._drawn[version] for version, place in item.positions.items())

    def answer_of(self, labeller: str, item: Item) -> Label | None:
        """Return the labeller's answer, if it counts as drawn for each version of the item."""
        name = person(labeller)
        found = [self._answers.get((v, item.content), {}).get(name) for v in item.positions]
        return found[0] if all(found) else None

    def count(self) -> int:
        """Count the ranks answered in full. A count by version would tell whose row came last."""
        with self.lock:
            begun = {
                self._rank_at[version][place]
                for version, drawn in enumerate(self._drawn)
                for place in drawn
                if place in self._rank_at[version]
            }
            return sum(all(map(self.is_labelled, self._by_rank[rank])) for rank in begun)

    def save(self, item: Item, label: Label) -> None:
        for version, position in item.positions.items():
            sheet = self.sheets[version]
            sheet.add_labels([label], None if label.withdrawn else {"random": item.rows[version]})
            answers = self._answers[version, item.content]
            if label.withdrawn:
                answers.pop(person(label.labeller), None)
            else:
                answers[person(label.labeller)] = label
                self._known[version].add(item.content)
            if answers or position in self._from_data[version]:
                self._drawn[version].add(position)
            else:
                self._drawn[version].discard(position)
                self._known[version].discard(item.content)

    def refresh(self) -> None:
        """Take in what other processes have answered or withdrawn."""
        with self.lock:
            for version, sheet in enumerate(self.sheets):
                answered = sheet.answered()
                if answered != self._known[version]:
                    self._read_labels(version)
                self._known[version] = answered

    def _read_labels(self, version: int) -> None:
        self._drawn[version], self._from_data[version] = set(), set()
        for key in [key for key in self._answers if key[0] == version]:
            del self._answers[key]
        for position, row in enumerate(self.sheets[version].rows()):
            self._note_labels(version, position, row)
