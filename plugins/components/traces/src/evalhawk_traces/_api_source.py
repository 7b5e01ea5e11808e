"""The `langfuse` source: traces from a Langfuse server's paged API."""

import asyncio
import base64
import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import count
from typing import Any, Literal

from evalhawk_http import Client, Failure
from evalhawk_kernel import CallError, Example, FatalError, InputError
from evalhawk_sdk import current_run, redact, register_secret
from evalhawk_sdk.internal.records.json_values import cleaned
from evalhawk_sdk.internal.records.messages import as_object

from ._collector import TraceCollector
from ._examples import ExampleMaker
from ._records import Faults
from ._shapes import Shape
from ._values import as_iso, as_nanoseconds, read_period

_CURRENT = "/api/public/v2/observations"
_FIELDS = "core,basic,io,metadata,model,trace_context"
_LARGEST_PAGE = 1000
_LARGEST_LEGACY_PAGE = 100


class _NoCurrentApiError(Exception):
    """The server predates the cursor API."""


class LangfuseApi:
    def __init__(
        self,
        path: str = "langfuse:",
        *,
        base_url: str | None = None,
        public_key_env: str = "LANGFUSE_PUBLIC_KEY",
        secret_key_env: str = "LANGFUSE_SECRET_KEY",
        api: Literal["auto", "current", "legacy"] = "auto",
        since: str | None = None,
        until: str | None = None,
        environment: str | None = None,
        page_size: int = 100,
        timeout: float = 120.0,
        retries: int = 5,
        per: Literal["trace", "call"] = "trace",
        keep_unanswered: bool = False,
        attributes: Sequence[str] = (),
        group_column: str | None = None,
        metadata_columns: Sequence[str] = (),
        skip_bad_rows: bool = False,
    ) -> None:
        named = path[len("langfuse:") :] if path.lower().startswith("langfuse:") else path
        url = base_url or named or os.getenv("LANGFUSE_BASE_URL") or os.getenv("LANGFUSE_HOST")
        if not url:  # no default: keys meant for one's own server must not go to another
            raise InputError(
                "No Langfuse server is named. Give langfuse:URL, or set LANGFUSE_BASE_URL."
            )
        if not 1 <= page_size <= _LARGEST_PAGE:
            raise InputError(f"page_size is {page_size}. Give 1 to {_LARGEST_PAGE}.")
        self.name = "langfuse"
        self._url = url.rstrip("/").removesuffix("/api/public")
        self._key_names = (public_key_env, secret_key_env)
        self._api = api
        self._since, self._until = (
            None if moment is None else as_iso(moment) for moment in read_period(since, until)
        )
        self._environment = environment
        self._page_size = page_size
        self._timeout, self._retries = timeout, retries
        self._wanted = (*attributes, *metadata_columns, *filter(None, [group_column]))
        self._skip_bad_rows = skip_bad_rows
        self._pages = 0
        self._used = api
        self._maker = ExampleMaker(
            origin=f"Langfuse at {redact(self._url)}",
            per=per,
            keep_unanswered=keep_unanswered,
            group_column=group_column,
            metadata_columns=metadata_columns,
        )

    def read(self) -> Iterator[Example]:
        collector = TraceCollector(
            Faults(self._maker.origin, skip=self._skip_bad_rows), self._wanted
        )
        self._pages = 0
        try:
            asyncio.run(self._download(collector))
        except CallError as error:
            raise FatalError(
                f"{self._maker.origin}: page {self._pages + 1} failed ({error}). Try again, with a "
                "smaller page_size or a later `since`."
            ) from error
        # Oldest first, so that new traffic does not move the rows that were there.
        traces = sorted(collector.finish(), key=lambda t: (min(s.start for s in t), t[0].trace))
        yield from self._maker.examples(traces)

    def describe(self) -> dict[str, Any]:
        """Say what the last `read()` found."""
        return {
            "format": f"Langfuse {self._used} API",
            "pages": self._pages,
        } | self._maker.describe()

    async def _download(self, collector: TraceCollector) -> None:
        client = Client(
            self._url,
            headers={"authorization": self._authorization()},
            timeout=self._timeout,
            retries=self._retries,
            on_failure=self._notice_old_server,
            key_remedy=f"Check {' and '.join(self._key_names)}, and the server's region.",
        )
        # A fixed end keeps traces that arrive meanwhile from shifting the pages.
        until = self._until or as_iso(as_nanoseconds(datetime.now(UTC).isoformat()))
        try:
            if self._api != "legacy":
                self._used = "current"
                try:
                    return await self._by_cursor(client, collector, until)
                except _NoCurrentApiError:
                    current_run().inform(f"{self._maker.origin} has only the legacy API.")
            self._used = "legacy"
            await self._by_number(client, collector, until)
        finally:
            await client.close()

    def _authorization(self) -> str:
        keys = [os.environ.get(name, "").strip() for name in self._key_names]
        for name, key in zip(self._key_names, keys, strict=True):
            if not key:
                raise InputError(f"{name} is not set. Set it to that key of the Langfuse project.")
        register_secret(keys[1])
        return f"Basic {base64.b64encode(':'.join(keys).encode(errors='replace')).decode()}"

    def _notice_old_server(self, failure: Failure, _request: Any) -> None:
        first_try = self._api == "auto" and self._used == "current" and not self._pages
        if first_try and failure.status in (404, 405, 501):
            raise _NoCurrentApiError

    async def _by_cursor(self, client: Client, collector: TraceCollector, until: str) -> None:
        query = {"fromStartTime": self._since, "toStartTime": until, "limit": self._page_size}
        # The server cuts other metadata to 200 characters.
        whole = ("attributes", "resourceAttributes", *self._wanted)
        query |= {"fields": _FIELDS, "expandMetadata": ",".join(whole)}
        followed: set[str] = set()
        while True:
            meta = await self._page(client, collector, _CURRENT, query, "Langfuse observations")
            if not meta.get("cursor"):  # an empty page is not the end
                return
            query["cursor"] = cursor = str(meta["cursor"])
            if cursor in followed:
                raise FatalError(
                    f"{self._maker.origin} repeats a cursor, so its pages would never end. "
                    "Check that no proxy drops the query, or read an export."
                )
            followed.add(cursor)

    async def _by_number(self, client: Client, collector: TraceCollector, until: str) -> None:
        listings: tuple[tuple[str, str, Shape], ...] = (
            ("/api/public/traces", "Timestamp", "Langfuse traces"),
            ("/api/public/observations", "StartTime", "Langfuse observations"),
        )
        limit = min(self._page_size, _LARGEST_LEGACY_PAGE)
        for path, time, shape in listings:
            for page in count(1):
                query = {
                    f"from{time}": self._since,
                    f"to{time}": until,
                    "limit": limit,
                    "page": page,
                }
                meta = await self._page(client, collector, path, query, shape)
                if not isinstance(total := meta.get("totalPages"), int):
                    raise self._not_langfuse(path)
                if page >= total:
                    break

    async def _page(
        self,
        client: Client,
        collector: TraceCollector,
        path: str,
        query: dict[str, Any],
        shape: Shape,
    ) -> dict[str, Any]:
        sent = {k: v for k, v in {**query, "environment": self._environment}.items() if v}
        body = as_object((await client.get(path, sent)).json)
        if not isinstance(records := body.get("data"), list):
            raise self._not_langfuse(path)
        self._pages += 1
        for number, record in enumerate(records, 1):
            place = f"page {self._pages}, item {number}"
            try:
                record = cleaned(record)
            except ValueError as error:
                collector.faults.add(place, str(error))
            else:
                collector.add_record(shape, as_object(record), place)
        return as_object(body.get("meta"))

    def _not_langfuse(self, path: str) -> FatalError:
        return FatalError(
            f"{self._maker.origin}: the reply from {path} is not a page of data. Check the URL."
        )
