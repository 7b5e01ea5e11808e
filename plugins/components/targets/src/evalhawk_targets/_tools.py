"""Offers a model tools, and turns the calls that it makes into messages."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from evalhawk_kernel import InputError, Message, Prompt, Tool, ToolCall
from evalhawk_sdk import current_run, read_yaml
from evalhawk_sdk.internal.records.tools import as_chat_call, read_tools

_NOT_RUN = "No result is available for this call."


def given_tools(tools: Any, file: Path | None, encoding: str | None) -> tuple[Tool, ...] | None:
    """Return the tools that the options name, or None when each row's own apply."""
    if file is not None:
        if tools is not None:
            raise InputError("Both tools and tools_file are given. Keep one.")
        tools = read_yaml(file, encoding=encoding)
    try:
        return None if tools is None else read_tools(tools)
    except ValueError as error:
        raise InputError(f"{file or 'tools'}: {error}. Give a list of definitions.") from error


def offering(prompt: Prompt, tools: Sequence[Tool]) -> Prompt:
    """Return the prompt with the tools, under names that services accept."""
    sent = _sent_names(tools)

    def renamed(named: Mapping[str, Any]) -> Any:
        return {**named, "name": sent.get(named["name"], named["name"])}

    turns = [dict(turn) for turn in _with_results(prompt.messages)]
    for turn in turns:
        if calls := turn.get("tool_calls"):
            turn["tool_calls"] = [{**c, "function": renamed(c["function"])} for c in calls]
    return attrs.evolve(prompt, messages=tuple(turns), tools=tuple(map(renamed, tools)))


def as_offered(calls: Sequence[ToolCall], tools: Sequence[Tool]) -> tuple[ToolCall, ...]:
    """Return the calls under the tools' own names."""
    own = {sent: name for name, sent in _sent_names(tools).items()}
    return tuple(attrs.evolve(call, name=own.get(call.name, call.name)) for call in calls)


def turns_of(text: str, calls: Sequence[ToolCall], earlier: int) -> tuple[Message, ...]:
    """Return a reply as turns, with results of tools that the service ran. `earlier` counts ids."""
    if not calls:
        return ()
    by_id = {f"call_{number}": call for number, call in enumerate(calls, earlier + 1)}
    asked = [as_chat_call(key, call.name, call.arguments) for key, call in by_id.items()]
    results = [
        Message(role="tool", content=call.result, tool_call_id=key)
        for key, call in by_id.items()
        if call.result is not None
    ]
    if not results:
        return (Message(role="assistant", content=text, tool_calls=asked),)
    opening = Message(role="assistant", content="", tool_calls=asked)
    return opening, *results, Message(role="assistant", content=text)


def _with_results(turns: Sequence[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
    """OpenAI and Anthropic refuse a user's turn that follows a call with no result."""
    waiting: list[str] = []
    for turn in turns:
        if turn["role"] == "user":
            for key in waiting:
                current_run().warn(
                    "A user's turn follows a tool call that has no result. evalhawk runs no tool, "
                    "so the model is told that there is none, and may call again."
                )
                yield Message(role="tool", content=_NOT_RUN, tool_call_id=key)
        if turn["role"] == "tool":
            waiting = [key for key in waiting if key != turn.get("tool_call_id")]
        else:
            waiting = [call["id"] for call in turn.get("tool_calls") or () if "id" in call]
        yield turn


def _sent_names(tools: Sequence[Tool]) -> dict[str, str]:
    """OpenAI and Anthropic refuse a name such as `math.gcd`."""
    taken, sent = {tool["name"] for tool in tools}, {}
    for tool in tools:
        if (name := re.sub(r"[^\w-]", "_", tool["name"], flags=re.ASCII)) != tool["name"]:
            while name in taken:
                name += "_"
            taken.add(name)
            sent[tool["name"]] = name
    return sent
