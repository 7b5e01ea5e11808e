"""A run's state on one worker: its built judges, and their calls in flight."""

import asyncio
import contextlib
import pickle
import threading
from collections.abc import Coroutine
from itertools import count
from typing import Any

import attrs

from evalhawk_kernel import Batch, Charge, EvalhawkError, InputError, PluginError, Reply, Worker
from evalhawk_sdk import redact
from evalhawk_sdk.internal.calling.context import running
from evalhawk_sdk.internal.messages.secrets import secrets_in
from evalhawk_sdk.internal.records.codec import dump_record, load_record

from ._channel import Channel, Message


class Session:
    """It has its own thread and loop, so a slow build or call cannot stop Dask's heartbeat."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._context = _RemoteContext(channel)
        self._built: dict[str, tuple[asyncio.Task[Worker], contextlib.AsyncExitStack]] = {}
        self._calls: set[asyncio.Task[None]] = set()
        self._releases: list[asyncio.Task[None]] = []
        self._closing = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._main, name="evalhawk-session", daemon=True).start()

    def receive(self, messages: list[Message]) -> None:
        with contextlib.suppress(RuntimeError):  # the session has ended
            self._loop.call_soon_threadsafe(self._handle, messages)

    def _main(self) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._until_closed())
        finally:
            self._channel.finish()

    async def _until_closed(self) -> None:
        await self._closing.wait()
        self._cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        for key in list(self._built):
            self._release(key)
        await asyncio.gather(*self._releases)

    def _handle(self, messages: list[Message]) -> None:
        for message in messages:
            match message:
                case "answer", question, value:
                    self._context.answer(question, value)
                case "run", number, key, batch, slots:
                    self._context.concurrency = slots
                    call = self._start(self._run(number, self._built[key][0], batch))
                    self._calls.add(call)
                    call.add_done_callback(self._calls.discard)
                case "build", key, recipe:
                    stack = contextlib.AsyncExitStack()
                    self._built[key] = self._start(self._build(recipe, stack)), stack
                case "release", key:
                    self._release(key)
                case ("cancel",):
                    self._cancel()
                case ("close",):
                    self._closing.set()

    def _start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        with running(self._context):
            return asyncio.create_task(work)

    def _cancel(self) -> None:
        for call in self._calls:
            call.cancel()

    def _release(self, key: str) -> None:
        self._releases.append(self._start(self._close(*self._built.pop(key))))

    async def _close(self, build: asyncio.Task[Worker], stack: contextlib.AsyncExitStack) -> None:
        await asyncio.gather(build, return_exceptions=True)
        try:
            await stack.aclose()
        except Exception as error:
            self._context.warn(f"Closing a component failed: {error!r}")

    async def _build(self, recipe: bytes, stack: contextlib.AsyncExitStack) -> Worker:
        await asyncio.gather(*self._releases)  # free one model before loading the next
        try:
            return await stack.enter_async_context(pickle.loads(recipe)())
        except Exception as error:
            raise PluginError(
                f"A Dask worker could not build the judge or target. {_described(error)} "
                "Every worker needs the same packages as this machine, and your own files at "
                "the same paths or installed as a package."
            ) from error

    async def _run(self, number: int, build: asyncio.Task[Worker], batch: Batch) -> None:
        try:
            worker = await asyncio.shield(build)
            results = [_packed(result) for result in await worker(batch, self._context)]
        except Exception as error:
            kinds = (kind for kind in (InputError, PluginError) if isinstance(error, kind))
            self._channel.send("failed", number, next(kinds, None), _described(error))
        else:
            _name_secrets(self._channel, "".join(text for _, text in results))
            self._channel.send("done", number, results)


def _described(error: Exception) -> str:
    """Only this process knows the keys in its environment, so all text is redacted here."""
    is_ours = isinstance(error, EvalhawkError)
    return redact(str(error) if is_ours else f"{type(error).__name__}: {error}.")


def _name_secrets(channel: Channel, text: str) -> None:
    """Judges need a leaked key as it is, so the run's process is told what to mask in its store."""
    for secret in secrets_in(text):
        channel.send("secret", secret)


def _packed(result: Any) -> tuple[type, str]:
    """Send what the store would keep, since `details` may hold objects that cannot be pickled."""
    if result.error is not None:
        result = attrs.evolve(result, reason=redact(result.reason))
    return type(result), dump_record(result)


class _RemoteContext:
    """The `RunContext` of calls on a worker. It passes everything on to the run's own."""

    def __init__(self, channel: Channel) -> None:
        self.concurrency = 1
        self._channel = channel
        self._numbers = count()
        self._questions: dict[int, asyncio.Future[Any]] = {}
        self._told: set[str] = set()

    def answer(self, question: int, value: Any) -> None:
        if (waiting := self._questions.get(question)) and not waiting.done():
            waiting.get_loop().call_soon_threadsafe(_settle, waiting, value)

    async def _ask(self, method: str, *arguments: Any) -> Any:
        question = next(self._numbers)
        waiting = self._questions[question] = asyncio.get_running_loop().create_future()
        self._channel.send("ask", question, method, arguments)
        try:
            return await waiting
        finally:
            del self._questions[question]

    async def recall(self, request: str, /) -> Reply | None:
        text = await self._ask("recall", request)
        return None if text is None else load_record(Reply, text)

    def remember(self, request: str, reply: Reply, /) -> None:
        _name_secrets(self._channel, text := dump_record(reply))
        self._channel.send("remember", request, text)

    async def pace(self) -> None:
        await self._ask("pace")

    async def spend(self, dollars: float, /) -> bool:
        return await self._ask("spend", dollars)

    async def opening(self, model: str, /) -> str | None:
        return await self._ask("opening", model)

    def charged(self, charge: Charge, is_known: bool, was_open: bool, /) -> None:
        self._channel.send("charged", dump_record(charge), is_known, was_open)

    def reusing(self, what: str, ground: str, number: int, /) -> None:
        self._channel.send("tell", "reusing", (what, ground, number))

    def retrying(self, cause: str, delay: float, /) -> None:
        self._channel.send("tell", "retrying", (redact(cause), delay))

    def inform(self, message: str, /) -> None:
        self._tell_once("inform", message)

    def warn(self, message: str, /) -> None:
        self._tell_once("warn", message)

    def _tell_once(self, method: str, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            self._channel.send("tell", method, (redact(message),))


def _settle(waiting: asyncio.Future[Any], value: Any) -> None:
    """A synchronous judge may be waiting on a loop of its own, in another thread."""
    if not waiting.done():
        waiting.set_result(value)
