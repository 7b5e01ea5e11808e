"""Keeps a link open to each worker of a cluster, as workers come and go."""

import asyncio
import contextlib
import pickle
import re
from collections.abc import Awaitable
from typing import Any, Protocol

import attrs
from distributed import Security, rpc
from distributed.comm.core import connect

from evalhawk_kernel import FatalError, PluginError
from evalhawk_sdk import current_run

from ._channel import Channel, Message
from ._handlers import RELAY, SERVE, add_to_scheduler, add_to_worker
from ._local import LocalWorkers

_POLL = 0.5  # seconds between looks for workers
_FAST_POLL = 0.05  # while local workers are starting
_CONNECT_SECONDS = 10.0
_CLOSE_SECONDS = 5.0


@attrs.define(eq=False)
class Link:
    """An open connection to one worker."""

    address: str
    channel: Channel
    built: set[str] = attrs.Factory(set[str])  # the keys of the components it has built


class Listener(Protocol):
    """Hears of workers that join or are lost, and of their messages."""

    def joined(self) -> None: ...
    def received(self, link: Link, messages: list[Message]) -> None: ...
    def lost(self, link: Link) -> None: ...
    def fail(self, error: BaseException) -> None: ...


class Cluster:
    """A scheduler and its workers, which are started here unless an address is given."""

    def __init__(self, wait: float) -> None:
        self.wait = wait
        self.links: list[Link] = []
        self.listener: Listener | None = None  # the job in progress
        self.last_error = ""  # why the last look for workers failed
        self._local: LocalWorkers | None = None
        self._stack = contextlib.AsyncExitStack()
        self._connections: dict[str, asyncio.Task[None]] = {}
        self._watching: asyncio.Task[None] | None = None

    @property
    def is_local(self) -> bool:
        return self._local is not None

    async def start(self, address: str | None, workers: int | None) -> None:
        if address is None:
            self._local = LocalWorkers(workers)
            current_run().inform(f"Starting local Dask workers: {self._local.size}")
            address = await self._local.start(self._stack)
        self.address = address
        timeout = min(self.wait, _CONNECT_SECONDS)
        try:
            security = self._local.security if self._local else Security()
            self._options = security.get_connection_args("client")
            # Not a `Client`: there are no tasks to track, and it asks the system's UUID daemon.
            self._scheduler: Any = await self._stack.enter_async_context(
                rpc(address, timeout=timeout, connection_args=self._options)
            )
            await self._scheduler.ncores()
        except Exception as error:
            raise FatalError(
                f"No Dask scheduler answers at {address} ({error}). Start one with "
                "`dask scheduler`, or check the executor's 'address'."
            ) from error
        if not self.is_local:
            await _add_handler(
                self._scheduler.run_function(function=pickle.dumps(add_to_scheduler)),
                RELAY,
                f"scheduler {address}",
            )
        self._watching = asyncio.create_task(self._watch())

    def release(self, key: str) -> None:
        for link in self.links:
            if key in link.built:
                link.built.remove(key)
                link.channel.send("release", key)

    async def close(self) -> None:
        """Let the workers close their judges, then stop whatever this run started."""
        async with self._stack:
            tasks = [*self._connections.values(), *filter(None, [self._watching])]
            try:
                if self._watching:
                    self._watching.cancel()
                for link in self.links:
                    link.channel.send("close")
                if linked := [self._connections[link.address] for link in self.links]:
                    await asyncio.wait(linked, timeout=_CLOSE_SECONDS)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    async def _watch(self) -> None:
        while True:
            try:
                if self._local:
                    self._local.replenish()
                present = await self._scheduler.ncores()
            except Exception as error:  # the job gives up if no worker is left
                self.last_error = f"{type(error).__name__}: {error}"
            else:
                for address, task in list(self._connections.items()):
                    if task.done():
                        del self._connections[address]
                    elif address not in present:  # a machine that vanishes closes no connection
                        task.cancel()
                for address in present.keys() - self._connections.keys():
                    self._connections[address] = asyncio.create_task(self._keep_connected(address))
            is_short = len(self.links) < (self._local.size if self._local else 0)
            await asyncio.sleep(_FAST_POLL if is_short else _POLL)

    async def _keep_connected(self, address: str) -> None:
        try:
            link = Link(address, await self._open(address))
        except PluginError as error:
            self.last_error = str(error)
            if self.listener:
                self.listener.fail(error)
            return
        except Exception as error:
            self.last_error = f"{type(error).__name__}: {error}"
            return
        self.links.append(link)
        try:
            if self.listener:
                self.listener.joined()
            async for messages in link.channel.frames():
                if self.listener:
                    self.listener.received(link, messages)
                else:
                    _pass_on_notices(messages)
        finally:
            link.channel.abort()
            self.links.remove(link)
            if self.listener:
                self.listener.lost(link)

    async def _open(self, worker: str) -> Channel:
        request = {"op": "run", "function": pickle.dumps(add_to_worker)}
        await _add_handler(
            self._scheduler.proxy(msg=request, worker=worker), SERVE, f"worker {worker}"
        )
        address = worker if self.is_local else self.address
        comm = await connect(address, **self._options)
        await comm.write({"op": SERVE} if self.is_local else {"op": RELAY, "worker": worker})
        return Channel(comm)


def _pass_on_notices(messages: list[Message]) -> None:
    """Between jobs, a worker may still warn that closing a judge failed."""
    for kind, *fields in messages:
        if kind == "tell":
            getattr(current_run(), fields[0])(*fields[1])


async def _add_handler(request: Awaitable[Any], handler: str, server: str) -> None:
    """Await a request to add a handler, and refuse a server that could not."""
    try:
        response = await request
    except Exception as error:
        # The scheduler passes a worker's error on as text, in a bare Exception.
        if not re.search("ImportError|ModuleNotFoundError|AttributeError", repr(error)):
            raise
        response = {"exception_text": str(error)}
    if response.get("result") != handler:
        cause = response.get("exception_text", "it has another release")
        raise PluginError(
            f"The Dask {server} cannot run evalhawk ({cause}). Install the same release of "
            "evalhawk, with its dask extra, on the scheduler and on every worker."
        )
