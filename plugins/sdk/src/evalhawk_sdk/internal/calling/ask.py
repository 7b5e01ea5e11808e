"""Calls a model, unless the run already holds the reply to the very same request."""

import re
import time
from collections.abc import Awaitable, Callable
from functools import lru_cache, partial
from typing import Any

from evalhawk_kernel import Model, Prompt, Reply, Verdict

from ..records.codec import digest
from ..records.copies import changed
from .context import current_run, note_reuse
from .in_flight import InFlight
from .models import model_name

HOSTED = "a hosted service names the same model"
# Prefixes of a request's key, for `recall`: an earlier run's reply that nobody has vouched for,
# and the model that a service has named to this command.
EARLIER, SERVED = "earlier ", "served "
_ROUTER = re.compile(r"\b(auto|router)\b|^openrouter/", re.I)  # it names the model that it chose


def _reused(reply: Reply) -> Reply:
    return changed(reply, cached=True)


_in_flight = InFlight(_reused)


async def ask(model: Model, prompt: Prompt, repeat: int = 0) -> Reply:
    """Return the model's reply, paying once for each distinct request and repeat."""
    fingerprint = model.fingerprint
    request = digest(fingerprint, prompt, repeat)
    service = fingerprint if getattr(model, "hosted", False) is True else None
    call = partial(model.complete, prompt)
    if not prompt.logprobs:
        call = partial(_recall_wider, model, prompt, repeat)
    source = "" if _is_router(model_name(model)) else fingerprint
    return await reply_once(request, call, service, source=source)


async def _recall_wider(model: Model, prompt: Prompt, repeat: int) -> Reply:
    """An adapter that gains a score of its own stops asking for log-probabilities."""
    wider = digest(model.fingerprint, changed(prompt, logprobs=True), repeat)
    if (stored := await current_run().recall(wider)) is not None:
        return changed(stored, tokens=(), cached=True)
    return await model.complete(prompt)


@lru_cache
def _is_router(name: str) -> bool:
    return bool(_ROUTER.search(name))


@lru_cache
def _shortened(source: str) -> str:
    return digest(source)[:8]


def reply_once(
    request: str,
    call: Callable[[], Awaitable[Reply]],
    service: str | None = None,
    *,
    source: str = "",
) -> Awaitable[Reply]:
    """Return the reply that is stored or in flight under the key `request`, or else call.

    `service` identifies a hosted model, whose earlier replies hold while it has the same name.
    `source` identifies what is asked, which must name one model throughout a run.
    """

    async def recall_or_call() -> Reply:
        run = current_run()
        if (stored := await run.recall(request)) is not None:
            return _reused(stored)
        started = time.perf_counter()
        reply = await (call() if service is None else _from_service(request, call, service))
        if reply.latency is None:
            reply = changed(reply, latency=time.perf_counter() - started)
        if source and reply.model:
            reply = changed(reply, source=_shortened(source))
        run.remember(request, reply)
        return reply

    return _in_flight.share_one(request, recall_or_call)


async def _from_service(request: str, call: Callable[[], Awaitable[Reply]], service: str) -> Reply:
    earlier = await current_run().recall(EARLIER + request)
    if earlier is None or not earlier.model:
        return await call()
    fresh: list[Reply] = []

    async def name_the_model() -> Reply:
        fresh.append(await call())
        return Reply(text="", model=fresh[0].model)

    served = await reply_once(SERVED + service, name_the_model)
    if fresh:
        return fresh[0]
    if served.model != earlier.model:
        return await call()
    note_reuse("replies", HOSTED)
    return _reused(earlier)


def with_reply(verdict: Verdict, reply: Reply, criteria: int = 1) -> Verdict:
    """Return the verdict with the reply's text, usage and details.

    When one reply answered several `criteria`, each verdict bears an equal share of its cost.
    """
    if criteria > 1:
        reply = _share_of(reply, criteria)
    return changed(
        verdict,
        details={**reply.details, **verdict.details},
        raw=reply.text,
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        cost=reply.cost,
        charges=reply.charges,
        latency=reply.latency,
        batch_size=reply.batch_size,
        cached=reply.cached,
    )


def _share_of(reply: Reply, parts: int) -> Reply:
    def share(amount: Any) -> Any:
        if amount is None:
            return None
        return amount / parts if isinstance(amount, float) else round(amount / parts)

    charges = (changed(c, calls=c.calls / parts, cost=share(c.cost)) for c in reply.charges)
    usage = {
        name: share(getattr(reply, name)) for name in ("input_tokens", "output_tokens", "cost")
    }
    return changed(reply, charges=tuple(charges), **usage)
