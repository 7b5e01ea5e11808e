"""Saves a run's results and replies in groups, and copies in those that it reuses."""

import asyncio
from collections.abc import Mapping, Sequence

from evalhawk_kernel import Answer, Criterion, Reply, Store, Verdict
from evalhawk_sdk.internal.calling.ask import EARLIER, SERVED
from evalhawk_sdk.internal.records.codec import dump_record, load_record

from .._storage.schema import RunRecord, error_in
from .components import RunComponent
from .inputs import Inputs
from .ledger import Ledger
from .reuse import Origin, Reuse
from .served import ServedModels

_Found = tuple[str, Origin]


class ResultWriter:
    """A write buffer in front of the store. Reads see what is not saved yet."""

    def __init__(
        self,
        store: Store,
        run: RunRecord,
        reuse: Reuse,
        inputs: Inputs,
        ledger: Ledger,
        *,
        is_resumed: bool,
        allow_mixed: bool,
    ) -> None:
        self._store, self._run, self._inputs = store, run, inputs
        self.reuse = reuse
        self._ledger = ledger
        self.served = ServedModels(store, run, allow_mixed=allow_mixed)
        self._is_resumed = is_resumed
        self._own = Origin(run.replies, run.name, ground="")
        self._entries: list[tuple[str, str, str]] = []
        self._unsaved_results = 0
        self._with_replies: set[RunComponent] = set()
        self._unsaved_replies: dict[str, Reply] = {}
        self._saved_replies: set[int] = set()  # hashes, which spare a lookup for a new request
        self._served: dict[str, Reply] = {}  # never stored: each command must ask again
        self._lookups: dict[tuple[Origin, ...], list[tuple[str, asyncio.Future[_Found | None]]]]
        self._lookups = {}

    def add_result(
        self, component: RunComponent, collection: str, key: str, result: Verdict | Answer
    ) -> None:
        if isinstance(result, Answer):
            # A model target's replies are checked instead, and Python code may choose its models.
            is_app = component.adapted.capabilities.servers and component not in self._with_replies
            source = "app" if is_app else ""
            self.served.note(component.title, result.model, source)
            self.served.refuse_mixing()
        self._entries.append((collection, key, dump_record(result)))
        self._unsaved_results += 1

    def add_reply(self, component: RunComponent, request: str, reply: Reply) -> None:
        if request.startswith(SERVED):
            self._served[request] = reply
            return
        self._with_replies.add(component)
        if not self.served.note(component.title, reply.model, reply.source):
            return  # the run stops before it keeps a result of this reply
        self._unsaved_replies[request] = reply
        self._saved_replies.add(hash(request))

    def flush_at(self, calls: int) -> None:
        """Save once this many calls are waiting, which bounds what a crash can lose."""
        if self._unsaved_results >= calls or len(self._unsaved_replies) >= calls:
            self.flush()

    def flush(self) -> None:
        # In one write, so that no result is ever stored without the inputs that shaped it.
        replies, collection = self._unsaved_replies.items(), self._run.replies
        self._entries += [(collection, request, dump_record(reply)) for request, reply in replies]
        self._entries += [(self._run.inputs, *each) for each in self._inputs.unsaved()]
        self._entries += self.served.unsaved() + self._ledger.unsaved(self._run)
        if self._entries:
            self._store.append(self._entries)
            self._entries, self._unsaved_replies, self._unsaved_results = [], {}, 0

    def results(
        self,
        component: RunComponent,
        criterion: Criterion,
        keys: Sequence[str],
        *,
        keep_errors: bool,
    ) -> Mapping[str, str]:
        """Return the run's results for these keys, with those that it takes from earlier runs."""
        self.flush()
        collection = component.collections(self._run.id)[criterion]
        found = dict(self._store.get(collection, keys))
        lacking = [key for key in dict.fromkeys(keys) if key not in found]
        for key, text, origin in self.reuse.results(component, criterion, lacking):
            found[key] = text
            if keep_errors or not error_in(text):
                self.served.adopt(component.title, origin.served)
                self._entries.append((collection, key, text))
                self.reuse.count(component.name, component.gives, origin.ground, run=origin.run)
        return found

    async def reply(self, component: RunComponent, request: str) -> Reply | None:
        if request.startswith(SERVED):
            return self._served.get(request)
        if request.startswith(EARLIER):  # the caller checks the model before it uses the reply
            found = await self._find(request.removeprefix(EARLIER), self.reuse.hosted_replies)
            return found and load_record(Reply, found[0])
        self._with_replies.add(component)
        if (unsaved := self._unsaved_replies.get(request)) is not None:
            return unsaved
        own = (self._own,) if self._is_resumed or hash(request) in self._saved_replies else ()
        # A target's outputs are vouched for themselves, under the version that the user states.
        vouched = self.reuse.vouched_replies if component.kind == "judge" else ()
        if not (own or vouched) or (found := await self._find(request, own + vouched)) is None:
            return None
        reply, origin = load_record(Reply, found[0]), found[1]
        if "input_probably_cut" in reply.details:  # release 1.0 stored what is now an error
            return None
        if origin is not self._own:
            self.add_reply(component, request, reply)
            self.reuse.count(component.name, "replies", origin.ground, run=origin.run)
        return reply

    async def _find(self, request: str, origins: tuple[Origin, ...]) -> _Found | None:
        if not origins:
            return None
        loop = asyncio.get_running_loop()
        if origins not in self._lookups:
            loop.call_soon(self._look_up_replies, origins)
        found: asyncio.Future[_Found | None] = loop.create_future()
        self._lookups.setdefault(origins, []).append((request, found))
        return await found

    def _look_up_replies(self, origins: tuple[Origin, ...]) -> None:
        """Answer every call that started in one turn of the loop with one query."""
        waiting = [each for each in self._lookups.pop(origins) if not each[1].done()]
        try:
            entries = self.reuse.find(origins, [request for request, _ in waiting])
            stored = {request: (text, origin) for request, text, origin in entries}
        except Exception as error:
            for _, found in waiting:
                found.set_exception(error)
        else:
            for request, found in waiting:
                found.set_result(stored.get(request))
