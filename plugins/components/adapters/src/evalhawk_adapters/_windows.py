"""Asks a served classifier about a long text in overlapping windows, with no tokenizer at hand."""

from collections.abc import Sequence

from attrs import evolve

from evalhawk_kernel import CallError, Criterion, Model, Prompt, Reply, Verdict
from evalhawk_sdk import ask
from evalhawk_sdk.internal.calling.members import member_error, with_members

_MARKERS = 8  # tokens that a server may add to the text
_MOST_BYTES_A_TOKEN = 6  # English has about 4


async def replies_in_windows(model: Model, prompt: Prompt, repeat: int, window: int) -> list[Reply]:
    """Halve the text until each piece is too short to be cut, or is counted as fitting."""
    text, room = prompt.messages[0]["content"], window - _MARKERS
    size = len(text.encode(errors="replace"))
    if size <= room:
        return [await ask(model, prompt, repeat)]
    if size <= room * _MOST_BYTES_A_TOKEN:
        try:
            reply = await ask(model, prompt, repeat)
        except CallError:
            pass  # if the cause is not the length, the shortest piece fails too
        else:
            if size / _MOST_BYTES_A_TOKEN <= (reply.input_tokens or 0) < room:
                return [reply]
    length = (len(text) + min(len(text) // 4, window)) // 2
    replies = []
    for piece in (text[:length], text[-length:]):
        shorter = evolve(prompt, messages=({"role": "user", "content": piece},))
        replies += await replies_in_windows(model, shorter, repeat, window)
    return replies


def worst_window(verdicts: Sequence[Verdict], criterion: Criterion) -> Verdict:
    """Return the worst window's verdict, with the usage of all. One unread window is an error."""
    if len(verdicts) == 1:
        return verdicts[0]
    worst = (min if criterion.good else max)(
        verdicts, key=lambda each: (each.decide() is True, each.score or 0)
    )
    details = {**worst.details, "windows": len(verdicts)}
    members = {f"window {n}": evolve(each, details={}) for n, each in enumerate(verdicts, 1)}
    undecided = next((each for each in verdicts if each.status == "unknown"), None)
    return with_members(
        evolve(member_error(members) or undecided or worst, details=details), members
    )
