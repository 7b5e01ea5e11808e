"""Turns billed tokens into dollars, when a call is made and again when it is read.

A price is a short text: `2.5,10` is the user's dollars a million input and output tokens, and
`openai/gpt-4o@0.4.1` is an entry in that version of the genai-prices list.
"""

import math
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, TypeVar

import attrs

from evalhawk_kernel import Answer, Charge, InputError, Verdict

from ..records.copies import changed
from .members import cost_of_all, total

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

_Result = TypeVar("_Result", Verdict, Answer)


def chosen_price(
    input_price: float | None, output_price: float | None, priced_as: str | None
) -> str:
    """Return the price that the user's options give, or "" if they give none."""
    for name, price in (("input_price", input_price), ("output_price", output_price)):
        if price is not None and not 0 <= price < math.inf:
            raise InputError(f"{name} is {price}. Give dollars per million tokens, 0 or more.")
    if (input_price is None) != (output_price is None):
        raise InputError("Give both input_price and output_price. Either may be 0.")
    if priced_as and input_price is not None:
        raise InputError("Both priced_as and input_price are given. Keep one.")
    if input_price is not None and output_price is not None:
        return f"{float(input_price)},{float(output_price)}"
    if not priced_as:
        return ""
    provider, _, model = priced_as.partition("/")
    if price := listed_price(model, provider, None):
        return price
    raise InputError(
        f"priced_as: no price is listed for '{priced_as}'. Write it like openai/gpt-4o, or give "
        "input_price and output_price instead."
    )


def listed_price(model: str, provider: str | None, url: str | None) -> str:
    """Return the list's price of a model, by its provider or its address, or "" without one."""
    listing = _look_up(model, provider, url)
    return up_to_date(f"{listing[0].id}/{model}@") if listing else ""


def listing_of(price: str) -> "tuple[Provider, ModelInfo] | None":
    """Return the list's entry that a price names, if it names one."""
    provider, _, model = price.rpartition("@")[0].partition("/")
    return _look_up(model, provider, None) if model else None


def up_to_date(price: str) -> str:
    """Return the same entry in the installed list. The user's own price stays as it is."""
    return f"{price.rpartition('@')[0]}@{_list_version()}" if "@" in price else price


def priced(charge: Charge, price: str, when: datetime | None = None) -> Charge:
    """Return the charge at this price. What the server stated outranks only a listed one."""
    each = _dollars(charge, price, when)
    return changed(charge, price=price, cost=None if each is None else each * charge.calls)


def repriced(result: _Result, correct: Callable[[Charge], Charge]) -> _Result:
    """Return a stored verdict or answer with `correct` applied to its and its members' charges."""
    if result.charges:
        charges = tuple(map(correct, result.charges))
        if all(new is old for new, old in zip(charges, result.charges, strict=True)):
            return result
        costs = [each.cost for each in charges]
        return attrs.evolve(result, charges=charges, cost=None if None in costs else total(costs))
    if not isinstance(result, Verdict) or not result.members:
        return result
    members = {role: repriced(each, correct) for role, each in result.members.items()}
    if all(members[role] is each for role, each in result.members.items()):
        return result
    # A wrapper's measures of money, such as what a cascade saved, rest on the old price.
    measures = {name: v for name, v in result.measures.items() if "cost" not in name.split("_")}
    cost = cost_of_all(members.values())
    return attrs.evolve(result, members=members, measures=measures, cost=cost)


def _dollars(charge: Charge, price: str, when: datetime | None) -> float | None:
    asked, written = charge.input_tokens, charge.output_tokens
    if asked is None or written is None or not price:
        return charge.stated
    if "@" not in price:
        input_price, output_price = map(float, price.split(","))
        return (asked * input_price + written * output_price) / 1e6
    if charge.stated is not None or (listing := listing_of(price)) is None:
        return charge.stated
    from genai_prices import Usage

    try:
        usage = Usage(
            input_tokens=round(asked),
            output_tokens=round(written),
            cache_read_tokens=int(charge.cache_read),
            cache_write_tokens=int(charge.cache_written),
            cache_write_1h_tokens=int(charge.cache_written_1h),
        )
        found = listing[1].calc_price(
            usage, listing[0], genai_request_timestamp=when, price_context=dict(charge.tier)
        )
    except ValueError:  # the server's counts contradict each other
        return None
    return float(found.total_price)


@cache
def _list_version() -> str:
    from importlib.metadata import version

    return version("genai-prices")


@cache
def _look_up(
    model: str, provider: str | None, url: str | None
) -> "tuple[Provider, ModelInfo] | None":
    from genai_prices.data_snapshot import get_snapshot  # slow to import; its data is offline

    try:
        listing = get_snapshot().find_provider_model(model, None, provider, url)
    except LookupError:
        return None
    return None if listing[1].get_prices(datetime.now(UTC)).input_mtok is None else listing
