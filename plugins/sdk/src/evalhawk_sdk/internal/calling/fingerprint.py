"""Hashes what can be seen of a component: its id, its code, and the plain values that it holds."""

import inspect
import pickle
import re
import sys
from collections import ChainMap, UserDict, UserList, deque
from collections.abc import Collection, Mapping, Set
from contextlib import suppress
from datetime import date, timedelta
from dis import get_instructions
from enum import Enum
from functools import cached_property, partial
from hashlib import blake2b
from numbers import Number
from pathlib import Path, PurePath
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any, cast

import attrs

from evalhawk_kernel import Criterion

from ..files.installed import is_library_file
from ..messages.secrets import is_credential, without_url_secrets
from ..records.codec import changed_fields, digest

_PRINTABLE = (Number, bytes, range, PurePath, date, timedelta, Enum, type(None))
_JUDGE_METHODS = ("judge", "judge_batch", "judge_many")
_PLAIN_LIBRARY_TYPES = ("SimpleNamespace", "Namespace", "Template")
_FUNCTION_FIELDS: Mapping[type, str] = {
    staticmethod: "__func__", classmethod: "__func__", property: "fget", cached_property: "func",
}  # fmt: skip
_DEEPEST = 50  # objects within objects, well short of the limits of Python and the JSON writer
_MOST_PICKLED = 64 << 20  # bytes of each held object that are hashed

_before_work: dict[str, str] = {}  # the hash that a component had, by the one that working gave it


def fingerprint(component: object) -> str:
    """Return a hash of a component's id, code and plain values, and those of what it holds.

    A component's own `fingerprint` text stands for all but its id. The hash is the same in every
    process, and ignores comments and secrets.
    """
    if (declared := _declared(component)) is not None:
        return digest(declared)
    return code_and_options(component)


def code_and_options(instance: object) -> str:
    """Return the hash that an instance would have if it declared none."""
    found = digest(_Describer().opened(instance))
    return _before_work.get(found, found)


class Identity:
    """A component's fingerprint as a run first finds it, and whether its results may be reused."""

    def __init__(self, component: Any) -> None:
        self._component = component
        self.fingerprint = fingerprint(component)
        self.is_vouched_for = _declares_its_own(component)
        is_built_in = not _is_own(type(component))
        self.is_deterministic = is_built_in and getattr(component, "deterministic", None) is True
        is_opened = _declared(component) is None or _is_own(type(component))
        self._before = code_and_options(component) if is_opened else None

    def ignore_own_changes(self) -> None:
        """Call it after the work, so that a counter or a cache does not change the fingerprint."""
        if self._before is not None:
            _before_work[digest(_Describer().opened(self._component))] = self._before


def _declares_its_own(component: Any) -> bool:
    """Say whether the user's code, and not a library's base class, gives it a `fingerprint`."""
    if isinstance(function := getattr(component, "__wrapped__", component), FunctionType):
        return _declared(function) is not None
    classes = type(component).__mro__[:-1]
    owner = next((cls for cls in classes if "fingerprint" in vars(cls)), None)
    setters = [cls for cls in classes if isinstance(vars(cls).get("__init__"), FunctionType)]
    makers = [owner] if owner else [classes[0], *setters]
    return _declared(component) is not None and all(map(_is_own, makers))


def unseen_parts(component: object) -> tuple[str, set[str]]:
    """Return a hash of the library objects that it holds, and the words that its code quotes.

    Such objects, as a fitted model, are hashed by their pickles. Those may differ between
    processes, so they can show a change but cannot be part of a fingerprint.
    """
    describer = _Describer(opens_declared=True)
    describer.opened(component)
    return digest(list(filter(None, map(_pickle_hash, describer.unopened)))), describer.words


def _is_own(code: Any) -> bool:
    if isinstance(code, FunctionType):  # a decorator may have given it another's module
        name, file = code.__globals__.get("__name__") or "", code.__globals__.get("__file__")
    else:
        name = code.__name__ if isinstance(code, ModuleType) else code.__module__ or ""
        file = getattr(
            code if isinstance(code, ModuleType) else sys.modules.get(name), "__file__", None
        )
        if name == "__main__" and isinstance(code, type):
            return True  # under `python -m cProfile script.py`, that module's file is the tool's
        if name == "builtins":  # as `exec` names its classes
            return any(isinstance(each, FunctionType) for each in vars(code).values())
    if file:
        return not is_library_file(Path(file))
    return name == "__main__" or name.partition(".")[0] not in sys.stdlib_module_names


def _declared(value: Any) -> list[str | None] | None:
    declared, judge_id = getattr(value, "fingerprint", None), getattr(value, "judge_id", None)
    if not isinstance(declared, str):
        return None
    return [judge_id if isinstance(judge_id, str) else None, declared]


def _attributes(instance: Any) -> dict[str, Any]:
    found = dict(getattr(instance, "__dict__", {}))
    for base in type(instance).__mro__:
        for name, member in vars(base).items():
            if inspect.ismemberdescriptor(member) and not name.startswith("__"):
                with suppress(AttributeError):
                    found[name] = member.__get__(instance)
            elif isinstance(member, cached_property):
                found.pop(name, None)
    return found


def _names_in(code: CodeType) -> set[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*map(_names_in, inner))


class _Describer:
    """Turns objects into JSON values that hold no address, file name or hash order."""

    def __init__(self, *, opens_declared: bool = False) -> None:
        self._opens_declared = opens_declared
        self._seen: dict[int, Any] = {}  # cuts cycles, and keeps each id in use
        self._depth = 0
        self.unopened: list[Any] = []
        self.words: set[str] = set()

    def value(self, value: Any) -> Any:
        if isinstance(value, Criterion):
            return self._named(changed_fields(value))
        if isinstance(value, str):
            return without_url_secrets(str(value))
        if isinstance(value, _PRINTABLE):
            return [repr(value), repr(value.value) if isinstance(value, Enum) else None]
        if isinstance(value, re.Pattern):
            return ["pattern", repr(value.pattern), value.flags]
        if isinstance(value, tuple):
            return ["list", *map(self.value, value)]
        if isinstance(value, Set):
            return ["set", *sorted(digest(_Describer().value(each)) for each in value)]
        if isinstance(value, CodeType):  # what runs, even if its file has been edited since
            self.words.update(each for each in value.co_consts if isinstance(each, str))
            return [value.co_code.hex(), value.co_names, self.value(value.co_consts)]
        if id(value) in self._seen:
            return ["again", list(self._seen).index(id(value)) if callable(value) else None]
        self._seen[id(value)] = value
        self._depth += 1
        described = self._compound(value) if self._depth < _DEEPEST else "deep"
        self._depth -= 1
        if type(value) in (list, dict):  # sharing one or copying it makes no difference
            del self._seen[id(value)]
        return described

    def _compound(self, value: Any) -> Any:
        cls: Any = type(value)
        if isinstance(value, dict | ChainMap | UserDict | MappingProxyType):
            return self._named(value)
        if isinstance(value, list | deque | UserList):
            return ["list", *map(self.value, value)]
        if isinstance(value, MethodType | BuiltinMethodType):
            return [value.__name__, self.value(value.__self__)]
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, type | FunctionType):
            if _is_own(value):
                return self.opened(value)
            return [value.__qualname__, self.value(vars(value).get("__wrapped__"))]
        if hasattr(cls, "tobytes"):
            return ["array", blake2b(cls.tobytes(value)).hexdigest()]
        is_component = any(hasattr(cls, name) for name in (*_JUDGE_METHODS, "complete"))
        if not self._opens_declared and (is_component or _is_own(cls)) and _declared(value):
            return _declared(value)
        if self._opens_declared and cls.__module__.startswith("evalhawk"):
            return self.opened(value)  # a wrapper's members lie deep within it
        is_record = attrs.has(cls) or hasattr(cls, "__dataclass_fields__")
        is_plain = is_record or cls.__name__ in _PLAIN_LIBRARY_TYPES or isinstance(value, partial)
        is_wrapper = inspect.getattr_static(value, "__wrapped__", None) is not None
        if is_component or is_plain or is_wrapper or _is_own(cls):
            return self.opened(value)
        self.unopened.append(value)
        address = None
        with suppress(Exception):  # a proxy may do anything when it is asked
            address = self.value(str(cast(Any, value).base_url))
        return [cls.__qualname__, address]

    def opened(self, value: Any) -> Any:
        """Describe a function, a class or an instance by what it is made of."""
        self._seen[id(value)] = value
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, MethodType):
            return [value.__name__, self.opened(value.__self__)]
        if isinstance(value, partial):
            return self.value((value.func, value.args, value.keywords))
        if isinstance(value, type):
            bases = [self.value(base) for base in value.__bases__]
            return [value.__qualname__, bases, self._named(_members(value))]
        return [self.value(type(value)), self._named(_attributes(value))]

    def _named(self, values: Mapping[Any, Any]) -> list[Any]:
        keyed = {digest(self.value(k)): v for k, v in values.items() if not is_credential(k, v)}
        return [[key, self.value(keyed[key])] for key in sorted(keyed)]

    def _function(self, function: FunctionType) -> Any:
        code, names = function.__code__, _names_in(function.__code__)
        used = _used(vars(function), ["__wrapped__", "fingerprint"]) | _used(
            function.__globals__, names
        )
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # an empty cell
                used[name] = cell.cell_contents
        for name, each in list(used.items()):
            if isinstance(each, ModuleType) and _is_own(each):
                used[name] = _used(vars(each), names)
        used.pop("__file__", None)
        if (file := function.__globals__.get("__file__")) and _is_own(function):
            used |= _late_imports(Path(file).parent, code)
        defaults = self.value((function.__defaults__, function.__kwdefaults__))
        return [function.__qualname__, self.value(code), defaults, self._named(used)]


def _used(namespace: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: namespace[name] for name in names if name in namespace}


def _late_imports(folder: Path, code: CodeType) -> dict[str, bytes]:
    """Return the files beside a function's own that it imports only as it runs."""
    names = (str(each.argval) for each in get_instructions(code) if each.opname == "IMPORT_NAME")
    files = (folder / f"{name.replace('.', '/')}.py" for name in names if name)
    return {file.name: file.read_bytes() for file in files if file.is_file()}


def _members(cls: type) -> dict[str, Any]:
    """Return what a class's body defines, less what Python, attrs and dataclasses generate."""
    members: dict[str, Any] = {}
    for name, member in vars(cls).items():
        if field := _FUNCTION_FIELDS.get(type(member)):
            member = getattr(member, field)
        if name in ("__init__", "__post_init__", "__attrs_post_init__", "__call__"):
            if not getattr(member, "__code__", _members.__code__).co_filename.startswith("<attrs"):
                members[name] = member
        elif not name.startswith(("__", "_abc_")):
            members[name] = member
    return members


class _BoundedHash:
    def __init__(self) -> None:
        self.hash, self._left = blake2b(digest_size=16), _MOST_PICKLED

    def write(self, data: Any) -> None:
        self.hash.update(data)
        self._left -= memoryview(data).nbytes
        if self._left < 0:
            raise OverflowError


def _pickle_hash(value: Any) -> str | None:
    sink = _BoundedHash()
    try:
        pickle.dump(value, sink)
    except OverflowError:  # a large model has given enough
        pass
    except Exception:  # a client or a lock has no pickle
        return None
    return sink.hash.hexdigest()
