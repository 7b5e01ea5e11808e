"""The shape of an adapter entry, and how its options and inheritance are applied."""

import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, get_args

import attrs
import cattrs
from attrs import Factory, frozen
from cattrs.errors import ForbiddenExtraKeysError

from evalhawk_sdk.internal.messages.suggest import did_you_mean
from evalhawk_sdk.internal.records.switch import read_switch

from ._taxonomy import as_taxonomy, category_names

Turns = Literal["as_is", "alternate", "last_exchange"]
Entry = dict[str, Any]


@frozen(kw_only=True)
class TurnTemplate:
    role: str
    content: str


@frozen(kw_only=True)
class Input:
    template: str = ""
    response_template: str = ""
    conversation: Turns | None = None
    field: str = "auto"  # what is judged
    messages: tuple[TurnTemplate, ...] = ()
    system: str = ""
    raw: bool = False
    typed_parts: bool = False
    images: bool = True
    ignore_output: bool = False
    prompts_only: bool = False
    paraphrased: bool = False
    template_arguments: dict[str, Any] = Factory(dict)
    max_tokens: int | None = None
    window: int | None = None  # the tokens that a classifier reads at once
    logprobs: bool = True


@frozen(kw_only=True)
class Categories:
    pattern: str
    separator: str = ""
    names: dict[str, str] = Factory(dict)
    ignore: tuple[str, ...] = ()
    only_if_holds: bool = False


@frozen(kw_only=True)
class Output:
    pattern: str = ""
    response_pattern: str = ""
    template: str = ""
    mapping: dict[str, dict[str, str]] = Factory(dict)
    score: str = ""
    details: tuple[str, ...] = ()
    categories: Categories | None = None


@frozen(kw_only=True)
class Option:
    default: str = ""
    required: bool = False
    choices: dict[str, Any] = Factory(dict)  # each with the changes it makes to the entry
    when_given: dict[str, Any] = Factory(dict)  # the changes that any value makes
    when_starts: dict[str, Any] = Factory(dict)  # the changes that a value makes, by its start
    paraphrased: bool = False  # the default stands in for words of the model's maker
    codes: str = ""  # it is a list of categories, whose codes begin with this letter


@frozen(kw_only=True)
class ExampleReply:
    reply: str
    verdict: str = ""  # a class, or "unparsed"
    response: bool = False
    criterion: str = ""
    categories: tuple[str, ...] | None = None
    score: float | None = None
    options: dict[str, str] = Factory(dict)


@frozen(kw_only=True)
class AnyOf:
    option: str
    values: tuple[str, ...]


@frozen(kw_only=True)
class OnOllama:
    """Ollama passes no template arguments, so its library gives some guards another template."""

    family: str = ""  # asks the model that has that template
    template_has: str  # a word by which that template is known
    otherwise: dict[str, str] = Factory(dict)  # options for a model with any other template


@frozen(kw_only=True)
class Spec:
    notice: str = ""
    unsupported: str = ""
    any_of: AnyOf | None = None
    on_ollama: OnOllama | None = None
    criteria: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    options: dict[str, Option] = Factory(dict)
    input: Input | None = None
    output: Output | None = None
    examples: tuple[ExampleReply, ...] = ()


def normalise(entry: Any, parent: Callable[[str], Entry] | None = None) -> Entry:
    """Return an entry with text for every scalar, options in their long form and no `extends`."""
    entry = _as_text(entry)
    if entry in (None, ""):
        return {}
    if not isinstance(entry, dict):
        raise ValueError("it must be a mapping with keys such as 'input' and 'output'")
    try:
        if not read_switch(entry.pop("enabled", True)):
            return {}
    except ValueError as error:
        raise ValueError(f"enabled: {error}") from error
    if isinstance(options := entry.get("options"), dict):
        entry["options"] = {name: _long_option(option) for name, option in options.items()}
    if name := entry.pop("extends", None):
        if parent is None or not isinstance(name, str):
            raise ValueError("'extends' needs the name of an installed family")
        return _merge(parent(name), entry)
    return entry


def apply_options(entry: Entry, given: Mapping[str, Any]) -> tuple[Spec, dict[str, str]]:
    """Return the entry as its options make it, and their values. Mistakes raise ValueError."""
    spec = _structure(entry)
    chosen: dict[str, str] = _as_text(given)
    for name, value in chosen.items():
        if name not in (known := (*spec.options, "field")):
            raise ValueError(f"it has no option '{name}'. {did_you_mean(name, known)}")
        if name in spec.options and value and (letter := spec.options[name].codes):
            chosen[name] = as_taxonomy(value, letter)
        elif not isinstance(value, str):
            raise ValueError(f"option '{name}' must be text")
    changed = entry
    for name, option in spec.options.items():
        value = chosen.get(name, option.default)
        if not option.choices or (not value and option.required):
            continue
        if value not in option.choices:
            hint = did_you_mean(value, option.choices)
            raise ValueError(f"option '{name}' cannot be '{value}'. {hint}")
        changed = _merge(changed, normalise(option.choices[value]))
    for name, option in spec.options.items():
        if option.when_given and chosen.get(name):
            changed = _merge(changed, normalise(option.when_given))
        for start, changes in option.when_starts.items():
            if chosen.get(name, "").startswith(start):
                changed = _merge(changed, normalise(changes))
    if "field" in chosen:
        changed = _merge(changed, {"input": {"field": chosen["field"]}})
    if changed != entry:
        spec = _structure(changed)
    for name, option in spec.options.items():
        if option.codes and chosen.get(name):
            spec = with_category_names(spec, chosen[name])
    values = {name: chosen.get(name, option.default) for name, option in spec.options.items()}
    names = spec.output.categories.names if spec.output and spec.output.categories else {}
    for name, option in spec.options.items():
        if option.codes and not values[name] and spec.input and spec.input.raw:
            values[name] = as_taxonomy(names, option.codes)

    def filled(default: str) -> str:
        return re.sub(r"\{(\w+)\}", lambda other: values.get(other[1], other[0]), default)

    return spec, {name: text if name in chosen else filled(text) for name, text in values.items()}


def with_category_names(spec: Spec, listed: str) -> Spec:
    """Return the entry with its codes named as this text names them."""
    if spec.output is None or spec.output.categories is None:
        return spec
    categories = attrs.evolve(spec.output.categories, names=category_names(listed))
    return attrs.evolve(spec, output=attrs.evolve(spec.output, categories=categories))


def _as_text(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_as_text(key) or "": _as_text(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_text(item) for item in value]
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)


def _long_option(option: Any) -> Any:
    if not isinstance(option, dict):
        return {"default": option}
    if isinstance(choices := option.get("choices"), list):
        return {**option, "choices": {str(choice): {} for choice in choices}}
    return option


def _merge(base: Entry, changes: Entry) -> Entry:
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if both else value
    return merged


def _text(value: Any, _: Any) -> str:
    if isinstance(value, dict | list):
        raise ValueError("expected text (put quotes around a value that starts with { or [)")
    return value or ""


def _number(value: Any, kind: Callable[[Any], float]) -> float:
    try:
        return kind(value)
    except (ValueError, TypeError):
        whole = "whole " if kind is int else ""
        raise ValueError(f"expected a {whole}number, not {value!r}") from None


def _texts(value: Any, _: Any) -> tuple[str, ...]:
    return tuple(_text(item, str) for item in (value if isinstance(value, list) else [value]))


def _turns(value: Any, _: Any) -> str:
    if value not in get_args(Turns):
        raise ValueError(f"{value!r} is unknown. {did_you_mean(str(value), get_args(Turns))}")
    return value


def _section(cls: type) -> Callable[[Any, Any], Any]:
    structure = cattrs.gen.make_dict_structure_fn(cls, _converter, _cattrs_forbid_extra_keys=True)
    optional = {field.name for field in attrs.fields(cls) if field.default is not attrs.NOTHING}

    def read(value: Any, _: Any) -> Any:
        if not isinstance(value, dict):
            raise ValueError("expected a mapping")
        given = {k: v for k, v in value.items() if k not in optional or v not in (None, "")}
        return structure(given, cls)

    return read


_converter = cattrs.Converter()
_converter.register_structure_hook(str, _text)
_converter.register_structure_hook(bool, lambda value, _: read_switch(value))
_converter.register_structure_hook(int, _number)
_converter.register_structure_hook(float, _number)
_converter.register_structure_hook_func(lambda kind: kind == tuple[str, ...], _texts)
_converter.register_structure_hook_func(lambda kind: kind == Turns, _turns)
_converter.register_structure_hook_factory(attrs.has, _section)


def _explain(error: BaseException, _: type | None) -> str:
    if isinstance(error, ForbiddenExtraKeysError):
        key = min(map(str, error.extra_fields))
        known = [
            *attrs.fields_dict(error.cl),
            *(["extends", "enabled"] if error.cl is Spec else []),
        ]
        return f"unknown key '{key}'. {did_you_mean(key, known)}"
    if isinstance(error, KeyError):
        return "this key is required"
    return "expected a mapping" if isinstance(error, AttributeError) else str(error)


def _structure(entry: Entry) -> Spec:
    try:
        return _converter.structure(entry, Spec)
    except cattrs.BaseValidationError as error:
        problems = []
        for line in cattrs.transform_error(error, format_exception=_explain):
            cause, _, path = line.rpartition(" @ $")
            problems.append(f"{path[1:]}: {cause}" if path else cause)
        raise ValueError("; ".join(problems)) from error
