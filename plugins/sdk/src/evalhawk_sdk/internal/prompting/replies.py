"""Finds the answer in a model's reply: apart from its reasoning, and only if it was finished."""

import re

from evalhawk_kernel import CallError, ErrorKind, Reply, Verdict

from .reasoning import after_reasoning
from .reasoning import without_end_markers as without_end_markers

REASONING_TAGS = ("think", "thinking", "thought")

_THINK = re.compile(rf"<(/?)(?:{'|'.join(REASONING_TAGS)})>|\[(/?)THINK\]", re.IGNORECASE)
_UNFINISHED = "The reply's reasoning never ends, so it holds no answer."
_FINISH_ERRORS: dict[str, tuple[ErrorKind, str]] = {
    "length": ("truncated", "The reply was cut off at the token limit. Raise max_tokens."),
    "filtered": ("filtered", "The provider's content filter blocked the reply."),
    "refused": ("filtered", "The model refused to answer."),
}


def finish_error(reply: Reply) -> Verdict | None:
    """Return the error for a reply that the model did not end by itself."""
    if reply.finish == "stop":
        return None
    unknown = ("truncated", f"The reply ended for an unknown reason, {reply.finish!r}.")
    kind, reason = _FINISH_ERRORS.get(reply.finish, unknown)
    return Verdict(error=kind, reason=reason, raw=reply.text)


def offset_in_reply(text: str, answer: str, offset: int) -> int:
    """Turn an offset into `strip_reasoning(text)` into one into `text`, or -1 if it is lost."""
    return -1 if offset < 0 else text.rfind(answer[offset:])


def strip_reasoning(text: str) -> str:
    """Return the reply without think blocks, end markers and the space around them.

    Reasoning that is never closed raises an "unparsed" `CallError`.
    """
    if (answer := after_reasoning(text, tags_are_read=True)) is None:
        raise CallError(_UNFINISHED, "unparsed")
    text = answer  # a verdict may not come from a think block further on either
    kept: list[str] = []
    position, thinking = 0, False
    for tag in _THINK.finditer(text):
        if tag[1] or tag[2]:
            if not thinking:
                kept.clear()  # the chat template opened this block, so it began with the reply
            position, thinking = tag.end(), False
        elif not thinking:
            kept.append(text[position : tag.start()])
            thinking = True
    if thinking:
        raise CallError(_UNFINISHED, "unparsed")
    return without_end_markers("".join(kept) + text[position:]).lstrip()
