"""Checks options against a factory's signature, and converts them to its annotated types."""

import inspect
import math
import re
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin

import attrs

from evalhawk_kernel import BatchJudge, InputError, Judge, MultiCriterionJudge
from evalhawk_sdk import without_secrets
from evalhawk_sdk.internal.messages.suggest import did_you_mean

_JUDGES = (Judge, BatchJudge, MultiCriterionJudge)
_WRAPPED = {"judge": Judge, "judges": Sequence[Judge]}  # what unannotated options stand for
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def named_parameters(factory: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(factory).parameters
    return {name: each for name, each in parameters.items() if each.kind in _NAMED}


def takes_any_option(factory: Callable[..., Any]) -> bool:
    parameters = inspect.signature(factory).parameters.values()
    return any(each.kind is inspect.Parameter.VAR_KEYWORD for each in parameters)


@attrs.frozen(kw_only=True)
class OptionReader:
    owner: str  # how messages name the component
    folder: Path
    build_judge: Callable[[Any], Any] | None = None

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
                if hint is inspect.Parameter.empty:
                    hint = _WRAPPED.get(name, hint)
                arguments[name] = self._option(name, value, hint)
            elif takes_any_option(factory) and isinstance(name, str):
                arguments[name] = value
            else:
                advice = did_you_mean(str(name), set(parameters) - set(supplied))
                raise InputError(f"{self.owner} has no option '{name}'. {advice}")
        for name, parameter in parameters.items():
            if parameter.default is parameter.empty and name not in arguments:
                raise InputError(f"{self.owner} needs the option '{name}'. Give it a value.")
        return arguments

    def _option(self, name: str, value: Any, hint: Any) -> Any:
        try:
            return self._convert(value, hint)
        except ValueError as error:
            shown = repr(without_secrets({name: value})[name])[:200]
            raise InputError(f"{self.owner}: the option '{name}' is {shown}. {error}") from error

    def _convert(self, value: Any, hint: Any) -> Any:
        origin, inner = get_origin(hint) or hint, get_args(hint)
        if hint in _JUDGES or _is_judge_protocol(hint):
            return self.build_judge(value) if self.build_judge else value
        if hint is Any or hint is object:
            return value
        if hint is inspect.Parameter.empty:
            return self._untyped(value)
        if origin in (Union, types.UnionType):
            return self._first_that_fits(value, inner)
        if origin is Literal:
            return _choice(value, inner)
        if hint in _NAMES:
            return _scalar(value, hint)
        if hint is Path:
            return self.folder / Path(_scalar(value, str)).expanduser()
        if origin in (Sequence, list, set, frozenset) or (origin is tuple and ... in inner):
            if isinstance(value, Mapping) and not (
                inner and (_names_a_judge(value) or "model" in value)
            ):
                raise ValueError("Give a list.")
            items = value if isinstance(value, list | tuple | set | frozenset) else [value]
            converted = [self._convert(item, inner[0] if inner else Any) for item in items]
            container: Any = list if origin is Sequence else origin
            return container(converted)
        if origin in (Mapping, dict):
            if not isinstance(value, Mapping):
                raise ValueError("Give a mapping of names to values.")
            key, item = inner or (Any, Any)
            return {self._convert(k, key): self._convert(v, item) for k, v in value.items()}
        return _structured(value, hint)

    def _untyped(self, value: Any) -> Any:
        """An import-free wrapper has no annotation to show which options are judges."""
        if self.build_judge and _names_a_judge(value):
            return self.build_judge(value)
        if isinstance(value, list) and value and all(map(_names_a_judge, value)):
            return [self._untyped(item) for item in value]
        return value

    def _first_that_fits(self, value: Any, hints: Sequence[Any]) -> Any:
        if value is None and type(None) in hints:
            return None
        candidates = [hint for hint in hints if hint is not type(None)]
        # Try the value's own type first, so that "007" stays text for `int | str`.
        candidates.sort(key=lambda hint: not _is_instance(value, hint))
        errors: list[ValueError] = []
        for hint in candidates:
            try:
                return self._convert(value, hint)
            except ValueError as error:
                errors.append(error)
        raise errors[0]


def _resolved(annotation: Any, factory: Callable[..., Any]) -> Any:
    if annotation is inspect.Parameter.empty:
        return annotation
    holder = types.SimpleNamespace(__annotations__={"option": annotation})
    module = inspect.getmodule(factory)
    try:
        return typing.get_type_hints(holder, vars(module) if module else {})["option"]
    except (NameError, TypeError):  # imported only for type checking
        return inspect.Parameter.empty


def _is_instance(value: Any, hint: Any) -> bool:
    origin = get_origin(hint) or hint
    if origin is Sequence:
        return isinstance(value, list | tuple)
    return origin in (Mapping, dict, list, *_NAMES) and isinstance(value, origin)


def _is_judge_protocol(hint: Any) -> bool:
    return getattr(hint, "_is_protocol", False) and (
        hasattr(hint, "judge") or hasattr(hint, "judge_batch")
    )


def _names_a_judge(value: Any) -> bool:
    return isinstance(value, Mapping) and "type" in value


def _choice(value: Any, choices: Sequence[Any]) -> Any:
    for choice in choices:
        if str(choice).casefold() == str(value).strip().casefold():
            return choice
    raise ValueError(did_you_mean(str(value), map(str, choices)))


def _scalar(value: Any, kind: type) -> Any:
    wrong = ValueError(f"Give {_NAMES[kind]}.")
    if not isinstance(value, str | int | float | Path):
        raise wrong
    text = str(value).strip().casefold()
    if kind is str:
        return text if isinstance(value, bool) else str(value)
    if kind is bool:
        if (answer := {**_BOOLEANS, "1": True, "0": False}.get(text)) is None:
            raise wrong
        return answer
    if re.fullmatch(r"0,\d+|\d+,\d\d?", text):  # a decimal comma that cannot mark thousands
        text = text.replace(",", ".")
    try:
        number = float(text)
    except ValueError:
        raise wrong from None
    if math.isnan(number) or (kind is int and not number.is_integer()):
        raise wrong
    return value if type(value) is kind else kind(number)


@cache
def _converter() -> Any:
    import cattrs

    return cattrs.Converter(forbid_extra_keys=True)


def _structured(value: Any, hint: Any) -> Any:
    """Build a record, enum or fixed tuple. An object that is not plain data is taken as it is."""
    if not isinstance(value, str | int | float | list | tuple | Mapping | None):
        return value
    if getattr(hint, "_is_protocol", False):
        raise ValueError(f"Give a {hint.__name__} object.")
    if isinstance(hint, type) and isinstance(value, hint):
        return value
    if attrs.has(hint) and isinstance(value, Mapping):
        known = attrs.fields_dict(hint)
        for key in value:
            if key not in known:
                raise ValueError(f"It has no key '{key}'. {did_you_mean(str(key), known)}")
    import cattrs

    try:
        return _converter().structure(value, hint)
    except Exception as error:
        raise ValueError(f"{'; '.join(cattrs.transform_error(error))}.") from error
