"""Records as JSON text, and the hashes that key them. Stores hold both, so neither may change."""

import json
from collections.abc import Callable, Mapping, Set
from functools import cache
from hashlib import blake2b
from itertools import compress
from operator import ne
from typing import Any, TypeVar

import attrs
import orjson

from evalhawk_kernel import Answer, Attachment, Case, Example, Prompt, Reply, Token, Verdict

_Record = TypeVar("_Record", Verdict, Reply, Answer, Example)
_MADE_FOR_EVERY_ROW = frozenset((Verdict, Reply, Prompt, Answer))


def _plain(value: Any) -> Any:
    """Return the JSON form of a value that has none of its own."""
    if type(value) is Prompt:
        return _changed_fields(value)
    if isinstance(value, Attachment) and value.sha256:
        return {"sha256": value.sha256, "modality": value.modality}  # a moved image is the same
    if attrs.has(type(value)):
        return _changed_fields(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return sorted(value, key=repr)
    if tolist := getattr(value, "tolist", None):
        return tolist()
    return str(value)


def _dumps(value: Any, options: int = 0) -> bytes:
    try:
        return orjson.dumps(value, default=_plain, option=options)
    except TypeError:
        # orjson refuses lone surrogates, huge integers and keys that are not text.
        return json.dumps(_text_keys(value, bool(options)), default=_plain).encode()


def _text_keys(value: Any, sort: bool) -> Any:
    if isinstance(value, Mapping):
        pairs = {str(key): _text_keys(item, sort) for key, item in value.items()}
        return dict(sorted(pairs.items())) if sort else pairs
    if isinstance(value, list | tuple):
        return [_text_keys(item, sort) for item in value]
    return value


def digest(*parts: Any) -> str:
    """Return a stable 128-bit hash of JSON values and records. Key order does not matter."""
    options = orjson.OPT_SORT_KEYS | orjson.OPT_PASSTHROUGH_SUBCLASS  # a Criterion is a record
    return blake2b(_dumps(parts, options), digest_size=16).hexdigest()


def case_key(case: Case) -> str:
    """Return the key of work on a case, whatever the criterion.

    Its first 32 characters are the content hash, to which labels attach. The metadata's hash and
    the repeat follow, when there are any.
    """
    content = _case_fields(case)
    metadata, repeat = content.pop("metadata", None), content.pop("repeat", 0)
    key = blake2b(_dumps(content, orjson.OPT_SORT_KEYS), digest_size=16).hexdigest()
    if metadata:
        key = f"{key}-{digest(metadata)}"
    return f"{key}#{repeat}" if repeat else key


def _case_fields(case: Case) -> dict[str, Any]:
    """Return the fields that are set, so that adding one to `Case` changes no key."""
    fields: dict[str, Any] = {"input": case.input}
    turns = ({"role": "user", "content": case.input},)
    if case.output is not None:
        fields["output"] = case.output
        turns += ({"role": "assistant", "content": case.output},)
    if case.messages != turns:
        fields["messages"] = case.messages
    if case.reference is not None:
        fields["reference"] = case.reference
    if case.references != (() if case.reference is None else (case.reference,)):
        fields["references"] = case.references
    if case.contexts:
        fields["contexts"] = case.contexts
    if case.document is not None:
        fields["document"] = case.document
    if case.attachments:
        fields["attachments"] = case.attachments
    if case.other_output is not None:
        fields["other_output"] = case.other_output
    if case.repeat:
        fields["repeat"] = case.repeat
    if case.metadata:
        fields["metadata"] = case.metadata
    return fields


@cache
def _defaults(cls: Any) -> dict[str, Any]:
    factory: Any = attrs.Factory
    return {
        field.name: {} if isinstance(field.default, factory) else field.default
        for field in attrs.fields(cls)
    }


def _changed_fields(record: Any) -> dict[str, Any]:
    cls = type(record)
    if cls is Case:
        return _case_fields(record)
    defaults = _defaults(cls)
    if cls in _MADE_FOR_EVERY_ROW:  # the same as below, with no Python loop
        fields = vars(record)
        return dict(compress(fields.items(), map(ne, fields.values(), defaults.values())))
    return {k: v for k, default in defaults.items() if (v := getattr(record, k)) != default}


def _example_fields(example: Example) -> dict[str, Any]:
    case = _case_fields(example.case)
    if "attachments" in case:
        case["attachments"] = [_changed_fields(each) for each in case["attachments"]]
    fields = {name: value for name, value in vars(example).items() if name == "case" or value}
    fields["case"] = case
    return fields


def _reply_fields(reply: Reply) -> dict[str, Any]:
    fields = _changed_fields(reply)
    if reply.tokens:
        fields["tokens"] = [(each.text, each.logprob, each.alternatives) for each in reply.tokens]
    return fields


def dump_record(record: Verdict | Reply | Answer | Example) -> str:
    """Return a record as JSON text, leaving out the fields that have their default."""
    return _dumps(_DUMPERS.get(type(record), _changed_fields)(record)).decode()


def load_record(cls: type[_Record], text: str) -> _Record:
    """Return the record that `dump_record` wrote."""
    try:
        fields = orjson.loads(text)
    except orjson.JSONDecodeError:
        fields = json.loads(text)
    return _LOADERS[cls](fields)


def _verdict(fields: dict[str, Any]) -> Verdict:
    if "categories" in fields:
        fields["categories"] = tuple(fields["categories"])
    if "members" in fields:
        fields["members"] = {role: _verdict(each) for role, each in fields["members"].items()}
    if "measures" in fields:  # JSON holds NaN as null
        fields["measures"] = {k: v for k, v in fields["measures"].items() if v is not None}
    return Verdict(**fields)


def _reply(fields: dict[str, Any]) -> Reply:
    if "tokens" in fields:
        fields["tokens"] = tuple(map(_token, fields["tokens"]))
    return Reply(**fields)


def _token(entry: list[Any]) -> Token:
    text, logprob, alternatives = entry
    never = float("-inf")  # which JSON holds as null
    return Token(
        text=text,
        logprob=never if logprob is None else logprob,
        alternatives={k: never if v is None else v for k, v in alternatives.items()},
    )


def _answer(fields: dict[str, Any]) -> Answer:
    fields["contexts"] = tuple(fields.get("contexts", ()))
    return Answer(**fields)


def _example(fields: dict[str, Any]) -> Example:
    case = fields["case"]
    for name in ("messages", "references", "contexts"):
        if name in case:
            case[name] = tuple(case[name])
    if "attachments" in case:
        case["attachments"] = tuple(Attachment(**each) for each in case["attachments"])
    fields["case"] = Case(**case)
    return Example(**fields)


_DUMPERS: dict[type, Callable[[Any], dict[str, Any]]] = {
    Example: _example_fields,
    Reply: _reply_fields,
}
_LOADERS: dict[type, Callable[[dict[str, Any]], Any]] = {
    Verdict: _verdict,
    Reply: _reply,
    Answer: _answer,
    Example: _example,
}
