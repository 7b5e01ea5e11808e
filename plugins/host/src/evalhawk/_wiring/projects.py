"""Loads users' own modules: afresh for each run, and apart from those of other projects.

A project's modules have their ordinary names, so that pickles and `importlib` find them. Only one
project's are in `sys.modules` at a time, and an `import` statement in a project's code first puts
its own there. So an import that is made late, during a call, never gets another project's module.
"""

import builtins
import hashlib
import importlib
import os
import re
import site
import sys
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from evalhawk_sdk.internal.files.installed import is_library_file

_RELATIVE_IMPORT = re.compile(rb"^[ \t]*from[ \t]+(\.+)", re.MULTILINE)

_switching = threading.RLock()
_active: "_Project | None" = None


class Projects:
    """The users' code that one run has loaded."""

    def __init__(self) -> None:
        self._projects: list[_Project] = []

    def import_file(self, path: Path, folder: Path) -> ModuleType:
        """Import a file, which may import what lies beside it, in its package, or in `folder`."""
        path = path.resolve()
        top = _top_of(path)
        inner = path.relative_to(top).with_suffix("").parts if top != path else ()
        with _switching:
            project = self._project([top.parent, path.parent, folder.resolve()])
            parts = [project.name_for(top), *inner]
            return project.import_module(".".join(parts).removesuffix(".__init__"))

    def import_module(self, name: str, folder: Path) -> ModuleType:
        """Import a module of `folder`, or an installed one."""
        return self._project([folder.resolve()]).import_module(name)

    def sources(self) -> dict[Path, str]:
        """Return the files that have been executed, each with the SHA-256 of what it held."""
        return {path: sha for each in self._projects for path, sha in each.sources.copy().items()}

    def folders(self) -> list[Path]:
        return list(dict.fromkeys(folder for each in self._projects for folder in each.folders))

    def close(self) -> None:
        """Give `sys.modules` and `sys.path` back to the caller."""
        with _switching:
            if _active in self._projects:
                _activate(None)

    def _project(self, folders: Sequence[Path]) -> "_Project":
        """Components share their modules, unless one name would then mean two files."""
        folders = list(dict.fromkeys(folders))
        with _switching:
            _activate(None)
            importlib.invalidate_caches()
            wanted = _Project(folders)
            for project in self._projects:
                if project.agrees_with(wanted):
                    project.extend(folders)
                    return project
            self._projects.append(wanted)
            return wanted


class _Project:
    """Some folders' modules. While it is active, it is the first finder on `sys.meta_path`."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self.folders: list[Path] = []
        self.sources: dict[Path, str] = {}
        self.builtins = {**vars(builtins), "__import__": self._import}
        self._places: dict[str, Path] = {}  # the file or folder of each top-level name
        self._is_own: dict[str, bool] = {}
        self._modules: dict[str, ModuleType] = {}  # its own, or while it is active the displaced
        self._added: list[str] = []
        self._inserted: list[tuple[int, str]] = []  # what its own code has put on `sys.path`
        self._seen_path: list[str] = []
        self._is_loading = False
        self.extend(folders)

    def extend(self, folders: Iterable[Path], *, first: bool = False) -> None:
        for folder in folders:
            if folder not in self.folders:
                self.folders.append(folder)
                for name, place in _importable(folder).items():
                    known = self._places.get(name)
                    if known is None or (_is_code(place) and (first or not _is_code(known))):
                        self._places[name] = place
                        self._is_own.pop(name, None)

    def agrees_with(self, other: "_Project") -> bool:
        return all(
            self._places.get(name, place) == place
            or not (_holds_code(place) or _holds_code(self._places[name]))
            for name, place in other._places.items()
        )

    def name_for(self, place: Path) -> str:
        """A user's `json.py` can be named as a judge, but cannot replace the standard module."""
        name = place.name.removesuffix(".py")
        if self._places.get(name) != place or "." in name or _is_installed(name):
            name = f"evalhawk_user_{hashlib.sha256(bytes(place)).hexdigest()[:12]}"
        self._places[name], self._is_own[name] = place, True
        return name

    def import_module(self, name: str) -> ModuleType:
        with _switching:
            _activate(self)
            self._is_loading = True
            try:
                return importlib.import_module(name)
            finally:
                self._is_loading = False
                self._adopt_inserted_folders()

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        # A module that this project lacks must not be another's.
        if _active is not self or sys.path != self._seen_path:
            with _switching:
                _activate(self)
                self._adopt_inserted_folders()
        if level == 0 and not self._owns(name.partition(".")[0]):
            return builtins.__import__(name, globals, locals, fromlist, level)
        with _switching:
            _activate(self)
            return builtins.__import__(name, globals, locals, fromlist, level)

    def _adopt_inserted_folders(self) -> None:
        """A folder that the project's code puts on `sys.path`, such as `src`, is the project's."""
        inserted = Counter(sys.path) - Counter(self._seen_path)
        self._seen_path = list(sys.path)
        for entry in inserted.elements():
            if not is_library_file(folder := Path(entry).resolve()):
                own, at = self._loaded_names(), sys.path.index(entry)
                self._inserted.append((at, entry))
                self.extend([folder], first=at < len(inserted))
                for name in self._loaded_names() - own:
                    self._modules[name] = sys.modules.pop(name)

    def _loaded_names(self) -> set[str]:
        return {name for name in list(sys.modules) if self._owns(name.partition(".")[0])}

    def _owns(self, name: str) -> bool:
        if name not in self._places:
            return False
        if name not in self._is_own:
            is_free = _is_code(self._places[name]) or not _has_file_elsewhere(name)
            self._is_own[name] = is_free and not _is_installed(name)
        return self._is_own[name]

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if self._is_loading:  # `importlib.import_module` does not pass `_import`
            self._adopt_inserted_folders()
        if not self._owns(name.partition(".")[0]):
            return None
        spec = (
            PathFinder.find_spec(name, path) if "." in name else _spec_at(name, self._places[name])
        )
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.origin, self)
        return spec

    def enter(self) -> None:
        self._exchange_modules()
        for at, entry in self._inserted:
            sys.path.insert(at, entry)
        # For child processes and compiled extensions. Last, so that they shadow nothing.
        self._added = [entry for entry in map(str, self.folders) if entry not in sys.path]
        sys.path.extend(self._added)
        self._seen_path = list(sys.path)
        sys.meta_path.insert(0, self)

    def leave(self) -> None:
        for entry in (*self._added, *(entry for _, entry in self._inserted)):
            if entry in sys.path:
                sys.path.remove(entry)
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
        self._exchange_modules()

    def _exchange_modules(self) -> None:
        taken = {name: sys.modules.pop(name) for name in self._loaded_names()}
        sys.modules.update(self._modules)
        self._modules = taken


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, project: _Project) -> None:
        super().__init__(name, path)
        self._project = project

    def get_code(self, fullname: str) -> CodeType:
        # Compiled each time: Python's own cache misses an edit within one second.
        source = Path(self.path).read_bytes()
        self._project.sources[Path(self.path)] = hashlib.sha256(source).hexdigest()
        return compile(source, self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._project.builtins
        try:
            super().exec_module(module)
        finally:
            with _switching:
                _activate(self._project)  # the module may itself have loaded another's judge


def _activate(project: _Project | None) -> None:
    global _active
    if project is not _active:
        if _active is not None:
            _active.leave()
        _active = project
        if project is not None:
            project.enter()


def _top_of(file: Path) -> Path:
    """Return the file's outermost package, or the file. A relative import also makes a package."""
    depth = max(map(len, _RELATIVE_IMPORT.findall(file.read_bytes())), default=0)
    top = file
    while top.parent.name and (depth > 0 or (top.parent / "__init__.py").is_file()):
        top, depth = top.parent, depth - 1
    return top


def _importable(folder: Path) -> dict[str, Path]:
    """Return a folder's modules and subfolders by name. As in Python, a bare folder comes last."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return {}
    found = {each.name: Path(each) for each in entries if each.is_dir()}
    for name in (each.name[:-3] for each in entries if each.name.endswith(".py")):
        if name not in found or not _is_code(found[name]):
            found[name] = folder / f"{name}.py"
    return {name: place for name, place in found.items() if not name.startswith((".", "__"))}


def _is_code(place: Path) -> bool:
    return place.suffix == ".py" or os.path.isfile(place / "__init__.py")  # noqa: PTH113


def _holds_code(place: Path) -> bool:
    return _is_code(place) or any(place.glob("*.py"))


def _spec_at(name: str, place: Path) -> ModuleSpec | None:
    if _is_code(place):
        return spec_from_file_location(name, place / "__init__.py" if place.is_dir() else place)
    spec = ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [str(place)]
    return spec


def _has_file_elsewhere(name: str) -> bool:
    finders = (each for each in sys.meta_path if not isinstance(each, _Project))
    return any(getattr(finder.find_spec(name, None), "origin", None) for finder in finders)


def _is_installed(name: str) -> bool:
    if name in sys.stdlib_module_names or (name.startswith("evalhawk") and name in sys.modules):
        return True
    libraries = [*site.getsitepackages(), site.getusersitepackages()]
    return PathFinder.find_spec(name, libraries) is not None
