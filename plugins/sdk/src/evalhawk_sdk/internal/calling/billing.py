"""Tells the run what its calls are billed, whether or not a result comes of them.

A backend reports each attempt as it is made. The user's own code reports a cost in its results.
"""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Self

from evalhawk_kernel import Answer, Charge, FatalError, Verdict

from .context import current_run

_tab: ContextVar["Tab | None"] = ContextVar("evalhawk_tab", default=None)


async def open_charge(model: str) -> None:
    """Announce a paid attempt, and stop the run if the cost limit leaves no room for it."""
    if (opening := getattr(current_run(), "opening", None)) and (refusal := await opening(model)):
        raise FatalError(refusal)


def note_charge(charge: Charge, *, is_known: bool = True, was_open: bool = False) -> None:
    """Report an attempt. One whose bill is not known carries an estimate of its tokens."""
    if charged := getattr(current_run(), "charged", None):
        charged(charge, is_known, was_open)
        if tab := _tab.get():
            tab.has_charges = True
            tab.reported += (charge.cost or 0.0) if is_known else 0.0


class Tab:
    """Watches one call of a judge or target, so that what it cost is counted exactly once."""

    reported = 0.0
    has_charges = False

    def __enter__(self) -> Self:
        self._token = _tab.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _tab.reset(self._token)

    def owed(self, results: Sequence[Verdict | Answer]) -> float:
        """Return the part of the results' cost that no backend has reported."""
        if not any(each.cost or getattr(each, "members", None) for each in results):
            return 0.0
        owed = sum(map(_without_charges, results))
        if not any(map(_has_charges, results)):  # it may have copied the cost of a backend's reply
            owed -= self.reported
        return owed if owed > 1e-12 else 0.0


def _without_charges(result: Verdict | Answer) -> float:
    if result.cached or result.charges:
        return 0.0
    members = result.members.values() if isinstance(result, Verdict) else ()
    own = (result.cost or 0.0) - sum(each.cost or 0.0 for each in members)
    return max(own, 0.0) + sum(map(_without_charges, members))


def _has_charges(result: Verdict | Answer) -> bool:
    members = result.members.values() if isinstance(result, Verdict) else ()
    return bool(result.charges) or any(map(_has_charges, members))
