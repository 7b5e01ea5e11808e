"""Reads what a completion was billed for."""

from typing import Any

from evalhawk_http import Prices
from evalhawk_http.internal.billing import tier_of
from evalhawk_http.internal.replies import count
from evalhawk_kernel import Charge


def read_charge(completion: Any, prices: Prices) -> Charge:
    usage = completion.get("usage") or {}
    asked, written = count(usage.get("prompt_tokens")), count(usage.get("completion_tokens"))
    if (
        asked is not None
        and written is not None
        and type(total := usage.get("total_tokens")) is int
    ):
        written = max(written, total - asked)  # some services bill thinking but count it apart
    cost, details = usage.get("cost"), usage.get("prompt_tokens_details")
    cached = details if isinstance(details, dict) else {}
    return prices.charge(
        asked,
        written,
        cache_read=count(cached.get("cached_tokens")) or 0,
        cache_written=count(cached.get("cache_write_tokens")) or 0,
        tier=tier_of(completion),
        stated=float(cost) if isinstance(cost, int | float) and 0 <= cost < 1e6 else None,
    )
