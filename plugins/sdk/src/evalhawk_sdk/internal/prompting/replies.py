"""Tells whether a model finished its reply, and where in it the answer stands."""

from evalhawk_kernel import ErrorKind, Reply, Verdict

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
