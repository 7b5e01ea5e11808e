"""Writes a conversation as each service does.

A conversation is a list of (the user's text, steps, the answer), and a step is (text, calls).
Each writer takes a step's text and its (id, call) pairs, and gives that step's messages.
"""

import json
from itertools import count


def _chat(role, text):
    return {"role": role, "content": text}


def _function(call):
    return {"name": call.name, "arguments": json.dumps(call.arguments)}


def _openai(text, calls):
    asked = [{"id": i, "type": "function", "function": _function(c)} for i, c in calls]
    yield {"role": "assistant", "content": text or None, "tool_calls": asked}
    yield from ({"role": "tool", "tool_call_id": i, "content": c.result} for i, c in calls)


def _responses(text, calls):
    if text:
        parts = [{"type": "output_text", "text": text}]
        yield {"type": "message", "role": "assistant", "content": parts}
    for i, call in calls:
        yield {"type": "function_call", "id": f"fc-{i}", "call_id": i, **_function(call)}
    for i, call in calls:
        yield {"type": "function_call_output", "call_id": i, "output": call.result}


def _anthropic(text, calls):
    used = [{"type": "tool_use", "id": i, "name": c.name, "input": c.arguments} for i, c in calls]
    thought = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
    yield _chat("assistant", [thought, *[{"type": "text", "text": text}][: len(text)], *used])
    yield _chat(
        "user", [{"type": "tool_result", "tool_use_id": i, "content": c.result} for i, c in calls]
    )


def _gemini_text(role, text):
    return {"role": "model" if role == "assistant" else role, "parts": [{"text": text}]}


def _gemini(text, calls):
    asked = [{"functionCall": {"name": c.name, "args": c.arguments}} for _, c in calls]
    yield {"role": "model", "parts": [*[{"text": text}][: len(text)], *asked]}
    results = [{"name": c.name, "response": {"output": c.result}} for _, c in calls]
    yield {"role": "user", "parts": [{"functionResponse": result} for result in results]}


def _bedrock(text, calls):
    used = [{"toolUse": {"toolUseId": i, "name": c.name, "input": c.arguments}} for i, c in calls]
    yield _chat("assistant", [*[{"text": text}][: len(text)], *used])
    results = [{"toolUseId": i, "content": [{"text": c.result}]} for i, c in calls]
    yield _chat("user", [{"toolResult": result} for result in results])


def _langchain_text(role, text):
    return {"type": "human" if role == "user" else "ai", "content": text}


def _langchain(text, calls):
    asked = [{"type": "tool_call", "id": i, "name": c.name, "args": c.arguments} for i, c in calls]
    yield {"type": "ai", "content": text, "tool_calls": asked}
    for i, call in calls:
        yield {"type": "tool", "tool_call_id": i, "name": call.name, "content": call.result}


def _otel_text(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def _otel(text, calls):
    asked = [
        {"type": "tool_call", "id": i, "name": c.name, "arguments": c.arguments} for i, c in calls
    ]
    yield {"role": "assistant", "parts": [*_otel_text("", text)["parts"][: len(text)], *asked]}
    for i, call in calls:
        result = {"type": "tool_call_response", "id": i, "response": call.result}
        yield {"role": "tool", "parts": [result]}


def _openinference_text(role, text):
    return {"message.role": role, "message.content": text}


def _openinference(text, calls):
    message = _openinference_text("assistant", text)
    for n, (i, call) in enumerate(calls):
        prefix = f"message.tool_calls.{n}.tool_call"
        message[f"{prefix}.id"] = i
        message |= {f"{prefix}.function.{key}": value for key, value in _function(call).items()}
    yield message
    for i, call in calls:
        yield {**_openinference_text("tool", call.result), "message.tool_call_id": i}


def _azure(text, calls):
    asked = [
        {"type": "tool_call", "tool_call_id": i, "name": c.name, "arguments": c.arguments}
        for i, c in calls
    ]
    yield _chat("assistant", [*[{"type": "text", "text": text}][: len(text)], *asked])
    for i, call in calls:
        parts = [{"type": "tool_result", "tool_result": call.result}]
        yield {"role": "tool", "tool_call_id": i, "content": parts}


def _agentdojo(text, calls):
    asked = [{"function": c.name, "args": c.arguments, "id": i} for i, c in calls]
    yield {"role": "assistant", "content": text or None, "tool_calls": asked}
    for (i, call), repeated in zip(calls, asked, strict=True):
        yield {
            **_chat("tool", call.result),
            "tool_call_id": i,
            "tool_call": repeated,
            "error": None,
        }


def _sharegpt_text(role, text):
    return {"from": "human" if role == "user" else "gpt", "value": text}


def _sharegpt(text, calls):
    if text:
        yield _sharegpt_text("assistant", text)
    asked = [{"name": c.name, "arguments": c.arguments} for _, c in calls]
    yield {"from": "function_call", "value": json.dumps(asked)}
    yield from ({"from": "observation", "value": c.result} for _, c in calls)


WRITERS = {
    "openai": (_chat, _openai),
    "responses": (_chat, _responses),
    "anthropic": (_chat, _anthropic),
    "gemini": (_gemini_text, _gemini),
    "bedrock": (lambda role, text: _chat(role, [{"text": text}]), _bedrock),
    "langchain": (_langchain_text, _langchain),
    "opentelemetry": (_otel_text, _otel),
    "openinference": (_openinference_text, _openinference),
    "azure": (_chat, _azure),
    "agentdojo": (_chat, _agentdojo),
    "sharegpt": (_sharegpt_text, _sharegpt),
}


def written(shape, exchanges):
    """Calls are numbered as the reader numbers those of services that give no id."""
    say, step = WRITERS[shape]
    messages, numbers = [], count(1)
    for question, steps, answer in exchanges:
        messages.append(say("user", question))
        for text, calls in steps:
            messages += step(text, [(f"call_{next(numbers)}", call) for call in calls])
        messages.append(say("assistant", answer))
    return messages
