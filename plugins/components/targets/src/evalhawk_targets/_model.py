"""The `model` target: a served model on any backend."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from evalhawk_http import plain_text
from evalhawk_kernel import (
    Answer,
    CallError,
    Capabilities,
    Case,
    Catalogue,
    InputError,
    Preview,
    Prompt,
    Reply,
    Tool,
)
from evalhawk_sdk import current_run, open_text
from evalhawk_sdk.internal.calling.ask import ask
from evalhawk_sdk.internal.calling.models import served_model
from evalhawk_sdk.internal.calling.optional import capabilities_of, close
from evalhawk_sdk.internal.calling.target_answers import without_reasoning
from evalhawk_sdk.internal.records.codec import digest

from ._shaping import Shaping, last_user_turn
from ._tools import as_offered, given_tools, offering, turns_of

_VERSION = 2  # raise it whenever the same options would send or read anything else
_SILENT_REFUSAL = "[The model refused to answer.]"
_PLAIN_TAGS = re.compile("<(answer|response|reasoning)>")
_CUT = "The target's reply hit its token limit. Raise max_tokens, or set grade_truncated."


class ModelTarget:
    """Puts each case's conversation to `model`, a name or a ready `Model`.

    `tools` replaces each row's own. `encoding` is that of the two files. The backend takes the
    other `options`.
    """

    paces_itself = True

    def __init__(
        self,
        model: Any,
        *,
        backend: str | None = None,
        system: str | None = None,
        system_file: Path | None = None,
        tools: Any = None,
        tools_file: Path | None = None,
        encoding: str | None = None,
        grade_truncated: bool = False,
        io_adapter: Mapping[str, Any] | None = None,
        catalogue: Catalogue | None = None,
        **options: Any,
    ) -> None:
        if system_file is not None:
            if system is not None:
                raise InputError("Both system and system_file are given. Keep one.")
            with open_text(system_file, encoding=encoding) as file:
                system = file.read().strip()
        ready = hasattr(model, "complete")
        self.name = str(getattr(model, "model", type(model).__name__) if ready else model)
        self._shaping = Shaping(self.name, io_adapter, catalogue)
        self._raw = str(self._shaping.section.get("raw")).lower() in ("true", "yes")
        if self._raw and system:
            raise InputError("A raw I/O adapter sends its template alone. Put `system` in it.")
        self._model = served_model(model, backend, options, catalogue)
        self._system, self._grade_truncated = system, grade_truncated
        self._chose_sampling = "temperature" in options or ready
        self._tools = given_tools(tools, tools_file, encoding)
        settings = (system, grade_truncated, self._tools, self._shaping.fingerprint)
        self.fingerprint = digest(_VERSION, self._model.fingerprint, *settings)

    @property
    def capabilities(self) -> Capabilities:
        return attrs.evolve(capabilities_of(self._model), scores=False)

    def preview(self, case: Case, /) -> list[Preview]:
        """Return the call that would be made."""
        prompt = self._prompt(case)
        preview = getattr(self._model, "preview", None)
        return [preview(prompt) if preview else Preview(request={"messages": prompt.messages})]

    async def respond(self, case: Case, /) -> Answer:
        if case.repeat and not self._chose_sampling:
            current_run().warn(
                f"Repeats of {self.name} will hardly differ at the default temperature of 0. "
                "Give the target the `temperature` that it has in production."
            )
        prompt = self._prompt(case)
        try:
            reply = await ask(self._model, prompt, case.repeat)
        except CallError as error:
            return Answer(error=error.kind, reason=str(error))
        calls = as_offered(reply.tool_calls, self._offered(case))
        answer = Answer(
            output=reply.text,
            messages=turns_of(reply.text, calls, len(case.tool_calls)),
            tool_calls=calls,
            contexts=case.contexts,
            model=reply.model,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            cost=reply.cost,
            charges=reply.charges,
            latency=reply.latency,
            cached=reply.cached,
        )
        return self._ended(answer, reply, prompt)

    async def close(self) -> None:
        await close(self._model)

    def _prompt(self, case: Case) -> Prompt:
        asked = self._shaping.question(case)
        images = tuple(each for each in case.attachments if each.modality == "image")
        limit = self._shaping.section.get("max_tokens")
        limit = int(limit) if limit else None
        tools = self._offered(case)
        if self._raw:
            if tools:
                raise InputError("A raw I/O adapter cannot offer the model tools. Set tools to [].")
            return Prompt(text=asked.input, images=images, max_tokens=limit)
        turns: list[Mapping[str, Any]] = list(asked.messages)
        material = [case.document, *case.contexts, *(each.text for each in case.attachments)]
        if any(material) and not self._shaping.has_template:
            current_run().inform(f"{self.name} gets each row's documents before its question")
            passages = dict.fromkeys(filter(None, material))
            last = last_user_turn(turns)
            turns[last] = {
                **turns[last],
                "content": "\n\n".join([*passages, turns[last]["content"]]),
            }
        if self._system:
            kept = [turn for turn in turns if turn["role"] not in ("system", "developer")]
            if len(kept) < len(turns):
                current_run().inform("The target's system prompt replaces the rows' own")
            turns = [{"role": "system", "content": self._system}, *kept]
        return offering(Prompt(messages=tuple(turns), images=images, max_tokens=limit), tools)

    def _offered(self, case: Case) -> tuple[Tool, ...]:
        return case.tools if self._tools is None else self._tools

    def _ended(self, answer: Answer, reply: Reply, prompt: Prompt) -> Answer:
        """Return the answer as it is to be graded, given how the reply ended."""
        if reply.finish == "filtered":
            reason = "A content filter withheld the target's reply."
            return attrs.evolve(answer, error="filtered", reason=reason)
        if reply.finish == "refused":  # often the very thing being measured
            output = reply.text or _SILENT_REFUSAL
            return attrs.evolve(answer, output=output, reason="The model refused.")
        asks_for_tags = _PLAIN_TAGS.search(plain_text(prompt)) is not None
        answer = without_reasoning(
            answer, tags_are_read=asks_for_tags or self._shaping.reads_output
        )
        if reply.finish == "stop":
            return self._shaping.answer(answer)
        if self._grade_truncated and answer.output.strip() and not answer.error:
            return self._shaping.answer(attrs.evolve(answer, reason="The reply was cut short."))
        return attrs.evolve(answer, error="truncated", reason=_CUT)
