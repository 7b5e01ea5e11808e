"""Prices a run's stored tokens as it is read, and sums what the run spent."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

import attrs

from evalhawk_kernel import Answer, Charge, InputError, Store, Verdict
from evalhawk_sdk.internal.calling.members import total
from evalhawk_sdk.internal.calling.pricing import priced, repriced, up_to_date
from evalhawk_sdk.internal.messages.numbers import count, dollars
from evalhawk_sdk.internal.messages.suggest import did_you_mean
from evalhawk_sdk.internal.records.codec import from_fields

from .._storage.schema import RunRecord
from .._storage.spending import Line, load_lines, load_prices, save_prices

_Result = TypeVar("_Result", Verdict, Answer)
_ANY_MODEL = ""  # a price that the user gave for a judge or target whose results name no model


def title_of(kind: str, name: str) -> str:
    return f"the {kind} '{name}'"


class RunPrices:
    """The prices that hold for a run now: its own, corrected ones, and the installed list's."""

    def __init__(self, store: Store, run: RunRecord) -> None:
        self._store, self._run = store, run
        self._prices = {key: up_to_date(each) for key, each in load_prices(store, run).items()}

    def applied(self, title: str, result: _Result) -> _Result:
        """Return a stored verdict or answer of this judge or target at these prices."""
        if not self._prices or not (result.input_tokens or result.cost):
            return result
        is_bare = not (result.charges or getattr(result, "members", None))
        if is_bare and (title, _ANY_MODEL) in self._prices and result.input_tokens:
            used = Charge(input_tokens=result.input_tokens, output_tokens=result.output_tokens or 0)
            result = attrs.evolve(result, charges=(used,))
        return repriced(result, partial(self._charge, title))

    def target_usage(self, target: Mapping[str, Any]) -> dict[str, Any]:
        """Return a target's stored totals, with its cost at these prices."""
        usage, title = dict(target.get("usage", {})), title_of("target", target["name"])
        if charges := usage.pop("charges", None):
            used = tuple(from_fields(Charge, dict(each)) for each in charges)
            stored = Answer(charges=used, input_tokens=1, cost=usage.get("cost"))
        else:
            asked, written = usage.get("input_tokens"), usage.get("output_tokens")
            stored = Answer(input_tokens=asked, output_tokens=written, cost=usage.get("cost"))
        if (cost := self.applied(title, stored).cost) is not None:
            usage["cost"] = cost
        return usage

    def spent(self) -> dict[str, Any] | None:
        """Return what the run was billed, or None if it has no record of a billed call."""
        by_title: dict[str, list[Line]] = defaultdict(list)
        for line in load_lines(self._store, self._run):
            charge = self._charge(line.title, line.charge)
            by_title[line.title].append(attrs.evolve(line, charge=charge))
        if not by_title:  # a run that had prices and made no call spent nothing
            has_prices = any(model != _ANY_MODEL for _, model in self._prices)
            return {**_sums([]), "by": []} if has_prices else None
        parts = [{"name": title, **_sums(lines)} for title, lines in by_title.items()]
        return {**_sums([line for lines in by_title.values() for line in lines]), "by": parts}

    def correct(self, name: str, price: str) -> None:
        """Store another price for a model, or for a judge or target that calls only one."""
        run = self._run
        models = {*self._prices, *((e.title, e.charge.model) for e in load_lines(self._store, run))}
        titles = {title_of("judge", each.judge): each.judge for each in run.sheets}
        titles |= {title_of("target", each["name"]): each["name"] for each in run.targets}
        models = {key for key in models if key[1] != _ANY_MODEL}
        if not (keys := [key for key in models if key[1] == name]):
            for title in (title for title, known in titles.items() if known == name):
                if len(own := sorted(key for key in models if key[0] == title)) > 1:
                    listed = ", ".join(model for _, model in own)
                    raise InputError(f"'{name}' calls several models. Name one of them: {listed}.")
                keys += own or [(title, _ANY_MODEL)]
        if not keys:
            advice = did_you_mean(name, {*titles.values(), *(model for _, model in models)})
            raise InputError(
                f"The run '{run.name}' has no model, judge or target '{name}'. {advice}"
            )
        save_prices(self._store, run, dict.fromkeys(keys, price))

    def _charge(self, title: str, charge: Charge) -> Charge:
        price = self._prices.get((title, charge.model))
        if not price or price == charge.price or charge.input_tokens is None:
            return charge
        return priced(charge, price, datetime.fromisoformat(self._run.started))


def spending_sentence(spent: Mapping[str, Any] | None) -> str:
    """Say what a run spent, for the terminal and the pages. Without any price, say nothing."""
    if not spent or spent["cost"] is None:
        return ""
    text = f"Cost as billed: this run spent {dollars(spent['cost'])}"
    if spent["calls"]:
        text += f" on {count(spent['calls'] - spent['unpriced_calls'], 'billed call')}"
    if spent["lost_calls"]:
        text += (
            f", and at most {dollars(spent['at_most'])} with "
            f"{count(spent['lost_calls'], 'call')} whose bill is not known"
        )
    if spent["unpriced_calls"]:
        text += f". That leaves out {count(spent['unpriced_calls'], 'call')} at no known price"
    return f"{text}."


def _sums(lines: Sequence[Line]) -> dict[str, Any]:
    known = [each.charge for each in lines if each.is_known]
    bounds = list(_bounds(lines))
    cost = total(each.cost for each in known)
    if cost is None and (not lines or any(each for _, each in bounds)):
        cost = 0.0
    return {
        "cost": cost and round(cost, 12),
        "at_most": None if cost is None else cost + sum(calls * each for calls, each in bounds),
        "calls": round(sum(each.calls for each in known)),
        "lost_calls": round(sum(calls for calls, _ in bounds)),
        "unpriced_calls": round(sum(each.calls for each in known if each.cost is None)),
        "input_tokens": round(sum((each.input_tokens or 0) * each.calls for each in known)),
        "output_tokens": round(sum((each.output_tokens or 0) * each.calls for each in known)),
    }


def _bounds(lines: Sequence[Line]) -> Iterator[tuple[float, float]]:
    """Yield numbers of lost calls, each with the price of the dearest call or estimate like it."""
    dearest: dict[tuple[str, str], float] = defaultdict(float)
    for line in lines:
        key, charge = (line.title, line.charge.model), line.charge
        dearest[key] = max(dearest[key], line.peak * (charge.cost or 0.0) / (charge.calls or 1))
    for line in lines:
        if not line.is_known:
            yield line.charge.calls, dearest[line.title, line.charge.model]
