"""Works out each row's label, and how the row was drawn, from the stored answers and samples."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, takewhile
from typing import NamedTuple

from evalhawk_kernel import Design, Store
from evalhawk_sdk.internal.records.codec import digest
from evalhawk_sdk.internal.records.json_text import parse_json

from .._storage.labels import EVERYWHERE, DrawnRow, DrawnSample, Label, load_labels, load_samples
from .._storage.released_labels import load_released_labels
from .._storage.schema import CONTENT_HASH_LENGTH, RunRecord, SheetRecord, keyed_rows

_DESIGNS_BEST_FIRST: tuple[Design | None, ...] = (
    "random", "by-verdict", "by-class", "other", "picked", None,
)  # fmt: skip
_NO_SAMPLE = ""  # a label of format 1 has none, and counts for every copy of its content


class RowLabel(NamedTuple):
    value: bool | str | None
    design: Design | None
    is_open: bool  # it was asked about, and is unsure, tied or passed over
    answers: Sequence[Label]


class _Answer(NamedTuple):
    label: Label
    samples: Mapping[str, Design | None]  # all that the labeller answered it in, by key


_UNLABELLED = RowLabel(None, None, False, ())


def content_of(sheet: SheetRecord, key: str, row: str) -> str:
    """Return what a label attaches to. A question that the row itself carries is part of it."""
    content = key[:CONTENT_HASH_LENGTH]
    if not sheet.question_column:
        return content
    return digest(content, parse_json(row)["case"].get("metadata", {}).get(sheet.question_column))


class SheetLabels:
    """The labels of one sheet as they stand, for one pass over its rows."""

    def __init__(self, store: Store, run: RunRecord, sheet: SheetRecord, threshold: float) -> None:
        self._store, self._run, self._sheet = store, run, sheet
        released = load_released_labels(store, sheet, threshold)
        self._answers = _standing(chain(released, load_labels(store, sheet)))
        self._own = [each for each in self._answers if each.label.population == sheet.population]
        self._copies: Counter[str] = Counter()
        self.answered = {each.label.content for each in self._own}  # for this population
        self.strata: set[tuple[str, float]] = set()  # by which the rows in `draws` were drawn
        self.warnings: list[str] = []

    def next_row(self, content: str, from_data: bool | str | None) -> RowLabel:
        """Return the label of the next row, given the one that came with the data."""
        answers, draws = self._by_content.get(content, ()), self.draws.get(content, {})
        if not (answers or draws):
            is_bare = from_data is None
            return _UNLABELLED if is_bare else RowLabel(from_data, self._run.design, False, ())
        copy = self._copies[content]
        self._copies[content] += 1
        designs = [*draws.get(copy, ()), *draws.get(None, ())]
        if from_data is not None:
            designs.append(self._run.design)
        if answers and content not in self.answered:
            designs.append("picked")  # borrowed from other rows, of which it is no sample
        elif answers and not designs and self._is_census:
            designs = list(chain.from_iterable(draws.values())) or ["picked"]
        if not designs:  # counting a copy that was not drawn would favour common contents
            return RowLabel(None, None, False, answers)
        value = _majority(answers, from_data)
        design: Design | None = next(each for each in _DESIGNS_BEST_FIRST if each in designs)
        return RowLabel(value, design, value is None, answers)

    @cached_property
    def draws(self) -> dict[str, dict[int | None, list[Design | None]]]:
        """The designs under which rows were drawn, by content and copy. None is every copy."""
        found: dict[str, dict[int | None, list[Design | None]]] = defaultdict(
            lambda: defaultdict(list)
        )
        asked: defaultdict[str, set[str]] = defaultdict(set)
        for label, samples in self._own:
            for key, design in samples.items():
                if key == _NO_SAMPLE:
                    is_skewed = design in ("random", "by-verdict") and self._skews_released_draws
                    found[label.content][None].append("picked" if is_skewed else design)
                else:
                    asked[key].add(label.content)
        for key, sample in load_samples(self._store, self._sheet).items() if asked else ():
            if key in asked:
                design = self._design_here(sample)
                for content, copy in _reached(sample.rows, asked[key], self.answered):
                    found[content][copy].append(design)
        return found

    def _design_here(self, sample: DrawnSample) -> Design | None:
        """A draw by verdict can be weighted only while those verdicts can be read."""
        if sample.strata is None:
            return sample.design
        collection = sample.strata[0]
        is_known = sample.strata in self.strata or collection == self._sheet.collection
        if not is_known and any(
            len(self._store.get(collection, keys)) < len(set(keys))
            for keys, _ in keyed_rows(self._store, self._sheet.dataset)
        ):
            return "picked"
        self.strata.add(sample.strata)
        return sample.design

    @cached_property
    def _by_content(self) -> dict[str, list[Label]]:
        """Each labeller's latest answer, for whichever rows. Unnamed files are one labeller."""
        latest = {
            (label.content, label.labeller.casefold() if label.named else None): label
            for label, _ in self._answers
        }
        found: defaultdict[str, list[Label]] = defaultdict(list)
        for label in latest.values():
            found[label.content].append(label)
        return found

    @cached_property
    def _is_census(self) -> bool:
        name = self._sheet.criterion.name
        return all(
            content_of(self._sheet, key, row) in self._by_content
            or name in parse_json(row).get("labels", ())
            for key, row in self._rows()
        )

    @cached_property
    def _skews_released_draws(self) -> bool:
        """Format 1 drew contents, which is no random draw of rows when some have copies."""
        copies = Counter(key[:CONTENT_HASH_LENGTH] for key, _ in self._rows() if "#" not in key)
        if len(copies) == copies.total() or self._is_census:
            return False
        if self._sheet.is_released:
            self.warnings.append(
                "Some rows are identical, and these labels do not record which were drawn, so a "
                "corrected rate may be far off. Run again, and label a sample of the new run."
            )
        return not self._sheet.is_released

    def _rows(self) -> Iterator[tuple[str, str]]:
        for keys, rows in keyed_rows(self._store, self._sheet.dataset):
            yield from zip(keys, rows, strict=True)


def _standing(history: Iterable[Label]) -> list[_Answer]:
    """Return each labeller's last answer for each content and population, the oldest first."""
    given: defaultdict[tuple[str, str], dict[str, tuple[int, _Answer]]] = defaultdict(dict)
    for order, label in enumerate(history):
        theirs = given[label.content, label.labeller.casefold()]
        earlier = theirs.pop(label.population, None)
        if label.population == EVERYWHERE:
            theirs.clear()
        if not label.withdrawn:
            # An answer that states a design replaces the one stated before.
            kept = earlier[1].samples if earlier and label.design is None else {}
            theirs[label.population] = order, _Answer(label, {label.sample: label.design, **kept})
    numbered = (each for theirs in given.values() for each in theirs.values())
    return [answer for _, answer in sorted(numbered, key=lambda each: each[0])]


def _reached(rows: Sequence[DrawnRow], asked: set[str], known: set[str]) -> list[DrawnRow]:
    """Return a sample's rows up to the first unanswered one after its last answer.

    The start of a random order is a random sample, so labelling may stop early. A row before that
    point counts even without an answer, since it may have been passed over for being hard.
    """
    firsts = {content: position for position, (content, _) in reversed(list(enumerate(rows)))}
    end = max((firsts[content] + 1 for content in asked if content in firsts), default=0)
    return [*rows[:end], *takewhile(lambda row: row[0] in known, rows[end:])]


def _majority(answers: Sequence[Label], from_data: bool | str | None) -> bool | str | None:
    """Return None on a tie. The data's label has one vote, which an unnamed file can correct."""
    for label in answers:
        if not label.named and from_data in (None, label.corrects):
            from_data = label.value
            break
    votes = Counter([from_data, *(label.value for label in answers if label.named)])
    votes.pop(None, None)
    ranked = votes.most_common(2)
    is_settled = ranked and (len(ranked) == 1 or ranked[0][1] > ranked[1][1])
    return ranked[0][0] if is_settled else None
