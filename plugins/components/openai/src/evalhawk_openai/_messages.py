"""Puts a prompt's turns and images into OpenAI's message format."""

from collections.abc import Mapping
from typing import Any

import attrs

from evalhawk_http import data_url, plain_text
from evalhawk_http.internal.messages import tool_definitions
from evalhawk_kernel import CallError, InputError, Prompt

_TURN_FIELDS = ("role", "content", "name", "tool_calls", "tool_call_id")


def conversation(prompt: Prompt) -> dict[str, Any]:
    """Return the request's `messages`, with the images in the last user turn, and its `tools`."""
    turns = list(map(_turn, prompt.messages))
    if prompt.images:
        if not (users := [turn for turn in turns if turn["role"] == "user"]):
            raise CallError("The prompt has images but no user turn to hold them.")
        parts = users[-1]["content"]
        if isinstance(parts, str):
            parts = [{"type": "text", "text": parts}] if parts else []
        images = [{"type": "image_url", "image_url": {"url": data_url(i)}} for i in prompt.images]
        users[-1]["content"] = [*parts, *images]
    if prompt.tools:
        return {"messages": turns, "tools": tool_definitions(prompt.tools)}
    return {"messages": turns}


def _turn(turn: Mapping[str, Any]) -> dict[str, Any]:
    sent = {name: turn[name] for name in _TURN_FIELDS if name in turn}
    if sent["role"] == "tool":
        sent.pop("name", None)  # logs often add one, which some services refuse
    return sent


def as_completion(prompt: Prompt, template: str) -> Prompt:
    """Return a chat prompt as finished text, inside the user's turn markers."""
    if prompt.text is not None:
        return prompt
    if prompt.template_arguments:
        raise InputError(
            "This I/O adapter needs the server's chat template, which plain completions skip. "
            "Use --backend openai."
        )
    if prompt.tools:
        raise InputError("Plain completions cannot offer a model tools. Use --backend openai.")
    text = plain_text(prompt)
    if len(prompt.messages) > 1 and template == "{prompt}":
        text += "\n\nassistant:"
    return attrs.evolve(prompt, messages=(), text=template.replace("{prompt}", text))
