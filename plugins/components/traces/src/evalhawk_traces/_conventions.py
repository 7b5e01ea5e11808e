"""Reads a span's attributes and events: GenAI of every era, OpenLLMetry and OpenInference."""

import re
from collections.abc import Sequence
from typing import Any, TypeAlias

from evalhawk_sdk.internal.records.messages import Turn, as_object, first, text_of

from ._messages import read_completion, read_documents, read_prompt, read_turn, said
from ._steps import Kind, Step, kind_named
from ._values import decoded

Event: TypeAlias = tuple[str, dict[str, Any]]  # its name, and its attributes and body together

_KIND_KEYS = ("openinference.span.kind", "langfuse.observation.type", "gen_ai.operation.name",
              "traceloop.span.kind", "llm.request.type")  # fmt: skip
_INPUT_KEYS = ("input.value", "langfuse.observation.input", "traceloop.entity.input",
               "gcp.vertex.agent.llm_request", "langfuse.trace.input")  # fmt: skip
_OUTPUT_KEYS = ("output.value", "langfuse.observation.output", "traceloop.entity.output",
                "gcp.vertex.agent.llm_response", "langfuse.trace.output")  # fmt: skip
_COLUMNS = {
    "model": ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name",
              "langfuse.observation.model.name"),
    "service": ("service.name",),
    "session": ("gen_ai.conversation.id", "session.id", "langfuse.session.id",
                "traceloop.association.properties.session_id"),
    "user": ("user.id", "langfuse.user.id", "enduser.id"),
    "environment": ("deployment.environment.name", "deployment.environment",
                    "langfuse.environment"),
    "release": ("langfuse.release", "service.version"),
}  # fmt: skip
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_INDEXED = re.compile(r"(\d{1,9})\.(.+)", re.DOTALL)


def read_span(
    step: Step, attributes: dict[str, Any], events: Sequence[Event], wanted: Sequence[str]
) -> None:
    step.take_columns({name: first(attributes, *keys) for name, keys in _COLUMNS.items()})
    step.take_columns({name: attributes.get(name) for name in wanted})
    step.prompt, step.reply = _prompt(attributes), _reply(attributes)
    read_events(step, events)
    step.kind = _kind(attributes, has_messages=bool(step.prompt or step.reply))
    step.failed = step.failed or bool(attributes.get("error.type"))
    if step.kind in ("retriever", "reranker"):
        step.documents = _documents(attributes)
    step.take_payloads(first(attributes, *_INPUT_KEYS), first(attributes, *_OUTPUT_KEYS))


def read_events(step: Step, events: Sequence[Event]) -> None:
    """Fill in the messages that the span's own attributes lack."""
    prompt: list[Turn] = []
    replies: list[Turn | None] = []
    for name, fields in events:
        fields = {**fields, **as_object(decoded(fields.get("gen_ai.event.content")))}
        if found := _MESSAGE_EVENT.fullmatch(name):
            prompt.append(_event_turn(fields, found[1]))
        elif name == "gen_ai.choice":
            message = decoded(fields.get("message", fields))
            body = message if isinstance(message, dict) else {"content": fields["message"]}
            replies.append(_event_turn(body, "assistant"))
        else:
            prompt = _prompt(fields) or prompt
            replies.append(_reply(fields))
    if not step.asks:
        step.prompt = [*step.prompt, *(turn for turn in prompt if turn not in step.prompt)]
    step.reply = step.reply or next(filter(None, replies), None)


def _event_turn(fields: dict[str, Any], role: str) -> Turn:
    content = fields.get("content")
    parts = decoded(content)
    if isinstance(parts, list) and parts and all(as_object(p).keys() == {"text"} for p in parts):
        content = parts
    return read_turn(
        {**fields, "content": content, "tool_calls": decoded(fields.get("tool_calls"))}, role
    )


def _kind(attributes: dict[str, Any], *, has_messages: bool) -> Kind:
    if name := first(attributes, *_KIND_KEYS):
        return kind_named(name)
    return "model" if has_messages or first(attributes, *_COLUMNS["model"]) else "other"


def _prompt(attributes: dict[str, Any]) -> list[Turn]:
    turns = (
        read_prompt(attributes.get("gen_ai.input.messages"))
        or _flattened(attributes, "llm.input_messages.", "user")
        or _flattened(attributes, "gen_ai.prompt.", "user")
        or read_prompt(first(attributes, "gen_ai.prompt", "llm.prompts"))
    )
    if any(turn.role == "system" for turn in turns):
        return turns
    return [*said("system", decoded(attributes.get("gen_ai.system_instructions"))), *turns]


def _reply(attributes: dict[str, Any]) -> Turn | None:
    if reply := read_completion(first(attributes, "gen_ai.output.messages", "gen_ai.completion")):
        return reply
    turns = _flattened(attributes, "llm.output_messages.", "assistant")
    turns = turns or _flattened(attributes, "gen_ai.completion.", "assistant")
    return next((turn for turn in turns if turn.content), None)


def _documents(attributes: dict[str, Any]) -> tuple[str, ...]:
    for name in ("reranker.output_documents", "retrieval.documents", "gen_ai.retrieval.documents"):
        if documents := _indexed(attributes, f"{name}.") or attributes.get(name):
            return read_documents(documents)
    return ()


def _indexed(attributes: dict[str, Any], prefix: str) -> list[dict[str, Any]]:
    """Gather `prefix.N.field` attributes into a list, in numeric order."""
    items: dict[int, dict[str, Any]] = {}
    for key, value in attributes.items():
        if key.startswith(prefix) and (found := _INDEXED.fullmatch(key, len(prefix))):
            items.setdefault(int(found[1]), {})[found[2]] = value
    return [items[index] for index in sorted(items)]


def _flattened(attributes: dict[str, Any], prefix: str, role: str) -> list[Turn]:
    turns: list[Turn] = []
    for item in _indexed(attributes, prefix):
        fields = {
            "role": first(item, "message.role", "role"),
            "content": first(item, "message.content", "content", "user"),
            "contents": _last_names(_indexed(item, "message.contents.")),
            "tool_calls": _last_names(
                _indexed(item, "message.tool_calls.") or _indexed(item, "tool_calls.")
            ),
            "refusal": item.get("refusal"),
        }
        if text_of(fields["role"]).lower() != "reasoning":
            turns.append(read_turn(fields, role))
    return turns


def _last_names(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{key.rpartition(".")[2]: value for key, value in item.items()} for item in items]
