"""Reads a message's token counts, and prices them."""

from typing import Any

from evalhawk_http import Prices


def read_usage(message: Any, prices: Prices) -> dict[str, Any]:
    """Return the `Reply` fields that tell what the call used."""
    counts = {k: v for k, v in (message.get("usage") or {}).items() if type(v) is int}
    read = counts.get("cache_read_input_tokens", 0)
    stored = counts.get("cache_creation_input_tokens", 0)
    asked = counts["input_tokens"] + read + stored if "input_tokens" in counts else None
    written = counts.get("output_tokens")
    cost = prices.cost(asked, written, cache_read=read, cache_written=stored)
    return {"input_tokens": asked, "output_tokens": written, "cost": cost}
