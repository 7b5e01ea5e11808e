"""Any JSON endpoint as a model, so that I/O adapters and LLM judges can ask it."""

import json
from typing import Any

import attrs

from evalhawk_kernel import CallError, Capabilities, InputError, Preview, Prompt, Reply
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.records.codec import digest
from evalhawk_sdk.internal.records.conversations import read_conversation
from evalhawk_sdk.internal.records.envelopes import is_reply

from ._endpoint import Endpoint
from ._paths import ReplyPath
from ._prompts import plain_text
from ._template import Values, as_text
from .internal.messages import tool_definitions
from .internal.replies import model_of

_PLACEHOLDERS = ("prompt", "messages", "model", "max_tokens", "template_arguments", "tools")
_USUAL_LIMIT = 1024


@attrs.define(kw_only=True, eq=False, repr=False, slots=False)
class HttpModel(Endpoint):
    """Its reply is what `text_path` finds, by default the whole JSON."""

    model: str = "http"
    text_path: str = "@"
    truncated_path: str | None = None  # finds something true when the reply was cut short

    def __attrs_post_init__(self) -> None:
        self._prepare(_PLACEHOLDERS, {"prompt": "{prompt}"})
        self._text = ReplyPath(self.text_path or "@", "text_path")
        self._truncated = ReplyPath(self.truncated_path, "truncated_path")
        self.fingerprint: str = digest(
            self._calling, self._reading, self.model, self.text_path, self.truncated_path
        )
        self.capabilities: Capabilities = Capabilities(scores=False, **self._declared())

    def preview(self, prompt: Prompt, /) -> Preview:
        """Return the request that `complete` would send, without its headers."""
        return self._preview(self._values(prompt), prompt.images)

    async def complete(self, prompt: Prompt, /) -> Reply:
        whole = await self._whole_reply(await self._request(self._values(prompt), prompt.images))
        body = json.loads(whole.text)
        try:
            calls = read_conversation(body).reply.tool_calls if is_reply(body) else ()
        except ValueError as error:
            raise CallError(f"The reply's messages cannot be read: {error}.", "unparsed") from error
        return Reply(
            text=as_text((self._text.find(body) or "") if calls else self._text.require(body)),
            tool_calls=calls,
            finish="length" if self._truncated.find(body) else "stop",
            model=whole.model,
            latency=whole.latency,
            cached=whole.cached,
            **self._spending(body),
        )

    async def _whole_reply(self, request: Any) -> Reply:
        """Reuse a stored reply only when it was read by other paths.

        With the same paths, the caller has already looked for it and wants another, as a repeat.
        """
        run, key = current_run(), digest("whole reply", self._server, self.model, request)
        stored = await run.recall(key)
        if stored is not None and stored.details.get("read_by") != self.fingerprint:
            reply = attrs.evolve(stored, cached=True)
        else:
            response = await self._send(request)
            reply = Reply(
                text=json.dumps(response.json),
                model=model_of(response.json),
                latency=response.latency,
            )
        run.remember(key, attrs.evolve(reply, details={"read_by": self.fingerprint}))
        return reply

    def _values(self, prompt: Prompt) -> Values:
        if prompt.template_arguments and "template_arguments" not in self._names:
            raise InputError(
                f"{self._address} is not sent the I/O adapter's settings for the chat template, "
                "which hold the guard's policy. Add {template_arguments} to the body."
            )
        if prompt.tools and "tools" not in self._names:
            raise InputError(f"{self._address} is not sent the tools. Add {{tools}} to the body.")
        return {
            "prompt": plain_text(prompt),
            "messages": prompt.messages or ({"role": "user", "content": prompt.text},),
            "model": self.model,
            "max_tokens": prompt.max_tokens or _USUAL_LIMIT,
            "template_arguments": prompt.template_arguments,
            "tools": tool_definitions(prompt.tools),
        }
