"""The JSON Schema check. It never fetches a schema."""

import json
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import regex
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from evalhawk_kernel import Case, Criterion, InputError, Verdict
from evalhawk_sdk import open_text, read_yaml

from ._json import JsonCheck
from ._patterns import find

_PATTERN_SECONDS = 1.0


class JsonSchema(JsonCheck):
    """Holds when the text is JSON that fits `schema`: a mapping, or a JSON or YAML file."""

    judge_id = "json-schema"
    question = "Is the text JSON that fits the schema?"

    def __init__(
        self,
        schema: Mapping[str, Any] | Path,
        *,
        encoding: str | None = None,
        allow_fence: bool = False,
        field: str = "output",
        criteria: Sequence[Criterion] = (),
    ) -> None:
        self._schema = _read(schema, encoding)
        self._allow_fence = allow_fence
        self._validator = _validator(self._schema)
        super().__init__(field, criteria, (self._schema, allow_fence, version("jsonschema")))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_validator": None}  # its class is made at run time

    def _examine_json(self, document: Any, case: Case) -> Verdict:
        self._validator = self._validator or _validator(self._schema)
        if (error := best_match(self._validator.iter_errors(document))) is None:
            return Verdict(value=True, reason="It fits the schema.")
        return Verdict(value=False, reason=f"At {error.json_path}: {error.message[:200]}.")


def _read(given: Mapping[str, Any] | Path, encoding: str | None) -> dict[str, Any]:
    schema: Any = given
    if not isinstance(given, Mapping):
        path = Path(given)
        if path.suffix.lower() in (".yaml", ".yml"):
            schema = read_yaml(path, encoding=encoding, option="the `encoding` option")
        else:
            with open_text(path, encoding=encoding) as file:
                try:
                    schema = json.load(file)
                except (ValueError, RecursionError) as error:
                    raise InputError(f"The schema {path} is not JSON: {error}.") from error
    if not isinstance(schema, Mapping) or not schema:
        raise InputError("json-schema: the schema is empty or no mapping. Give one with a `type`.")
    return json.loads(json.dumps(dict(schema), default=str))


def _validator(schema: dict[str, Any]) -> Any:
    try:
        draft = validators.validator_for(schema, default=Draft202012Validator)
        draft.check_schema(schema)
    except (SchemaError, TypeError, AttributeError) as error:
        cause = (
            f"at {error.json_path}, {error.message}" if isinstance(error, SchemaError) else error
        )
        raise InputError(f"json-schema: the schema is invalid: {cause}.") from error
    registry = Registry()  # given one, jsonschema retrieves nothing
    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    _check_references(root, registry.resolver_with_root(root))
    return validators.extend(draft, {"pattern": _timed_pattern})(schema, registry=registry)


def _check_references(resource: Resource[Any], resolver: Any) -> None:
    resolver = resolver.in_subresource(resource)
    if isinstance(resource.contents, dict):
        for target in filter(None, map(resource.contents.get, ("$ref", "$dynamicRef"))):
            try:
                resolver.lookup(target)
            except Unresolvable as error:
                raise InputError(
                    f"json-schema: the reference '{target}' is not within the schema, and nothing "
                    "is fetched. Copy what it names under `$defs`."
                ) from error
    for inner in resource.subresources():
        _check_references(inner, resolver)


def _timed_pattern(_: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not find(regex.compile(pattern), value, _PATTERN_SECONDS):
        yield ValidationError(f"{value[:80]!r} does not match {pattern!r}")
