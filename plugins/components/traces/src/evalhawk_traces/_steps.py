"""The one shape that spans, observations and logged calls are all read into."""

import re
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from attrs import Factory, define

from evalhawk_sdk.internal.records.messages import first, text_of

from ._damage import damage_in, damage_in_text
from ._payloads import Recorded, read_completion, read_documents, read_prompt, read_reply
from ._values import decoded

# "record" describes a whole trace. "aside" is work that the user never sees, such as a guardrail.
Kind: TypeAlias = Literal["model", "tool", "retriever", "reranker", "aside", "record", "other"]

FAILED = "The log gives no cause."

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("llm", "generation", "chat", "completion", "text_completion"), "model"),
    "generate_content": "model",
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("retriever", "retrieval"), "retriever"),
    **dict.fromkeys(("reranker", "rerank"), "reranker"),
    **dict.fromkeys(("guardrail", "evaluator", "embedding", "embeddings"), "aside"),
}
_SPAN_NAME = re.compile(r"(?:execute_tool |invoke_agent |agent_run \[)?(.*?)(?:\]|\.tool|\.agent)?")
_ARGUMENT_KEYS = ("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "tool_arguments")
_RESULT_KEYS = ("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "tool_response")


@define(kw_only=True)
class ToolRun:
    """What a tool's own span says of a call."""

    name: str
    call_id: str
    arguments: Any  # None when they were not recorded
    result: str | None


@define(kw_only=True, eq=False)
class Step:
    trace: str
    id: str
    parent: str = ""
    kind: Kind = "other"
    start: int = 0  # Unix nanoseconds; 0 when unknown
    end: int = 0
    error: str = ""  # why it failed
    agent: str = ""
    prompt: Recorded = Factory(Recorded)
    reply: Recorded = Factory(Recorded)
    run: ToolRun | None = None
    documents: tuple[str, ...] = ()
    lost: str = ""  # why a tool's arguments or a retriever's documents cannot be used
    longest: tuple[int, int] = (0, 0)  # the length and hash of its longest attribute
    is_cut: bool = False  # whether that one is JSON that stops short
    raw_input: str = ""  # an app's own structures, as JSON
    raw_output: str = ""
    columns: dict[str, str] = Factory(dict[str, str])

    @property
    def asks(self) -> bool:
        return self.prompt.asks

    def take_kind(self, kind: Any, name: Any, attributes: Mapping[str, Any]) -> None:
        """Take what the step is, and the name of its agent or tool."""
        word = text_of(kind).strip().lower()
        self.kind = _KINDS.get(word, "other")
        own = found[1] if (found := _SPAN_NAME.fullmatch(text_of(name))) else text_of(name)
        self.agent = text_of(first(attributes, "gen_ai.agent.name", "agent.name"))
        if not self.agent and word in ("agent", "invoke_agent"):
            self.agent = text_of(attributes.get("graph.node.id")) or own
        if self.kind == "tool":
            named = first(attributes, "gen_ai.tool.name", "tool.name", "traceloop.entity.name")
            self.run = ToolRun(
                name=text_of(named) or own or "tool",
                call_id=text_of(first(attributes, "gen_ai.tool.call.id", "tool.id")),
                arguments=_recorded(attributes, _ARGUMENT_KEYS),
                result=_text(_recorded(attributes, _RESULT_KEYS)),
            )

    def take_payloads(self, given: Any, returned: Any, is_json: tuple[bool, bool]) -> None:
        """Fill what is still missing from the step's general input and output."""
        if self.kind == "model":
            self.prompt = self.prompt.or_else(read_prompt(given, is_json=is_json[0]))
            if not self.reply:
                self.reply = self.reply.or_else(read_completion(returned, is_json=is_json[1]))
        elif self.run:
            self._take_run(self.run, given, returned, is_json)
        elif self.kind in ("retriever", "reranker"):
            if not self.documents and (lost := damage_in(returned, is_json=True)):
                self.lost = lost
            elif not self.documents and returned is not None:
                self.documents, self.lost = read_documents(returned), ""
        elif self.kind in ("record", "other"):
            self.prompt = self.prompt.or_else(read_prompt(given, is_json=is_json[0]))
            self.reply = self.reply.or_else(read_reply(returned, is_json=is_json[1], by_key=True))
            self.raw_input = "" if self.prompt or self.prompt.lost else _structure(given)
            self.raw_output = "" if self.reply.lost else _structure(returned)

    def _take_run(
        self, run: ToolRun, given: Any, returned: Any, is_json: tuple[bool, bool]
    ) -> None:
        arguments = given if run.arguments is None else run.arguments
        result = _text(returned) if run.result is None else run.result
        is_object = is_json[0] or run.arguments is not None
        self.lost = damage_in(arguments, is_json=is_object) or damage_in_text(text_of(arguments))
        run.arguments = None if self.lost else decoded(arguments)
        run.result = None if damage_in(result, is_json=is_json[1]) else result

    def take_columns(self, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            if value not in (None, "", "[]", [], {}):
                self.columns[text_of(name)] = text_of(value)


def _recorded(attributes: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((attributes[key] for key in keys if attributes.get(key) is not None), None)


def _text(value: Any) -> str | None:
    return None if value is None else text_of(value)


def _structure(payload: Any) -> str:
    value = decoded(payload)
    return "" if isinstance(value, str) or value in ({}, [], None) else text_of(value)
