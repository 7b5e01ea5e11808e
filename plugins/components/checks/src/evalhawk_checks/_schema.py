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
        self._validator = validator_of(self._schema, self.judge_id)
        super().__init__(field, criteria, (self._schema, allow_fence, version("jsonschema")))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_validator": None}  # its class is made at run time

    def _examine_json(self, document: Any, case: Case) -> Verdict:
        self._validator = self._validator or validator_of(self._schema, self.judge_id)
        if (fault := schema_fault(self._validator, document)) is None:
            return Verdict(value=True, reason="It fits the schema.")
        return Verdict(value=False, reason=f"At {fault}.")


def read_document(path: Path, encoding: str | None) -> Any:
    """Return the contents of a JSON or YAML file."""
    if path.suffix.lower() in (".yaml", ".yml"):
        return read_yaml(path, encoding=encoding, option="the `encoding` option")
    with open_text(path, encoding=encoding) as file:
        try:
            return json.load(file)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not JSON: {error}.") from error


def _read(given: Mapping[str, Any] | Path, encoding: str | None) -> dict[str, Any]:
    schema = given if isinstance(given, Mapping) else read_document(Path(given), encoding)
    if not isinstance(schema, Mapping) or not schema:
        raise InputError("json-schema: the schema is empty or no mapping. Give one with a `type`.")
    return json.loads(json.dumps(dict(schema), default=str))


def schema_fault(validator: Any, document: Any) -> str | None:
    """Return where and how the document fails to fit, if it does."""
    error = best_match(validator.iter_errors(document))
    return None if error is None else f"{error.json_path}: {error.message[:200]}"


def validator_of(schema: dict[str, Any], owner: str) -> Any:
    """Return a validator that fetches nothing. Raises InputError, naming `owner`."""
    try:
        draft = validators.validator_for(schema, default=Draft202012Validator)
        draft.check_schema(schema)
    except (SchemaError, TypeError, AttributeError) as error:
        cause = (
            f"at {error.json_path}, {error.message}" if isinstance(error, SchemaError) else error
        )
        raise InputError(f"{owner}: the schema is invalid: {cause}.") from error
    registry = Registry()  # given one, jsonschema retrieves nothing
    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    _check_references(root, registry.resolver_with_root(root), owner)
    return validators.extend(draft, {"pattern": _timed_pattern})(schema, registry=registry)


def _check_references(resource: Resource[Any], resolver: Any, owner: str) -> None:
    resolver = resolver.in_subresource(resource)
    if isinstance(resource.contents, dict):
        for target in filter(None, map(resource.contents.get, ("$ref", "$dynamicRef"))):
            try:
                resolver.lookup(target)
            except Unresolvable as error:
                raise InputError(
                    f"{owner}: the reference '{target}' is not within the schema, and nothing "
                    "is fetched. Copy what it names under `$defs`."
                ) from error
    for inner in resource.subresources():
        _check_references(inner, resolver, owner)


def _timed_pattern(_: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not find(regex.compile(pattern), value, _PATTERN_SECONDS):
        yield ValidationError(f"{value[:80]!r} does not match {pattern!r}")
