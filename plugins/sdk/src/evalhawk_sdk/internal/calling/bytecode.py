"""Reads compiled code: what it does, which globals it reads, and what it keeps state in."""

import dis
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from types import CodeType
from typing import Any

from ..records.codec import digest

_MUTATORS = frozenset({
    "add", "append", "appendleft", "clear", "discard", "extend", "insert", "pop", "popitem",
    "popleft", "remove", "setdefault", "update",
})  # fmt: skip


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def code_digest(code: CodeType) -> str:
    """Return a hash of the code that ignores its file and line numbers."""
    names = (code.co_name, code.co_names, code.co_varnames, code.co_freevars)
    body = (code.co_code.hex(), code.co_exceptiontable.hex())
    return digest(names, body, [_constant(each) for each in code.co_consts])


def _constant(value: Any) -> Any:
    if isinstance(value, CodeType):
        return code_digest(value)
    if isinstance(value, frozenset):  # its order depends on the hash seed
        return {"set": sorted(map(repr, value))}
    return repr(value)


@lru_cache(maxsize=1024)
def globals_read(code: CodeType) -> frozenset[str]:
    return frozenset(
        step.argval
        for each in nested(code)
        for step in dis.get_instructions(each)
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    )


@lru_cache(maxsize=1024)
def state_names(code: CodeType) -> frozenset[str]:
    """Return the variables and `.attributes` that the code assigns to or alters in place."""
    names: set[str] = set()
    for each in nested(code):
        steps = [step for step in dis.get_instructions(each) if step.opname != "EXTENDED_ARG"]
        for index, (before, step) in enumerate(pairwise(steps), start=1):
            rebinds_outer = step.opname == "STORE_DEREF" and step.argval in code.co_freevars
            if step.opname in ("STORE_GLOBAL", "STORE_ATTR") or rebinds_outer:
                names.add(_name(step))
            elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in _MUTATORS:
                names.add(_name(before))
            elif step.opname in ("STORE_SUBSCR", "DELETE_SUBSCR"):
                names.add(_container(step, steps[:index]))
    return frozenset(names)


def _name(step: dis.Instruction) -> str:
    if step.opname.endswith("_ATTR"):
        return f".{step.argval}"
    return step.argval if step.opname.endswith(("_GLOBAL", "_DEREF")) else ""


def _container(store: dis.Instruction, earlier: list[dis.Instruction]) -> str:
    """Return what `x[key] = ...` alters: the last name loaded from where that text begins."""
    starts = (_name(step) for step in reversed(earlier) if _start_of(step) == _start_of(store))
    return next(filter(None, starts), "")


def _start_of(step: dis.Instruction) -> tuple[int | None, int | None] | None:
    return step.positions and (step.positions.lineno, step.positions.col_offset)
