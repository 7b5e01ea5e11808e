"""Puts a prompt's turns and images into Anthropic's message format."""

import base64
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote_to_bytes

from evalhawk_http import data_url, plain_text
from evalhawk_kernel import Attachment, InputError, Prompt

_INSTRUCTING = ("system", "developer")


def conversation(prompt: Prompt) -> dict[str, Any]:
    """Return the request's `messages`, and its `system` if there is one."""
    if prompt.text is not None or prompt.template_arguments:
        raise InputError(
            "This I/O adapter needs raw text or a chat template's settings, which Anthropic's "
            "API lacks. Use --backend openai, or another adapter."
        )
    system = [_text(turn) for turn in prompt.messages if turn["role"] in _INSTRUCTING]
    spoken = tuple(turn for turn in prompt.messages if turn["role"] not in _INSTRUCTING)
    if not spoken:
        raise InputError("Anthropic's API needs a user turn, and this prompt has none.")
    if spoken[-1]["role"] == "assistant":  # the model would continue it, or refuse the request
        turns: list[dict[str, Any]] = [_user(plain_text(Prompt(messages=spoken)))]
    else:
        turns = [_turn(turn) for turn in spoken]
    if prompt.images:
        words = [{"type": "text", "text": turns[-1]["content"]}] if turns[-1]["content"] else []
        turns[-1] = _user([*map(_image, prompt.images), *words])
    return {"system": "\n\n".join(system), "messages": turns} if system else {"messages": turns}


def _text(turn: Mapping[str, Any]) -> str:
    return plain_text(Prompt(messages=(turn,)))


def _user(content: Any) -> dict[str, Any]:
    return {"role": "user", "content": content}


def _turn(turn: Mapping[str, Any]) -> dict[str, Any]:
    if turn["role"] in ("user", "assistant"):
        return {"role": turn["role"], "content": _text(turn)}
    return _user(f"{turn['role']}: {_text(turn)}")


def _image(image: Attachment) -> dict[str, Any]:
    header, _, data = data_url(image).removeprefix("data:").partition(",")
    if not header.endswith(";base64"):
        data = base64.b64encode(unquote_to_bytes(data)).decode()
    source = {"type": "base64", "media_type": header.partition(";")[0], "data": data}
    return {"type": "image", "source": source}
