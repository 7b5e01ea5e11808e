"""Hashes a component's options and source code, to tell when its stored work is out of date."""

import argparse
import dataclasses
import datetime
import inspect
import re
import sys
from collections import ChainMap, UserDict, UserList, deque
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from enum import Enum
from functools import cached_property, partial
from hashlib import blake2b
from numbers import Number
from operator import itemgetter
from pathlib import PurePath
from string import Template
from types import (
    BuiltinMethodType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, cast

import attrs

from evalhawk_kernel import Criterion

from ..messages.secrets import is_credential, is_secret_name, without_url_secrets
from ..records.codec import changed_fields, digest
from .bytecode import code_digest, globals_read, nested, state_names
from .python_source import Source, is_library, read_source, relevant_text

_BUILT_WITH = "built_with_options"  # where the host leaves a hash of the options it passed
# A criterion's other fields count only when they are set, so adding one changes no fingerprint.
_FIRST_FIELDS = ("name", "question", "good", "classes", "needs")
_CONSTRUCTORS = ("__init__", "__post_init__", "__attrs_post_init__")
_JUDGE_METHODS = ("judge", "judge_batch", "judge_many")
_ENTRIES = (*_JUDGE_METHODS, "respond", "complete", "close", "forward")
_PRINTABLE = (Number, bytes, range, PurePath, datetime.date, datetime.timedelta)


def fingerprint(component: object) -> str:
    """Return a hash of a component's id, options, source code and inner judges.

    A component's own `fingerprint` text stands for all but its id. The hash is the same in every
    process, and ignores comments, counters and secrets.
    """
    return digest(_Describer().component(component))


def code_and_options(instance: object) -> str:
    """Return a hash of an instance's source and options, from which to derive its own id."""
    return digest(_Describer().instance(instance))


def _declared(value: Any) -> str | None:
    declared = getattr(value, "fingerprint", None)
    return declared if isinstance(declared, str) else None


def _is_judge(value: Any) -> bool:
    return any(callable(getattr(type(value), name, None)) for name in _JUDGE_METHODS)


def _namespace(code: type | FunctionType) -> Mapping[str, Any]:
    """Return the globals among which a class or function was defined."""
    if isinstance(code, FunctionType):
        return code.__globals__
    for method in _methods(code):
        home = inspect.unwrap(method)
        if getattr(home, "__globals__", {}).get("__name__") == code.__module__:
            return home.__globals__
    return getattr(sys.modules.get(code.__module__), "__dict__", {})


def _is_own(code: type | FunctionType) -> bool:
    namespace = _namespace(code)
    if isinstance(code, type) and code.__module__ == "builtins":  # as `exec` names its classes
        return any(_methods(code))
    return not is_library(namespace.get("__name__") or "", namespace.get("__file__"))


def _functions(member: Any) -> list[FunctionType]:
    if isinstance(member, staticmethod | classmethod):
        member = member.__func__
    elif isinstance(member, property):
        member = member.fget
    elif isinstance(member, cached_property):
        member = member.func
    if not callable(member) or isinstance(member, type):
        return []
    wrapped = _functions(inspect.getattr_static(member, "__wrapped__", None))
    return [member, *wrapped] if isinstance(member, FunctionType) else wrapped


def _methods(cls: type) -> Iterator[FunctionType]:
    for member in vars(cls).values():
        yield from _functions(member)


def _names_in(function: FunctionType) -> set[str]:
    return {name for code in nested(function.__code__) for name in code.co_names}


def _working_methods(cls: type, used: set[str]) -> list[FunctionType]:
    """Return the methods that answering can reach, and add the names they mention to `used`.

    A method such as `fit` is not among them, so what it stores counts as a setting.
    """
    waiting = {
        (base, name): functions
        for base in cls.__mro__
        for name, member in vars(base).items()
        if name not in _CONSTRUCTORS and (functions := _functions(member))
    }
    working: list[FunctionType] = []
    while reached := [key for key in waiting if key[1] in used or key[1].endswith("__")]:
        for key in reached:
            working += waiting.pop(key)
        used.update(*map(_names_in, working))
    return working


def _attributes(instance: Any) -> dict[str, Any]:
    found = dict(getattr(instance, "__dict__", {}))
    for base in type(instance).__mro__:
        for name, member in vars(base).items():
            if inspect.ismemberdescriptor(member) and not name.startswith("__"):
                with suppress(AttributeError):
                    found[name] = member.__get__(instance)
    return found


def _parameters(cls: type) -> list[str]:
    """Return the constructor's parameters, with those it passes on to its bases."""
    names: list[str] = []
    for base in cls.__mro__:
        if isinstance(constructor := vars(base).get("__init__"), FunctionType):
            own = list(inspect.signature(constructor).parameters.values())[1:]
            names += [each.name for each in own]
    if attrs.has(cls):
        names += [field.name.lstrip("_") for field in attrs.fields(cls) if field.init]
    return list(dict.fromkeys(names))


class _Describer:
    """Turns objects into JSON values that hold no address, file name or hash order."""

    def __init__(self) -> None:
        self._open: list[int] = []  # what is being described, to cut cycles
        self._code: set[int] = set()  # classes and functions already described
        self._state: set[str] = set()
        self._used: set[str] = set(_ENTRIES)  # the attributes and methods that answering mentions

    def component(self, component: Any) -> Any:
        judge_id = getattr(component, "judge_id", None)
        judge_id = judge_id if isinstance(judge_id, str) else None
        if (declared := _declared(component)) is not None:
            return [judge_id, declared]
        if isinstance(component, type | FunctionType):
            return [judge_id, self._definition(component)]
        if isinstance(component, MethodType):
            self._used.add(component.__name__)
            return [component.__name__, self.component(component.__self__)]
        if isinstance(component, partial):
            return [
                self.component(component.func),
                self._value([component.args, component.keywords]),
            ]
        if functions := _functions(component):  # a function behind `functools.cache` or the like
            return [judge_id, self._definition(functions[0])]
        return [judge_id, *self.instance(component)]

    def instance(self, instance: Any) -> list[Any]:
        return [self._definition(type(instance)), self._options(instance)]

    def _options(self, instance: Any) -> dict[str, Any]:
        cls, attributes = type(instance), _attributes(instance)
        options: dict[str, Any] = {}
        renamed = False
        for name in _parameters(cls):
            spellings = (name, f"_{name}", f"_{cls.__name__}__{name}")
            held = [each for each in spellings if each in attributes]
            if name != "catalogue":
                renamed |= not held and not is_secret_name(name)
                options |= {each: attributes[each] for each in held}
        state = self._altered(cls)
        for name, value in attributes.items():
            # An option may be kept in another form, as in `self.pattern = re.compile(word)`.
            is_read = name in self._used and _is_own(cls) and name != "capabilities"
            is_state = f".{name}" in state or isinstance(getattr(cls, name, None), cached_property)
            derived = (renamed or is_read or isinstance(value, FunctionType)) and not is_state
            if derived or name == _BUILT_WITH or self._holds_judge(value):
                options[name] = value
        public = sorted(name for name in options if not is_credential(name, options[name]))
        return {name: self._value(options[name]) for name in public}

    def _altered(self, cls: type) -> set[str]:
        """Return what answering alters: counters, caches and the like."""
        working = _working_methods(cls, self._used)
        return {name for method in working for name in state_names(method.__code__)}

    def _holds_judge(self, value: Any, depth: int = 3) -> bool:
        if isinstance(value, Mapping):
            value = list(value.values())
        if isinstance(value, list | tuple | Set):
            return depth > 0 and any(self._holds_judge(each, depth - 1) for each in value)
        return _is_judge(value.__self__ if isinstance(value, MethodType) else value)

    def _value(self, value: Any) -> Any:
        if isinstance(value, Enum):
            return ["enum", value.name, self._value(value.value)]
        if isinstance(value, Criterion):
            later = [each for each in changed_fields(value).items() if each[0] not in _FIRST_FIELDS]
            return ["criterion", [getattr(value, name) for name in _FIRST_FIELDS], *later]
        if isinstance(value, str):
            return without_url_secrets(str(value))
        if value is None or isinstance(value, _PRINTABLE):
            return [repr(value)]
        if id(value) in self._open:
            return ["cycle"]
        self._open.append(id(value))
        try:
            return self._compound(value)
        finally:
            self._open.pop()

    def _set_member(self, member: Any) -> Any:
        """Describe a set's member as if it came first, since a set has no order."""
        described, state = set(self._code), set(self._state)
        value = self._value(member)
        self._code, self._state = described, state
        return value

    def _compound(self, value: Any) -> Any:
        if isinstance(value, SimpleNamespace | argparse.Namespace):
            value = vars(value)
        if isinstance(value, ChainMap | UserDict):
            value = dict(value)
        if isinstance(value, BuiltinMethodType) and value.__self__ is not None:
            return ["method", value.__name__, self._value(value.__self__)]
        if isinstance(value, list | tuple | deque | UserList):
            return ["list", *map(self._value, value)]
        if isinstance(value, Set):
            return ["set", *sorted(digest(self._set_member(each)) for each in value)]
        if isinstance(value, dict | MappingProxyType):
            pairs = ((k, None if is_credential(k, v) else v) for k, v in value.items())
            keyed = sorted(((digest(self._value(k)), v) for k, v in pairs), key=itemgetter(0))
            return ["map", *([key, self._value(item)] for key, item in keyed)]
        if isinstance(value, re.Pattern):
            return ["pattern", repr(value.pattern), value.flags]
        if isinstance(value, Template):
            return ["template", value.template]
        if isinstance(value, ModuleType):
            return ["module", value.__name__]
        if isinstance(value, type | FunctionType):
            inner = [value] if isinstance(value, type) else _functions(value)
            return [
                self._definition(each) if _is_own(each) else each.__qualname__ for each in inner
            ]
        if hasattr(type(value), "tobytes"):
            return ["array", blake2b(cast(Any, value).tobytes()).hexdigest()]
        if (
            isinstance(value, MethodType | partial)
            or _is_judge(value)
            or _is_own(type(value))
            or _declared(value) is not None
            or any(map(_is_own, _functions(value)))
        ):
            return self.component(value)
        if attrs.has(type(value)) or dataclasses.is_dataclass(value):
            return [type(value).__qualname__, self._options(value)]
        return ["object", getattr(value, "__qualname__", type(value).__qualname__)]

    def _definition(self, code: type | FunctionType) -> Any:
        """Describe a class or function by its source, and by what only the live object shows."""
        if id(code) in self._code:
            return code.__qualname__
        self._code.add(id(code))
        namespace = _namespace(code)
        source = read_source(namespace.get("__file__"))
        described: list[Any] = [code.__qualname__]
        if source:
            script = namespace.get("__name__") == "__main__"
            described += relevant_text(source, code.__qualname__.partition(".")[0], script=script)
        if isinstance(code, FunctionType):
            return [*described, self._function(code, source)]
        self._state |= self._altered(code)
        if _is_own(code):
            described += self._members(code, source)
        return described + [self._definition(base) for base in code.__bases__ if _is_own(base)]

    def _members(self, cls: type, source: Source | None) -> list[Any]:
        members: list[Any] = []
        for name, member in sorted(vars(cls).items()):
            if functions := _functions(member):
                written = [each for each in functions if _is_written(each, name)]
                members += [[name, self._function(each, source)] for each in written]
            elif name.startswith(("__", "_abc_")) or f".{name}" in self._state:
                continue
            elif not is_credential(name, member):
                members.append([name, self._value(member)])
        return members

    def _function(self, function: FunctionType, source: Source | None) -> Any:
        code = function.__code__
        named: dict[str, Any] = {}
        if _is_own(function):
            names = sorted(globals_read(code) & function.__globals__.keys())
            named = {name: function.__globals__[name] for name in names if name[:2] != "__"}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # an empty cell
                named[name] = cell.cell_contents
        named.pop("__class__", None)
        if "." not in function.__qualname__.rpartition("<locals>.")[2]:  # it is no method
            self._used |= _names_in(function)
        self._state |= state_names(code)
        for helper in named.values():
            for each in filter(_is_own, _functions(helper)):
                self._state |= state_names(each.__code__)
        values = {
            name: self._value(value)
            for name, value in named.items()
            if name not in self._state and not is_credential(name, value)
        }
        # The file may have been edited since it was imported, and then tells nothing of this code.
        compiled = code_digest(code)
        in_file = nested(source.code) if source else ()
        namesakes = (each for each in in_file if each.co_name == code.co_name)
        in_source = code.co_name != "<lambda>" and compiled in map(code_digest, namesakes)
        defaults = self._value([function.__defaults__, function.__kwdefaults__])
        return [None if in_source else compiled, values, defaults]


def _is_written(method: FunctionType, name: str) -> bool:
    """Tell the user's methods from those that dataclasses, attrs and typing generate."""
    if not name.startswith("__"):
        return _is_own(method)
    file = method.__code__.co_filename
    generated = file.startswith("<attrs") or "__create_fn__" in method.__code__.co_qualname
    return not generated and _is_own(method)
