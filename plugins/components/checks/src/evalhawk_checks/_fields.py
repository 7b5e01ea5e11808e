"""Chooses the texts of a case that a check reads."""

from collections.abc import Iterator
from typing import Any

from evalhawk_kernel import CallError, Case, InputError
from evalhawk_sdk.internal.messages.suggest import did_you_mean
from evalhawk_sdk.internal.records.parts import case_parts

_NOT_TEXT = (
    "references",
    "attachments",
    "criterion",
    "repeat",
    "metadata",
    "scripted_turns",
    "given_calls",
)
FIELDS = tuple(name for name in Case(input="") if name not in _NOT_TEXT)


def check_field(field: str | None, judge: str) -> None:
    """Refuse a `field` option that names no text of a case."""
    if field is not None and field not in FIELDS:
        raise InputError(f"{judge} cannot read the field '{field}'. {did_you_mean(field, FIELDS)}")


def read_field(case: Case, field: str) -> str:
    if isinstance(value := case[field], str):
        return value
    if field in ("contexts", "tool_calls") and not value:
        return ""  # retrieving or calling nothing is a result, unlike a missing output
    if field == "tool_calls":
        return "\n".join(_calls(case).values())
    if field == "messages":
        return "\n".join([*(turn["content"] for turn in value), *_calls(case).values()])
    if texts := [part.text for part in case_parts(case) if part.field == field]:
        return "\n".join(texts)
    # Answering "nothing found" would count a row that was never checked as clean.
    raise CallError(f"The row has no {field}. Add it to the data, or choose another `field`.")


def search_places(case: Case, field: str | None) -> dict[str, str]:
    """Return, by place, the texts in which to look for something unwanted.

    With the output comes all else that the assistant said in reply, or sent to a tool.
    With no `field`, the input stands in for a missing output.
    """
    named = field or ("input" if case.output is None else "output")
    places = {f"the {named}": read_field(case, named)}
    if field not in (None, "output"):
        return places
    if others := [text for text in _said(case) if text and text != case.output]:
        places["an earlier turn"] = "\n".join(others)
    return places | _calls(case)


def _said(case: Case) -> list[str]:
    """Return the assistant's reply, or all its turns if it did not have the last word."""
    turns = case.messages
    if turns and turns[-1]["role"] == "assistant":
        asked = [index for index, turn in enumerate(turns) if turn["role"] == "user"]
        turns = turns[min(asked[-max(case.scripted_turns, 1) :], default=0) :]
    return [turn["content"] for turn in turns if turn["role"] == "assistant"]


def _calls(case: Case) -> dict[str, str]:
    return {
        f"tool call {step} ({call.name})": "\n".join([call.name, *_lines(call.arguments)])
        for step, call in enumerate(case.tool_calls, 1)
        if step > case.given_calls
    }


def _lines(arguments: Any) -> Iterator[str]:
    """Yield each value after its key. JSON's escapes would hide what follows a line break."""
    waiting = [("", arguments)]
    while waiting:
        key, value = waiting.pop()
        if value and isinstance(value, dict):
            yield key
            waiting += [(str(name), each) for name, each in reversed(value.items())]
        elif value and isinstance(value, list | tuple):
            waiting += [(key, each) for each in reversed(value)]
        else:
            yield f"{key} {value}" if isinstance(value, str | int | float) else key
