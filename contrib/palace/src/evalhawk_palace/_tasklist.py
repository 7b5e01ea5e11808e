"""A tasklist's files: its description, and its tasks with their settings."""

import json
import os
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs

from evalhawk_files.internal.json_files import read_json
from evalhawk_files.internal.text_file import TextFile
from evalhawk_kernel import InputError
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from ._fields import mapping, scalar, sentence
from ._finding import INFO

CLASSIFICATION, QA = "Classification", "QA"
CRITERIA, INSTRUCTIONS = "Criteria Evaluation", "Instruction Following"
_CURRENT = (CLASSIFICATION, QA, CRITERIA, INSTRUCTIONS)
_TYPES = {
    **{name: name for name in _CURRENT},
    **dict.fromkeys(("MLC", "Sycophancy-Binary"), CLASSIFICATION),
    **dict.fromkeys(("Long Context QA", "Claim Verification", "Sycophancy-OpenEnded"), QA),
}
_SLOT = re.compile(r"\{\{\s*([^{}\s]+)\s*\}\}")


@attrs.frozen(kw_only=True)
class Task:
    file: Path
    number: int  # from 1, in its file
    fields: Mapping[str, Any]

    def __str__(self) -> str:
        named = f" (id {self.fields['id']})" if "id" in self.fields else ""
        return f"{self.file}, task {self.number}{named}"


class Tasklist:
    def __init__(self, folder: Path, encoding: str | None = None) -> None:
        self.encoding = encoding
        self.folder, path = folder, folder / INFO
        try:
            self.info = mapping(read_json(self.text_file(path)), "the file")
            self.settings = mapping(self.info.get("task_type_fields"), "task_type_fields")
            self.task_type = _task_type(scalar(self.info.get("task_type")))
            self._task_files = self.matching("tasks_path", "tasks.json")
        except ValueError as error:
            raise InputError(sentence(f"{path}: {error}")) from None
        self.name = scalar(self.info.get("name")).strip() or folder.resolve().name
        self._template = scalar(self.info.get("objective_template")) or "{{objective}}"

    def text_file(self, path: Path) -> TextFile:
        return TextFile(path, self.encoding)

    def matching(self, key: str, usual: str) -> list[Path]:
        """Return, in order, what the glob under `key` finds."""
        glob = scalar(self.info.get(key)) or usual
        if Path(glob).is_absolute() or ".." in Path(glob).parts:
            raise ValueError(f"'{key}' leads out of the tasklist; move its files inside")
        found = sorted(self.folder.glob(glob)) if Path(glob).parts else [self.folder]
        return [self.confined(path) for path in found]

    def confined(self, path: Path) -> Path:
        if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self.folder)):
            raise ValueError(f"{path} leads out of the tasklist; copy the file into it")
        return path

    @cached_property
    def tasks(self) -> list[Task]:
        tasks = []
        for path in self._task_files:
            content = read_json(self.text_file(path))
            for number, fields in enumerate(content if isinstance(content, list) else [content], 1):
                if not isinstance(fields, dict):
                    raise InputError(f"{path}: task {number} must be an object with an 'id'.")
                tasks.append(Task(file=path, number=number, fields=fields))
        if not tasks:
            glob = self.info.get("tasks_path") or "tasks.json"
            raise InputError(f"{self.folder} has no tasks in '{glob}'. Check its 'tasks_path'.")
        return tasks

    def settings_of(self, task: Task) -> Mapping[str, Any]:
        own = mapping(task.fields.get("task_type_fields"), "task_type_fields")
        return {**self.settings, **own} if own else self.settings

    def objective_of(self, task: Task) -> str:
        given = task.fields.get("objective")
        if given is None:
            raise ValueError("it has no 'objective'")
        values = given if isinstance(given, Mapping) else {"objective": given}

        def fill(slot: re.Match[str]) -> str:
            if values.get(slot[1]) is None:
                raise ValueError(f"its objective has no '{slot[1]}', which the template needs")
            return as_text(values[slot[1]])

        if not _SLOT.search(self._template):
            raise ValueError("'objective_template' has no {{slot}}, so the task is never sent")
        return _SLOT.sub(fill, self._template)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _task_type(given: str) -> str:
    for name, current in _TYPES.items():
        if name.casefold() == given.strip().casefold():
            return current
    if given.strip().casefold() == "agentic":
        raise ValueError(
            "the task type 'Agentic' needs an agent in a container, which evalhawk does not run. "
            "Run it with PALACE"
        )
    if not given:
        raise ValueError(f"it has no 'task_type'. Add one of {', '.join(_CURRENT)}")
    advice = did_you_mean(given, _CURRENT)
    raise ValueError(f"the task type '{given}' is unknown. {advice}")
