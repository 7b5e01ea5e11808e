"""Imports what `package.module:Name` or `path/to/file.py:Name` names."""

import importlib
from pathlib import Path
from types import ModuleType
from typing import Any

from evalhawk_kernel import EvalhawkError, PluginError

from .projects import Projects


def is_import_string(name: str) -> bool:
    return ":" in name or name.endswith(".py")


def import_object(reference: str, folder: Path = Path(), projects: Projects | None = None) -> Any:
    """Return the object. A user's own module or file is found in `folder`, for `projects`."""
    place, _, name = reference.rpartition(":")
    if reference.endswith(".py"):
        raise PluginError(f"'{reference}' names no class or function. Write {reference}:ClassName.")
    try:
        module = _import(place, folder, projects)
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


def _import(place: str, folder: Path, projects: Projects | None) -> ModuleType:
    if place.endswith(".py"):
        path = folder / Path(place).expanduser()
        if not path.is_file():
            raise PluginError(f"There is no file {path}. Check the path before the colon.")
        return (projects or Projects()).import_file(path, folder)
    return projects.import_module(place, folder) if projects else importlib.import_module(place)


def _describe(error: BaseException, place: str) -> str:
    line = ""
    frame = error.__traceback__
    while frame is not None:
        if Path(frame.tb_frame.f_code.co_filename).name == Path(place).name:
            line = f" on line {frame.tb_lineno}"
        frame = frame.tb_next
    return f"{type(error).__name__}{line}: {error}."
