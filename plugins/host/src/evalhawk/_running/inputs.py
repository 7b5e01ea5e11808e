"""Notes the files that a run's components open and the variables that their source names.

No fingerprint sees a word list or a switch in the environment, so an unfinished run is resumed only
while these are as it found them.
"""

import os
import re
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import file_digest
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from evalhawk_sdk.internal.calling.fingerprint import is_library_file
from evalhawk_sdk.internal.messages.secrets import is_secret_name
from evalhawk_sdk.internal.records.codec import digest

_FILE, _VARIABLE = "the file ", "the variable "
_LARGEST_HASHED = 16 << 20  # bytes; a larger file is known by its size and time
_QUOTED_NAME = re.compile(r"""["']([A-Za-z_]\w*)["']""")
_SYSTEM = ("/proc/", "/sys/", "/dev/")
_WRITING = os.O_WRONLY | os.O_RDWR
_OWN_OUTPUT = "written"  # a log or a counter that the run itself keeps is no input

_watching: list["Inputs"] = []
_thread = threading.local()


class Inputs:
    """What a run has read, as a hash of each, under a name that messages can show."""

    def __init__(self) -> None:
        self.found: dict[str, str] = {}
        self._unsaved: deque[str] = deque()
        self._opened: set[tuple[object, bool]] = set()

    @contextmanager
    def watching(self) -> Generator[None]:
        """Note what any thread opens in this block, since components may start their own."""
        _install_hook()
        _watching.append(self)
        try:
            yield
        finally:
            _watching.remove(self)

    def note(self, name: str, state: str) -> None:
        if name not in self.found or state == _OWN_OUTPUT:
            self.found[name] = state
            self._unsaved.append(name)

    def note_variables(self, names: Iterable[str]) -> None:
        for name in names:
            is_variable = name.isidentifier() and (name.isupper() or name in os.environ)
            if is_variable and not is_secret_name(name):
                self.note(_VARIABLE + name, _variable_state(name))

    def unsaved(self) -> Iterator[tuple[str, str]]:
        while self._unsaved:
            name = self._unsaved.popleft()
            yield name, self.found[name]

    def changed_since(self, earlier: Mapping[str, str]) -> list[str]:
        """Name those of an earlier run's inputs that are different now."""
        return [
            name
            for name, state in earlier.items()
            if state != _OWN_OUTPUT and self._state(name) not in (state, _OWN_OUTPUT)
        ]

    def _state(self, name: str) -> str | None:
        if name in self.found:
            return self.found[name]
        if name.startswith(_FILE):
            return _file_state(Path(name.removeprefix(_FILE)))
        return _variable_state(name.removeprefix(_VARIABLE)) if name.startswith(_VARIABLE) else None

    def opened(self, file: str | bytes | os.PathLike[str], *, to_write: bool) -> None:
        if (file, to_write) in self._opened:
            return
        self._opened.add((file, to_write))
        path = Path(os.fsdecode(file)).absolute()
        if path.parent.name == "__pycache__":  # Python opens this instead of an unchanged module
            if to_write or path.suffix != ".pyc":
                return
            path = Path(source_from_cache(str(path)))
        if str(path).startswith(_SYSTEM) or is_library_file(path) or not str(path).isprintable():
            return
        self.note(f"{_FILE}{path}", _OWN_OUTPUT if to_write else _file_state(path))
        if path.suffix == ".py" and not to_write:
            self.note_variables(_QUOTED_NAME.findall(path.read_text(errors="replace")))


def _variable_state(name: str) -> str:
    return digest(os.environ.get(name))


def _file_state(path: Path) -> str:
    try:
        if not path.is_file():  # reading a pipe would take its data
            return "missing"
        if (status := path.stat()).st_size > _LARGEST_HASHED:
            return f"{status.st_size} {status.st_mtime_ns}"
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError:
        return "missing"


@cache
def _install_hook() -> None:
    sys.addaudithook(_audit)  # Python cannot remove one, so there is one for all runs


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not _watching or getattr(_thread, "is_noting", False):
        return
    file, _, flags = arguments
    if isinstance(file, int):
        return
    _thread.is_noting = True
    try:
        for inputs in list(_watching):
            with suppress(OSError, ValueError):  # the caller's own `open` reports a bad path
                inputs.opened(file, to_write=bool(flags & _WRITING))
    finally:
        _thread.is_noting = False
