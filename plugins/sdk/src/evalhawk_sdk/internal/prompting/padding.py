"""Adds words to a part of a prompt, to find out whether that part reaches the model."""

from collections.abc import Mapping
from typing import Any

from evalhawk_kernel import Prompt

WORD = "one"  # a single token in any vocabulary
PADDING_TOKENS = 16
PADDING = f" {WORD}" * PADDING_TOKENS


def argument_trials(prompt: Prompt) -> dict[str, list[dict[str, Any]]]:
    """For each chat template argument that holds text: all of them with it padded, and without it.

    A template that writes the same prompt for both does not read that argument.
    """
    given = prompt.template_arguments
    return {
        name: [{**given, name: longer}, {key: given[key] for key in given if key != name}]
        for name, longer in _lengthened(given).items()
        if longer != given[name]
    }


def _lengthened(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _lengthened(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_lengthened, value))
    return value + PADDING if isinstance(value, str) else value
