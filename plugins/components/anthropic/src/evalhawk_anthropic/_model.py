"""A model behind Anthropic's Messages API."""

import asyncio
import os
import re
from collections.abc import Mapping
from typing import Any

import attrs

from evalhawk_http import Address, Failure, Prices, Service
from evalhawk_http.internal.arrival import ArrivalCheck
from evalhawk_http.internal.billing import Meter
from evalhawk_http.internal.options import check_options, client_for, routing
from evalhawk_kernel import Capabilities, FatalError, InputError, Preview, Prompt, Reply
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.records.codec import digest

from ._messages import conversation
from ._replies import find_error, read_reply, row_error
from ._usage import read_charge

_VERSION = "anthropic 1"  # raising it makes users pay again for every stored reply
_URL = "https://api.anthropic.com"
_SERVICE = Service(
    key_variable="ANTHROPIC_API_KEY",
    url_variable="ANTHROPIC_BASE_URL",
    hosts=("api.anthropic.com",),
    header="x-api-key",
)
_FIRST_WITHOUT_SAMPLING = "2026-10-21"
_USUAL_LIMIT = 4096  # the API insists on one
_THINKING_TOKENS = 4096
_RESERVED = ("model", "messages", "system", "stream", "max_tokens")
_GATEWAY = "If the server is an OpenAI-compatible gateway, add --backend openai."


class _Refused(Exception):
    """The server refused `temperature`, which is no longer sent."""


class AnthropicModel:
    """Sends chat prompts to /v1/messages. The API has no log-probabilities, so no scores."""

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        *,
        api_key_env: str | None = None,
        api_key: str | None = None,
        api_version: str = "2023-06-01",
        headers: Mapping[str, str] | None = None,
        temperature: float | None = 0.0,
        max_tokens: int | None = None,
        parameters: Mapping[str, Any] | None = None,
        input_price: float | None = None,
        output_price: float | None = None,
        priced_as: str | None = None,
        timeout: float = 120.0,
        retries: int = 3,
    ) -> None:
        self._parameters = dict(parameters or {})
        check_options(model, temperature, max_tokens, self._parameters, _RESERVED)
        self.model = model
        self._address = _api_root(base_url)
        self._credentials = _SERVICE.credentials(self._address, api_key, api_key_env, headers)
        self._prices = Prices(self._address, model, input_price, output_price, priced_as)
        self._client = client_for(
            self._address,
            self._credentials,
            {"anthropic-version": api_version},
            timeout=timeout,
            retries=retries,
            find_error=find_error,
            on_failure=self._on_failure,
            harmless=lambda body: {**body, "messages": [{"role": "user", "content": "Hello"}]},
            meter=Meter(self._prices, read_charge),
        )
        self._temperature = None if temperature is None else float(temperature)
        self._max_tokens = max_tokens
        server = (str(self._address), *routing(self._credentials.headers))
        self.fingerprint = digest(
            _VERSION, *server, model, self._temperature, max_tokens, self._parameters
        )
        if api_version >= _FIRST_WITHOUT_SAMPLING and not temperature:
            self._temperature = None
        thinking = self._parameters.get("thinking")
        self._room_to_think: int = 0
        if isinstance(thinking, Mapping) and thinking.get("type") != "disabled":
            self._room_to_think = int(thinking.get("budget_tokens", _THINKING_TOKENS))
        self._adapted = False
        self._arrival = ArrivalCheck(model, lambda prompt: self._complete(prompt, max_tokens=1))

    @property
    def hosted(self) -> bool:
        """Whether it is a service that the price list knows by its address."""
        return self._prices.hosted

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            scores=False,
            modalities=("text", "image"),
            tokens=True,
            cost=self._prices.known,
            servers=(self._address.server,),
        )

    def preview(self, prompt: Prompt, /) -> Preview:
        """Return the request that `complete` would send, without its headers."""
        request = {"url": self._address.shown("messages"), "body": self._body(prompt)}
        return self._prices.preview(request, prompt, self._max_tokens or prompt.max_tokens)

    async def complete(self, prompt: Prompt, /) -> Reply:
        had_room = bool(self._max_tokens or self._room_to_think)
        reply = await self._complete(prompt)
        if not _SERVICE.owns(self._address):  # Anthropic refuses what does not fit
            await self._arrival.length(prompt, reply, hosted=self.hosted)
        only_thought = reply.finish == "length" and "reasoning" in reply.details and not reply.text
        if had_room or not only_thought:
            return reply
        self._room_to_think, self._adapted = _THINKING_TOKENS, True
        current_run().warn(
            f"{self.model} thinks before it answers, so its limit gains {_THINKING_TOKENS} tokens."
        )
        return _with_usage_of_both(reply, await self._complete(prompt))

    async def close(self) -> None:
        await self._client.close()

    async def _complete(self, prompt: Prompt, **changes: Any) -> Reply:
        while True:
            if prompt.images:
                body = await asyncio.to_thread(self._body, prompt)
            else:
                body = self._body(prompt)
            details = {"settings": self._settings(prompt)} if self._adapted else {}
            try:
                self._credentials.require()
                response = await self._client.post("messages", body | changes)
            except _Refused:
                continue
            except FatalError as error:
                if not _SERVICE.owns(self._address) and re.search(r"HTTP 40[1345]", str(error)):
                    raise FatalError(f"{error} {_GATEWAY}") from error
                raise
            return read_reply(response, details)

    def _settings(self, prompt: Prompt) -> dict[str, Any]:
        limit = self._max_tokens or (prompt.max_tokens or _USUAL_LIMIT) + self._room_to_think
        sampling = {} if self._temperature is None else {"temperature": self._temperature}
        return {"max_tokens": limit, **sampling, **self._parameters}

    def _body(self, prompt: Prompt) -> dict[str, Any]:
        return {"model": self.model, **conversation(prompt), **self._settings(prompt)}

    def _on_failure(self, failure: Failure, sent: Mapping[str, Any]) -> None:
        if error := row_error(failure):
            raise error
        ours = "temperature" in sent and "temperature" not in self._parameters
        named = failure.status in (400, 422) and "temperature" in failure.message.lower()
        if ours and named and not re.search(r"range|less than|between", failure.message):
            self._temperature, self._adapted = None, True
            current_run().warn(
                f"{self.model} refuses `temperature`, so it is left out and replies may vary "
                "between runs."
            )
            raise _Refused


def _api_root(base_url: str | None) -> Address:
    """Return the address under which /messages lies. Anthropic's SDKs leave /v1 out of theirs."""
    address = Address(base_url or os.environ.get(_SERVICE.url_variable) or _URL)
    path = address.path.rstrip("/")
    if path.endswith("/completions"):
        raise InputError(f"{address} is not an address of Anthropic's API. {_GATEWAY}")
    if path.endswith("/messages"):
        return address.with_path(path.removesuffix("/messages"))
    return address.with_path(f"{path.removesuffix('/v1')}/v1")


def _with_usage_of_both(first: Reply, second: Reply) -> Reply:
    totals = {
        name: getattr(first, name) + getattr(second, name)
        for name in ("input_tokens", "output_tokens", "cost")
        if getattr(first, name) is not None and getattr(second, name) is not None
    }
    return attrs.evolve(second, **totals, charges=first.charges + second.charges)
