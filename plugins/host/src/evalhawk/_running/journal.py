"""The `RunContext` of calls in flight: it saves replies and results as they arrive."""

import asyncio
import time
from collections.abc import Mapping, Sequence

from evalhawk_kernel import Reply, Store
from evalhawk_sdk.internal.records.codec import dump_record, load_record

from .._notices import Notices
from .._storage.schema import REPLIES
from .budget import Budget

_RETRY_CAUSES_SHOWN = 5
_FILTER_SIZE = 1 << 24


def _slot(key: str) -> int:
    return hash(key) % _FILTER_SIZE


class Journal:
    """Writes in groups of at most `concurrency` calls, which bounds what a crash can lose."""

    def __init__(
        self, store: Store, notices: Notices, concurrency: int, rpm: float | None, budget: Budget
    ) -> None:
        self._store = store
        self._budget = budget
        self._notices = notices
        self.concurrency = concurrency
        self._entries: list[tuple[str, str, str]] = []
        self._replies: dict[str, Reply] = {}
        self._wanted: list[tuple[str, asyncio.Future[str | None]]] = []
        # In a collection that is new, only a key that this run may have written is worth a query.
        self._older = set(store.collections())
        self._filter = bytearray(_FILTER_SIZE)
        self._results = 0
        self._retry_causes: set[str] = set()
        self._interval = 60 / rpm if rpm else 0.0
        self._next_turn = 0.0
        self.retries = 0
        self.setup_cost = 0.0

    def add(self, collection: str, key: str, text: str) -> None:
        self._entries.append((collection, key, text))
        self._filter[_slot(key)] = 1
        self._results += 1

    def saved(self, collection: str, keys: Sequence[str]) -> Mapping[str, str]:
        """Return the results that exist for these keys, those that have just arrived included."""
        self.flush()
        if collection not in self._older:
            keys = [key for key in keys if self._filter[_slot(key)]]
        return self._store.get(collection, keys) if keys else {}

    def flush_if_due(self) -> None:
        if self._results >= self.concurrency:
            self.flush()

    def flush(self) -> None:
        if self._entries:
            self._store.append(self._entries)
            self._entries, self._replies, self._results = [], {}, 0

    async def recall(self, request: str, /) -> Reply | None:
        if (unsaved := self._replies.get(request)) is not None:
            return unsaved
        if REPLIES not in self._older and not self._filter[_slot(request)]:
            return None
        loop = asyncio.get_running_loop()
        if not self._wanted:
            loop.call_soon(self._look_up)
        found: asyncio.Future[str | None] = loop.create_future()
        self._wanted.append((request, found))
        text = await found
        return None if text is None else load_record(Reply, text)

    def _look_up(self) -> None:
        """Answer every call that started in one turn of the loop with one query."""
        wanted = [(request, found) for request, found in self._wanted if not found.done()]
        self._wanted = []
        try:
            stored = self._store.get(REPLIES, [request for request, _ in wanted])
        except Exception as error:
            for _, found in wanted:
                found.set_exception(error)
        else:
            for request, found in wanted:
                found.set_result(stored.get(request))

    def remember(self, request: str, reply: Reply, /) -> None:
        self._replies[request] = reply
        self._filter[_slot(request)] = 1
        self._entries.append((REPLIES, request, dump_record(reply)))
        if len(self._replies) >= self.concurrency:
            self.flush()

    async def pace(self) -> None:
        if self._interval:
            now = time.monotonic()
            turn = max(now, self._next_turn)
            self._next_turn = turn + self._interval
            await asyncio.sleep(turn - now)

    async def spend(self, dollars: float, /) -> bool:
        self.setup_cost += dollars
        self._budget.spent += dollars
        return self._budget.allows(0.0)

    def retrying(self, cause: str, delay: float, /) -> None:
        self.retries += 1
        if cause not in self._retry_causes and len(self._retry_causes) < _RETRY_CAUSES_SHOWN:
            self._retry_causes.add(cause)
            self._notices.retrying(cause, delay)

    def inform(self, message: str, /) -> None:
        self._notices.inform(message)

    def warn(self, message: str, /) -> None:
        self._notices.warn(message)
