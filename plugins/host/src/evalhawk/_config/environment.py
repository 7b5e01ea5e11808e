"""Puts a project's `.env` in the environment for as long as its run lasts."""

import os
import threading
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.messages.secrets import register_variable

_turn = threading.Condition()
_is_inside = ContextVar("evalhawk_environment", default=False)
_in_force: Mapping[str, str] = {}
_added: list[str] = []
_runs = 0


@contextmanager
def project_environment(config: Path | None) -> Generator[None]:
    """Add the variables of the `.env` beside `config`, apart from those that are already set.

    A process has one environment, so a run waits for any that is using other variables.
    """
    global _in_force, _added, _runs
    if _is_inside.get():  # a judge has started a run of its own
        yield
        return
    file = config and config.parent / ".env"
    with _turn:
        _turn.wait_for(lambda: not _runs or _read(file) == _in_force)
        if not _runs:
            _in_force = _read(file)
            _added = [name for name in _in_force if name not in os.environ]
            for name in _added:
                os.environ[name] = _in_force[name]
                register_variable(name, _in_force[name])  # for messages that outlast the run
        _runs += 1
    token = _is_inside.set(True)
    try:
        yield
    finally:
        _is_inside.reset(token)
        with _turn:
            _runs -= 1
            if not _runs:
                for name in _added:
                    os.environ.pop(name, None)
                _turn.notify_all()


def _read(file: Path | None) -> dict[str, str]:
    if file is None or not file.is_file():  # `.env` is also a usual name for a virtual environment
        return {}
    from dotenv import dotenv_values

    try:
        values = dotenv_values(file, encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise InputError(f"Cannot read {file} ({cause}). Mend or remove it.") from None
    if any("\0" in f"{name}{value}" or "=" in name for name, value in values.items()):
        raise InputError(f"Cannot read {file}. Save it as UTF-8, with a NAME=VALUE on each line.")
    return {name: value for name, value in values.items() if value is not None}
