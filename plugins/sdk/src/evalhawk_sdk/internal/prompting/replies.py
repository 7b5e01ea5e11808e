"""Finds the answer in a model's reply: apart from its reasoning, and only if it was finished."""

import re

from evalhawk_kernel import CallError, ErrorKind, Reply, Verdict

REASONING_TAGS = ("think", "thinking")

_THINK = re.compile(rf"<(/?)(?:{'|'.join(REASONING_TAGS)})>|\[(/?)THINK\]", re.IGNORECASE)
_FINAL_CHANNEL = re.compile(r"<\|channel\|>final\s*(?:<\|constrain\|>\w*\s*)?<\|message\|>")
_BARE_FINAL_CHANNEL = "assistantfinal"  # what a server that drops special tokens leaves of it
_END_MARKER = re.compile(r"<\|\w{1,24}\|>|</s>|<eos>|<end_of_turn>")
_LONGEST_MARKER = 28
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
    if text.startswith("analysis") and _BARE_FINAL_CHANNEL in text:
        text = text.rpartition(_BARE_FINAL_CHANNEL)[2]
    if "<" not in text and "[" not in text:
        return text.strip()
    if len(channels := _FINAL_CHANNEL.split(text)) > 1:
        text = channels[-1]
    elif "<|channel|>analysis" in text:
        raise CallError(_UNFINISHED, "unparsed")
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


def without_end_markers(text: str) -> str:
    """Return the text up to its final space and end-of-turn markers."""
    text = text.rstrip()
    while text.endswith(">"):
        start = text.rfind("<", -_LONGEST_MARKER)
        if start < 0 or not _END_MARKER.fullmatch(text, start):
            break
        text = text[:start].rstrip()
    return text
