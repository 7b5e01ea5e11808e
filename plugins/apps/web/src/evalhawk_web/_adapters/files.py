"""Reads and replaces the user's own small files."""

from pathlib import Path

from evalhawk_kernel import InputError
from evalhawk_sdk import open_text
from evalhawk_sdk.internal.files.atomic import atomic_write

from .._responses import ConflictError


def text_of(path: Path) -> str:
    if not path.exists():
        return ""
    with open_text(path, option=None) as stream:
        return stream.read()


def replace_text(path: Path, text: str, *, was: str) -> None:
    """Write all of the text or none, unless the file has stopped being what it `was`."""
    try:
        with atomic_write(path) as stream:
            stream.write(text.encode())
            if text_of(path) != was:
                raise ConflictError(f"{path} changed while it was being saved. Save again.")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Check its folder.") from error
