"""Embeddings from any OpenAI-compatible server."""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from evalhawk_http.internal.options import client_for
from evalhawk_kernel import CallError, FatalError, InputError
from evalhawk_openai.internal import account_headers, api_root, service_at
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.numbers import count


class ServedEmbedder:
    """The address and the key are found as for the `openai` backend."""

    def __init__(
        self,
        model: str = "text-embedding-3-small",
        base_url: str | None = None,
        *,
        api_key_env: str | None = None,
        api_key: str | None = None,
        headers: Mapping[str, str] | None = None,
        batch_size: int = 32,
        timeout: float = 120.0,
        retries: int = 3,
    ) -> None:
        if batch_size < 1:
            raise InputError(f"batch_size is {batch_size}. Make it 1 or more.")
        self._model, self._batch_size = model, batch_size
        self._address = address = api_root(base_url)
        self._credentials = service_at(address).credentials(address, api_key, api_key_env, headers)
        self._client = client_for(
            address,
            self._credentials,
            account_headers(address, base_url),
            timeout=timeout,
            retries=retries,
        )

    def embed(self, texts: Sequence[str], /) -> list[Any]:
        self._credentials.require()
        distinct = list(dict.fromkeys(texts))
        current_run().inform(
            f"Sending {count(len(distinct), 'text')} to {self._address.shown('embeddings')}"
        )
        vectors: dict[str, Any] = {}
        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already runs a loop
            for start in range(0, len(distinct), self._batch_size):
                batch = distinct[start : start + self._batch_size]
                asking = thread.submit(copy_context().run, asyncio.run, self._ask(batch))
                vectors.update(zip(batch, asking.result(), strict=True))
        return [vectors[text] for text in texts]

    async def _ask(self, texts: Sequence[str]) -> list[Any]:
        try:
            reply = await self._client.post("embeddings", {"model": self._model, "input": texts})
        except CallError as error:
            raise FatalError(f"The texts could not be embedded. {error}") from error
        finally:
            await self._client.close()
        try:
            items = enumerate(reply.json["data"])
            by_index = {item.get("index", place): item["embedding"] for place, item in items}
            return [by_index[place] for place in range(len(texts))]
        except (LookupError, TypeError, AttributeError):
            raise FatalError(
                f"The reply of {self._address.shown('embeddings')} does not hold an embedding for "
                "each text. Check that the server runs an embedding model."
            ) from None
