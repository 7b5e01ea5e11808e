"""Reads what a message was billed for."""

from typing import Any

from evalhawk_http import Prices
from evalhawk_http.internal.billing import tier_of
from evalhawk_http.internal.replies import count
from evalhawk_kernel import Charge


def read_charge(message: Any, prices: Prices) -> Charge:
    usage = message.get("usage") or {}
    counts = {k: v for k, v in usage.items() if type(v) is int}
    read = counts.get("cache_read_input_tokens", 0)
    stored = counts.get("cache_creation_input_tokens", 0)
    for_an_hour = count((usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens"))
    return prices.charge(
        counts["input_tokens"] + read + stored if "input_tokens" in counts else None,
        counts.get("output_tokens"),
        cache_read=read,
        cache_written=stored,
        cache_written_1h=for_an_hour or 0,
        tier=tier_of(usage),
    )
