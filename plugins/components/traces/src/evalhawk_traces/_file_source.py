"""The `traces` source: a trace file, or a folder of them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from evalhawk_kernel import Example, InputError
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.shortening import first_few

from ._collector import TraceCollector
from ._examples import ExampleMaker
from ._probe import data_files, first_record
from ._records import Faults, read_records
from ._values import read_period


class TraceFiles:
    def __init__(
        self,
        path: str,
        *,
        per: Literal["trace", "call"] = "trace",
        keep_unanswered: bool = False,
        since: str | None = None,
        until: str | None = None,
        attributes: Sequence[str] = (),
        batch_input: Path | None = None,
        group_column: str | None = None,
        metadata_columns: Sequence[str] = (),
        skip_bad_rows: bool = False,
        encoding: str | None = None,
    ) -> None:
        self._path = Path(path)
        self.name = Path(self._path.name.removesuffix(".gz")).stem
        self._wanted = (*attributes, *metadata_columns, *filter(None, [group_column]))
        self._batch_input = batch_input
        self._skip_bad_rows = skip_bad_rows
        self._encoding = encoding
        self._details: dict[str, Any] = {}
        self._maker = ExampleMaker(
            origin=path,
            per=per,
            period=read_period(since, until),
            keep_unanswered=keep_unanswered,
            group_column=group_column,
            metadata_columns=metadata_columns,
        )

    def read(self) -> Iterator[Example]:
        collector = TraceCollector(Faults(str(self._path), skip=self._skip_bad_rows), self._wanted)
        files = self._files()
        for file in files:
            self._collect(file, collector)
        if self._batch_input and self._batch_input.resolve() not in map(Path.resolve, files):
            self._collect(self._batch_input, collector)
        elif collector.results and not collector.requests:
            self._collect(self._input_beside(set(collector.results)), collector)
        self._details = {"format": ", ".join(sorted(collector.formats))}
        if len(files) > 1:
            self._details["files"] = len(files)
        yield from self._maker.examples(collector.finish())

    def describe(self) -> dict[str, Any]:
        """Say what the last `read()` found."""
        return self._details | self._maker.describe()

    def _collect(self, file: Path, collector: TraceCollector) -> None:
        for line, value in read_records(file, self._encoding, collector.faults):
            collector.add(value, f"{file}, line {line}")

    def _files(self) -> list[Path]:
        if not os.path.isdir(self._path):  # noqa: PTH112 (Path.is_dir can itself raise)
            return [self._path]
        known = {file: first_record(file, self._encoding)[0] for file in data_files(self._path)}
        if others := [file for file, shape in known.items() if not shape]:
            current_run().warn(
                f"{self._path}: {len(others):,} file(s) do not begin with a trace and were not "
                f"read: {_listed(others)}."
            )
        return [file for file, shape in known.items() if shape]

    def _input_beside(self, names: set[str]) -> Path:
        """Find the one Batch input file that has a request for each of these results."""
        fitting: list[Path] = []
        for file in sorted(self._path.parent.glob("*.json*")):
            if first_record(file, self._encoding)[0] == "OpenAI Batch input":
                trial = TraceCollector(Faults(str(file), skip=True), ())
                self._collect(file, trial)
                fitting += [file] if names <= trial.requests.keys() else []
        if len(fitting) != 1:
            found = (
                f"Several files fit ({_listed(fitting)})" if fitting else "No file beside it fits"
            )
            raise InputError(
                f"{self._path} is Batch output, which does not repeat the questions. {found}, so "
                "name the input file with --data-option batch_input=FILE."
            )
        current_run().inform(f"{self._path}: the questions come from {fitting[0]}.")
        return fitting[0]


def _listed(files: Sequence[Path]) -> str:
    return first_few([file.name for file in files])
