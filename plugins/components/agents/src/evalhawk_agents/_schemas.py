"""The `valid-arguments` judge."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from evalhawk_checks.internal import read_document, schema_fault, validator_of
from evalhawk_kernel import CallError, Case, Criterion, InputError, Tool, Verdict
from evalhawk_sdk.internal.records.tools import read_tools, sent_name

from ._steps import CallRule, Step, shown, steps_of, verdict_of

# With any of these, a schema itself says which further arguments it takes.
_OPEN = ("additionalProperties", "unevaluatedProperties", "patternProperties", "$ref", "allOf",
         "anyOf", "oneOf", "if")  # fmt: skip


class ValidArguments(CallRule):
    """Holds when each call is to a tool on offer, with arguments that fit its schema.

    `tools`, a list of definitions or a file of them, stands in for the row's own.
    """

    judge_id = "valid-arguments"
    question = "Does every call fit the schema of a tool on offer?"

    def __init__(
        self,
        tools: Sequence[Mapping[str, Any]] | Path | None = None,
        *,
        encoding: str | None = None,
        criteria: Sequence[Criterion] = (),
    ) -> None:
        self._tools = () if tools is None else _read(tools, encoding)
        super().__init__(criteria, self._tools, version("jsonschema"))

    def judge(self, case: Case, /) -> Verdict:
        offered = self._tools or case.tools
        if (steps := steps_of(case)) and not offered:
            raise CallError(
                "The row has no tool definitions. Add a `tools` column, or give "
                f"{self.judge_id} a file of them as `tools`."
            )
        tools = {name(tool["name"]): tool for name in (sent_name, str) for tool in offered}
        try:
            faults = [f"{s} {fault}." for s in steps for fault in _faults(s, tools)]
        except (InputError, RecursionError) as error:
            raise CallError(str(error), "unparsed") from error
        unchecked = [
            step
            for step in steps
            if step.call.arguments and "parameters" not in tools.get(step.call.name, {})
        ]
        if unchecked and not faults:
            return Verdict(reason=f"{unchecked[0]} is to a tool whose definition has no schema.")
        return verdict_of(faults, "Every call fits its tool's schema.")


def _read(given: Sequence[Mapping[str, Any]] | Path, encoding: str | None) -> tuple[Tool, ...]:
    is_file = isinstance(given, Path | str)
    try:
        tools = read_tools(read_document(Path(given), encoding) if is_file else list(given))
    except ValueError as error:
        raise InputError(f"valid-arguments cannot read its `tools`: {error}.") from error
    if not tools:
        raise InputError("valid-arguments: `tools` is empty. List the tools' definitions.")
    for tool in tools:
        _validator(tool)
    return tools


def _faults(step: Step, tools: Mapping[str, Tool]) -> Iterator[str]:
    given = {} if step.call.arguments in ("", None) else step.call.arguments
    if (tool := tools.get(step.call.name)) is None:
        yield "is to a tool that is not on offer"
    elif not (schema := tool.get("parameters")):
        return
    elif isinstance(given, str) and schema.get("type", "object") == "object":
        yield f"has arguments that are no JSON object: {shown(given)}"
    elif fault := schema_fault(_validator(tool), given):
        yield f"does not fit at {fault}"
    elif "properties" in schema and isinstance(given, dict) and schema.keys().isdisjoint(_OPEN):
        # JSON Schema allows these, but the function behind the tool would not.
        known = (*schema["properties"], *schema.get("required", ()))
        yield from (f"has the unknown argument '{name}'" for name in given if name not in known)


def _validator(tool: Tool) -> Any:
    return _cached_validator(tool["name"], json.dumps(tool.get("parameters", {}), default=str))


@lru_cache(maxsize=1024)
def _cached_validator(name: str, schema: str) -> Any:
    return validator_of(json.loads(schema), f"The tool '{name}'")
