"""Catches a sync wrapper that takes an async judge's coroutine for its answer.

A coroutine is true, so `not self.inner.judge(case)` would be False on every row, with no error.
"""

import dis
import inspect
from types import CodeType
from typing import Any

from evalhawk_kernel import PluginError

from .bytecode import nested, start_of

_METHODS = ("judge", "judge_batch", "judge_many")
_HANDLES_COROUTINES = {"run", "run_until_complete", "isawaitable", "iscoroutine", "result"}


def check_awaiting(wrapper: object, method: Any) -> None:
    code = getattr(method, "__code__", None)
    if code is None or inspect.iscoroutinefunction(method):
        return
    if any(_HANDLES_COROUTINES & set(each.co_names) for each in nested(code)):
        return
    held = getattr(wrapper, "__dict__", {})
    listed = [item for value in held.values() if isinstance(value, list | tuple) for item in value]
    for holder, name in (call for each in nested(code) for call in _answers_used(each)):
        for inner in listed if holder is None else [held.get(holder)]:
            if inspect.iscoroutinefunction(getattr(inner, name, None)):
                raise PluginError(
                    f"{type(wrapper).__name__}.{method.__name__} uses the answer of "
                    f"{type(inner).__name__}.{name}, which is async. Make it `async def` and "
                    "`await` the call; `evalhawk_sdk.adapt` gives any judge that shape."
                )


def _answers_used(code: CodeType) -> list[tuple[str | None, str]]:
    """Return the attribute and method of each call to a judge that is not simply returned."""
    steps = list(dis.get_instructions(code))
    used: list[tuple[str | None, str]] = []
    for at, step in enumerate(steps):
        if step.opname in ("LOAD_METHOD", "LOAD_ATTR") and step.argval in _METHODS:
            start = start_of(step)
            calls = (i for i in range(at, len(steps)) if _is_call(steps[i], start))
            if (call := next(calls, None)) is not None and steps[call + 1].opname != "RETURN_VALUE":
                before = steps[at - 1]
                used.append((before.argval if before.opname == "LOAD_ATTR" else None, step.argval))
    return used


def _is_call(step: dis.Instruction, start: object) -> bool:
    return step.opname == "CALL" and start_of(step) == start
