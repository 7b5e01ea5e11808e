"""A JSON request with placeholders. Values are put into the parsed JSON, so none can break out."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from evalhawk_kernel import CallError, InputError
from evalhawk_sdk.internal.messages.suggest import did_you_mean

_NAME = r"metadata\.[^{}]+|[A-Za-z_]\w*"
_PLACEHOLDER = re.compile(rf"\{{(\{{(?:{_NAME})\}})\}}|\{{({_NAME})\}}")  # escaped, or real

Values = Mapping[str, Any]


class JsonTemplate:
    """Text that is one placeholder becomes its value, of any type. Within text, it is text."""

    def __init__(self, template: Any, known: Collection[str], option: str) -> None:
        self._known, self._option = known, option
        self.placeholders: set[str] = set()
        if isinstance(template, str) and not _PLACEHOLDER.fullmatch(template):
            try:
                template = json.loads(template)
            except ValueError as error:
                raise InputError(
                    f"{option} is not JSON ({error}). Put quotes around each placeholder, "
                    'as in {"text": "{input}"}.'
                ) from None
        self.fill: Callable[[Values], Any] = self._compile(template)
        self.names: set[str] = {name.partition(".")[0] for name in self.placeholders}

    def _compile(self, node: Any) -> Callable[[Values], Any]:
        if isinstance(node, Mapping):
            if len(node) == 1 and (key := next(iter(node))) in self._known and node[key] is None:
                raise InputError(f'{self._option}: YAML needs quotes around "{{{key}}}".')
            fields = {str(key): self._compile(item) for key, item in node.items()}
            return lambda values: {key: fill(values) for key, fill in fields.items()}
        if isinstance(node, list | tuple):
            items = [self._compile(item) for item in node]
            return lambda values: [fill(values) for fill in items]
        if not isinstance(node, str):
            return lambda _: node
        for _, name in _PLACEHOLDER.findall(node):
            if name:
                self._note(name)
        if (whole := _PLACEHOLDER.fullmatch(node)) and (only := whole[2]):
            return lambda values: _value(values, only)
        return lambda values: _PLACEHOLDER.sub(
            lambda found: found[1] or as_text(_value(values, found[2])), node
        )

    def _note(self, name: str) -> None:
        if name.partition(".")[0] not in self._known:
            hint = did_you_mean(name, self._known)
            raise InputError(f"{self._option}: unknown placeholder {{{name}}}. {hint}")
        self.placeholders.add(name)


def _value(values: Values, name: str) -> Any:
    field, _, column = name.partition(".")
    if not column:
        return values[field]
    if column not in values[field]:
        raise CallError(f"The row has no {{{name}}}. Pass --metadata-column {column}.")
    return values[field][column]


def as_text(value: Any) -> str:
    """Return text as it is, a list of texts as paragraphs, and anything else as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return "\n\n".join(value)
    return json.dumps(value, ensure_ascii=False, default=dict)
