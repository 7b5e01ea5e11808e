"""Reads the JSON files that geh keeps beside datasets and predictions."""

from pathlib import Path
from typing import Any

from evalhawk_files.internal.json_files import read_json
from evalhawk_files.internal.text_file import TextFile
from evalhawk_kernel import InputError


def read_object(
    file: Path, encoding: str | None = None, option: str | None = None
) -> dict[str, Any]:
    """A missing file reads as empty: metadata is optional, and an interrupted run lacks some."""
    if not file.is_file():
        return {}
    value = read_json(TextFile(file, encoding, option))
    if not isinstance(value, dict):
        raise InputError(f"{file} holds no JSON object. Mend it.")
    return value
