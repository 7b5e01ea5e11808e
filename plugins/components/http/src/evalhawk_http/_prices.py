"""What a model's tokens cost: the user's prices, else those that its host lists."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from evalhawk_kernel import Charge, Preview, Prompt
from evalhawk_sdk import current_run, redact
from evalhawk_sdk.internal.calling.pricing import chosen_price, listed_price, listing_of, priced

from ._address import Address
from ._prompts import plain_text

_CHARACTERS_A_TOKEN = 4
_BYTES_A_TOKEN = 2  # in a bound, which must hold for scripts that take more tokens than English
_TOKENS_AN_IMAGE = 1000
_TOKENS_WITHOUT_LIMIT = 500
_IMAGE = re.compile(rb"[A-Za-z0-9+/]{2000,}")
_LIMIT = re.compile(rb'"(?:max_tokens|max_completion_tokens|num_predict)":(\d{1,9})')
_LOCAL_HOST = re.compile(r"[^.]+|[\d.]+|.+\.(local|internal|lan|svc|corp|home|arpa|test)")
# These platforms list token prices, but also run their customers' own models by the hour.
_SELF_HOSTED = re.compile(r"\.modal\.(run|direct)\b|googleapis\.com/.*/endpoints/(?!openapi)")


class Prices:
    """Prices calls to one model at one address. A cost that is not known is None.

    `input_price` and `output_price` are dollars per million tokens. `priced_as`, such as
    "openai/gpt-4o", names the listed price of a model whose address or name does not tell.
    """

    def __init__(
        self,
        address: Address,
        model: str,
        input_price: float | None = None,
        output_price: float | None = None,
        priced_as: str | None = None,
    ) -> None:
        self._chosen = chosen_price(input_price, output_price, priced_as)
        self._address, self._model = address, model
        self._told: object = None

    @cached_property
    def name(self) -> str:
        """What its charges are called."""
        return redact(self._model or str(self._address))

    @cached_property
    def known(self) -> bool:
        return bool(self._chosen or self._by_address)

    @cached_property
    def hosted(self) -> bool:
        """Whether the price list knows the model at this address."""
        return bool(self._by_address)

    def charge(self, input_tokens: int | None, output_tokens: int | None, **more: Any) -> Charge:
        """Return a call's priced charge. `more` are other fields of `Charge`."""
        price = self._chosen or self._by_address
        if (run := current_run()) is not self._told and more.get("stated") is None:
            self._told = run
            if listing := listing_of(price):
                entry = "/".join(each.id for each in listing)
                run.inform(f"Pricing {self.name} at the list price of {entry}")
        used = Charge(
            model=self.name, input_tokens=input_tokens, output_tokens=output_tokens, **more
        )
        return priced(used, price) if price or used.stated is not None else used

    def cost(
        self,
        input_tokens: int | None,
        output_tokens: int | None,
        *,
        cache_read: int = 0,
        cache_written: int = 0,
        charged: float | None = None,
    ) -> float | None:
        """Return a call's dollars. The cache counts are part of `input_tokens`.

        What the server says it `charged` outranks a listed price, but not the user's.
        """
        counts = {"cache_read": cache_read, "cache_written": cache_written}
        return self.charge(input_tokens, output_tokens, stated=charged, **counts).cost

    def at_most(self, payload: bytes) -> Charge:
        """Return what a request may have been billed, when no reply says."""
        text, images = _IMAGE.subn(b"", payload)
        limit = max(map(int, _LIMIT.findall(text)), default=_TOKENS_WITHOUT_LIMIT)
        return self.charge(len(text) // _BYTES_A_TOKEN + _TOKENS_AN_IMAGE * images, limit)

    def preview(self, request: Mapping[str, Any], prompt: Prompt, limit: int | None) -> Preview:
        """Return the request with its estimated tokens and cost, taking a `limit` to be reached."""
        asked = len(plain_text(prompt)) // _CHARACTERS_A_TOKEN + 1
        asked += _TOKENS_AN_IMAGE * len(prompt.images)
        written = limit or _TOKENS_WITHOUT_LIMIT
        charge = self.charge(asked, written, tier=tier_of(request.get("body")))
        return Preview(
            request=request,
            input_tokens=asked,
            output_tokens=written,
            cost=charge.cost,
            charges=(charge,),
        )

    @cached_property
    def _by_address(self) -> str:
        # The address decides, never the name alone: anyone can serve an open model for nothing.
        address = self._address
        local = address.loopback or _LOCAL_HOST.fullmatch(address.host)
        if local or address.origin[0] != "https" or _SELF_HOSTED.search(str(address)):
            return ""
        return listed_price(self._model, None, str(address)) if self._model else ""


def tier_of(fields: Any) -> dict[str, str]:
    """Return the fields of a request or reply that choose other rates than the standard ones."""
    tier: dict[str, str] = {}
    for key in ("service_tier", "speed") if isinstance(fields, dict) else ():
        if isinstance(value := fields.get(key), str) and value not in (
            "default",
            "standard",
            "auto",
        ):
            tier[key] = value
    return tier


def usage_fields(charge: Charge | None) -> dict[str, Any]:
    """Return the fields in which replies, verdicts and answers tell what a call used."""
    if charge is None or (charge.input_tokens, charge.output_tokens, charge.cost) == (None,) * 3:
        return {}
    return {
        "input_tokens": charge.input_tokens,
        "output_tokens": charge.output_tokens,
        "cost": charge.cost,
        "charges": (charge,),
    }
