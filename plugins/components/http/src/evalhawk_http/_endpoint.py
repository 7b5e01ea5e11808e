"""What the `http` judge, model and target share: a templated request to one URL."""

import asyncio
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import attrs

from evalhawk_kernel import (
    Attachment,
    CallError,
    Case,
    Charge,
    FatalError,
    InputError,
    Preview,
    Prompt,
)
from evalhawk_sdk.internal.messages.secrets import is_secret_parameter
from evalhawk_sdk.internal.messages.variables import expand
from evalhawk_sdk.internal.records.codec import digest

from ._address import Address
from ._client import Client
from ._credentials import Service, keys_within, unset_message
from ._meter import Meter
from ._paths import ReplyPath
from ._prices import Prices, usage_fields
from ._prompts import data_url, plain_text
from ._response import Response
from ._template import JsonTemplate, Values, as_text

_VERSION = 1  # raise it whenever the same options would send or read anything else
_IMAGES = frozenset({"image", "images"})
_CONTENT = _IMAGES | {"input", "output", "text", "prompt", "messages", "conversation"}
_MATERIAL = frozenset({"contexts", "document", "attachment", "metadata"})
_BLANK_IMAGE = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQAAAACCEkxzAAAAD0lEQVR42mNg"
    "GAWjgHwAAAJAAAHgTR1EAAAAAElFTkSuQmCC"
)
_GREETING: Values = {
    "image": _BLANK_IMAGE,
    "images": (),
    **dict.fromkeys(("input", "output", "text", "prompt", "conversation"), "Hello"),
    **dict.fromkeys(("document", "attachment", "reference"), "Hello"),
    **dict.fromkeys(("contexts", "references"), ("Hello",)),
    "messages": ({"role": "user", "content": "Hello"},),
}

ROW_FIELDS: Mapping[str, Callable[[Case], Any]] = {
    "input": lambda case: case.input,
    "messages": lambda case: case.messages,
    "conversation": lambda case: plain_text(Prompt(messages=case.messages)),
    "contexts": lambda case: case.contexts,
    "document": lambda case: case.document,
    "attachment": lambda case: "\n\n".join(a.text for a in case.attachments if a.text),
    "metadata": lambda case: case.metadata,
    "repeat": lambda case: case.repeat,
}


@attrs.define(kw_only=True, eq=False, repr=False, slots=False)
class Endpoint:
    """The options that say how a JSON endpoint is called, and what a call costs."""

    url: str | None = None
    base_url: str | None = None  # the same, under the name that --base-url sets
    body: Any = None
    query: Mapping[str, Any] | None = None  # given instead of a body, it makes the call a GET
    headers: Mapping[str, str] | None = None
    api_key_env: str | None = None
    error_path: str | None = "error"
    input_tokens_path: str | None = None
    output_tokens_path: str | None = None
    cost_path: str | None = None
    input_price: float | None = None
    output_price: float | None = None
    timeout: float = 120.0
    retries: int = 3

    def _prepare(self, placeholders: Collection[str], default_body: Any) -> None:
        url = self.url or self.base_url
        if not url or (self.base_url and url != self.base_url):
            raise InputError("Give the endpoint's whole URL once, as `url` or with --base-url.")
        if self.body is not None and self.query is not None:
            raise InputError("Give `body` for a POST or `query` for a GET, not both.")
        self._part = "body" if self.query is None else "query"
        given = next(each for each in (self.query, self.body, default_body) if each is not None)
        self._template = JsonTemplate(given, {*placeholders, *_IMAGES}, self._part)
        self._names = self._template.names
        if self._names.isdisjoint(_CONTENT | _MATERIAL):
            raise InputError(
                f"{self._part} never sends the row. Put a placeholder in it, with single braces, "
                f"as in {json.dumps(default_body)}."
            )
        self._address = Address(url)  # as it is shown and stored: no variable is filled in
        self._usage = [
            ReplyPath(getattr(self, option), option)
            for option in ("input_tokens_path", "output_tokens_path", "cost_path")
        ]
        self._prices = Prices(self._address, "", self.input_price, self.output_price)
        if self._prices.known and not all(self._usage[:2]):
            raise InputError("Prices need input_tokens_path and output_tokens_path. Give both.")
        self._connect(url)
        self._calling = digest(_VERSION, self._server, self._part, given)
        self._reading = (self.input_tokens_path, self.output_tokens_path, self.cost_path)
        self._latest: Values = {}

    def _connect(self, url: str) -> None:
        root, mark, query = url.partition("?")
        if "{" in root:
            raise InputError(
                "The URL's host and path take no placeholders. Put the row in `body` or `query`, "
                "and a key in `headers` or after the URL's '?'."
            )
        filled = expand(query, as_keys=True)
        called = root + mark + filled.text
        found = Service().credentials(self._address, None, self.api_key_env, self.headers)
        self._missing = found.missing or unset_message(filled)
        # A header or parameter may choose the model or tenant, so it counts unless named as a key.
        chosen = {k: v for k, v in found.headers.items() if not is_secret_parameter(k)}
        self._server = digest("http", str(Address(called)), chosen)
        self._client = Client(
            called,
            headers=found.headers,
            secrets=(*found.secrets, *filled.values, *keys_within([self.body, self.query])),
            timeout=self.timeout,
            retries=self.retries,
            find_error=ReplyPath(self.error_path, "error_path").find,
            harmless=lambda _: self._template.fill({**self._latest, **_GREETING}),
            key_remedy=found.remedy,
            meter=Meter(self._prices, self._charge) if any(self._usage) else None,
        )

    def _declared(self) -> dict[str, Any]:
        """Return the capabilities that follow from the options."""
        return {
            "modalities": ("text", "image") if self._names & _IMAGES else ("text",),
            "servers": (self._address.server,),
            "tokens": any(self._usage[:2]),
            "cost": self._prices.known or bool(self._usage[2]),
            "needs": tuple(sorted(self._names & {"output", "reference", "contexts", "document"})),
        }

    def _fill(self, values: Values, attachments: Sequence[Attachment]) -> Any:
        images = [each for each in attachments if each.modality == "image"]
        if len(images) > ("image" in self._names) and "images" not in self._names:
            raise CallError(f"The row has images that {self._part} does not send. Add {{images}}.")
        urls = [data_url(each) for each in images]
        self._latest = {**values, "images": urls, "image": next(iter(urls), None)}
        return self._template.fill(self._latest)

    async def _request(self, values: Values, attachments: Sequence[Attachment]) -> Any:
        if attachments:
            return await asyncio.to_thread(self._fill, values, attachments)
        return self._fill(values, attachments)

    def _preview(self, values: Values, attachments: Sequence[Attachment]) -> Preview:
        try:
            request = {"url": str(self._address), self._part: self._fill(values, attachments)}
        except CallError as error:
            raise InputError(str(error)) from error
        if not any(self._usage[:2]):
            return Preview(request=request)
        sent = Prompt(text=" ".join(as_text(values[name]) for name in self._names - _IMAGES))
        return self._prices.preview(request, sent, None)

    async def _send(self, request: Any) -> Response:
        if self._missing:
            raise FatalError(self._missing)
        if self.query is None:
            return await self._client.post("", request)
        return await self._client.get("", {k: _query_value(v) for k, v in request.items()})

    def _spending(self, reply: Any) -> dict[str, Any]:
        """Return the token and cost fields that replies, verdicts and answers all have."""
        return usage_fields(self._charge(reply, self._prices))

    def _charge(self, reply: Any, prices: Prices) -> Charge:
        asked, written, cost = (_amount(path.find(reply)) for path in self._usage)
        asked, written = (None if count is None else int(count) for count in (asked, written))
        return prices.charge(asked, written, stated=cost)

    async def close(self) -> None:
        await self._client.close()


def _amount(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < 1e12 else None


def _query_value(value: Any) -> str | list[str]:
    return [as_text(item) for item in value] if isinstance(value, list | tuple) else as_text(value)
