"""What earlier runs hold for the editor: models, their replies, and datasets to try them on."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from evalhawk import Run, Sheet
from evalhawk_sdk.internal.records.globs import matches

_ROWS_SEARCHED, _MOST_REPLIES, _MOST_FILES = 2000, 12, 100
_DATA_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")


def _judge_models(run: Run) -> Iterator[tuple[str, str]]:
    """Yield each model that judged in the run, with its judge's name."""

    def walk(spec: Any, name: str | None) -> Iterator[tuple[str, str]]:
        if isinstance(spec, Mapping):
            if isinstance(model := spec.get("model"), str):
                yield model, spec.get("name") or name or model
            for key, member in spec.items():
                yield from walk(member, key)
        elif isinstance(spec, list):
            for member in spec:
                yield from walk(member, None)

    yield from ((model, model) for model in run.config.get("model", ()))
    yield from walk(run.config.get("judges"), None)


def models_of(runs: Sequence[Run]) -> list[str]:
    return sorted({model for run in runs for model, _ in _judge_models(run)})


def replies_of(model: str, runs: Sequence[Run]) -> list[dict[str, Any]]:
    """Return distinct replies from the model's latest runs, those that were not read first."""
    found: dict[tuple[str, bool], dict[str, Any]] = {}
    for sheet in islice(_sheets_of(model, runs), 3):
        for row in islice(sheet.rows(), _ROWS_SEARCHED):
            if row.verdict.raw:
                case = row.example.case
                found.setdefault(
                    (row.verdict.raw, case.output is None),
                    {
                        "reply": row.verdict.raw,
                        "input": case.input,
                        "output": case.output or "",
                        "criterion": sheet.criterion.name,
                        "error": row.verdict.error,
                    },
                )
    unread = [reply for reply in found.values() if reply["error"]][: _MOST_REPLIES // 2]
    return [*unread, *(reply for reply in found.values() if not reply["error"])][:_MOST_REPLIES]


def _sheets_of(model: str, runs: Sequence[Run]) -> Iterator[Sheet]:
    for run in reversed(runs):
        names = {model, *(name for each, name in _judge_models(run) if matches(each, model))}
        yield from (sheet for sheet in run.sheets if sheet.judge in names)


def datasets(runs: Sequence[Run]) -> dict[str, Sheet | Path]:
    """Return by title the latest rows of each stored dataset, then the data files near by."""
    found: dict[str, Sheet | Path] = {}
    for run in reversed(runs):
        for sheet in run.sheets:
            found.setdefault(f"{sheet.dataset} (stored)", sheet)
    near = (path for pattern in ("*", "[!.]*/*") for path in Path().glob(pattern))
    files = (path for path in near if path.suffix.lower() in _DATA_SUFFIXES)
    return found | {str(path): path for path in sorted(islice(files, _MOST_FILES))}
