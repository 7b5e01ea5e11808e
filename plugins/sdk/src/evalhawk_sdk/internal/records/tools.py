"""Reads lists of tool definitions, of recorded calls and of expected calls."""

from fnmatch import fnmatchcase
from typing import Any

from evalhawk_kernel import ExpectedCall, Tool, ToolCall

from .cells import quoted
from .json_values import cleaned, decode_cell
from .messages import Part, as_list, as_object, first, outcome_of, read_call, read_result, text_of

_SCHEMAS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema",
            "parameters_json_schema")  # fmt: skip
_LISTS = ("functionDeclarations", "function_declarations", "tools")
# BFCL writes Python's types, and Gemini writes JSON Schema's in capitals.
_TYPES = {"dict": "object", "float": "number", "tuple": "array", "list": "array", "int": "integer",
          "str": "string", "bool": "boolean"}  # fmt: skip


def read_tools(value: Any) -> tuple[Tool, ...]:
    """Read definitions in any service's shape, or bare names. Raises ValueError."""
    tools: list[Tool] = []
    for item in _items(value):
        fields = as_object(item)
        if listed := first(fields, *_LISTS):
            tools += read_tools(listed)
            continue
        fields = as_object(first(fields, "function", "toolSpec", "custom")) or fields
        provided = fields.get("type") or (next(iter(fields)) if len(fields) == 1 else None)
        name = item if isinstance(item, str) else fields.get("name") or provided
        if not name or not isinstance(name, str) or name == "function":
            raise ValueError(f"the tool {quoted(item)} has no name")
        tool = Tool(name=name)
        if description := fields.get("description"):
            tool["description"] = text_of(description)
        schema = first(fields, *_SCHEMAS)
        if schema := as_object(decode_cell(schema) if isinstance(schema, str) else schema):
            tool["parameters"] = _json_schema(schema["json"] if set(schema) == {"json"} else schema)
        tools.append(tool)
    return tuple(tools)


def read_calls(value: Any) -> tuple[ToolCall, ...]:
    """Read calls in any service's shape, with any results beside them. Raises ValueError."""
    calls: list[ToolCall] = []
    for item in _items(value):
        fields = {"name": item} if isinstance(item, str) else as_object(item)
        call, outcome = _named_call(fields, item), outcome_of(fields)
        result = next(read_result(fields, outcome))
        calls.append(
            ToolCall(
                name=call.name,
                arguments=_arguments(call),
                result=None if outcome is None else result.text,
                error=result.error,
                agent=text_of(fields.get("agent")) or None,
            )
        )
    return tuple(calls)


def read_expected_calls(value: Any) -> tuple[ExpectedCall, ...]:
    """Read calls, bare names, or BFCL's `{tool: {parameter: [values]}}`. Raises ValueError."""
    expected: list[ExpectedCall] = []
    for item in _items(value):
        fields = {"name": item} if isinstance(item, str) else _given(item)
        if is_bfcl_answer(fields):
            ((name, accepted),) = fields.items()
            expected.append(ExpectedCall(name=name, accepted=as_object(accepted)))
            continue
        call = _named_call(fields, item)
        if "(" in call.name:
            raise ValueError(
                f"the expected call {quoted(item)} is code; write it as "
                '{"name": ..., "arguments": {...}}, or pass --data-option expected_calls_column='
            )
        if isinstance(accepted := fields.get("accepted"), dict):
            values = {name: as_list(each) for name, each in accepted.items()}
            expected.append(ExpectedCall(name=call.name, accepted=values))
        elif call.text == "{}" and not _says_no_arguments(fields):
            expected.append(ExpectedCall(name=call.name))
        else:
            expected.append(ExpectedCall(name=call.name, arguments=_arguments(call)))
    return tuple(expected)


def is_bfcl_answer(value: Any) -> bool:
    if len(fields := _given(value)) != 1:
        return False
    (accepted,) = fields.values()
    return isinstance(accepted, dict) and all(isinstance(v, list) for v in accepted.values())


def as_chat_call(call_id: str, name: str, arguments: Any) -> dict[str, Any]:
    """Return a call as a `Message` holds it."""
    function = {"name": name, "arguments": text_of(arguments)}
    return {"id": call_id, "type": "function", "function": function}


def _items(value: Any) -> list[Any]:
    """Return the items of a list, of one written as text, or of `search, book`."""
    if not isinstance(value, str):
        items = as_list(cleaned(value))
    elif value.lstrip().startswith(("[", "{")):
        items = as_list(decode_cell(value))
    else:
        items = [name.strip() for name in value.replace(";", ",").split(",") if name.strip()]
    is_json = [isinstance(item, str) and item.lstrip().startswith("{") for item in items]
    return [decode_cell(item) if text else item for item, text in zip(items, is_json, strict=True)]


def _given(value: Any) -> dict[str, Any]:
    return {key: item for key, item in as_object(value).items() if item is not None}


def _named_call(fields: dict[str, Any], item: Any) -> Part:
    if not (call := read_call(fields)).name:
        raise ValueError(f"the call {quoted(item)} names no tool")
    return call


def _says_no_arguments(fields: dict[str, Any]) -> bool:
    inner = as_object(fields.get("function")) or fields
    return any(value in ({}, "{}") for value in inner.values())


def _arguments(call: Part) -> Any:
    asked = as_chat_call("", call.name, call.text)
    return ToolCall.all_in([{"role": "assistant", "content": "", "tool_calls": [asked]}])[
        0
    ].arguments


def _json_schema(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    if isinstance(kind := schema.get("type"), str):
        schema["type"] = _TYPES.get(kind.lower(), kind.lower())
        if schema["type"] == "any":
            del schema["type"]
    if "items" in schema:
        schema["items"] = _json_schema(schema["items"])
    if isinstance(properties := schema.get("properties"), dict):
        schema["properties"] = {k: _json_schema(v) for k, v in properties.items() if v is not None}
    return schema


def is_named(name: str, glob: str) -> bool:
    name, glob = (sent_name(each).replace(" ", "_").casefold() for each in (name, glob))
    return name == glob or fnmatchcase(name, glob)


def sent_name(name: str) -> str:
    """Services refuse a dot in a tool's name, so `math.sum` is offered and called as `math_sum`."""
    return name.replace(".", "_")
