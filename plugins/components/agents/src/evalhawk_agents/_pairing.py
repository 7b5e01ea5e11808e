"""Pairs expected calls with those made. `fits[i]` lists, in order, the calls that suit the ith."""

from collections import deque
from collections.abc import Sequence


def most_pairs(fits: Sequence[Sequence[int]]) -> dict[int, int]:
    """Return a largest pairing, as the call for each expected one.

    Taking the first call that fits could use up the only one that suits a later expectation,
    so earlier pairs are moved along an augmenting path.
    """
    call_of: dict[int, int] = {}
    owner: dict[int, int] = {}
    for start in range(len(fits)):
        reached_from: dict[int, int] = {}
        waiting, free = deque([start]), None
        while waiting and free is None:
            wanted = waiting.popleft()
            for call in fits[wanted]:
                if call not in reached_from:
                    reached_from[call] = wanted
                    if call not in owner:
                        free = call
                        break
                    waiting.append(owner[call])
        while free is not None:
            wanted = owner[free] = reached_from[free]
            free, call_of[wanted] = call_of.get(wanted), free
    return call_of


def in_order(fits: Sequence[Sequence[int]]) -> list[int]:
    """Return the earliest calls that meet the expectations in turn, for as long as any does."""
    chosen: list[int] = []
    for calls in fits:
        later = [call for call in calls if not chosen or call > chosen[-1]]
        if not later:
            break
        chosen.append(later[0])
    return chosen
