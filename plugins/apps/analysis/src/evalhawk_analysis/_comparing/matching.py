"""Finds the row of one sheet that answers to each row of another."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evalhawk import Row
from evalhawk.internal import TWIN_PREFIX_LENGTH, error_kind
from evalhawk_sdk.internal.records.cells import as_text

from .._ids import plain_id

Keys: TypeAlias = NDArray[Any]  # a record of `_KEY` for each row
Positions: TypeAlias = NDArray[np.intp]

_NEARLY_ALL = 0.9
# Texts are hashed, so that a row takes 52 bytes however long it is.
_KEY = np.dtype(
    [(name, np.int64) for name in ("id", "repeat", "content", "metadata", "prompt", "output")]
    + [(name, np.bool_) for name in ("is_numbered", "has_output", "app_failed", "judge_failed")]
)


def keys_of(rows: Iterable[Row]) -> Keys:
    return np.fromiter(map(_key, rows), _KEY)


def _key(row: Row) -> tuple[int, ...]:
    case, row_id = row.example.case, plain_id(row.example.id)
    # The system prompt and an agent's steps are left out: they are often what is being compared.
    asked = tuple(turn["content"].strip() for turn in case.messages if turn["role"] == "user")
    attached = tuple((each.sha256, each.text) for each in case.attachments)
    return (
        hash(row_id),
        case.repeat,
        hash(row.content[:TWIN_PREFIX_LENGTH]),  # showing a judge more changes no content
        hash(frozenset((name, as_text(cell)) for name, cell in case.metadata.items()))
        if case.metadata
        else 0,
        hash((asked, attached)),
        hash((case.output, repr(case.tool_calls))),
        row_id.isdigit(),
        case.output is not None or bool(case.tool_calls) or row.lacks_output,
        row.lacks_output,
        error_kind(row.verdict) not in (None, "missing"),
    )


def is_one_content(old: Keys, new: Keys) -> NDArray[np.bool_]:
    """Tell which pairs a single label answers: one text, and not under two policies or locales."""
    lacks_metadata = (old["metadata"] == 0) | (new["metadata"] == 0)
    agrees = lacks_metadata | (old["metadata"] == new["metadata"])
    return (old["content"] == new["content"]) & agrees


def match(before: Keys, after: Keys, by_id: bool) -> tuple[Positions, Positions]:
    """Return the positions of the pairs on each side, in the order of `before`.

    Without ids, equal content pairs first, since one input may have several outputs.
    """
    partners = np.full(len(before), -1)
    for field in ("id",) if by_id else ("content", "prompt"):
        old, new = np.flatnonzero(partners < 0), np.setdiff1d(np.arange(len(after)), partners)
        _, in_old, in_new = np.intersect1d(
            _identities(before[old], field), _identities(after[new], field), return_indices=True
        )
        partners[old[in_old]] = new[in_new]
    paired = np.flatnonzero(partners >= 0)
    return paired, partners[paired]


def ids_have_moved(before: Keys, after: Keys) -> bool:
    """Tell whether the same inputs were numbered anew, as after inserting a row or sorting."""
    old, new = match(before, after, by_id=True)
    kept = int((before["prompt"][old] == after["prompt"][new]).sum())
    if kept == len(old):
        return False
    by_input = len(match(before, after, by_id=False)[0])
    return by_input > kept and by_input >= _NEARLY_ALL * min(len(before), len(after))


def _identities(keys: Keys, field: str) -> NDArray[np.int64]:
    """Number the rows that are alike, so that the nth of them pairs with the other side's nth."""
    values = keys[field] ^ (keys["repeat"] << 40)
    order = np.argsort(values, kind="stable")
    ranked = values[order]
    values[order] ^= np.arange(len(ranked)) - np.searchsorted(ranked, ranked)
    return values


def merged_groups(*groupings: Iterable[int]) -> NDArray[np.int64]:
    """Return groups in which rows are together if any of the groupings links them."""
    columns = [np.unique(np.asarray(each), return_inverse=True)[1] for each in groupings]
    groups = np.arange(len(columns[0]))
    while True:
        earlier = groups
        for column in columns:
            least = np.full(len(groups), len(groups))
            np.minimum.at(least, column, groups)
            groups = least[column]
        groups = groups[groups]  # halves a long chain of links
        if np.array_equal(groups, earlier):
            return groups
