"""Hands one job's batches to workers, and delivers each result exactly once."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable
from itertools import count
from typing import Any

import attrs

from evalhawk_kernel import Batch, Charge, FatalError, Job, Reply
from evalhawk_sdk import register_secret
from evalhawk_sdk.internal.calling.gathering import GRACE
from evalhawk_sdk.internal.records.codec import dump_record, load_record

from ._channel import Message
from ._cluster import Cluster, Link

_TICK = 0.25
_QUIET_WAIT = 2.0  # seconds without a worker before the user is told
_MOST_LOSSES = 3  # once this many workers have died on one batch, it is probably the cause
_numbers = count()  # never reused, so a late result of one job cannot pass for another's


@attrs.define
class _Call:
    batch: Batch
    link: Link | None = None
    losses: int = 0


class Dispatch:
    """A free slot goes to the worker with the fewest batches, so a slow one holds up no other."""

    def __init__(
        self, cluster: Cluster, job: Job, key: str, recipe: bytes, *, per_worker: bool
    ) -> None:
        self._cluster, self._job, self._key, self._recipe = cluster, job, key, recipe
        self._per_worker = per_worker
        self._unsent: deque[_Call] = deque()
        self._sent: dict[int, _Call] = {}
        self._load: Counter[Link] = Counter()
        self._answering: set[asyncio.Task[None]] = set()
        self._is_exhausted = False
        self._error: BaseException | None = None
        self._deadline = float("inf")
        self._finished = asyncio.Event()

    async def run(self, first: Batch) -> None:
        self._unsent.append(_Call(first))
        self._cluster.listener = self
        try:
            self._step()
            await self._supervise()
        finally:
            self._cluster.listener = None
            for link in self._cluster.links:
                if self._load[link]:
                    link.channel.send("cancel")
            for task in self._answering:
                task.cancel()
        if self._error is not None:
            raise self._error

    async def _supervise(self) -> None:
        cluster, without_workers = self._cluster, 0.0
        while not self._finished.is_set() and time.monotonic() < self._deadline:
            try:
                await asyncio.wait_for(self._finished.wait(), _TICK)
            except TimeoutError:
                without_workers = 0.0 if cluster.links else without_workers + _TICK
            if without_workers >= cluster.wait:
                cause = f" ({cluster.last_error})" if cluster.last_error else ""
                raise FatalError(
                    f"The Dask cluster at {cluster.address} has had no worker for "
                    f"{cluster.wait:g} s{cause}. Check that the scheduler and its workers are "
                    "running, or raise the executor's 'wait'."
                )
            if without_workers >= _QUIET_WAIT and not cluster.is_local:
                self._job.context.inform(
                    f"The Dask cluster at {cluster.address} has no workers. "
                    f"Waiting up to {cluster.wait:g} s for one."
                )

    def joined(self) -> None:
        self._step()

    def received(self, link: Link, messages: list[Message]) -> None:
        for message in messages:
            self._guarded(self._handle, link, message)
        self._step()

    def lost(self, link: Link) -> None:
        unfinished = [
            self._take_sent(n) for n, call in list(self._sent.items()) if call.link is link
        ]
        for call in unfinished:
            call.losses += 1
            self._unsent.append(call)
        if any(call.losses >= _MOST_LOSSES for call in unfinished):
            self.fail(
                FatalError(
                    f"{_MOST_LOSSES} Dask workers died in turn on the same rows. The judge or "
                    "target may be crashing, or out of memory. See the workers' output, or run "
                    "with --executor local."
                )
            )
        elif unfinished:
            self._job.context.inform(
                f"Lost the Dask worker {link.address}. Its unfinished calls are made again."
            )
        self._step()

    def fail(self, error: BaseException) -> None:
        if self._error is None:
            self._error, self._deadline = error, time.monotonic() + GRACE

    def _guarded(self, action: Callable[..., None], *arguments: Any) -> None:
        try:
            action(*arguments)
        except Exception as error:
            self.fail(error)

    def _step(self) -> None:
        if self._error is None:
            self._guarded(self._fill_slots)
        if not self._sent and (self._error or (self._is_exhausted and not self._unsent)):
            self._finished.set()

    def _fill_slots(self) -> None:
        links, slots = self._cluster.links, self._job.context.concurrency
        if len(links) > slots and not self._per_worker:
            self._job.context.inform(
                f"Only {slots} of the Dask workers can be busy at once. Raise --concurrency, or "
                "set the executor's concurrency_per_worker."
            )
        while links and len(self._sent) < slots * (len(links) if self._per_worker else 1):
            if not self._unsent:
                if self._is_exhausted or (batch := next(self._job.batches, None)) is None:
                    self._is_exhausted = True
                    return
                self._unsent.append(_Call(batch))
            call, number = self._unsent.popleft(), next(_numbers)
            link = call.link = min(links, key=self._load.__getitem__)
            if self._key not in link.built:
                link.built.add(self._key)
                link.channel.send("build", self._key, self._recipe)
            self._sent[number] = call
            self._load[link] += 1
            link.channel.send("run", number, self._key, call.batch, slots)

    def _take_sent(self, number: int) -> _Call:
        call = self._sent.pop(number)
        assert call.link is not None
        self._load[call.link] -= 1
        return call

    def _handle(self, link: Link, message: Message) -> None:
        context = self._job.context
        match message:
            case "done", number, results if number in self._sent:
                batch = self._take_sent(number).batch
                self._job.deliver(batch, [load_record(kind, text) for kind, text in results])
            case "failed", number, kind, text if number in self._sent:
                self._take_sent(number)
                raise (kind or FatalError)(f"{text} (On the Dask worker {link.address}.)")
            case "ask", question, method, arguments:
                task = asyncio.create_task(self._answer(link, question, method, arguments))
                self._answering.add(task)
                task.add_done_callback(self._answering.discard)
            case "secret", secret:
                register_secret(secret)
            case "remember", request, text:
                context.remember(request, load_record(Reply, text))
            case "charged", text, is_known, was_open:
                if charged := getattr(context, "charged", None):
                    charged(load_record(Charge, text), is_known, was_open)
            case "tell", method, arguments:
                getattr(context, method)(*arguments)

    async def _answer(self, link: Link, question: int, method: str, arguments: Message) -> None:
        try:
            value = await getattr(self._job.context, method)(*arguments)
        except Exception as error:
            self.fail(error)
        else:
            packed = dump_record(value) if isinstance(value, Reply) else value
            link.channel.send("answer", question, packed)
