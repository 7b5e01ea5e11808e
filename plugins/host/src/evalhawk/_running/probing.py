"""Asks whether a server still names the model that an unfinished run was using."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

import attrs

from evalhawk_kernel import Answer, Batch, FatalError, Reply, Store, Verdict
from evalhawk_sdk.internal.calling.context import SKIP_SETUP

from .._storage.schema import NO_OUTPUT, RunRecord, error_in
from .components import RunComponent
from .context import BaseJobContext
from .pending import Chunk
from .writer import ResultWriter


@attrs.define(kw_only=True, eq=False)
class Probe(BaseJobContext):
    """The context of one fresh call. It holds what comes back until it is known whose run it is."""

    batch: Batch
    results: Sequence[Verdict | Answer] = ()
    replies: dict[str, Reply] = attrs.Factory(dict[str, Reply])
    skipped_setup: bool = False

    async def recall(self, request: str, /) -> Reply | None:
        if request != SKIP_SETUP:
            return None
        self.skipped_setup = True
        return Reply(text="")

    def remember(self, request: str, reply: Reply, /) -> None:
        self.replies[request] = reply

    def deliver(self, _: Batch, results: Sequence[Verdict | Answer]) -> None:
        self.results = results

    def save(self, writer: ResultWriter, store: Store, run: RunRecord) -> None:
        """Give the run what the call brought, unless it already has a result for that row."""
        component, batch = self.component, self.batch
        collections = [component.collections(run.id)[case.criterion] for case in batch.cases]
        if not store.get(collections[0], batch.keys):
            for request, reply in self.replies.items():
                writer.add_reply(component, request, reply)
            if not self.skipped_setup:
                for collection, result in zip(collections, self.results, strict=True):
                    writer.add_result(component, collection, batch.keys[0], result)

    @property
    def models(self) -> set[str]:
        named = (*self.replies.values(), *(e for e in self.results if isinstance(e, Answer)))
        return {each.model for each in named if each.model}

    @property
    def failure(self) -> str | None:
        return next((each.reason for each in self.results if each.error == "failed"), None)


def probe_batches(
    component: RunComponent, chunks: Callable[[], Iterator[Chunk]], store: Store, run: RunRecord
) -> Iterator[Batch]:
    """Yield a row that needs a call anyway, and then one that has been answered before."""
    collections = component.collections(run.id)

    def rows(*, answered: bool) -> Iterator[Batch]:
        for keys, read in chunks():
            stored = store.get(next(iter(collections.values())), keys)
            for at, key in enumerate(keys):
                fits = key in stored and error_in(stored[key]) != "failed"
                if (fits if answered else key not in stored) and NO_OUTPUT not in read(at).columns:
                    case = read(at).case
                    cases = tuple(attrs.evolve(case, criterion=each) for each in collections)
                    cases = cases if component.adapted.capabilities.multi_criterion else cases[:1]
                    yield Batch(cases=cases, keys=(key,) * len(cases), fresh=True)

    return chain(islice(rows(answered=False), 1), islice(rows(answered=True), 1))


def unconfirmed(component: RunComponent, run: RunRecord, failure: str) -> FatalError:
    return FatalError(
        f"The run '{run.name}' cannot be resumed until {component.title} answers and shows that "
        f"its model is the same. {failure}"
    )
