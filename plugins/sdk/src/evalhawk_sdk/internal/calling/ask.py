"""Calls a model, unless the run already holds the reply to the very same request."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

import attrs

from evalhawk_kernel import Model, Prompt, Reply, Verdict

from ..records.codec import digest
from .context import current_run
from .in_flight import InFlight


def _reused(reply: Reply) -> Reply:
    return attrs.evolve(reply, cached=True)


_in_flight = InFlight(_reused)


async def ask(model: Model, prompt: Prompt, repeat: int = 0) -> Reply:
    """Return the model's reply, paying once for each distinct request and repeat."""
    request = digest(model.fingerprint, prompt, repeat)
    return await reply_once(request, lambda: model.complete(prompt))


async def reply_once(request: str, call: Callable[[], Awaitable[Reply]]) -> Reply:
    """Return the reply that is stored or in flight under the key `request`, or else call."""

    async def recall_or_call(_: object) -> dict[str, Reply]:
        run = current_run()
        if (stored := await run.recall(request)) is not None:
            return {request: _reused(stored)}
        started = time.perf_counter()
        reply = await call()
        if reply.latency is None:
            reply = attrs.evolve(reply, latency=time.perf_counter() - started)
        run.remember(request, reply)
        return {request: reply}

    return (await _in_flight.share((request,), recall_or_call))[request]


def with_reply(verdict: Verdict, reply: Reply, criteria: int = 1) -> Verdict:
    """Return the verdict with the reply's text, usage and details.

    When one reply answered several `criteria`, each verdict bears an equal share of its cost.
    """

    def share(amount: Any) -> Any:
        if amount is None or criteria == 1:
            return amount
        return amount / criteria if isinstance(amount, float) else round(amount / criteria)

    return attrs.evolve(
        verdict,
        details={**reply.details, **verdict.details},
        raw=reply.text,
        input_tokens=share(reply.input_tokens),
        output_tokens=share(reply.output_tokens),
        cost=share(reply.cost),
        latency=reply.latency,
        cached=reply.cached,
    )
