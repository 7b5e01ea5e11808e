"""Checks options against a factory's signature, and has cattrs convert them to its types."""

import dataclasses
import inspect
import json
import math
import re
import types
import typing
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from enum import Enum
from functools import cached_property
from operator import is_
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin

import attrs
import cattrs

from evalhawk_kernel import InputError, Judge, KindSpec
from evalhawk_sdk import redact, without_secrets
from evalhawk_sdk.internal.calling.protocol_check import forms, is_protocol, methods_of
from evalhawk_sdk.internal.messages.suggest import did_you_mean
from evalhawk_sdk.internal.messages.variables import Filled, as_written
from evalhawk_sdk.internal.records.switch import read_switch

_UNTYPED = inspect.Parameter.empty
_WRAPPED = {"judge": Judge, "judges": Sequence[Judge]}  # what unannotated options stand for
_SCALARS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_LISTS = (Sequence, Collection, Iterable, list)
_PLAIN = str | int | float | list | tuple | Mapping | None
_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
_MISFITS = (ValueError, TypeError, KeyError, cattrs.ForbiddenExtraKeysError)


def named_parameters(factory: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(factory).parameters
    return {name: each for name, each in parameters.items() if each.kind in _NAMED}


def takes_any_option(factory: Callable[..., Any]) -> bool:
    parameters = inspect.signature(factory).parameters.values()
    return any(each.kind is inspect.Parameter.VAR_KEYWORD for each in parameters)


def plain_numbers(value: Any) -> Any:
    """Return the value without the spelling that a configuration's numbers and variables carry.

    A list or dict that holds no such number is returned itself, since a caller may share it.
    """
    if type(value) is dict:
        keys, items = plain_numbers(list(value)), plain_numbers(list(value.values()))
        unchanged = all(map(is_, keys, value)) and all(map(is_, items, value.values()))
        return value if unchanged else dict(zip(keys, items, strict=True))
    if type(value) is list:
        items = list(map(plain_numbers, value))
        return value if all(map(is_, items, value)) else items
    if isinstance(value, Filled):
        return str(value)
    return getattr(value, "number", value) if isinstance(value, int | float) else value


@attrs.frozen(kw_only=True, slots=False)
class OptionReader:
    """Reads the options of one component or record. Without `build`, specs stay as they are."""

    owner: str  # how messages name it
    folder: Path  # where relative paths start
    kinds: Mapping[str, KindSpec] = attrs.Factory(dict[str, KindSpec])
    build: Callable[[str, Any], Any] | None = None

    def arguments(
        self,
        factory: Callable[..., Any],
        options: Mapping[str, Any],
        supplied: Mapping[str, Any],
    ) -> dict[str, Any]:
        """Return the keyword arguments: the options, and what the factory asks for by name."""
        parameters = named_parameters(factory)
        arguments = {name: value for name, value in supplied.items() if name in parameters}
        for name, value in options.items():
            if name in parameters:
                hint = _resolved(parameters[name].annotation, factory)
                hint = _WRAPPED.get(name, hint) if hint is _UNTYPED else hint
            elif takes_any_option(factory) and isinstance(name, str):
                hint = Any
            else:
                advice = did_you_mean(str(name), set(parameters) - set(supplied))
                raise InputError(f"{self.owner} has no option '{name}'. {advice}")
            arguments[name] = self._option(name, value, hint)
        for name, parameter in parameters.items():
            if parameter.default is parameter.empty and name not in arguments:
                raise InputError(
                    f"{self.owner} needs the option '{name}'. Give it in the configuration, or as "
                    f"{name}=VALUE after a flag such as --judge-option or --target-option."
                )
        return arguments

    def _option(self, name: str, value: Any, hint: Any) -> Any:
        try:
            return self._converter.structure(value, hint)
        except _MISFITS as error:
            shown = repr(without_secrets({name: as_written(value)})[name])[:200]
            cause = f"It needs the key {error}." if isinstance(error, KeyError) else error
            raise InputError(f"{self.owner}: the option '{name}' is {shown}. {cause}") from error

    @cached_property
    def _converter(self) -> cattrs.Converter:
        converter = cattrs.Converter(
            forbid_extra_keys=True,
            detailed_validation=False,
            structure_fallback_factory=lambda _: _object,
        )
        for cls in (str, int, float, Enum):
            converter.register_structure_hook(cls, self._scalar_or_subclass)
        converter.register_structure_hook(Path, self._path)
        hooks: list[tuple[Callable[[Any], Any], Callable[[Any, Any], Any]]] = [  # the last fit wins
            (_is_record, self._record),
            (lambda hint: hasattr(hint, "from_option"), _self_built),
            (_is_list, self._list),
            (lambda hint: _origin(hint) in (Mapping, dict), self._mapping),
            (lambda hint: get_origin(hint) is Literal, lambda v, hint: _choice(v, get_args(hint))),
            (lambda hint: get_origin(hint) in (Union, types.UnionType), self._first_that_fits),
            (self._kind_of, self._component),
            (lambda hint: hint in (Any, object, _UNTYPED), self._anything),
        ]
        for fits, hook in hooks:
            converter.register_structure_hook_func(fits, hook)
        return converter

    def _kind_of(self, hint: Any) -> str | None:
        """Return the kind with this Protocol, or with the same methods: users may copy one."""
        if not is_protocol(hint):
            return None
        known = [(name, form) for name, kind in self.kinds.items() for form in forms(kind.protocol)]
        exact = [name for name, form in known if form is hint]
        alike = [name for name, form in known if _has_methods_of(hint, form)]
        return next(iter(exact or alike), None)

    def _component(self, value: Any, hint: Any) -> Any:
        kind = self._kind_of(hint)
        return self.build(kind, value) if self.build and kind else value

    def _anything(self, value: Any, hint: Any) -> Any:
        if self.build is None:
            return value
        # A wrapper with no imports has no annotation to show which options are judges.
        if hint is _UNTYPED and _is_spec(value):
            return self.build("judge", value)
        if hint is _UNTYPED and isinstance(value, list) and value and all(map(_is_spec, value)):
            return [self.build("judge", item) for item in value]
        return plain_numbers(value)

    def _scalar_or_subclass(self, value: Any, cls: Any) -> Any:
        if cls in _SCALARS:
            return _scalar(value, cls)
        if isinstance(value, cls):
            return value
        if issubclass(cls, Enum):
            return cls(_choice(value, [member.value for member in cls]))
        return self._record(value, cls) if isinstance(value, Mapping) else cls(value)

    def _path(self, value: Any, _: Any) -> Path:
        return self.folder / Path(_scalar(value, str)).expanduser()

    def _record(self, value: Any, cls: Any) -> Any:
        if not isinstance(value, Mapping) or isinstance(value, cls):
            return _object(value, cls)
        try:
            return cls(**attrs.evolve(self, owner="It").arguments(cls, value, {}))
        except InputError as error:
            raise ValueError(error) from error

    def _list(self, value: Any, hint: Any) -> Any:
        """One value stands for a list of one."""
        item = next(iter(get_args(hint)), None)
        if isinstance(value, Mapping) and not (item and (_is_spec(value) or "model" in value)):
            raise ValueError("Give a list.")
        if isinstance(value, str) and re.fullmatch(r"\[[^][]*,[^][]*\]", value):
            raise ValueError(
                """That is text, not a list. Write JSON and quote it for the shell, as in """
                """'KEY=["a", "b"]'. A list may hold one text."""
            )
        if item is str and isinstance(value, str) and "," in value:
            raise ValueError(_both_spellings(value))
        container = list if _origin(hint) in _LISTS else _origin(hint)
        if _origin(hint) in (Collection, Iterable) and not isinstance(value, _PLAIN):
            return value
        items = value if isinstance(value, list | tuple | set | frozenset) else [value]
        return container(self._converter.structure(each, item or Any) for each in items)

    def _mapping(self, value: Any, hint: Any) -> dict[Any, Any]:
        if not isinstance(value, Mapping):
            raise ValueError("Give a mapping of names to values.")
        key, item = get_args(hint) or (Any, Any)
        convert = self._converter.structure
        return {convert(k, key): convert(v, item) for k, v in value.items()}

    def _first_that_fits(self, value: Any, union: Any) -> Any:
        hints = [hint for hint in get_args(union) if hint is not types.NoneType]
        if value is None and types.NoneType in get_args(union):
            return None
        # The value's own type is tried first, so that "007" stays text for `int | str`.
        is_spelt = isinstance(value, int | float) and str(value) != str(plain_numbers(value))
        typed = str(value) if is_spelt and str in hints else plain_numbers(value)
        errors: list[Exception] = []
        for hint in sorted(hints, key=lambda hint: not _is_instance(typed, hint)):
            try:
                return self._converter.structure(value, hint)
            except _MISFITS as error:
                errors.append(error)
        raise errors[0]


def _both_spellings(text: str) -> str:
    # The text is not repeated if it is long or came from a variable, since it may hold a key.
    shown = "a,b" if len(text) > 60 or isinstance(text, Filled) or "=" in text else redact(text)
    several = json.dumps([each.strip() for each in shown.split(",")], ensure_ascii=False)
    return (
        f"With a comma, it could be several texts or one. Write {several} for several, or "
        f"{json.dumps([shown], ensure_ascii=False)} for one. In a shell, put KEY=[...] in "
        "single quotes."
    )


def _resolved(annotation: Any, factory: Callable[..., Any]) -> Any:
    holder = types.SimpleNamespace(__annotations__={"option": annotation})
    module = inspect.getmodule(factory)
    try:
        return typing.get_type_hints(holder, vars(module) if module else {})["option"]
    except (NameError, TypeError):  # imported only for type checking
        return _UNTYPED


def _origin(hint: Any) -> Any:
    return get_origin(hint) or hint


def _has_methods_of(hint: Any, form: Any) -> bool:
    wanted = methods_of(form).keys()
    return bool(wanted) and wanted <= methods_of(hint).keys()


def _is_record(hint: Any) -> bool:
    return isinstance(hint, type) and (attrs.has(hint) or dataclasses.is_dataclass(hint))


def _is_list(hint: Any) -> bool:
    origin = _origin(hint)
    return origin in (*_LISTS, set, frozenset) or (origin is tuple and ... in get_args(hint))


def _is_instance(value: Any, hint: Any) -> bool:
    if _origin(hint) is Sequence:
        return isinstance(value, list | tuple)
    return _origin(hint) in (Mapping, dict, list, *_SCALARS) and isinstance(value, _origin(hint))


def _is_spec(value: Any) -> bool:
    return isinstance(value, Mapping) and "type" in value


def _self_built(value: Any, cls: Any) -> Any:
    return value if isinstance(value, cls) else cls.from_option(value)


def _object(value: Any, hint: Any) -> Any:
    """Take an object passed from Python as it is."""
    if isinstance(value, _PLAIN) and not (type(hint) is type and isinstance(value, hint)):
        wanted = "a mapping" if _is_record(hint) else f"a {getattr(hint, '__name__', hint)} object"
        raise ValueError(f"Give {wanted}.")
    return value


def _choice(value: Any, choices: Sequence[Any]) -> Any:
    for choice in choices:
        if str(choice).casefold() == str(value).strip().casefold():
            return choice
    raise ValueError(did_you_mean(str(value), map(str, choices)))


def _scalar(value: Any, cls: type) -> Any:
    wrong = ValueError(f"Give {_SCALARS[cls]}.")
    if value is None and cls is str:
        raise ValueError("Give text. To YAML, null and ~ are text only in quotes.")
    if not isinstance(value, str | int | float | Path):
        raise wrong
    if cls is str:
        return str(value).lower() if isinstance(value, bool) else str(value)
    value = plain_numbers(value)
    if cls is bool:
        return read_switch(value)
    text = str(value).strip()
    if re.fullmatch(r"0,\d+|\d+,\d\d?", text):  # a decimal comma that cannot mark thousands
        text = text.replace(",", ".")
    try:
        number = float(text)
    except ValueError:
        raise wrong from None
    if math.isnan(number) or (cls is int and not number.is_integer()):
        raise wrong
    return value if type(value) is cls else cls(number)
