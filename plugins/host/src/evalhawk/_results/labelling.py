"""Works out each row's label, and how the row was drawn, from the stored answers and samples."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from statistics import mean
from typing import NamedTuple

import attrs

from evalhawk_kernel import Design, Observations, Store
from evalhawk_sdk.internal.messages.numbers import count
from evalhawk_sdk.internal.records.json_text import parse_json

from .._storage.label_metadata import MetadataCheck
from .._storage.labels import DrawnRow, DrawnSample, Label, load_labels, load_samples, person
from .._storage.released_labels import load_released_labels
from .._storage.runs import load_runs
from .._storage.schema import CONTENT_HASH_LENGTH, RunRecord, SheetRecord, content_of, keyed_rows

_DESIGNS_BEST_FIRST: tuple[Design | None, ...] = (
    "random", "by-verdict", "by-class", "other", "picked", None,
)  # fmt: skip
_LEAST_DISTINCT = 0.99  # so that copies can move a rate by one point at most
_EVERY_COPY = -1  # which a label of format 1 counts for, since it has no sample


class RowLabel(NamedTuple):
    value: bool | str | float | None
    design: Design | None
    is_open: bool  # it was asked about, and is unsure, tied or passed over
    answers: Sequence[Label]


_UNLABELLED = RowLabel(None, None, False, ())


class SheetLabels:
    """The labels of one sheet as they stand, for one pass over its rows."""

    def __init__(self, store: Store, run: RunRecord, sheet: SheetRecord, threshold: float) -> None:
        self._store, self._run, self._sheet = store, run, sheet
        # By content, the oldest first. They omit the content, so that equal ones can be shared.
        self._standing: dict[str, tuple[Label, ...]] = {}
        shared: dict[tuple[Label, ...], tuple[Label, ...]] = {}
        self.warnings: list[str] = []
        for label in self._applicable(threshold):
            earlier = self._standing.pop(label.content, ())
            kept = tuple(each for each in earlier if not self._ends(label, each))
            if not label.withdrawn:
                kept = (*kept, attrs.evolve(label, content="", metadata=""))
            if kept:
                self._standing[label.content] = shared.setdefault(kept, kept)
        self._copies: Counter[str] = Counter()
        self.strata: set[tuple[str, float]] = set()  # by which the rows in `_draws` were drawn

    def _applicable(self, threshold: float) -> Iterator[Label]:
        """Yield the stored labels, less those that were given under other metadata.

        A run that was stored with such labels keeps them, on the rows that have none of their own.
        """
        store, sheet = self._store, self._sheet
        check, key = MetadataCheck(store, sheet), ""
        foreign: dict[str, list[Label]] = {}  # by content
        for label in chain(
            load_released_labels(store, sheet, threshold), load_labels(store, sheet)
        ):
            differing = check.conflict(label.content, label.metadata, label.run)
            if label.withdrawn:
                earlier, name = foreign.get(label.content, ()), person(label.labeller)
                foreign[label.content] = [x for x in earlier if person(x.labeller) != name]
            elif differing:
                key = differing
                foreign.setdefault(label.content, []).append(label)
            if not differing:
                yield label
        lacking = [x for content in foreign.keys() - self._standing for x in foreign[content]]
        if kept := [label for label in lacking if check.shared_before(label.metadata)]:
            yield from kept
            self.warnings.append(
                f"{_given_elsewhere(kept, key)}. This run was stored with them, and keeps them. "
                "If that changes the answers, run it again and label the new run."
            )
        elif lacking:
            self.warnings.append(f"{_given_elsewhere(lacking, key)}, {self._remedy(lacking)}")

    def _remedy(self, unused: Sequence[Label]) -> str:
        home = next((run.name for run in load_runs(self._store) if run.id == unused[0].run), "RUN")
        drawn = {(label.design, label.population) for label in unused}
        design = " --design random" if drawn == {("random", self._sheet.population)} else ""
        return (
            f"and are not used. If they hold here too, run `evalhawk labels list {home} --output "
            f"labels.csv`, then `evalhawk labels import {self._run.name} labels.csv{design}`."
        )

    def _ends(self, new: Label, old: Label) -> bool:
        """Tell whether an answer or a withdrawal takes an earlier answer away from this run."""
        if person(new.labeller) != person(old.labeller):
            return False
        same_rows = new.population == old.population
        if not new.withdrawn:
            # One that states no design leaves the earlier to say how it was drawn.
            return same_rows and new.run == old.run and (new.design is not None or not old.design)
        here = self._sheet.population
        is_released = not old.run and self._sheet.is_released and old.population == here
        if (is_released or old.run == self._run.id) and new.run != self._run.id:
            return False
        return same_rows or (new.hides_borrowed and new.population == here)

    def is_answered(self, content: str) -> bool:
        """Tell whether a content was answered for these rows, and not only borrowed."""
        here = self._sheet.population
        return any(label.population == here for label in self._standing.get(content, ()))

    def answered(self) -> set[str]:
        return set(filter(self.is_answered, self._standing))

    def answers(self) -> Iterator[Label]:
        for content, standing in self._standing.items():
            here = (each for each in standing if each.population == self._sheet.population)
            for label in {person(each.labeller): each for each in here}.values():
                yield attrs.evolve(label, content=content)

    def next_row(self, content: str, from_data: bool | str | float | None) -> RowLabel:
        """Return the label of the next row, given the one that came with the data."""
        answers: tuple[Label, ...] = ()
        if standing := self._standing.get(content):
            answers = tuple(attrs.evolve(label, content=content) for label in _latest(standing))
        if not (answers or content in self._drawn):
            is_bare = from_data is None
            return _UNLABELLED if is_bare else RowLabel(from_data, self._run.design, False, ())
        copy = self._copies[content]
        self._copies[sys.intern(content)] += 1
        draws = (self._draws.get(each, {}) for each in (copy, _EVERY_COPY))
        designs: list[Design | None] = [drawn[content] for drawn in draws if content in drawn]
        if from_data is not None:
            designs.append(self._run.design)
        if answers and not self.is_answered(content):
            designs.append("picked")  # borrowed from other rows, of which it is no sample
        elif answers and not designs and self._is_census:
            designs = [self._drawn.get(content, "picked")]
        if not designs:  # counting a copy that was not drawn would favour common contents
            return RowLabel(None, None, False, answers)
        value = _majority(answers, from_data)
        return RowLabel(value, _best(*designs), value is None, answers)

    @cached_property
    def _draws(self) -> dict[int, dict[str, Design | None]]:
        """The soundest design under which each row was drawn, by copy and then content."""
        found: defaultdict[int, dict[str, Design | None]] = defaultdict(dict)

        def add(content: str, copy: int, design: Design | None) -> None:
            found[copy][content] = _best(design, found[copy].get(content))

        asked: defaultdict[str, set[str]] = defaultdict(set)
        for content, label in self._saying_how_drawn():
            if label.sample:
                asked[label.sample].add(content)
            else:
                is_skewed = label.design in ("random", "by-verdict") and self._skews_released_draws
                add(content, _EVERY_COPY, "picked" if is_skewed else label.design)
        for key, sample in load_samples(self._store, self._sheet, asked) if asked else ():
            design = self._design_here(sample)
            for content, copy in self._reached(sample.rows, asked.pop(key)):
                add(content, copy, design)
        return found

    @cached_property
    def _drawn(self) -> dict[str, Design | None]:
        """The soundest design under which any copy was drawn, by content."""
        if len(self._draws) == 1:  # as when no rows are identical
            return next(iter(self._draws.values()))
        found: dict[str, Design | None] = {}
        for drawn in self._draws.values():
            for content, design in drawn.items():
                found[content] = _best(design, found.get(content))
        return found

    def _saying_how_drawn(self) -> Iterator[tuple[str, Label]]:
        """Yield each labeller's answers for these rows, back to the last that states a design."""
        for content, answers in self._standing.items():
            stated: set[str] = set()
            for label in reversed(answers):
                name = person(label.labeller)
                if label.population == self._sheet.population and name not in stated:
                    yield content, label
                    if label.design:
                        stated.add(name)

    def _reached(self, rows: Sequence[DrawnRow], asked: set[str]) -> Iterable[DrawnRow]:
        """Return a sample's rows up to the first unanswered one after its last answer.

        The start of a random order is a random sample, so labelling may stop early. A row before
        that point counts even without an answer: it may have been passed over for being hard.
        """
        end = 0
        for position, (content, _) in enumerate(rows):
            if content in asked or (position == end and self.is_answered(content)):
                asked.discard(content)
                end = position + 1
        return islice(rows, end)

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
            self.warnings.append(
                "Some labels were drawn by the verdicts of a run that is no longer in the store, "
                "so they cannot be weighted, and count as picked. Draw a new sample."
            )
            return "picked"
        self.strata.add(sample.strata)
        return sample.design

    @cached_property
    def _is_census(self) -> bool:
        name = self._sheet.criterion.name
        return all(
            content_of(self._sheet, key, row) in self._standing
            or name in parse_json(row).get("labels", ())
            for key, row in self._rows()
        )

    @cached_property
    def _skews_released_draws(self) -> bool:
        """Format 1 drew contents, which is no random draw of rows when some have copies."""
        copies = Counter(key[:CONTENT_HASH_LENGTH] for key, _ in self._rows() if "#" not in key)
        if len(copies) >= _LEAST_DISTINCT * copies.total() or self._is_census:
            return False
        self.warnings.append(
            "Some rows are identical, and labels from release 1.0 do not record which were drawn, "
            "so they count as picked. A new sample reuses their answers for the rows that it "
            f"draws: `evalhawk labels sample {self._run.name}`."
        )
        return True

    def _rows(self) -> Iterator[tuple[str, str]]:
        for keys, rows in keyed_rows(self._store, self._sheet.dataset):
            yield from zip(keys, rows, strict=True)


def without_picked_labels(rows: Observations) -> Observations:
    """Hide picked labels where a sample stands beside them, since they would skew its figures."""
    designs = set(rows.designs)
    if "picked" not in designs or not designs & {"random", "by-verdict"}:
        return rows
    pairs = list(zip(rows.labels, rows.designs, strict=True))
    if (None, None) not in pairs:  # every row was asked about, so nothing is skewed
        return rows
    return attrs.evolve(
        rows,
        labels=[None if design == "picked" else label for label, design in pairs],
        designs=[None if design == "picked" else design for _, design in pairs],
    )


def _given_elsewhere(labels: Sequence[Label], key: str) -> str:
    rows = count(len({label.content for label in labels}), "row")
    return f"The labels of {rows} were given for the same text with another '{key}'"


def _best(*designs: Design | None) -> Design | None:
    return min(designs, key=_DESIGNS_BEST_FIRST.index)


def _latest(answers: tuple[Label, ...]) -> tuple[Label, ...]:
    """Return each labeller's latest answer, for whichever rows. Unnamed files are one labeller."""
    if len(answers) < 2:
        return answers
    return tuple({person(x.labeller) if x.named else None: x for x in answers}.values())


def _majority(
    answers: Sequence[Label], from_data: bool | str | float | None
) -> bool | str | float | None:
    """Return the commonest answer, None on a tie, or the mean of ratings.

    The data's label has one vote, which an unnamed file can correct.
    """
    for label in answers:
        if not label.named and from_data in (None, label.corrects):
            from_data = label.value
            break
    votes = Counter([from_data, *(label.value for label in answers if label.named)])
    votes.pop(None, None)
    ratings = [each for each in votes.elements() if not isinstance(each, bool | str | None)]
    if ratings:
        return float(mean(ratings))
    ranked = votes.most_common(2)
    is_settled = ranked and (len(ranked) == 1 or ranked[0][1] > ranked[1][1])
    return ranked[0][0] if is_settled else None
