"""Lets a plain function be a judge."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

import attrs

from evalhawk_kernel import Case, PluginError

_FIELDS = attrs.fields_dict(Case)
_NEEDED = ("output", "reference", "contexts", "document", "other_output")
# The author of such a parameter expects text, and `"bomb" in case` would quietly be false.
_TEXT_NAMES = frozenset({
    "answer", "completion", "content", "message", "prompt", "query", "question", "reply",
    "response", "text",
})  # fmt: skip
_CASE_TYPES = frozenset({"Case", "Mapping", "dict", "Dict", "Any", "_empty"})


class FunctionJudge:
    """Calls a function with the case, or with those of its fields that the parameters name."""

    def __init__(self, function: Callable[..., Any], options: Mapping[str, Any] = {}) -> None:
        self.__wrapped__ = function
        self.options = dict(options)
        name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
        self.judge_id: str = getattr(function, "judge_id", name.strip("<>"))
        self._positional, self._named = _arguments(function, name, self.options)
        declared = getattr(function, "capabilities", {})
        asked = [*self._positional, *self._named]
        needs = tuple(field for field in _NEEDED if field in asked and _requires(function, field))
        implied = {"needs": needs, "scores": annotated_scores(function)}
        self.capabilities = {**implied, **declared} if isinstance(declared, Mapping) else declared

    def judge(self, case: Case, /) -> Any:
        def value(name: str) -> Any:
            return case[name] if name in _FIELDS else case

        named = {name: value(name) for name in self._named}
        return self.__wrapped__(*map(value, self._positional), **named, **self.options)


def row_parameters(function: Callable[..., Any], given: Mapping[str, Any]) -> list[str]:
    """Return the parameters that a row must fill. A function with none makes a judge instead."""
    return [name for name in inspect.signature(function).parameters if name not in given
            and _requires(function, name)]  # fmt: skip


def annotated_scores(method: Any) -> bool | None:
    """Tell from its return annotation whether a method gives scores."""
    words = _words(inspect.signature(method).return_annotation)
    if "float" in words:
        return True
    plain = {"class", "bool", "str", "None", "list", "tuple", "collections", "abc", "Sequence"}
    return False if "bool" in words and words <= plain else None


def _arguments(
    function: Callable[..., Any], name: str, options: Mapping[str, Any]
) -> tuple[list[str], list[str]]:
    parameters = inspect.signature(function).parameters
    required = row_parameters(function, options)
    if not required:
        raise PluginError(f"The function {name} takes no row. Give it the parameter `case`.")
    for each in required:
        is_first = each == next(iter(parameters))
        is_case = each not in _TEXT_NAMES and _CASE_TYPES & _words(parameters[each].annotation)
        if each not in _FIELDS and each != "case" and not (is_first and is_case):
            raise PluginError(
                f"The function {name} needs the option '{each}'. Give it a value. If it stands for "
                "the row, name it `case`, or after one field of it, such as `input` or `output`."
            )
    asked = [each for each in parameters if each in required or each in _FIELDS.keys() - options]
    positional = [e for e in asked if parameters[e].kind is inspect.Parameter.POSITIONAL_ONLY]
    return positional, [each for each in asked if each not in positional]


def _requires(function: Callable[..., Any], name: str) -> bool:
    each = inspect.signature(function).parameters[name]
    return each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)


def _words(annotation: object) -> set[str]:
    return set(re.findall(r"\w+", str(annotation)))
