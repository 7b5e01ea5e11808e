"""Puts a prompt's turns and images into OpenAI's message format."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from evalhawk_http import data_url, plain_text
from evalhawk_kernel import CallError, InputError, Prompt


def with_images(prompt: Prompt) -> list[Mapping[str, Any]]:
    """Return the messages, with the images added to the last user turn."""
    messages = list(prompt.messages)
    users = [index for index, message in enumerate(messages) if message["role"] == "user"]
    if not users:
        raise CallError("The prompt has images but no user turn to hold them.")
    turn = messages[users[-1]]
    parts = turn["content"]
    if isinstance(parts, str):
        parts = [{"type": "text", "text": parts}] if parts else []
    images = [{"type": "image_url", "image_url": {"url": data_url(each)}} for each in prompt.images]
    messages[users[-1]] = {**turn, "content": [*parts, *images]}
    return messages


def text_of(content: str | Sequence[Any] | None) -> str:
    """Return the text of a message's content, leaving out images and thinking."""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content or () if part.get("type", "text") == "text")


def characters(prompt: Prompt) -> int:
    if prompt.text is not None:
        return len(prompt.text)
    return sum(len(text_of(message.get("content"))) for message in prompt.messages)


def as_completion(prompt: Prompt, template: str) -> Prompt:
    """Return a chat prompt as finished text, inside the user's turn markers."""
    if prompt.text is not None:
        return prompt
    if prompt.template_arguments:
        raise InputError(
            "This I/O adapter needs the server's chat template, which plain completions skip. "
            "Use --backend openai."
        )
    text = plain_text(prompt)
    if len(prompt.messages) > 1 and template == "{prompt}":
        text += "\n\nassistant:"
    return attrs.evolve(prompt, messages=(), text=template.replace("{prompt}", text))
