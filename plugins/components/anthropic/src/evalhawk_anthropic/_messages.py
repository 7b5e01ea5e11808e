"""Puts a prompt's turns and images into Anthropic's message format."""

import re
from collections.abc import Mapping
from typing import Any

from evalhawk_http import plain_text
from evalhawk_http.internal.messages import arguments_of, image_bytes, text_of
from evalhawk_kernel import Attachment, InputError, Prompt

_INSTRUCTING = ("system", "developer")


def conversation(prompt: Prompt) -> dict[str, Any]:
    """Return the request's `messages`, and its `system` and `tools` if it has any."""
    if prompt.text is not None or prompt.template_arguments:
        raise InputError(
            "This I/O adapter needs raw text or a chat template's settings, which Anthropic's "
            "API lacks. Use --backend openai, or another adapter."
        )
    system = [_text(turn) for turn in prompt.messages if turn["role"] in _INSTRUCTING]
    spoken = tuple(turn for turn in prompt.messages if turn["role"] not in _INSTRUCTING)
    if not spoken:
        raise InputError("Anthropic's API needs a user turn, and this prompt has none.")
    # The model would continue a last turn of its own, or refuse the request.
    if spoken[-1]["role"] == "assistant":
        turns: list[dict[str, Any]] = [_user(plain_text(Prompt(messages=spoken)))]
    else:
        turns = _turns(spoken)
    if prompt.images:
        last = turns[-1]
        results = [block for block in _blocks(last) if block["type"] == "tool_result"]
        rest = [block for block in _blocks(last) if block["type"] != "tool_result"]
        last["content"] = [*results, *map(_image, prompt.images), *rest]
    request: dict[str, Any] = {"system": "\n\n".join(system)} if system else {}
    if prompt.tools:
        request["tools"] = list(map(_tool, prompt.tools))
    return {**request, "messages": turns}


def _text(turn: Mapping[str, Any]) -> str:
    return text_of(turn.get("content"))


def _user(content: Any) -> dict[str, Any]:
    return {"role": "user", "content": content}


def _blocks(turn: Mapping[str, Any]) -> list[dict[str, Any]]:
    if isinstance(content := turn["content"], str):
        return [{"type": "text", "text": content}] if content else []
    return content


def _turns(spoken: tuple[Mapping[str, Any], ...]) -> list[dict[str, Any]]:
    """The results of one turn's calls must travel together, first in the next user turn."""
    turns: list[dict[str, Any]] = []
    follows_result = False
    for turn in spoken:
        sent = _turn(turn)
        if follows_result and sent["role"] == "user":
            turns[-1]["content"] += _blocks(sent)
        else:
            turns.append(sent)
        follows_result = "tool_call_id" in turn
    return turns


def _turn(turn: Mapping[str, Any]) -> dict[str, Any]:
    text = _text(turn)
    if "tool_call_id" in turn:
        result = {"type": "tool_result", "tool_use_id": _id(turn["tool_call_id"]), "content": text}
        return _user([result])
    if turn["role"] not in ("user", "assistant"):
        return _user(f"{turn['role']}: {text}")
    sent: dict[str, Any] = {"role": turn["role"], "content": text}
    if calls := turn.get("tool_calls"):
        sent["content"] = [*_blocks(sent), *map(_tool_use, calls)]
    return sent


def _id(call_id: str) -> str:
    """Other services' ids hold characters that this one refuses."""
    return re.sub(r"[^\w-]", "_", call_id, flags=re.ASCII)


def _tool_use(call: Mapping[str, Any]) -> dict[str, Any]:
    name = call["function"]["name"]
    return {"type": "tool_use", "id": _id(call["id"]), "name": name, "input": arguments_of(call)}


def _tool(function: Mapping[str, Any]) -> dict[str, Any]:
    described = {key: function[key] for key in ("name", "description") if function.get(key)}
    return {**described, "input_schema": function.get("parameters") or {"type": "object"}}


def _image(image: Attachment) -> dict[str, Any]:
    media_type, data = image_bytes(image)
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}
