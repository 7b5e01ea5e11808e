"""Reads and replaces the user's own small files."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from evalhawk_kernel import InputError
from evalhawk_sdk import open_text, read_yaml

from .._responses import ConflictError


def text_of(path: Path) -> str:
    if not path.exists():
        return ""
    with open_text(path) as stream:
        return stream.read()


def replace_text(path: Path, text: str, *, was: str) -> None:
    """Write all of the text or none, unless the file has stopped being what it `was`."""
    target = path.resolve()  # a link into a dotfiles folder stays a link
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".evalhawk-") as folder:
            draft = Path(folder, target.name)
            with draft.open("w", encoding="utf-8", newline="") as stream:
                stream.write(text)
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            if text_of(target) != was:
                raise ConflictError(f"{path} changed while it was being saved. Save again.")
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Check its folder.") from error


def parse_yaml(text: str, name: str) -> Any:
    """Read text exactly as a run would read it from an adapter file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "text.yaml")
        path.write_bytes(text.encode(errors="replace"))
        try:
            return read_yaml(path, as_text=True)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from error
