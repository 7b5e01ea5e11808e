"""Pairs expected calls with those made. `fits(i, n)` tells whether call n suits the ith expected.

Comparing all with all would take quadratic time, so a pair is compared only when it matters.
"""

from collections import deque
from collections.abc import Callable
from functools import partial

Fits = Callable[[int, int], bool]


def most_pairs(expected: int, made: int, fits: Fits) -> dict[int, int]:
    """Return a largest pairing, as the call for each expected one.

    Taking the first call that fits could use up the only one that suits a later expectation,
    so earlier pairs are moved along an augmenting path.
    """
    call_of: dict[int, int] = {}
    owner: dict[int, int] = {}
    unpaired = list(range(made))
    for start in range(expected):
        reached_from: dict[int, int] = {}
        waiting, free = deque([start]), None
        while waiting and unpaired:
            wanted = waiting.popleft()
            if (free := next(filter(partial(fits, wanted), unpaired), None)) is not None:
                reached_from[free] = wanted
                unpaired.remove(free)
                break
            for call in sorted(owner.keys() - reached_from.keys()):
                if fits(wanted, call):
                    reached_from[call] = wanted
                    waiting.append(owner[call])
        while free is not None:
            wanted = owner[free] = reached_from[free]
            free, call_of[wanted] = call_of.get(wanted), free
    return call_of


def in_order(expected: int, made: int, fits: Fits) -> list[int]:
    """Return the earliest calls that meet the expectations in turn, for as long as any does."""
    chosen: list[int] = []
    for call in range(made):
        if len(chosen) < expected and fits(len(chosen), call):
            chosen.append(call)
    return chosen
