"""Lets a judge be called on one text or row, outside a run."""

import asyncio
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache
from typing import Any

import attrs

from evalhawk_kernel import UNSAFE, CallError, Case, Criterion, InputError, PluginError, Verdict

from .optional import capabilities_of

_THREAD = "evalhawk-direct"


class CallableJudge(ABC):
    """Gives a judge that has an async `judge` the two ways of being called directly."""

    @abstractmethod
    async def judge(self, case: Case, /) -> Verdict: ...

    def __call__(self, row: str | Mapping[str, Any], /, **fields: Any) -> Verdict:
        """Do as `call_async` does, and wait. It works inside a running event loop too."""
        if threading.current_thread().name == _THREAD:
            raise PluginError("An async judge called another and waited. Await its call_async().")
        answer = asyncio.run_coroutine_threadsafe(
            self.call_async(row, **fields), _shared_loop(os.getpid())
        )
        try:
            return answer.result()
        finally:
            answer.cancel()  # after Ctrl-C

    async def call_async(self, row: str | Mapping[str, Any], /, **fields: Any) -> Verdict:
        """Judge a text, a `Case`, or a dict that is read as a row of data is.

        Keywords add fields, such as `output`. `criterion` is by default the judge's own, or else
        `unsafe`. A failed call gives a verdict with an `error`. Nothing is stored.
        """
        can = capabilities_of(self)
        case = _case(row, fields, can.criteria)
        for field in (*can.needs, *case.criterion.needs):
            if case[field] is None:
                raise InputError(f"The judge needs the row's '{field}'. Give it as {field}=...")
        try:
            return await self.judge(case)
        except CallError as error:
            return Verdict(error=error.kind, reason=str(error))


def _case(row: object, fields: dict[str, Any], own: tuple[Criterion, ...]) -> Case:
    from ..records.rows.python_rows import PythonRowReader  # slow to import

    if not isinstance(row, str | Mapping):
        raise InputError(f"A judge takes a text, a dict or a Case, not a {type(row).__name__}.")
    if not isinstance(row, Case):
        fields = {**({"input": row} if isinstance(row, str) else row), **fields}
    criterion = _criterion(fields.pop("criterion", None), row, own)
    if isinstance(row, Case):
        if fields:
            raise InputError(f"A Case is complete. Set '{min(fields)}' when you make it.")
        return attrs.evolve(row, criterion=criterion)
    (example,) = PythonRowReader(criteria=[criterion]).examples(
        [fields], "The row", of_case_fields=True
    )
    return attrs.evolve(example.case, criterion=criterion)


def _criterion(given: str | None, row: object, own: tuple[Criterion, ...]) -> Criterion:
    if given is None and isinstance(row, Case) and row.criterion is not UNSAFE:
        given = row.criterion
    if given is None and len(own) > 1:
        raise InputError(f"The judge answers {', '.join(own)}. Choose one with `criterion=`.")
    if isinstance(given, Criterion):
        return given
    known = (each for each in (*own, UNSAFE) if given in (None, each.name))
    return next(known, None) or Criterion(given or "")


@cache
def _shared_loop(process: int) -> asyncio.AbstractEventLoop:
    """One loop serves all calls of a process, so that a judge's connections stay usable."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=_THREAD, daemon=True).start()
    return loop
