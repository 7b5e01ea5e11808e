"""Reads the labelled rows that a recalibration is fitted on, and hashes them."""

import hashlib
import inspect
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from evalhawk_kernel import Catalogue, Criterion, Example, InputError
from evalhawk_sdk import without_secrets
from evalhawk_sdk.internal.messages.suggest import did_you_mean
from evalhawk_sdk.internal.records.codec import digest
from evalhawk_sdk.internal.records.rows.frames import rows_of
from evalhawk_sdk.internal.records.rows.python_rows import PythonRowReader


class FittingData:
    """A file, which is read again for each set of criteria, or rows held in memory."""

    def __init__(
        self, data: Any, source: str | None, options: Mapping[str, Any], catalogue: Catalogue | None
    ) -> None:
        self._options = dict(options)
        self._path: Path | None = None
        self._rows: list[Any] = []
        self.name = "the fitting data"
        self.group_column = str(options.get("group_column") or "group")
        if isinstance(data, str | os.PathLike):
            self.name = os.fspath(data)
            if source is None:
                self._path = Path(data).expanduser().absolute()
            elif catalogue is None:
                raise InputError("`source` works in a configuration. Pass the source as `data`.")
            else:
                data = catalogue.build("source", {"type": source, "path": self.name, **options})
        elif source or options:
            raise InputError("`source` and `data_options` say how a file is read. Give a path.")
        if self._path is None:
            self._rows = _listed(data)
        self.fingerprint = self._hash()

    def _hash(self) -> str:
        if self._path is None:
            return digest(self._rows)
        try:
            with self._path.open("rb") as file:
                content = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise InputError(
                f"Cannot read {self.name} to recalibrate on ({error.strerror}). "
                "Give `data` the path of a labelled file."
            ) from error
        return digest(content, self._path.suffixes, without_secrets(self._options))

    def read(self, criteria: Sequence[Criterion]) -> list[Example]:
        if self._hash() != self.fingerprint:
            raise InputError(f"{self.name} changed after the judge was made. Make the judge again.")
        if self._path is not None:
            return self._read_file(criteria)
        return list(PythonRowReader(criteria=criteria).examples(self._rows, self.name))

    def _read_file(self, criteria: Sequence[Criterion]) -> list[Example]:
        from evalhawk_files import FileSource

        parameters = inspect.signature(FileSource).parameters
        known = set(parameters) - {"path", "criteria"}
        options = dict(self._options)
        for name, value in self._options.items():
            if name not in known:
                raise InputError(f"`data_options` has no '{name}'. {did_you_mean(name, known)}")
            if parameters[name].default == ():  # one value stands for a list of one
                listed = value if isinstance(value, list | tuple) else [value]
                options[name] = [str(each) for each in listed]
        return list(FileSource(str(self._path), criteria=criteria, **options).read())


def _listed(data: Any) -> list[Any]:
    rows = rows_of(data.read() if hasattr(data, "read") else data)
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise InputError(f"`data` is a {type(data).__name__}. Give a path, a source or rows.")
    return list(rows)
