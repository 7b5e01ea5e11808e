"""Counts what one command is billed, call by call."""

import secrets
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import attrs

from evalhawk_kernel import Charge

from .._storage.schema import RunRecord
from .._storage.spending import Line, dump_lines, spent_collection

_TOKENS = ("input_tokens", "output_tokens", "cache_read", "cache_written", "cache_written_1h")
_AVERAGED = (*_TOKENS, "stated")
_BAND = 8000  # tokens. Listed rates change at multiples of it, so calls in one band may be averaged


@attrs.define
class _Account:
    """The calls of one judge or target to one model."""

    paid: float = 0.0
    answered: float = 0
    dearest: float = 0.0
    lost: int = 0  # attempts with no known bill
    dearest_estimate: float = 0.0
    open: int = 0
    most_open: int = 0

    @property
    def bound(self) -> float:
        return self.paid + self.lost * max(self.dearest, self.dearest_estimate)

    @property
    def expected(self) -> float:
        return self.paid / self.answered if self.answered else self.dearest_estimate


class ChargeSums:
    """Sums alike charges, so that their stored form stays small however long the run is."""

    def __init__(self) -> None:
        self._groups: dict[tuple[Any, ...], tuple[Charge, dict[str, float]]] = {}

    def add(self, charge: Charge) -> None:
        known = (charge.cost is None, charge.stated is None, charge.output_tokens is None)
        band = None if charge.input_tokens is None else max(charge.input_tokens - 1, 0) // _BAND
        key = (charge.model, charge.price, *charge.tier.items(), *known, band)
        if key not in self._groups:
            self._groups[key] = charge, defaultdict(float)
        sums = self._groups[key][1]
        for name in _AVERAGED:
            if amount := getattr(charge, name):
                sums[name] += amount * charge.calls
        sums["calls"] += charge.calls
        if charge.cost:
            sums["cost"] += charge.cost
            sums["dearest"] = max(sums["dearest"], charge.cost)

    def charges(self) -> Iterator[tuple[Charge, float]]:
        """Yield a charge for each group, with its dearest call as a multiple of its mean."""
        for first, sums in self._groups.values():
            calls, cost = sums["calls"], None if first.cost is None else sums["cost"]
            known = [name for name in _AVERAGED if getattr(first, name) is not None]
            means: dict[str, Any] = {name: sums[name] / (calls or 1) for name in known}
            peak = sums["dearest"] * (calls or 1) / cost if cost else 1.0
            yield attrs.evolve(first, **means, calls=calls, cost=cost), peak


class Ledger:
    """What is known to be spent, the attempts that are open, and those that were lost."""

    def __init__(self) -> None:
        self._key = secrets.token_hex(8)  # a resumed run has one entry for each command
        self._accounts = defaultdict[tuple[str, str], _Account](_Account)
        self._sums = defaultdict[tuple[str, bool], ChargeSums](ChargeSums)
        self._unsummed: list[tuple[str, bool, Charge]] = []  # quicker to sum together
        self._is_saved = True
        self._is_closed = False

    @property
    def bound(self) -> float:
        """What has been spent, if every lost attempt was billed."""
        return sum(each.bound for each in self._accounts.values())

    @property
    def has_lost_calls(self) -> bool:
        return any(each.lost for each in self._accounts.values())

    @property
    def committed(self) -> float:
        """The same, with what the open attempts are expected to cost."""
        return sum(each.bound + each.open * each.expected for each in self._accounts.values())

    def with_one_more(self, title: str, model: str) -> float:
        return self.committed + self._accounts[title, model].expected

    def open(self, title: str, model: str) -> None:
        account = self._accounts[title, model]
        account.open += 1
        if account.open > account.most_open:
            account.most_open, self._is_saved = account.open, False

    def add(
        self, title: str, charge: Charge, is_known: bool = True, was_open: bool = False
    ) -> None:
        account, cost = self._accounts[title, charge.model], charge.cost or 0.0
        account.open -= was_open
        if not (charge.calls or cost):
            return
        if is_known:
            account.paid += cost
            account.answered += charge.calls
            if cost > account.dearest:
                account.dearest = cost
        else:
            account.lost += 1
            account.dearest_estimate = max(account.dearest_estimate, cost)
        self._unsummed.append((title, is_known, charge))
        self._is_saved = False

    def close(self) -> None:
        """Count attempts that never reported back, as on a worker that died, as lost."""
        for (title, model), account in list(self._accounts.items()):
            while account.open > 0:
                self.add(title, Charge(model=model), is_known=False, was_open=True)
        self._is_closed, self._is_saved = True, not self._accounts

    def unsaved(self, run: RunRecord) -> list[tuple[str, str, str]]:
        """Return the store's entry for it, if that has changed."""
        if self._is_saved:
            return []
        for title, is_known, charge in self._unsummed:
            self._sums[title, is_known].add(charge)
        self._unsummed, self._is_saved = [], True
        lines = [
            Line(title=title, charge=charge, is_known=is_known, peak=peak)
            for (title, is_known), sums in self._sums.items()
            for charge, peak in sums.charges()
        ]
        for (title, model), account in () if self._is_closed else self._accounts.items():
            if account.most_open:  # after a crash: those in flight, and as many that were not saved
                charge = Charge(model=model, calls=2 * account.most_open)
                lines.append(Line(title=title, charge=charge, is_known=False))
        return [(spent_collection(run), self._key, dump_lines(lines))]
