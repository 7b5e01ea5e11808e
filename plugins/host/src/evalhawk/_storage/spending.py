"""A run's stored charges and prices."""

import json
from collections.abc import Iterator, Mapping, Sequence

import attrs

from evalhawk_kernel import Charge, Store
from evalhawk_sdk.internal.records.codec import changed_fields, from_fields

from .schema import RunRecord


@attrs.frozen(kw_only=True)
class Line:
    """Alike calls of one judge or target, as one charge with their mean tokens."""

    title: str
    charge: Charge
    is_known: bool = True  # otherwise no reply said what was billed, and the tokens are estimates
    peak: float = 1.0  # the dearest of the calls, as a multiple of their mean


def spent_collection(run: RunRecord) -> str:
    return f"spent/{run.id}"


def dump_lines(lines: Sequence[Line]) -> str:
    return json.dumps(lines, default=changed_fields)


def load_lines(store: Store, run: RunRecord) -> Iterator[Line]:
    for _, text in store.scan(spent_collection(run)):
        yield from (from_fields(Line, fields) for fields in json.loads(text))


def save_prices(store: Store, run: RunRecord, prices: Mapping[tuple[str, str], str]) -> None:
    """Save prices, each under a component's title and a model. A later one replaces an earlier."""
    entries = [(f"prices/{run.id}", json.dumps(k), json.dumps(v)) for k, v in prices.items()]
    if entries:
        store.append(entries)


def load_prices(store: Store, run: RunRecord) -> dict[tuple[str, str], str]:
    return {tuple(json.loads(k)): json.loads(v) for k, v in store.scan(f"prices/{run.id}")}
