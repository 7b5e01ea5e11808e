"""What chat services' replies have in common: why they ended, and their log-probabilities."""

import re
from operator import itemgetter
from typing import Any, Literal

from evalhawk_kernel import CallError, Token

from .._failure import Failure, excerpt

# A verdict usually comes first, so later tokens keep fewer alternatives, to save space.
_LEADING_TOKENS = 32
_LATER_RIVALS = 5
_text_and_logprob = itemgetter("token", "logprob")

Finish = Literal["stop", "length", "filtered", "refused"]

_CALLING = "tool_calls tool_call function_call tool_use"
_REASONS: dict[Finish, str] = {
    "stop": f"stop stop_sequence end_turn eos eos_token complete completed {_CALLING}",
    "length": "length model_length max_tokens model_context_window_exceeded pause_turn",
    "filtered": "content_filter content_filtered guardrail_intervened sensitive safety "
    "image_safety recitation blocklist prohibited_content spii",
    "refused": "refusal",
}
_FINISHES: dict[str, Finish] = {
    reason: finish for finish, reasons in _REASONS.items() for reason in reasons.split()
}
_OVERLONG = re.compile(
    r"context.(length|limit|size|window)|(prompt|input) is too long|too many tokens", re.I
)


def finish_of(reason: Any, *, has_calls: bool = False) -> Finish:
    """Return what a service's reason for ending a reply means. One not known is a `CallError`."""
    if reason == "stop":
        return reason
    word = str(reason or "stop").partition(":")[0].strip().lower()  # Gemini adds ": DETAIL"
    if word not in _FINISHES:
        raise CallError(
            f"The reply ended for an unknown reason, '{excerpt(str(reason))}', so it may not be "
            "whole. Look the reason up in the server's documentation."
        )
    if word in _CALLING.split() and not has_calls:
        raise CallError("The reply ended in order to call a tool, but holds no call.", "unparsed")
    return _FINISHES[word]


def is_overlong(failure: Failure) -> bool:
    """Whether the server refused an input for being longer than the model's context."""
    words = f"{failure.type} {failure.code} {failure.message}"
    return failure.status in (400, 413, 422, 500) and bool(_OVERLONG.search(words))


def model_of(body: Any) -> str:
    """Return the model as a reply's JSON names it, or ""."""
    name = body.get("model") if isinstance(body, dict) else None
    return name if isinstance(name, str) else ""


def count(value: Any) -> int | None:
    """Return a server's count of tokens, if it is one."""
    return value if type(value) is int else None


def read_tokens(logprobs: Any) -> tuple[Token, ...]:
    """Return the tokens, or none if any is unusable: a gap would shift all that follow it."""
    if not logprobs:
        return ()
    try:
        if content := logprobs.get("content"):
            entries = [(e["token"], e["logprob"], e.get("top_logprobs")) for e in content]
        else:  # parallel lists, from Together and from /completions
            texts = logprobs["tokens"]
            rivals = logprobs.get("top_logprobs") or [None] * len(texts)
            entries = zip(texts, logprobs["token_logprobs"], rivals, strict=True)
        tokens = []
        for text, logprob, top in entries:
            if type(text) is not str or not logprob <= 0.01:  # also false for NaN
                return ()
            alternatives = _alternatives(top) if top else {}
            if len(tokens) >= _LEADING_TOKENS and len(alternatives) > _LATER_RIVALS:
                best = sorted(alternatives.items(), key=lambda pair: -pair[1])
                alternatives = dict(best[:_LATER_RIVALS])
            tokens.append(Token(text=text, logprob=logprob, alternatives=alternatives))
        return tuple(tokens)
    except (AttributeError, LookupError, TypeError, ValueError):
        return ()


def _alternatives(top: Any) -> dict[str, float]:
    pairs = top.items() if isinstance(top, dict) else map(_text_and_logprob, top)
    alternatives: dict[str, float] = {}
    for text, logprob in pairs:
        # Different tokens can read alike. Servers list the likeliest first.
        if type(text) is str and logprob is not None and logprob <= 0.01:
            alternatives.setdefault(text, logprob)
    return alternatives


def answer_tokens(tokens: tuple[Token, ...], text: str) -> tuple[Token, ...]:
    """Drop the tokens of thinking, where "unsafe" may occur without being the verdict."""
    answer = text.strip()
    start = "".join(token.text for token in tokens).rfind(answer) if answer else -1
    if start < 0:
        return ()
    start -= len(text) - len(text.lstrip())
    for index, token in enumerate(tokens):
        start -= len(token.text)
        if start < 0:
            return tokens[index:]
    return ()
