"""Notes the files that a run's components open and the variables that they read or name.

No fingerprint sees a word list or a switch in the environment, so an unfinished run is resumed only
while these are as it found them.
"""

import os
import re
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import file_digest
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any, Literal, TypeAlias

from evalhawk_sdk.internal.files.installed import is_library_file
from evalhawk_sdk.internal.messages.secrets import is_secret_name
from evalhawk_sdk.internal.records.codec import digest

_FILE, _VARIABLE = "the file ", "the variable "
_VARIABLE_NAMES = "the list of environment variables"
_SHELLS_OWN = frozenset({"_", "OLDPWD", "SHLVL"})
# These read a variable for whoever calls them.
_GO_BETWEENS = frozenset({"os", "collections.abc", "posixpath", "ntpath", "string"})
_LARGEST_HASHED = 16 << 20  # bytes; a larger file is known by its size and time
_QUOTED_NAME = re.compile(r"""["']([A-Za-z_]\w*)["']""")
_SYSTEM = ("/proc/", "/sys/", "/dev/")
_WRITING = os.O_WRONLY | os.O_CREAT
_EVENTS = frozenset({"open", "os.listdir", "os.scandir", "sqlite3.connect", "subprocess.Popen"})
# These list folders to find modules, and open the store and the cache.
_MACHINERY = re.compile(r"importlib|_frozen_importlib|pkg_resources|pkgutil|evalhawk(?!_user_)")
_MOST_UNDECIDED = 200  # each is looked at again whenever results are saved
_OWN_OUTPUT = "written"  # a log or a counter that the run itself keeps is no input

_Use: TypeAlias = Literal["read", "write", "either"]

_watching: list["Inputs"] = []
_thread = threading.local()


class Inputs:
    """What a run has read, as a hash of each, under a name that messages can show."""

    def __init__(self) -> None:
        self.found: dict[str, str] = {}
        self._unsaved: deque[str] = deque()
        self._opened: set[tuple[object, _Use]] = set()
        self._undecided: dict[Path, str] = {}  # an input until the run is seen to change it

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
            if name.isidentifier() and (name.isupper() or name in os.environ):
                self.looked_up(name)

    def looked_up(self, name: str) -> None:
        if _VARIABLE + name not in self.found and _may_shape_results(name):
            self.note(_VARIABLE + name, _variable_state(name))

    def listed_variables(self, _: object) -> None:
        """Code that goes through all the variables may also heed one that is set later."""
        if _VARIABLE_NAMES not in self.found:
            self.note(_VARIABLE_NAMES, _variable_names_state())

    def unsaved(self) -> Iterator[tuple[str, str]]:
        for path, stamp in self._undecided.copy().items():
            if _stamp(path) != stamp:
                del self._undecided[path]
                self.note(f"{_FILE}{path}", _OWN_OUTPUT)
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
        if name == _VARIABLE_NAMES:
            return _variable_names_state()
        if name.startswith(_FILE):
            return _file_state(Path(name.removeprefix(_FILE)))
        return _variable_state(name.removeprefix(_VARIABLE)) if name.startswith(_VARIABLE) else None

    def opened(self, file: str | bytes | os.PathLike[str], use: _Use) -> None:
        if (file, use) in self._opened:
            return
        self._opened.add((file, use))
        to_write = use == "write"
        path = Path(os.fsdecode(file)).absolute()
        if path.parent.name == "__pycache__":  # Python opens this instead of an unchanged module
            if to_write or path.suffix != ".pyc":
                return
            path = Path(source_from_cache(str(path)))
        if str(path).startswith(_SYSTEM) or is_library_file(path) or not str(path).isprintable():
            return
        if use != "either" and path.is_dir():  # opened to remove it or to flush it, not to list it
            return
        # A later one stays an input, so even the run's own change to it rules out resuming.
        if use == "either" and len(self._undecided) < _MOST_UNDECIDED:
            self._undecided[path] = _stamp(path)
        self.note(f"{_FILE}{path}", _OWN_OUTPUT if to_write else _file_state(path))
        if path.suffix == ".py" and not to_write:
            self.note_variables(_QUOTED_NAME.findall(path.read_text(errors="replace")))


def _may_shape_results(name: str) -> bool:
    return name.isprintable() and name not in _SHELLS_OWN and not is_secret_name(name)


def _variable_names_state() -> str:
    return digest(sorted(filter(_may_shape_results, os.environ)))


def _variable_state(name: str) -> str:
    return digest(os.environ.get(name))


def _stamp(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return "missing"
    return f"{status.st_size} {status.st_mtime_ns}"


def _file_state(path: Path) -> str:
    try:
        if path.is_dir():
            return digest(sorted(ascii(each.name) for each in path.iterdir()))
        if not path.is_file():  # reading a pipe would take its data
            return "missing"
        if path.stat().st_size > _LARGEST_HASHED:
            return _stamp(path)
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError:
        return "missing"


@cache
def _install_hook() -> None:
    sys.addaudithook(_audit)  # Python cannot remove one, so there is one for all runs
    # Reading a variable raises no audit event, but each name passes through one of these.
    with suppress(AttributeError):  # a program may have put a plain dict in its place
        os.environ.encodekey = _noting(os.environ.encodekey, Inputs.looked_up)
        os.environ.decodekey = _noting(os.environ.decodekey, Inputs.listed_variables)


def _noting(convert: Callable[[str], str], note: Callable[[Inputs, str], None]) -> Any:
    """Return `convert`, which first tells the runs if the user's own code is behind the call."""

    def noted(name: str) -> str:
        converted = convert(name)
        if _watching:
            frame = sys._getframe(1)  # pyright: ignore[reportPrivateUsage]
            while frame.f_back and _module_of(frame) in _GO_BETWEENS:
                frame = frame.f_back
            if _is_users(frame.f_globals.get("__file__")):
                for inputs in list(_watching):
                    note(inputs, name)
        return converted

    return noted


@cache
def _is_users(file: str | None) -> bool:
    return file is None or not is_library_file(Path(file))  # a notebook's code has no file


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _watching or getattr(_thread, "is_noting", False):
        return
    _thread.is_noting = True
    try:
        # The caller's own call reports a bad path.
        with suppress(OSError, TypeError, ValueError):
            frame = sys._getframe(1)  # pyright: ignore[reportPrivateUsage]
            is_machinery = event != "open" and _MACHINERY.match(_module_of(frame))
            if not (is_machinery or _loads_certificates(frame)):
                for file, use in _files_in(event, arguments):
                    for inputs in list(_watching):
                        inputs.opened(file, use)
    finally:
        _thread.is_noting = False


def _module_of(frame: FrameType) -> str:
    return frame.f_globals.get("__name__", "")


def _loads_certificates(frame: FrameType) -> bool:
    """Whether the HTTP client is reading the system's CA certificates, which shape no result."""
    while frame.f_back and _module_of(frame).startswith(("pathlib", "glob")):
        frame = frame.f_back
    return _module_of(frame).startswith("wassima.")


def _files_in(event: str, arguments: tuple[Any, ...]) -> Iterator[tuple[Any, _Use]]:
    """Yield the files and folders that an audit event is about to use."""
    first = arguments[0]
    if isinstance(first, int):
        return
    if event == "open":
        flags = arguments[2]
        yield first, "write" if flags & _WRITING else "either" if flags & os.O_RDWR else "read"
    elif event == "sqlite3.connect":
        database = os.fsdecode(first).removeprefix("file:").partition("?")[0]
        yield database, "either"
        yield f"{database}-wal", "either"
    elif event == "subprocess.Popen":
        _, command, folder, _ = arguments
        words = [os.fsdecode(word) for word in ([command] if isinstance(command, str) else command)]
        words += words[-1].split() if "-c" in words else []  # a shell's line
        files = (Path(os.fsdecode(folder or "."), word) for word in words)
        for file in filter(os.path.isfile, files):
            yield file, "either"
    else:
        yield first or ".", "either"
