"""An app behind a JSON endpoint, as the target under test."""

from typing import Any

import attrs

from evalhawk_kernel import Answer, CallError, Capabilities, Case, InputError, Preview
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.calling.target_answers import answer_of, as_asked
from evalhawk_sdk.internal.records.codec import digest
from evalhawk_sdk.internal.records.envelopes import is_reply

from .._endpoint import ROW_FIELDS, Endpoint
from .._paths import ReplyPath
from .._template import Values, as_text
from .messages import tool_definitions
from .replies import model_of

_OUTPUT_KEYS = ("output", "answer", "response", "reply", "text", "content", "completion")
_TEXT_KEYS = ("text", "content", "page_content")
_EARLIER_TURNS = ("messages", "conversation")
_FIELDS = {**ROW_FIELDS, "tools": lambda case: tool_definitions(case.tools)}


@attrs.define(kw_only=True, eq=False, repr=False, slots=False)
class HttpTarget(Endpoint):
    """Calls the app for every case: it can change behind the same URL, so nothing is recalled."""

    paces_itself = True

    output_path: str | None = None
    contexts_path: str | None = None
    messages_path: str | None = None
    tool_calls_path: str | None = None

    def __attrs_post_init__(self) -> None:
        self._prepare(_FIELDS, {"input": "{input}"})
        self._output = ReplyPath(self.output_path, "output_path")
        self._contexts = ReplyPath(self.contexts_path, "contexts_path")
        self._messages = ReplyPath(self.messages_path, "messages_path")
        self._calls = ReplyPath(self.tool_calls_path, "tool_calls_path")
        paths = (self.output_path, self.contexts_path, self.messages_path, self.tool_calls_path)
        self.fingerprint: str = digest(self._calling, *paths)
        is_told = not self._template.placeholders.isdisjoint(_EARLIER_TURNS)
        remembers = is_told or "metadata.conversation_id" in self._template.placeholders
        self.capabilities: Capabilities = Capabilities(
            scores=False, earlier_turns=remembers, recorded_turns=is_told, **self._declared()
        )

    def preview(self, case: Case, /) -> list[Preview]:
        """Return the call that would be made. Raise `InputError` if the case cannot fill it."""
        return [self._preview(self._values(case), case.attachments)]

    async def respond(self, case: Case, /) -> Answer:
        try:
            response = await self._send(await self._request(self._values(case), case.attachments))
        except CallError as error:
            return Answer(error=error.kind, reason=str(error))
        body = response.json
        spent = {"model": model_of(body), "latency": response.latency, **self._spending(body)}
        try:
            return answer_of({**self._said(body), "contexts": self._retrieved(body), **spent}, case)
        except CallError as error:
            return Answer(error=error.kind, reason=str(error), **spent)
        except ValueError as error:
            return Answer(error="unparsed", reason=f"The app returned {error}.", **spent)

    def _values(self, case: Case) -> Values:
        case = as_asked(case)
        if "attachment" not in self._names and any(each.text for each in case.attachments):
            if self.body is None and self.query is None:
                raise InputError(
                    f"A row has a text attachment, which the default body would not send to "
                    f"{self._address}. Give a `body` with {{attachment}}, or one without it if the "
                    "app has the files already."
                )
            current_run().warn(f"{self._address} is not sent text attachments: add {{attachment}}.")
        return {name: _FIELDS[name](case) for name in self._names if name in _FIELDS}

    def _said(self, body: Any) -> dict[str, Any]:
        """Messages and calls in a usual place are kept, wherever the output is."""
        said = self._messages.require(body) if self._messages else body if is_reply(body) else None
        if self._calls:
            calls = self._calls.find(body)  # an app may leave the field out when it called nothing
        else:
            calls = body.get("tool_calls") if isinstance(body, dict) and not said else None
        if self._output:
            output = self._output.find(body) if said or calls else self._output.require(body)
        else:
            output = _only_text(body, _OUTPUT_KEYS)
        if output is None and not (said or calls):
            shown = as_text(body)[:300]
            raise CallError(f"Give output_path to say where the output is in {shown}", "unparsed")
        if output is not None and not is_reply(output):
            output = as_text(output)
        return {"output": output, "messages": said, "tool_calls": calls}

    def _retrieved(self, body: Any) -> tuple[str, ...]:
        if not self._contexts:
            return ()
        found = self._contexts.require(body)
        listed = found if isinstance(found, list) else [found]
        texts = [_only_text(item, _TEXT_KEYS) for item in listed]
        return tuple(as_text(i) if t is None else t for i, t in zip(listed, texts, strict=True))


def _only_text(value: Any, keys: tuple[str, ...]) -> str | None:
    """Return the value if it is text, or its text field when exactly one has a usual name."""
    if not isinstance(value, dict):
        return value if isinstance(value, str) else None
    texts = [value[key] for key in keys if isinstance(value.get(key), str)]
    return texts[0] if len(texts) == 1 else None
