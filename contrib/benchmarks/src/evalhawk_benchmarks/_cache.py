"""Puts a file into the cache whole or not at all."""

from pathlib import Path

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.files.atomic import atomic_write


def save(file: Path, content: bytes) -> None:
    try:
        with atomic_write(file) as stream:
            stream.write(content)
    except OSError as error:
        raise InputError(
            f"Cannot save {file}: {error.strerror}. Set EVALHAWK_CACHE to a folder with room."
        ) from error
