"""What a model's tokens cost: the user's prices, else those that its host lists."""

import math
import re
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from evalhawk_kernel import InputError, Preview, Prompt
from evalhawk_sdk import current_run

from ._address import Address
from ._prompts import plain_text

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

_CHARACTERS_A_TOKEN = 4
_TOKENS_AN_IMAGE = 1000
_TOKENS_WITHOUT_LIMIT = 500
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
        for name, price in (("input_price", input_price), ("output_price", output_price)):
            if price is not None and not 0 <= price < math.inf:
                raise InputError(f"{name} is {price}. Give dollars per million tokens, 0 or more.")
        if (input_price is None) != (output_price is None):
            raise InputError("Give both input_price and output_price. Either may be 0.")
        if priced_as and input_price is not None:
            raise InputError("Both priced_as and input_price are given. Keep one.")
        self._address, self._model, self._priced_as = address, model, priced_as
        self._given = None
        if input_price is not None and output_price is not None:
            self._given = (input_price, output_price)
        self._told: object = None

    @property
    def known(self) -> bool:
        return self._given is not None or self._listing is not None

    @property
    def hosted(self) -> bool:
        """Whether the price list knows the model at this address."""
        return self._by_address is not None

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
        if input_tokens is None or output_tokens is None:
            return charged
        if self._given is not None:
            return (input_tokens * self._given[0] + output_tokens * self._given[1]) / 1e6
        if charged is not None or self._listing is None:
            return charged
        from genai_prices import Usage

        provider, model = self._listing
        if (run := current_run()) is not self._told:
            self._told = run
            run.inform(f"Pricing {self._model} at the list price of {provider.id}/{model.id}")
        try:
            usage = Usage(
                input_tokens=input_tokens,
                output_tokens=output_tokens,
                cache_read_tokens=cache_read,
                cache_write_tokens=cache_written,
            )
            return float(model.calc_price(usage, provider).total_price)
        except ValueError:  # the server's counts contradict each other
            return None

    def preview(self, request: Mapping[str, Any], prompt: Prompt, limit: int | None) -> Preview:
        """Return the request with its estimated tokens and cost, taking a `limit` to be reached."""
        asked = len(plain_text(prompt)) // _CHARACTERS_A_TOKEN + 1
        asked += _TOKENS_AN_IMAGE * len(prompt.images)
        written = limit or _TOKENS_WITHOUT_LIMIT
        cost = self.cost(asked, written)
        return Preview(request=request, input_tokens=asked, output_tokens=written, cost=cost)

    @cached_property
    def _listing(self) -> "tuple[Provider, ModelInfo] | None":
        if self._priced_as:
            provider, _, model = self._priced_as.partition("/")
            if (listing := _look_up(model, provider, None)) is None:
                raise InputError(
                    f"priced_as: no price is listed for '{self._priced_as}'. Write it like "
                    "openai/gpt-4o, or give input_price and output_price instead."
                )
            return listing
        return self._by_address

    @cached_property
    def _by_address(self) -> "tuple[Provider, ModelInfo] | None":
        # The address decides, never the name alone: anyone can serve an open model for nothing.
        address = self._address
        local = address.loopback or _LOCAL_HOST.fullmatch(address.host)
        if local or address.origin[0] != "https" or _SELF_HOSTED.search(str(address)):
            return None
        return _look_up(self._model, None, str(address)) if self._model else None


def _look_up(
    model: str, provider: str | None, url: str | None
) -> "tuple[Provider, ModelInfo] | None":
    from datetime import UTC, datetime

    from genai_prices.data_snapshot import get_snapshot  # slow to import; its data is offline

    try:
        listing = get_snapshot().find_provider_model(model, None, provider, url)
    except LookupError:
        return None
    return None if listing[1].get_prices(datetime.now(UTC)).input_mtok is None else listing
