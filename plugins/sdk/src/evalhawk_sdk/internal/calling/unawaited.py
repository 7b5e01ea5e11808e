"""Hears Python's "never awaited" warning while a judge is answering.

A coroutine is true, so `not self.inner.judge(case)` would be False on every row, with no error.
"""

import re
import sys
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

_WARNING = r"coroutine '(.*\.)?judge(_batch|_many)?' was never awaited"

# The names of the judges' coroutines that the current call dropped.
dropped: ContextVar[list[str] | None] = ContextVar("evalhawk_unawaited", default=None)


def listen_for_unawaited() -> None:
    """Make the warning an error. Python gives that to `sys.unraisablehook` in the same context."""
    warnings.filterwarnings("error", _WARNING, RuntimeWarning)
    if getattr(sys.unraisablehook, "func", None) is not _hear:
        sys.unraisablehook = partial(_hear, sys.unraisablehook)


def _hear(previous: Callable[[Any], object], unraisable: Any) -> None:
    names, error = dropped.get(), unraisable.exc_value
    if names is not None and isinstance(error, RuntimeWarning) and re.match(_WARNING, str(error)):
        names.append(str(error).split("'")[1])
    else:
        previous(unraisable)
