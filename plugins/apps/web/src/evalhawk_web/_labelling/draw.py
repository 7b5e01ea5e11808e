"""The random order in which the rows of one run, or of two versions of an app, are labelled."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs

from evalhawk import Label, Row, Sheet
from evalhawk_kernel import Case, InputError, Observations
from evalhawk_sdk.internal.records.codec import digest

SYSTEM_ROLES = ("system", "developer")
_SEED = 0  # that of `labels sample`, so both ways of labelling extend one sample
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
    """A fixed order that no verdict affects, so any start of it is a simple random sample.

    One label serves every copy of some content, so copies get one place in the order between them.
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
        ranks_by_id: dict[tuple[str, int], str] = {}
        ranks: list[set[str]] = []
        systems: list[set[int]] = []
        for version, sheet in enumerate(self.sheets):
            ranks.append(set())
            systems.append(set())
            for position, row, rank in self._ranked(sheet, version, ranks_by_id):
                ranks[version].add(rank)
                item = items.setdefault((rank, row.content), Item(rank, row.content, {}))
                item.positions[version] = position
                self._note_labels(version, position, row)
                if int(rank[:8], 16) * sheet.size < _HELD << 32:
                    self._keep(row)
                turns = row.example.case.messages
                system = tuple(turn["content"] for turn in turns if turn["role"] in SYSTEM_ROLES)
                systems[version].add(hash(system))
        if len(ranks) > 1 and ranks[0].isdisjoint(ranks[1]):
            raise InputError("The two runs share no row. Run both versions on the same data.")
        self.hides_system = systems[0] != systems[-1]
        return [items[key] for key in sorted(items)]

    def _ranked(
        self, sheet: Sheet, version: int, ranks_by_id: dict[tuple[str, int], str]
    ) -> Iterator[tuple[int, Row, str]]:
        by_id = len(self.sheets) > 1 and all(each.has_ids for each in self.sheets)
        seen: set[str] = set()
        taken: set[str] = set()
        answers_to: Counter[int] = Counter()
        for position, row in enumerate(sheet.rows()):
            if row.content in seen:
                continue
            seen.add(row.content)
            case = row.example.case
            identity = (row.example.id, case.repeat)
            rank = ranks_by_id.get(identity) if version else None
            while rank is None or rank in taken:
                answers_to[hash(case.input)] += 1
                rank = digest(_SEED, case.input, answers_to[hash(case.input)])
            taken.add(rank)
            if by_id and not version:
                ranks_by_id[identity] = rank
            yield position, row, rank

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
        """Read the verdicts and labels as they are now, with those of other processes."""
        known = len(self._saved)
        observed = [sheet.observations() for sheet in self.sheets]  # slow, so outside the lock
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
        return observed
