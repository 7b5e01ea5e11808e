"""Reads completions, and the errors that only these services have."""

import re
from typing import Any, Literal

from evalhawk_http import Failure, Prices, Response
from evalhawk_kernel import CallError, Reply, Token

from ._messages import text_of

# A verdict usually comes first, so later tokens keep fewer alternatives, to save space.
_LEADING_TOKENS = 32
_LATER_RIVALS = 5

_Finish = Literal["stop", "length", "filtered", "refused"]
_FINISHES: dict[Any, _Finish] = {
    "length": "length",
    "model_length": "length",
    "max_tokens": "length",
    "content_filter": "filtered",
    "refusal": "refused",
}
_FILTER_CODES = {"content_filter", "content_policy_violation", "invalid_prompt"}
_OVERLONG = re.compile(
    r"context.(length|size|window)|(prompt|input) is too long|too many tokens", re.I
)


def find_error(body: Any) -> Any:
    """Return the error that a 200 holds, if any."""
    try:
        if error := body.get("error") or body["choices"][0].get("error"):
            return error
        if body["choices"][0].get("finish_reason") in ("error", "abort"):
            return "the server failed while generating"
    except (AttributeError, LookupError, TypeError):
        return {"message": f"the reply is not a completion: {body}", "type": "invalid_reply"}
    return None


def row_error(failure: Failure) -> CallError | None:
    """Return the error for a failure that its row's content caused, which no retry would mend."""
    flagged = failure.status == 403 and re.search(r"flagged|moderation", failure.message, re.I)
    if flagged or failure.code in _FILTER_CODES:
        cause = f"The service's content filter blocked the prompt{_filter_findings(failure.body)}"
        return CallError(f"{cause}: {failure}", "filtered")
    words = f"{failure.type} {failure.code} {failure.message}"
    if failure.status in (400, 413, 422, 500) and _OVERLONG.search(words):
        return CallError(f"The input is too long for the model's context: {failure}")
    if failure.status == 500 and "image input is not supported" in failure.message:
        return CallError(f"The model takes no images: {failure}")
    return None


def _filter_findings(body: Any) -> str:
    """Return the categories for which Azure blocked a prompt."""
    try:
        results = body["error"]["innererror"]["content_filter_result"]
        names = [name for name, result in results.items() if result["filtered"]]
    except (AttributeError, LookupError, TypeError):
        return ""
    return f" ({', '.join(filter(str.isidentifier, names))})" if names else ""


def read_reply(response: Response, details: dict[str, Any], prices: Prices) -> Reply:
    try:
        return _read_reply(response, details, prices)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise CallError("The server's reply is not shaped like a completion.") from error


def _read_reply(response: Response, details: dict[str, Any], prices: Prices) -> Reply:
    choice = response.json["choices"][0]
    finish: _Finish = _FINISHES.get(choice.get("finish_reason"), "stop")
    tokens = _tokens(choice.get("logprobs"))
    if (message := choice.get("message")) is None:
        text = text_of(choice["text"] if finish == "stop" else choice.get("text"))
    else:
        text = text_of(message.get("content"))
        if (refusal := message.get("refusal")) and not text:
            text, finish, tokens = str(refusal), "refused", ()
        if reasoning := message.get("reasoning") or message.get("reasoning_content"):
            details["reasoning"] = reasoning
            tokens = _after_reasoning(tokens, text)
    usage = response.json.get("usage") or {}
    asked, written = usage.get("prompt_tokens"), usage.get("completion_tokens")
    asked, written = (
        asked if type(asked) is int else None,
        written if type(written) is int else None,
    )
    cost = usage.get("cost")
    cost = float(cost) if isinstance(cost, int | float) and 0 <= cost < 1e6 else None
    if prices.known:
        cost = _priced(usage, asked, written, cost, prices)
    return Reply(
        text=text,
        finish=finish,
        tokens=tokens,
        input_tokens=asked,
        output_tokens=written,
        cost=cost,
        latency=response.latency,
        details=details,
    )


def _priced(
    usage: Any, asked: int | None, written: int | None, charged: float | None, prices: Prices
) -> float | None:
    total, cached = usage.get("total_tokens"), usage.get("prompt_tokens_details")
    if asked is not None and written is not None and type(total) is int:
        written = max(written, total - asked)  # some services bill thinking but count it apart
    cached = cached.get("cached_tokens") if isinstance(cached, dict) else 0
    return prices.cost(
        asked, written, cache_read=cached if type(cached) is int else 0, charged=charged
    )


def _tokens(logprobs: Any) -> tuple[Token, ...]:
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
    pairs = top.items() if isinstance(top, dict) else [(e["token"], e["logprob"]) for e in top]
    alternatives: dict[str, float] = {}
    for text, logprob in pairs:
        # Different tokens can read alike. Servers list the likeliest first.
        if type(text) is str and logprob is not None and logprob <= 0.01:
            alternatives.setdefault(text, logprob)
    return alternatives


def _after_reasoning(tokens: tuple[Token, ...], text: str) -> tuple[Token, ...]:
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
