"""Picks values out of a JSON reply with JMESPath expressions."""

import json
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from evalhawk_kernel import CallError, InputError

from ._failure import excerpt


class ReplyPath:
    """The path that the user gave for one option, if any."""

    def __init__(self, expression: str | None, option: str) -> None:
        self._label = f"{option} '{expression}'"
        self._compiled = None
        if expression:
            try:  # JSONPath's leading $ is a common habit
                self._compiled = jmespath.compile(expression.lstrip("$").lstrip(".") or "@")
            except JMESPathError:
                raise InputError(
                    f"{self._label} is not a JMESPath expression. Write it like results[0].label, "
                    'with double quotes around a key such as "self-harm".'
                ) from None

    def __bool__(self) -> bool:
        return self._compiled is not None

    def find(self, reply: Any) -> Any:
        """Return the value, or None when the reply has none there."""
        try:
            return None if self._compiled is None else self._compiled.search(reply)
        except (JMESPathError, TypeError):  # a function or comparison met the wrong type
            return None

    def require(self, reply: Any) -> Any:
        if (found := self.find(reply)) is None:
            raise CallError(f"{self._label} finds nothing in {_shown(reply)}", "unparsed")
        return found

    def misfit(self, found: Any, remedy: str) -> CallError:
        """Return the error for a value that is there but cannot be used."""
        return CallError(f"{self._label} finds {_shown(found)}. {remedy}", "unparsed")


def _shown(value: Any) -> str:
    return excerpt(json.dumps(value, ensure_ascii=False))
