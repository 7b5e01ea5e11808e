"""Reads Ollama's replies."""

from typing import Any

from evalhawk_http import Prices, Response
from evalhawk_http.internal.billing import usage_fields
from evalhawk_http.internal.messages import calls_in
from evalhawk_http.internal.replies import answer_tokens, count, finish_of, model_of, read_tokens
from evalhawk_kernel import CallError, Charge, Reply


def find_error(body: Any) -> Any:
    """Return the error that a 200 holds, if any."""
    if isinstance(body, dict) and not body.keys().isdisjoint(("error", "message", "response")):
        return body.get("error") or (body.get("done") is False and "the reply is not finished")
    # With this code, a server that never sends such replies counts as the wrong route.
    return {"message": f"the reply is not Ollama's: {body}", "code": 404}


def read_charge(body: Any, prices: Prices) -> Charge:
    return prices.charge(count(body.get("prompt_eval_count")), count(body.get("eval_count")))


def read_reply(response: Response, model: str | None) -> Reply:
    try:
        return _read_reply(response, model)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise CallError("The server's reply is not shaped like Ollama's.") from error


def _read_reply(response: Response, model: str | None) -> Reply:
    body = response.json
    message = body.get("message") or {"content": body["response"], "thinking": body.get("thinking")}
    text, calls = str(message.get("content") or ""), calls_in(message)
    tokens, details = read_tokens({"content": body.get("logprobs")}), {}
    if thinking := message.get("thinking"):
        tokens, details = answer_tokens(tokens, text), {"reasoning": thinking}
    return Reply(
        text=text,
        tool_calls=calls,
        finish=finish_of(body.get("done_reason"), has_calls=bool(calls)),
        tokens=tokens,
        model=model or model_of(body),
        latency=response.latency,
        details=details,
        **usage_fields(response.charge),
    )
