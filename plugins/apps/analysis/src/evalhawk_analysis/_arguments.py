"""Checks of the arguments that several functions take."""

from collections.abc import Sequence
from typing import Any, get_args

from evalhawk_kernel import InputError


def as_list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def check_choice(name: str, value: str | None, literal: Any) -> None:
    if value is not None and value not in (choices := get_args(literal)):
        raise InputError(f"{name} is {value!r}. Give one of {', '.join(choices)}.")


def check_shares(**shares: float | None) -> None:
    for name, share in shares.items():
        if share is not None and not 0 <= share <= 1:
            raise InputError(f"--{name} is {share:g}. Give a share from 0 to 1, such as 0.1.")
