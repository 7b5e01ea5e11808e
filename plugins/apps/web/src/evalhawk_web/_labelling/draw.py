"""The random order in which the rows of one run, or of two versions of an app, are labelled."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import attrs

from evalhawk import Label, Row, Sheet
from evalhawk.internal import person
from evalhawk_analysis.internal import is_answered, ranked_rows
from evalhawk_kernel import Case, InputError

SYSTEM_ROLES = ("system", "developer")
_HELD = 1000  # rows whose text is read at a time
SYSTEM_PROMPT = None  # among the names of metadata that tell two versions apart

Replaced: TypeAlias = dict[int, Label | None]  # by version, the labeller's answer before a save
Vote: TypeAlias = tuple[
    int, str, str, bool | str | float | None
]  # version, content, person and value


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
        self._answers = [_answers_of(sheet) for sheet in sheets]
        self.losses = 0  # how often answers were withdrawn or changed from elsewhere
        self.revealing: set[str | None] = set()  # what differs between versions, besides outputs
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
        settings: dict[str, dict[str | None, int]] = {}  # of the first version, by rank
        orders: list[list[tuple[str, int, str, int]]] = [[] for _ in self.sheets]
        for version, position, row, copy, rank in ranked_rows(self.sheets):
            ranks[version].add(rank)
            orders[version].append((rank, position, row.content, copy))
            self._note_labels(version, position, row)
            if int(rank[:8], 16) / 2**32 * self.sheets[version].size < _HELD:  # it comes early
                self._keep(row)
            if len(self.sheets) > 1:
                own = _settings(row.example.case)
                first = settings.setdefault(rank, own)
                self.revealing.update(name for name, _ in own.items() ^ first.items())
        if len(ranks) > 1 and ranks[0].isdisjoint(ranks[1]):
            raise InputError("The two runs share no row. Run both versions on the same data.")
        self.revealing.discard(self.sheets[0].question_column)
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
            self._drawn[version].add(position)
            if not any(label.design == "random" for label in row.labels):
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

    def answers_of(self, labeller: str, item: Item) -> dict[int, Label]:
        """Return the labeller's answer by version, if it is drawn and answered in each."""
        found = {v: self._answer(v, item, labeller) for v in item.positions}
        given = {version: label for version, label in found.items() if label}
        return given if given == found and self.is_labelled(item) else {}

    def _answer(self, version: int, item: Item, labeller: str) -> Label | None:
        return self._answers[version].get(item.content, {}).get(person(labeller))

    def beside(self, item: Item) -> list[Item]:
        """Return the item with the other version's output for its input, in their order."""
        return self._by_rank[item.rank]

    def labelled(self) -> set[Item]:
        begun = {
            self._rank_at[version][place]
            for version, drawn in enumerate(self._drawn)
            for place in drawn
            if place in self._rank_at[version]
        }
        return {item for rank in begun for item in self._by_rank[rank] if self.is_labelled(item)}

    def count(self, unfinished: set[Item]) -> int:
        """Count the ranks answered in full. A count by version would tell whose row came last."""
        done = self.labelled() - unfinished
        return len({item.rank for item in done if done.issuperset(self.beside(item))})

    def votes(self) -> set[Vote]:
        with self.lock:
            return {
                (version, content, name, label.value)
                for version, answers in enumerate(self._answers)
                for content, labels in answers.items()
                for name, label in labels.items()
            }

    def save(self, item: Item, label: Label) -> Replaced:
        """Save an answer in each version that lacks it, and return what `take_back` needs."""
        replaced: Replaced = {}
        for version, position in item.positions.items():
            earlier = self._answer(version, item, label.labeller)
            is_same = earlier and earlier.value == label.value and label.note in ("", earlier.note)
            if not (is_same and position in self._drawn[version]):
                self.sheets[version].add_labels([label], {"random": item.rows[version]})
                self._put(version, item, label.labeller, label)
                replaced[version] = earlier
        return replaced

    def take_back(self, item: Item, labeller: str, replaced: Replaced) -> None:
        withdrawal = Label(content=item.content, labeller=labeller, value=None, withdrawn=True)
        for version, earlier in replaced.items():
            self.sheets[version].add_labels([withdrawal, *([earlier] if earlier else [])], {})
            self._put(version, item, labeller, earlier)

    def _put(self, version: int, item: Item, labeller: str, label: Label | None) -> None:
        answers = self._answers[version].setdefault(item.content, {})
        answers.pop(person(labeller), None)
        if label:
            answers[person(labeller)] = label
        position, designs = item.positions[version], [each.design for each in answers.values()]
        if "random" in designs or position in self._from_data[version]:
            self._drawn[version].add(position)
        else:
            self._drawn[version].discard(position)

    def refresh(self) -> None:
        """Take in what was answered or withdrawn elsewhere: in the shell, or for another judge."""
        with self.lock:
            votes = self.votes()
            for version, sheet in enumerate(self.sheets):
                known, self._answers[version] = self._answers[version], _answers_of(sheet)
                if _stamps(known) != _stamps(self._answers[version]):
                    self._drawn[version], self._from_data[version] = set(), set()
                    for position, row in enumerate(sheet.rows()):
                        self._note_labels(version, position, row)
            self.losses += not votes <= self.votes()


def _answers_of(sheet: Sheet) -> dict[str, dict[str, Label]]:
    """Return the standing answers by content, then by person."""
    found: dict[str, dict[str, Label]] = {}
    for label in sheet.answers():
        found.setdefault(label.content, {})[person(label.labeller)] = label
    return found


def _stamps(answers: dict[str, dict[str, Label]]) -> set[tuple[str, str, str]]:
    labels = (label for each in answers.values() for label in each.values())
    return {(label.content, label.labeller, label.created) for label in labels}


def _settings(case: Case) -> dict[str | None, int]:
    system = [turn["content"] for turn in case.messages if turn["role"] in SYSTEM_ROLES]
    named = {SYSTEM_PROMPT: system, **case.metadata}
    return {name: hash(repr(value)) for name, value in named.items()}
