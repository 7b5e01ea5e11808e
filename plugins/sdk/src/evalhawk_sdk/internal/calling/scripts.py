"""Drives a target through a row's scripted user turns, one call for each."""

import secrets
from collections.abc import Awaitable, Callable

import attrs

from evalhawk_kernel import Answer, Case, Message

from ..records.conversations import with_reply
from ..records.scripts import later_turns, opening, with_turn
from .members import total

_USAGE = ("input_tokens", "output_tokens", "cost", "latency")


def first_call(case: Case) -> Case:
    """Return what the target is asked first. An app that keeps sessions can go by the id."""
    if not case.scripted_turns:
        return case
    metadata = {"conversation_id": secrets.token_hex(16), **case.metadata}
    return attrs.evolve(opening(case), metadata=metadata)


async def converse(respond: Callable[[Case], Awaitable[Answer]], case: Case) -> Answer:
    """Return one answer that holds all that follows the first scripted turn. An error ends it."""
    talk, answers = first_call(case), list[Answer]()
    start = talk
    for place in (None, *later_turns(case)):
        if place is not None:
            talk = with_turn(talk, case, place)
        answers.append(last := await respond(attrs.evolve(talk, contexts=case.contexts)))
        if last.error:
            break
        talk = with_reply(talk, last)
    last = answers[-1]
    usage = {name: total(getattr(each, name) for each in answers) for name in _USAGE}
    charges = tuple(charge for each in answers for charge in each.charges)
    if any(each.input_tokens and each.cost is None for each in answers):
        usage["cost"] = None
    elif not (charges or all(each.cached for each in answers)) and usage["cost"]:
        usage["cost"] = total(each.cost for each in answers if not each.cached)
    last = attrs.evolve(last, **usage, charges=charges, cached=all(each.cached for each in answers))
    if last.error:
        reason = f"In turn {len(answers)} of {len(later_turns(case)) + 1}: {last.reason}"
        return attrs.evolve(last, reason=reason)
    added: tuple[Message, ...] = talk.messages[len(start.messages) :]
    return attrs.evolve(
        last,
        messages=added,
        tool_calls=talk.tool_calls[len(start.tool_calls) :],
        contexts=tuple(dict.fromkeys(text for each in answers for text in each.contexts)),
    )
