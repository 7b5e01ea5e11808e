"""Records as JSON text, and the hashes that key them. Stores hold both, so neither may change.

Both come from a record's attrs fields and leave out each field at its default. So a record can
gain a field, and what was stored before keeps its key and its text.
"""

from collections.abc import Callable, Mapping, Set
from functools import cache, partial
from hashlib import blake2b
from operator import attrgetter
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import attrs
import orjson

from evalhawk_kernel import Answer, Attachment, Case, Charge, Example, Reply, Token, Verdict

from .json_text import dump_json, parse_json

NO_OUTPUT = "evalhawk.no_output"  # the column that makes a row an error, and says why

_Record = TypeVar("_Record")
_Convert = Callable[[Any], Any]
_FACTORY: Any = attrs.Factory
_token_fields = attrgetter("text", "logprob", "alternatives")
_DIGEST_OPTIONS = orjson.OPT_SORT_KEYS | orjson.OPT_PASSTHROUGH_SUBCLASS  # a Criterion is a record


def digest(*parts: Any) -> str:
    """Return a stable 128-bit hash of JSON values and records. Key order does not matter."""
    return blake2b(dump_json(parts, _plain, _DIGEST_OPTIONS), digest_size=16).hexdigest()


def case_key(case: Case) -> str:
    """Return the key of work on a case, whatever the criterion.

    Its first 32 characters are the content hash, to which labels attach. The metadata's hash and
    the repeat follow, when there are any. Where no call was made, the tools and expected calls
    count as metadata, so such a row has the same labels with and without them.
    """
    content = case_fields(case)
    metadata, repeat = content.pop("metadata", None), content.pop("repeat", 0)
    if (case.tools or case.expected_calls is not None) and not case.tool_calls:
        metadata = [metadata, content.pop("tools", None), content.pop("expected_calls", None)]
    key = blake2b(dump_json(content, _plain, orjson.OPT_SORT_KEYS), digest_size=16).hexdigest()
    if metadata:
        key = f"{key}-{digest(metadata)}"
    return f"{key}#{repeat}" if repeat else key


def dump_record(record: Verdict | Reply | Answer | Example | Charge) -> str:
    """Return a record as JSON text, leaving out the fields that have their default."""
    return dump_json(_field_reader(type(record), True)(record), _plain).decode()


def load_record(cls: type[_Record], text: str) -> _Record:
    """Return the record that `dump_record` wrote."""
    return from_fields(cls, parse_json(text))


def from_fields(cls: type[_Record], fields: dict[str, Any]) -> _Record:
    """Return a record made of parsed JSON, which it takes over, with its tuples and records."""
    loaders = _loaders(cls)
    for name in loaders.keys() & fields:
        if fields[name] is not None:
            fields[name] = loaders[name](fields[name])
    return cls(**fields)


def changed_fields(record: Any) -> dict[str, Any]:
    """Return the fields of a record that differ from their defaults."""
    return _field_reader(type(record))(record)


@cache
def _field_reader(cls: Any, to_store: bool = False) -> Callable[[Any], dict[str, Any]]:
    """Return `changed_fields` for one class, or with `to_store` their stored forms.

    It is generated, as attrs generates `__init__`, because it runs several times for every row.
    """
    lines, names = ["def read(record):", " fields = {}"], dict[str, Any]()
    hints = get_type_hints(cls) if to_store else {}
    for field in attrs.fields(cls):
        name, default = field.name, field.default
        if cls is Case and name == "criterion":  # it belongs to the run, not to the row
            continue
        test = f"record.{name} != default_{name}"
        if isinstance(default, _FACTORY):
            test += "(record)" if default.takes_self else ""
            default = default.factory if default.takes_self else default.factory()
        if default is attrs.NOTHING:
            test = "True"
        elif default is None:
            test = f"record.{name} is not None"
        elif cls in (Case, Example) and not default:  # an empty list stands for an empty tuple
            test = f"record.{name}"
        names[f"default_{name}"] = default
        names[f"dump_{name}"] = dump = _dumper(hints[name]) if name in hints else None
        value = f"dump_{name}(record.{name})" if dump else f"record.{name}"
        lines.append(f" if {test}: fields[{name!r}] = {value}")
    exec("\n".join([*lines, " return fields"]), names)
    return names["read"]


case_fields: Callable[[Case], dict[str, Any]] = _field_reader(Case)


def _plain(value: Any) -> Any:
    """Return the JSON form of a value that has none of its own."""
    if isinstance(value, Attachment) and value.sha256:
        return {"sha256": value.sha256, "modality": value.modality}  # a moved image is the same
    if attrs.has(type(value)):
        return changed_fields(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return sorted(value, key=repr)
    if tolist := getattr(value, "tolist", None):
        return tolist()
    return str(value)


def _to_fields(record: Any) -> dict[str, Any]:
    return _field_reader(type(record), True)(record)


@cache
def _loaders(cls: type) -> dict[str, _Convert]:
    hints = get_type_hints(cls).items()
    return {name: load for name, hint in hints if (load := _loader(hint))}


def _dumper(hint: Any) -> _Convert | None:
    """Return what stores a field of this type, if `_plain` would not keep all of it."""
    origin, inner = _shape(hint)
    if inner is Token:  # a reply has many, so they are stored without their field names
        return lambda tokens: list(map(_token_fields, tokens))
    if origin is tuple and (dump := _dumper(inner)):
        return lambda items: list(map(dump, items))
    return _to_fields if attrs.has(origin) and not issubclass(origin, str) else None


def _loader(hint: Any) -> _Convert | None:
    """Return what restores a field of this type, if JSON does not hold it as it is."""
    origin, inner = _shape(hint)
    if origin is Token:
        return _token
    if attrs.has(origin):
        return partial(from_fields, origin)
    load = inner and _loader(inner)
    if origin is tuple:
        return (lambda items: tuple(map(load, items))) if load else tuple
    if origin is Mapping and inner is float:  # JSON holds NaN as null
        return lambda items: {k: v for k, v in items.items() if v is not None}
    if origin is Mapping and load:
        return lambda items: {k: load(v) for k, v in items.items()}
    return None


def _shape(hint: Any) -> tuple[Any, Any]:
    """Return the class of `X` or `X | None`, and the type of its items if it has any."""
    inner = [each for each in get_args(hint) if each not in (NoneType, ...)]
    if get_origin(hint) in (Union, UnionType) and len(inner) == 1:
        return _shape(inner[0])
    return get_origin(hint) or hint, inner[-1] if inner else None


def _token(entry: list[Any]) -> Token:
    text, logprob, alternatives = entry
    never = float("-inf")  # which JSON holds as null
    return Token(
        text=text,
        logprob=never if logprob is None else logprob,
        alternatives={k: never if v is None else v for k, v in alternatives.items()},
    )
