"""Imports what `package.module:Name` or `path/to/file.py:Name` names."""

import importlib
import importlib.util
import sys
from hashlib import blake2b
from pathlib import Path
from types import ModuleType
from typing import Any

from evalhawk_kernel import EvalhawkError, PluginError


def is_import_string(name: str) -> bool:
    return ":" in name or name.endswith(".py")


def import_object(reference: str, folder: Path | None = None) -> Any:
    """Return the object. A user's own module or file is looked for in `folder`."""
    place, _, name = reference.rpartition(":")
    if reference.endswith(".py"):
        raise PluginError(f"'{reference}' names no class. Write {reference}:ClassName.")
    try:
        module = _import(place, folder)
    except EvalhawkError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"Cannot import {place}: {_describe(error, place)}") from error
    found: Any = module
    for part in name.split("."):
        try:
            found = getattr(found, part)
        except AttributeError as error:
            from evalhawk_sdk.internal.messages.suggest import did_you_mean

            names = [each for each in dir(found) if not each.startswith("_")]
            raise PluginError(f"{place} has no '{part}'. {did_you_mean(part, names)}") from error
        except ImportError as error:  # a package that loads its names on first use
            raise PluginError(f"Cannot import {reference}: {_describe(error, place)}") from error
    return found


def _import(place: str, folder: Path | None) -> ModuleType:
    if place.endswith(".py"):
        return _import_file((folder or Path()) / Path(place).expanduser())
    if folder is not None:
        _search_in(folder)
    return importlib.import_module(place)


def _search_in(folder: Path) -> None:
    # Last, so that a user's `json.py` cannot replace the standard one.
    if (entry := str(folder.resolve())) not in sys.path:
        sys.path.append(entry)
    importlib.invalidate_caches()


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise PluginError(f"There is no file {path}. Check the path before the colon.")
    path = path.resolve()
    source = path.read_bytes()
    # Named by content and compiled here: Python's own cache misses an edit within one second.
    name = f"evalhawk_user_{blake2b(bytes(path) + source, digest_size=8).hexdigest()}"
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None  # every .py file has a loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    _search_in(path.parent)
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _describe(error: BaseException, place: str) -> str:
    line = ""
    frame = error.__traceback__
    while frame is not None:
        if Path(frame.tb_frame.f_code.co_filename).name == Path(place).name:
            line = f" on line {frame.tb_lineno}"
        frame = frame.tb_next
    return f"{type(error).__name__}{line}: {error}."
