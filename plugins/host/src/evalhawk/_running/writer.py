"""Saves results and replies in groups, and reads them back whether or not they are saved yet."""

import asyncio
from collections.abc import Mapping, Sequence

from evalhawk_kernel import Answer, Reply, Store, Verdict
from evalhawk_sdk.internal.records.codec import dump_record, load_record

from .._storage.schema import REPLIES


class ResultWriter:
    """A write buffer in front of the store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._entries: list[tuple[str, str, str]] = []
        self._unsaved_results = 0
        self._unsaved_replies: dict[str, Reply] = {}
        self._lookups: list[tuple[str, asyncio.Future[str | None]]] = []

    def add_result(self, collection: str, key: str, result: Verdict | Answer) -> None:
        self._entries.append((collection, key, dump_record(result)))
        self._unsaved_results += 1

    def add_reply(self, request: str, reply: Reply) -> None:
        self._entries.append((REPLIES, request, dump_record(reply)))
        self._unsaved_replies[request] = reply

    def flush_at(self, calls: int) -> None:
        """Save once this many calls are waiting, which bounds what a crash can lose."""
        if self._unsaved_results >= calls or len(self._unsaved_replies) >= calls:
            self.flush()

    def flush(self) -> None:
        if self._entries:
            self._store.append(self._entries)
            self._entries, self._unsaved_replies, self._unsaved_results = [], {}, 0

    def results(self, collection: str, keys: Sequence[str]) -> Mapping[str, str]:
        self.flush()
        return self._store.get(collection, keys)

    async def reply(self, request: str) -> Reply | None:
        if (unsaved := self._unsaved_replies.get(request)) is not None:
            return unsaved
        loop = asyncio.get_running_loop()
        if not self._lookups:
            loop.call_soon(self._look_up_replies)
        found: asyncio.Future[str | None] = loop.create_future()
        self._lookups.append((request, found))
        text = await found
        return None if text is None else load_record(Reply, text)

    def _look_up_replies(self) -> None:
        """Answer every call that started in one turn of the loop with one query."""
        waiting = [(request, found) for request, found in self._lookups if not found.done()]
        self._lookups = []
        try:
            stored = self._store.get(REPLIES, [request for request, _ in waiting])
        except Exception as error:
            for _, found in waiting:
                found.set_exception(error)
        else:
            for request, found in waiting:
                found.set_result(stored.get(request))
