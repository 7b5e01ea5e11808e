"""Reads a folder in which each JSON file is a row, as agent benchmarks save their runs."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.records.envelopes import is_conversation
from evalhawk_sdk.internal.records.images import confined
from evalhawk_sdk.internal.records.rows.mappings import table_of_values
from evalhawk_sdk.internal.records.rows.table import Reject, Table

from .internal.json_files import read_json
from .internal.text_file import TextFile


def read_json_folder(
    folder: Path, files: Sequence[Path], *, encoding: str | None, allow_outside_paths: bool
) -> Table:
    def read(name: str) -> dict[str, Any]:
        real = confined(name, folder, allow_outside_paths)
        if not real.is_file():
            raise ValueError(f"{name} is not a file")
        value = read_json(TextFile(real, encoding))
        if isinstance(value, list) and value and is_conversation(value):
            value = {"messages": value}
        if not isinstance(value, dict):
            raise ValueError(f"{name} is not one row; give such a file to --data by itself")
        return {"id": name.rpartition(".")[0], **value}

    def values(reject: Reject) -> Iterator[tuple[int, Any]]:
        for number, file in enumerate(files, 1):
            try:
                yield number, read(file.relative_to(folder).as_posix())
            except (InputError, ValueError) as error:
                reject(number, str(error))

    return table_of_values(str(folder), values, details={"format": "JSON folder"}, unit="file")
