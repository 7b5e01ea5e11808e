"""Checks of the arguments that several functions take."""

from collections.abc import Sequence
from typing import Any, get_args

from evalhawk_kernel import InputError


def as_list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def check_choice(name: str, value: str | None, literal: Any) -> None:
    if value is not None and value not in (choices := get_args(literal)):
        raise InputError(f"{name} is {value!r}. Give one of {', '.join(choices)}.")


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"--threshold is {threshold:g}. Give a share from 0 to 1.")
