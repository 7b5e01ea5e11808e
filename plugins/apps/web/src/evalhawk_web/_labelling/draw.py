"""The random order in which the rows of one run, or of two versions of an app, are labelled."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import attrs

from evalhawk import Label, Row, Sheet
from evalhawk_analysis.internal import ranked_rows
from evalhawk_kernel import Case, InputError, Observations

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
        self._saved: list[Item] = []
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
        for version, position, row, rank in ranked_rows(self.sheets):
            ranks[version].add(rank)
            item = items.setdefault((rank, row.content), Item(rank, row.content, {}))
            item.positions[version] = position
            self._note_labels(version, position, row)
            if int(rank[:8], 16) / 2**32 * self.sheets[version].size < _HELD:  # it comes early
                self._keep(row)
            turns = row.example.case.messages
            system = tuple(turn["content"] for turn in turns if turn["role"] in SYSTEM_ROLES)
            systems[version].add(hash(system))
        if len(ranks) > 1 and ranks[0].isdisjoint(ranks[1]):
            raise InputError("The two runs share no row. Run both versions on the same data.")
        self.hides_system = systems[0] != systems[-1]
        return [items[key] for key in sorted(items)]

    def _note_labels(self, version: int, position: int, row: Row) -> None:
        for label in row.labels:
            if label.design == "random":
                self._answers[version, row.content][label.labeller] = label
        if row.design == "random":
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
        found = [self._answers.get((v, item.content), {}).get(labeller) for v in item.positions]
        return found[0] if all(found) else None

    def count(self) -> int:
        """Count the ranks answered in full. A count by version would tell whose row came last."""
        with self.lock:
            begun = {
                self._rank_at[version][place]
                for version, drawn in enumerate(self._drawn)
                for place in drawn
            }
            return sum(all(map(self.is_labelled, self._by_rank[rank])) for rank in begun)

    def save(self, item: Item, label: Label) -> None:
        self._saved.append(item)
        for version, position in item.positions.items():
            self.sheets[version].add_labels([label])
            answers = self._answers[version, item.content]
            if label.withdrawn:
                answers.pop(label.labeller, None)
            else:
                answers[label.labeller] = label
            if answers or position in self._from_data[version]:
                self._drawn[version].add(position)
            else:
                self._drawn[version].discard(position)

    def observe(self) -> list[Observations]:
        """Read the verdicts and labels as they are now, with those of other processes.

        Labels that may have tuned the judge count as answered, and are left out of the result.
        """
        known = len(self._saved)
        # Reading is slow, so it is outside the lock.
        observed = [sheet.observations(all_labels=True) for sheet in self.sheets]
        drawn = [
            {place for place in places if observations.designs[place] == "random"}
            for places, observations in zip(self._rank_at, observed, strict=True)
        ]
        with self.lock:
            for item in self._saved[known:]:  # answered or taken back during the reading
                for version, place in item.positions.items():
                    drawn[version] -= {place}
                    drawn[version] |= {place} & self._drawn[version]
            self._drawn = drawn
        return [
            sheet.observations() if sheet.tuned_on() else observations
            for sheet, observations in zip(self.sheets, observed, strict=True)
        ]
