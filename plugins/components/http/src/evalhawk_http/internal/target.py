"""An app behind a JSON endpoint, as the target under test."""

from typing import Any

import attrs

from evalhawk_kernel import Answer, CallError, Capabilities, Case, Preview
from evalhawk_sdk.internal.records.codec import digest

from .._endpoint import ROW_FIELDS, Endpoint
from .._paths import ReplyPath
from .._template import Values, as_text

_OUTPUT_KEYS = ("output", "answer", "response", "reply", "text", "content", "completion")
_TEXT_KEYS = ("text", "content", "page_content")


@attrs.define(kw_only=True, eq=False, repr=False, slots=False)
class HttpTarget(Endpoint):
    """Calls the app for every case: it can change behind the same URL, so nothing is recalled."""

    paces_itself = True

    output_path: str | None = None
    contexts_path: str | None = None

    def __attrs_post_init__(self) -> None:
        self._prepare(ROW_FIELDS, {"input": "{input}"})
        self._output = ReplyPath(self.output_path, "output_path")
        self._contexts = ReplyPath(self.contexts_path, "contexts_path")
        self.fingerprint: str = digest(self._calling, self.output_path, self.contexts_path)
        self.capabilities: Capabilities = Capabilities(scores=False, **self._declared())

    def preview(self, case: Case, /) -> list[Preview]:
        """Return the call that would be made. Raise `InputError` if the case cannot fill it."""
        return [self._preview(self._values(case), case.attachments)]

    async def respond(self, case: Case, /) -> Answer:
        try:
            response = await self._send(await self._request(self._values(case), case.attachments))
        except CallError as error:
            return Answer(error=error.kind, reason=str(error))
        body = response.json
        answer = Answer(latency=response.latency, **self._spending(body))
        try:
            return attrs.evolve(answer, output=self._said(body), contexts=self._retrieved(body))
        except CallError as error:
            return attrs.evolve(answer, error=error.kind, reason=str(error))

    def _values(self, case: Case) -> Values:
        """Leave out whatever follows the last user turn: it is a recorded answer."""
        turns = list(case.messages)
        while turns and turns[-1]["role"] != "user":
            turns.pop()
        asked = tuple(turns) or ({"role": "user", "content": case.input},)
        return self._row_values(attrs.evolve(case, messages=asked), ROW_FIELDS)

    def _said(self, body: Any) -> str:
        if self._output:
            return as_text(self._output.require(body))
        if (text := _only_text(body, _OUTPUT_KEYS)) is None:
            shown = as_text(body)[:300]
            raise CallError(f"Give output_path to say where the output is in {shown}", "unparsed")
        return text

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
