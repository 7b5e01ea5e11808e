"""Keeps the table of rows small enough to open quickly, and counts what that leaves out."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeVar

from attrs import frozen

from evalhawk_sdk import inert

MOST_ROWS = 10_000
_LONGEST = 4_000  # characters of one text
_SHORTEST = 60
_MOST_CHARACTERS = 6_000_000
_Key = TypeVar("_Key", bound=Hashable)
_Item = TypeVar("_Item")


@frozen(kw_only=True)
class Text:
    title: str
    start: str
    length: int


@frozen(kw_only=True)
class Listed:
    """One row of the table. It opens to show its texts, of which the first is its input."""

    id: str
    source: str  # the judge, or the pair compared
    kind: str
    tone: str
    facts: str  # the verdict and label, in a few words
    texts: Sequence[Text]


@frozen(kw_only=True)
class Listing:
    rows: Sequence[Sequence[Any]]  # as the page's script reads them
    total: int
    longest: int
    cut: int  # texts


def texts(by_title: Mapping[str, str | None]) -> list[Text]:
    """Keep the first text, and the others that exist. An empty output or reply is worth seeing."""
    return [
        Text(title=title, start=text[:_LONGEST], length=len(text))
        for title, text in by_title.items()
        if text is not None
    ]


def fair_sample(groups: Mapping[_Key, Sequence[_Item]]) -> dict[_Key, list[_Item]]:
    """Share the room among the groups, so that a rare kind of row is never crowded out."""
    room, kept = MOST_ROWS, {}
    for place, key in enumerate(sorted(groups, key=lambda each: len(groups[each]))):
        items = groups[key]
        size = min(len(items), room // (len(groups) - place))
        # Files are often sorted, so their first rows would misrepresent the rest.
        kept[key] = [items[step * len(items) // size] for step in range(size)]
        room -= size
    return kept


def listing(rows: Sequence[Listed], total: int) -> Listing:
    lengths = [text.length for row in rows for text in row.texts]
    longest = _LONGEST
    while longest > _SHORTEST and sum(min(n, longest) for n in lengths) > _MOST_CHARACTERS:
        longest = longest * 3 // 40 * 10
    return Listing(
        rows=[
            [
                *map(inert, (row.id[:200], row.source, row.kind, row.tone, row.facts)),
                [
                    [inert(text.title), inert(text.start[:longest]), max(text.length - longest, 0)]
                    for text in row.texts
                ],
            ]
            for row in rows
        ],
        total=total,
        longest=longest,
        cut=sum(length > longest for length in lengths),
    )
