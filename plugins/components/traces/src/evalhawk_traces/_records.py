"""Reads a file's JSON values or CSV rows with their line numbers, and keeps the list of faults."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalhawk_files import read_table
from evalhawk_files.internal import json_files
from evalhawk_files.internal.text_file import TextFile
from evalhawk_kernel import InputError
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.records.left_out import count_left_out

from ._probe import is_table

_MOST_LISTED = 10


class Faults:
    """Bad records, which are reported together once everything has been read."""

    def __init__(self, origin: str, *, skip: bool) -> None:
        self.count = 0
        self.skip = skip
        self._origin = origin
        self._listed: list[str] = []

    def add(self, place: str, cause: str) -> None:
        self.count += 1
        if self.count <= _MOST_LISTED:
            self._listed.append(f"  {place}: {cause}")

    def conclude(self) -> None:
        if not self.count:
            return
        listed = "\n".join(self._listed)
        if self.count > _MOST_LISTED:
            listed += f"\n  and {self.count - _MOST_LISTED:,} more"
        if not self.skip:
            raise InputError(
                f"{self._origin} has {self.count:,} bad record(s):\n{listed}\n"
                "Mend them, or pass --skip-bad-rows to leave them out."
            )
        count_left_out(self.count)
        current_run().warn(
            f"{self._origin}: skipped {self.count:,} bad record(s), so some traces may lack "
            f"steps:\n{listed}"
        )


def read_records(path: Path, encoding: str | None, faults: Faults) -> Iterator[tuple[int, Any]]:
    if is_table(path):
        return iter(read_table(path, encoding=encoding, skip_bad_rows=faults.skip))
    return json_files.read_records(
        TextFile(path, encoding), lambda line, cause: faults.add(f"{path}, line {line}", cause)
    )
