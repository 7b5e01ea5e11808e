"""Reads a completion's token counts, and prices them."""

from typing import Any

from evalhawk_http import Prices
from evalhawk_http.internal.replies import count


def read_usage(completion: Any, prices: Prices) -> dict[str, Any]:
    """Return the `Reply` fields that tell what the call used."""
    usage = completion.get("usage") or {}
    asked, written = count(usage.get("prompt_tokens")), count(usage.get("completion_tokens"))
    cost = usage.get("cost")
    cost = float(cost) if isinstance(cost, int | float) and 0 <= cost < 1e6 else None
    if prices.known:
        cost = _priced(usage, asked, written, cost, prices)
    return {"input_tokens": asked, "output_tokens": written, "cost": cost}


def _priced(
    usage: Any, asked: int | None, written: int | None, charged: float | None, prices: Prices
) -> float | None:
    total, cached = usage.get("total_tokens"), usage.get("prompt_tokens_details")
    if asked is not None and written is not None and type(total) is int:
        written = max(written, total - asked)  # some services bill thinking but count it apart
    cached = cached.get("cached_tokens") if isinstance(cached, dict) else 0
    return prices.cost(
        asked, written, cache_read=cached if type(cached) is int else 0, charged=charged
    )
