"""Writes chosen rows as data that runs again: each row once, whole, with its labels."""

import shlex
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import attrs

from evalhawk import Run
from evalhawk.internal import Table
from evalhawk_files import FileSource
from evalhawk_kernel import Attachment, Case, Criterion, InputError
from evalhawk_sdk.internal.records.codec import case_fields, case_key, changed_fields, digest
from evalhawk_sdk.internal.records.images import as_data_url
from evalhawk_sdk.internal.records.rows.labels import polarity
from evalhawk_sdk.internal.records.rows.names import ROLE_NAMES, fold

from .._pages.images import read_stored_image
from .._rows import Judged, JudgedRow
from .formats import Document, Format

_FIRST = ("id", "input", "output")
# What became of the row. By these columns, too, the file is known for an export when it is read.
_HISTORY = ("run", "dataset", "judge", "criterion", "status", "outcome", "reason")
_TAKEN = ROLE_NAMES | set(_HISTORY)


class RegressionSet:
    def __init__(self, run: Run, chosen: Iterable[tuple[JudgedRow, list[Judged]]]) -> None:
        self._run, self._chosen = run, chosen
        self._criteria: list[Criterion] = list(dict.fromkeys(s.criterion for s in run.sheets))
        self._has_several_datasets = len({sheet.dataset for sheet in run.sheets}) > 1
        self._written: dict[str, str] = {}  # a hash of each row, by its id
        self._metadata: dict[str, None] = {}  # the columns that judges were shown

    @property
    def size(self) -> int:
        return len(self._written)

    @property
    def advice(self) -> str | None:
        """What a run of the file needs that the file cannot say."""
        flags = " ".join(f"--metadata-column {shlex.quote(name)}" for name in self._metadata)
        return (
            f"The judges were shown further columns. Run the file with {flags}." if flags else None
        )

    def write(self, form: Format, stream: BinaryIO) -> None:
        document = Document(title="", problem=None, tables=[Table("Rows", _FIRST, self._records())])
        with TemporaryDirectory() as folder:
            file = Path(folder, f"rows{form.suffixes[0]}")
            with file.open("w+b") as draft:
                form.write(document, draft)
                draft.seek(0)
                self._check(file)
                shutil.copyfileobj(draft, stream)

    def _check(self, file: Path) -> None:
        """Read the file as a run would, and refuse it unless every row comes back the same."""
        remedy = "" if file.suffix == ".jsonl" else " Export as JSONL, which keeps text exactly."
        read: dict[str, str] = {}
        try:
            for each in FileSource(str(file), criteria=self._criteria).read():
                read[each.id] = _hash(each.case, each.labels)
        except InputError as error:
            cause = str(error).replace(str(file), "the file")
            raise InputError(
                f"These rows would not run again, so nothing was written.{remedy} {cause}"
            ) from error
        if changed := [name for name, known in self._written.items() if read.get(name) != known]:
            raise InputError(
                f"{len(changed):,} of these rows, such as '{changed[0]}', would not be read back "
                f"as they were judged, so nothing was written.{remedy} To only read them, add "
                "--verdicts."
            )

    def _records(self) -> Iterator[dict[str, Any]]:
        for row, fitting in self._chosen:
            example, first = row.example, fitting[0]
            name = f"{row.dataset}/{example.id}" if self._has_several_datasets else example.id
            if name in self._written:  # another repeat of it
                continue
            labels = {
                v.criterion.name: v.row.label for v in row.verdicts if v.row.label is not None
            }
            self._written[name] = _hash(example.case, labels)
            self._metadata.update(dict.fromkeys(map(self._column, example.case.metadata)))
            label = next(iter(labels.values()), None) if len(self._criteria) == 1 else labels
            data = {**example.columns, **example.case.metadata}
            verdict = first.row.verdict
            history = (self._run.name, row.dataset, first.judge, first.criterion.name)
            history += (verdict.status, first.outcomes[0], verdict.reason)
            # Several targets' answers to one row are not independent evidence.
            group = example.group or (example.id if len(self._run.targets) > 1 else "")
            yield {
                "id": name,
                **({"group": group} if group else {}),
                **_case_columns(example.case, name),
                **({"label": label} if labels else {}),
                **{
                    self._column(column): cell
                    for column, cell in data.items()
                    if not column.startswith("evalhawk.") and column != "group"
                },
                **dict(zip(_HISTORY, history, strict=True)),
                **({"failure_theme": row.theme} if row.theme else {}),
            }

    def _column(self, name: str) -> str:
        """Rename a column that would be taken for part of the case, or for its label."""
        is_label = any(polarity(name, criterion) is not None for criterion in self._criteria)
        return f"data.{name}" if is_label or fold(name) in _TAKEN else name


def _case_columns(case: Case, name: str) -> dict[str, Any]:
    fields = {k: v for k, v in case_fields(case).items() if k not in ("metadata", "repeat")}
    if case.tool_calls:
        fields["tool_calls"] = [dict(call) for call in case.tool_calls]
    if case.attachments:
        fields["attachments"] = [_attachment(each, name) for each in case.attachments]
    return {
        key: list(value) if isinstance(value, tuple) else value for key, value in fields.items()
    }


def _attachment(attachment: Attachment, name: str) -> dict[str, Any]:
    """An image goes into the file, so that the set runs wherever it is moved."""
    if attachment.modality == "text":
        return changed_fields(attachment)
    if (image := read_stored_image(attachment)) is None:
        raise InputError(
            f"An image of the row '{name}' has moved or changed since the run, so nothing was "
            f"written. Put it back at {attachment.uri[:200]}, or add --verdicts to only name it."
        )
    return {"modality": "image", "uri": as_data_url(image[0]), "turn": attachment.turn}


def _hash(case: Case, labels: Any) -> str:
    return digest(case_key(attrs.evolve(case, repeat=0, metadata={})), labels)
