"""Puts a prompt and its settings into Ollama's request format."""

from collections.abc import Mapping
from typing import Any

from evalhawk_http.internal.messages import arguments_of, image_bytes, text_of, tool_definitions
from evalhawk_kernel import CallError, Prompt

_TOP_LEVEL = ("format", "think", "keep_alive", "tools")
THINKING_SWITCHES = ("think", "thinking", "enable_thinking")


def request_fields(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Place each parameter where Ollama reads it. OpenAI's names for them work too."""
    fields: dict[str, Any] = {"options": dict(parameters.get("options") or {})}
    for name, value in parameters.items():
        if name in _TOP_LEVEL:
            fields[name] = value
        elif name == "reasoning_effort":
            fields["think"] = value != "none" and value
        elif name == "response_format":
            if value.get("type") != "text":
                fields["format"] = value.get("json_schema", {}).get("schema", "json")
        elif name in ("max_tokens", "max_completion_tokens"):
            fields["options"]["num_predict"] = value
        elif name == "stop" and isinstance(value, str):
            fields["options"]["stop"] = [value]
        elif name not in ("options", "chat_template_kwargs"):
            fields["options"][name] = value
    return fields


def content_fields(prompt: Prompt) -> dict[str, Any]:
    """Return the text or turns to send. It reads images, so call it off the event loop."""
    images = {"images": [image_bytes(each)[1] for each in prompt.images]} if prompt.images else {}
    if prompt.text is not None:
        return {"prompt": prompt.text, "raw": True, **images}
    names: dict[str, str] = {}
    turns = [_turn(turn, names) for turn in prompt.messages]
    if images:
        if not (users := [turn for turn in turns if turn["role"] == "user"]):
            raise CallError("The prompt has images but no user turn to hold them.")
        users[-1].update(images)
    tools = {"tools": tool_definitions(prompt.tools)} if prompt.tools else {}
    return {"messages": turns, **tools}


def _turn(turn: Mapping[str, Any], names: dict[str, str]) -> dict[str, Any]:
    """`names` gathers the tools called so far, by id, since a result is known by its tool."""
    role = "system" if turn["role"] == "developer" else turn["role"]
    sent: dict[str, Any] = {"role": role, "content": text_of(turn.get("content"))}
    for call in turn.get("tool_calls") or ():
        names[call["id"]] = name = call["function"]["name"]
        function = {"name": name, "arguments": arguments_of(call)}
        sent.setdefault("tool_calls", []).append({"id": call["id"], "function": function})
    if (answered := turn.get("tool_call_id")) in names:
        sent |= {"tool_call_id": answered, "tool_name": names[answered]}
    return sent
