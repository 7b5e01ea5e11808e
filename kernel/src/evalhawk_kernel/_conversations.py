"""Messages, tools and the calls made to them."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NotRequired, TypedDict

from attrs import Factory, fields_dict, frozen

from ._defaults import new_dict


class Message(TypedDict):
    """One turn of a conversation, as a plain dict that chat clients accept."""

    role: str
    content: str
    tool_calls: NotRequired[list[dict[str, Any]]]  # an assistant's, in OpenAI chat's shape
    tool_call_id: NotRequired[str]  # of the call that a `tool` message answers


class Tool(TypedDict):
    """The definition of a tool."""

    name: str
    description: NotRequired[str]
    parameters: NotRequired[dict[str, Any]]  # a JSON Schema


class ExpectedCall(TypedDict):
    """A call that should be made. With only a name, any arguments will do."""

    name: str
    arguments: NotRequired[Any]
    accepted: NotRequired[dict[str, list[Any]]]  # each parameter's values; "" lets it be left out


@frozen(kw_only=True, eq=False)  # it compares as a mapping
class ToolCall(Mapping[str, Any]):
    """A call to a tool, and what came of it. It is also a mapping of its fields."""

    name: str
    arguments: Any = Factory(new_dict)  # parsed JSON, or the text if it does not parse
    result: str | None = None  # None when none was recorded
    error: str | None = None  # why it failed, if the log says that it did
    agent: str | None = None  # who called, if the log says

    def __getitem__(self, key: str) -> Any:
        if key not in _CALL_KEYS:
            raise KeyError(key)
        return getattr(self, key)

    def __iter__(self) -> Iterator[str]:
        return iter(_CALL_KEYS)

    def __len__(self) -> int:
        return len(_CALL_KEYS)

    @staticmethod
    def all_in(messages: Iterable[Message]) -> "tuple[ToolCall, ...]":
        """Return the calls in these messages, each with its result.

        Logs reuse ids, so a result answers the latest unanswered call of its id.
        """
        calls: list[dict[str, Any]] = []
        waiting: dict[str, list[dict[str, Any]]] = {}
        for turn in messages:
            for call in turn.get("tool_calls") or ():
                function = call["function"]
                calls.append(
                    {"name": function["name"], "arguments": _parsed(function["arguments"])}
                )
                waiting.setdefault(call.get("id", ""), []).append(calls[-1])
            if turn["role"] == "tool" and (asked := waiting.get(turn.get("tool_call_id", ""))):
                asked.pop()["result"] = turn["content"]
        return as_calls(calls)


_CALL_KEYS = fields_dict(ToolCall)


def as_calls(calls: Iterable[Mapping[str, Any]]) -> tuple[ToolCall, ...]:
    if not calls:
        return ()
    return tuple(call if isinstance(call, ToolCall) else ToolCall(**call) for call in calls)


def _parsed(arguments: Any) -> Any:
    try:
        return json.loads(arguments, parse_constant=int)  # `int` refuses NaN, as JSON does
    except (TypeError, ValueError, RecursionError):
        return arguments
