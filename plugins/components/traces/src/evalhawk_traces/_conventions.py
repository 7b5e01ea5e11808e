"""Reads a span's attributes and events: GenAI of every era, OpenLLMetry and OpenInference."""

import re
from collections.abc import Sequence
from typing import Any, TypeAlias

from attrs import evolve

from evalhawk_sdk.internal.records.messages import as_object, first, text_of

from ._damage import CAPPED, CUT, damage_in
from ._payloads import (
    Recorded,
    offered,
    read_completion,
    read_documents,
    read_messages,
    read_prompt,
    said,
)
from ._steps import FAILED, Step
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
_JSON = "application/json"
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_INDEXED = re.compile(r"(\d{1,9})\.(.+)", re.DOTALL)


def read_span(
    step: Step, attributes: dict[str, Any], events: Sequence[Event], capped: bool
) -> None:
    """With `capped`, the tracer dropped some attributes or events, so no list of them is whole."""
    step.take_columns({name: first(attributes, *keys) for name, keys in _COLUMNS.items()})
    longest = max((v for v in attributes.values() if isinstance(v, str)), key=len, default="")
    step.longest = (len(longest), hash(longest))
    step.prompt, step.reply = _prompt(attributes, capped), _reply(attributes, capped)
    read_events(step, events, capped)
    talks = any(each or each.lost for each in (step.prompt, step.reply))
    kind = first(attributes, *_KIND_KEYS)
    kind = kind or ("chat" if talks or first(attributes, *_COLUMNS["model"]) else "")
    step.take_kind(kind, step.columns.get("name"), attributes)
    if step.error or attributes.get("error.type"):
        raised = [fields.get("exception.message") for name, fields in events if name == "exception"]
        stated = (step.error.removeprefix(FAILED), *raised, attributes.get("error.type"), FAILED)
        step.error = text_of(next(filter(None, stated)))
    if step.kind in ("retriever", "reranker"):
        _take_documents(step, attributes, capped)
    given, returned = (attributes.get(f"{side}.mime_type") == _JSON for side in ("input", "output"))
    step.take_payloads(
        first(attributes, *_INPUT_KEYS), first(attributes, *_OUTPUT_KEYS), (given, returned)
    )
    payloads = (
        (first(attributes, *_INPUT_KEYS), given),
        (first(attributes, *_OUTPUT_KEYS), returned),
    )
    step.is_cut = CUT in (step.prompt.lost, step.reply.lost, step.lost) or any(
        damage_in(value, is_json=is_json) == CUT for value, is_json in payloads
    )
    tools = _indexed(attributes, "llm.tools.") or _indexed(attributes, "llm.request.functions.")
    listed = [each.get("tool.json_schema", each) for each in tools if not capped]
    if tools := offered(attributes.get("gen_ai.tool.definitions") or listed):
        step.prompt = evolve(step.prompt, tools=tools)


def read_events(step: Step, events: Sequence[Event], capped: bool = False) -> None:
    """Fill in the messages that the span's own attributes lack."""
    messages: list[dict[str, Any]] = []
    prompt = reply = Recorded()
    for name, fields in events:
        fields = {**fields, **as_object(decoded(fields.get("gen_ai.event.content")))}
        if found := _MESSAGE_EVENT.fullmatch(name):
            messages.append({"tool_call_id": fields.get("id"), **fields, "role": found[1]})
        elif name == "gen_ai.choice":
            message = fields.get("message", fields)
            body = as_object(decoded(message)) or {"content": message}
            chosen = read_messages([{**fields, **body, "role": "assistant"}], "assistant")
            lost = damage_in(message)
            reply = reply.or_else(Recorded(lost=lost) if lost else chosen)
        else:
            prompt = _prompt(fields, capped=False).or_else(prompt)
            reply = reply.or_else(_reply(fields, capped=False))
    prompt = prompt.or_else(_listed(messages, "user", capped))
    if prompt and not step.asks:  # the span itself may hold the instructions alone
        own = [turn for turn in step.prompt.turns if turn not in prompt.turns]
        prompt = evolve(prompt, turns=[*own, *prompt.turns])
    step.prompt, step.reply = step.prompt.or_else(prompt), step.reply.or_else(reply)


def _prompt(attributes: dict[str, Any], capped: bool) -> Recorded:
    prompt = (
        read_prompt(attributes.get("gen_ai.input.messages"), is_json=True)
        .or_else(_flattened(attributes, "llm.input_messages.", "user", capped))
        .or_else(_flattened(attributes, "gen_ai.prompt.", "user", capped))
        .or_else(read_prompt(first(attributes, "gen_ai.prompt", "llm.prompts")))
    )
    instructions = attributes.get("gen_ai.system_instructions")
    if not instructions or prompt.lost or any(turn.role == "system" for turn in prompt.turns):
        return prompt
    system = read_messages(said("system", decoded(instructions)), "system")
    if lost := damage_in(instructions, is_json=True) or system.lost:
        return Recorded(lost=lost)
    return evolve(prompt, turns=[*system.turns, *prompt.turns])


def _reply(attributes: dict[str, Any], capped: bool) -> Recorded:
    choices = _flattened(attributes, "gen_ai.completion.", "assistant", capped)
    return (
        read_completion(attributes.get("gen_ai.output.messages"), is_json=True)
        .or_else(read_completion(attributes.get("gen_ai.completion")))
        .or_else(_one_reply(_flattened(attributes, "llm.output_messages.", "assistant", capped)))
        .or_else(_one_reply(choices))
    )


def _one_reply(reply: Recorded) -> Recorded:
    """The list holds the pieces of one reply, or else samples, of which the first counts."""
    turns = [turn for turn in reply.turns if turn.parts]
    return evolve(reply, turns=turns[:1] if sum(bool(t.text) for t in turns) > 1 else turns)


def _flattened(attributes: dict[str, Any], prefix: str, role: str, capped: bool) -> Recorded:
    """OpenLLMetry's keys are OpenInference's, less the `message.` before each."""
    messages = [
        {"message.role": role, "message.content": item.get("user")}
        | {f"message.{k.removeprefix('message.')}": v for k, v in item.items() if k != "message"}
        for item in _indexed(attributes, prefix)
    ]
    return _listed(messages, role, capped)


def _listed(messages: list[dict[str, Any]], role: str, capped: bool) -> Recorded:
    return Recorded(lost=CAPPED) if capped and messages else read_messages(messages, role)


def _take_documents(step: Step, attributes: dict[str, Any], capped: bool) -> None:
    for name in ("reranker.output_documents", "retrieval.documents", "gen_ai.retrieval.documents"):
        listed, whole = _indexed(attributes, f"{name}."), attributes.get(name)
        if listed or whole:
            step.lost = CAPPED if capped and listed else damage_in(whole, is_json=True)
            step.documents = () if step.lost else read_documents(listed or whole)
            return


def _indexed(attributes: dict[str, Any], prefix: str) -> list[dict[str, Any]]:
    """Gather `prefix.N.field` attributes into a list, in numeric order."""
    items: dict[int, dict[str, Any]] = {}
    for key, value in attributes.items():
        if key.startswith(prefix) and (found := _INDEXED.fullmatch(key, len(prefix))):
            items.setdefault(int(found[1]), {})[found[2]] = value
    return [items[index] for index in sorted(items)]
