"""A prompt's turns and images, in the plain forms that many services take."""

import base64
import mimetypes
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evalhawk_kernel import Attachment, CallError, Prompt


def plain_text(prompt: Prompt) -> str:
    """Return a lone turn's text, or several turns as `role: text` paragraphs."""
    if prompt.text is not None:
        return prompt.text
    if len(prompt.messages) == 1:
        return _text(prompt.messages[0])
    return "\n\n".join(f"{turn['role']}: {_text(turn)}" for turn in prompt.messages)


def _text(turn: Mapping[str, Any]) -> str:
    text = text_of(turn.get("content"))
    for call in turn.get("tool_calls") or ():
        written = f"{call['function']['name']}({call['function']['arguments']})"
        text = f"{text}\n{written}" if text else written
    return text


def text_of(content: str | Sequence[Any] | None) -> str:
    """Return the text of a message's content, leaving out images and thinking."""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content or () if part.get("type", "text") == "text")


def data_url(image: Attachment) -> str:
    """Return an image as a `data:` URL. It reads a file, so call it off the event loop."""
    if image.uri.startswith("data:"):
        return image.uri
    try:
        content = Path(image.uri).read_bytes()
    except OSError as error:
        raise CallError(f"Cannot read the image {image.uri}: {error.strerror}.") from error
    media_type = image.media_type or mimetypes.guess_type(image.uri)[0] or "image/png"
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
