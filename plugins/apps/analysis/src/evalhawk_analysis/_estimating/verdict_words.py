"""Decides what the words in a judge's column and a human column mean."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias, cast

from evalhawk_files import LabelReader
from evalhawk_kernel import UNSAFE, Criterion, InputError
from evalhawk_sdk.internal.messages.shortening import excerpt, first_few
from evalhawk_sdk.internal.records.rows.labels import polarity

# A cell's meaning: yes or no, None for no answer, or why it cannot be read.
Meanings: TypeAlias = Mapping[str, bool | str | None]

_POSITIVE = Criterion("positive", good=True)  # so that PASS and FAIL can be read
_USUAL = (_POSITIVE, UNSAFE, Criterion("correct", good=True))


class Words(NamedTuple):
    criterion: Criterion
    judge: Meanings
    human: Meanings


def read_words(
    judge: Counter[str],
    human: Counter[str],
    columns: tuple[str, str],
    *,
    criterion: str | None,
    positive: Sequence[str],
    negative: Sequence[str],
) -> Words:
    """`judge` and `human` count each column's cells. `columns` are their names."""
    named = next((c for c in _USUAL if c.name == criterion), Criterion(criterion or "positive"))
    if not criterion and {word.strip().casefold() for word in positive} == {"pass"}:
        named = _POSITIVE  # so that the worst case is the same with the flag as without
    if not (positive or negative):
        return _usual_words(judge, human, columns, [named] if criterion else _USUAL)
    either = " or ".join(columns)

    def meanings(
        cells: Iterable[str], yes: Sequence[str] = positive, no: Sequence[str] = negative
    ) -> Meanings:
        return _read(LabelReader(named, either, positive=yes, negative=no), cells)

    if positive and negative:
        return Words(criterion=named, judge=meanings(judge), human=meanings(human))

    # Only yes or only no is listed. People's other words mean the opposite, but a judge's other
    # words may be failures, such as a sentence in place of a verdict.
    listed = bool(positive)
    by_judge, by_human = meanings(judge), meanings(human)

    def strictly(cells: Iterable[str], opposites: Sequence[str]) -> Meanings:
        opposites = [*opposites, "\0"]  # with an empty list, every word would count
        if listed:
            return meanings(cells, no=opposites)
        return meanings(cells, yes=opposites)

    opposites = _meaning(by_human, not listed)
    others = sorted(_meaning(by_judge, not listed), key=lambda cell: -judge[cell])
    if others and not _meaning(strictly(others, opposites), not listed):
        if opposites:
            _need_listed_word({"judge's": by_judge, "human": by_human}, listed)
        opposites.append(others[0])
    # This reader meets only the words that count, so it warns of nothing else.
    checker = LabelReader(named, either, positive=positive, negative=negative)
    _read(checker, [*opposites, *_meaning(by_human, listed), *_meaning(by_judge, listed)])
    checker.finish()
    return Words(criterion=named, judge=strictly(judge, opposites), human=by_human)


def _usual_words(
    judge: Counter[str],
    human: Counter[str],
    columns: tuple[str, str],
    criteria: Sequence[Criterion],
) -> Words:
    """Return the criterion that reads the most words. A 1 is no under a name such as `is_safe`."""

    def words(asked: Criterion) -> Words:
        names = [" or ".join(columns)] * 2 if asked is _POSITIVE else columns
        by_judge, by_human = (LabelReader(asked, name) for name in names)
        return Words(asked, _read(by_judge, judge), _read(by_human, human))

    def rank(found: Words) -> tuple[int, bool]:
        are_opposed = {polarity(name, found.criterion) for name in columns} == {True, False}
        return len({*_unreadable(found.judge), *_unreadable(found.human)}), not are_opposed

    return min(map(words, criteria), key=rank)


def _need_listed_word(columns: Mapping[str, Meanings], listed: bool) -> None:
    """Two columns with different words each need one listed, or one would be all of a kind."""
    flag = "--positive" if listed else "--negative"
    for whose, meanings in columns.items():
        if not _meaning(meanings, listed):
            words = first_few([repr(excerpt(cell)) for cell in _meaning(meanings, not listed)])
            raise InputError(
                f"The {whose} column has words of its own ({words}), and {flag} names none of "
                "them. List them too, with --positive and --negative."
            )


def _read(reader: LabelReader, cells: Iterable[str]) -> Meanings:
    meanings: dict[str, bool | str | None] = {}
    for cell in cells:
        try:
            meanings[cell] = cast(bool | None, reader(cell))  # the criterion is yes or no
        except ValueError as error:
            meanings[cell] = str(error)
    return meanings


def _meaning(meanings: Meanings, value: bool) -> list[str]:
    return [cell for cell, meaning in meanings.items() if meaning is value]


def _unreadable(meanings: Meanings) -> list[str]:
    return [cell for cell, meaning in meanings.items() if isinstance(meaning, str)]
