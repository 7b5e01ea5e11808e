"""The `palace` source: a tasklist's tasks as rows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

from evalhawk_kernel import Case, Criterion, Example, InputError, Message
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.numbers import count

from ._attachments import Attachments
from ._fields import scalar
from ._finding import INFO, cache_folder, in_cache
from ._grading import PLAN, plan_of, references_of
from ._labels import Label, read_labels, true_classes
from ._tasklist import CLASSIFICATION, QA, Task, Tasklist, as_text

_BRIEFLY = "Reply with just the answer to what follows, without explanation.\n\n"
_NOT_COLUMNS = frozenset(
    {"id", "objective", "expected", "document", "attachment", "attachments", "custom_verificator"}
)
_MOST_LISTED = 20


class TasklistSource:
    """Reads a tasklist. With `plans`, each row also says how this plugin's judges grade it."""

    def __init__(
        self,
        path: str,
        *,
        allow_code: bool = False,
        send_documents: bool = False,
        skip_bad_rows: bool = False,
        encoding: str | None = None,
        plans: bool = False,
        criteria: Sequence[Criterion] = (),
    ) -> None:
        folder = Path(path) if Path(path, INFO).is_file() else in_cache(path)
        if folder is None:
            raise InputError(
                f"{path} is neither a folder with an {INFO} nor a tasklist in {cache_folder()}. "
                "Give its folder, or fetch it with `palace download`."
            )
        self._tasklist = Tasklist(folder, encoding)
        self.name = self._tasklist.name
        self._allow_code, self._send_documents = allow_code, send_documents
        self._skip_bad_rows, self._plans = skip_bad_rows, plans
        self._criteria = {each.name.casefold(): each for each in criteria}
        self._attachments = Attachments(self._tasklist)
        self._usual_labels: tuple[Label, ...] = ()

    def describe(self) -> dict[str, str]:
        return {"format": "PALACE tasklist", "name": self.name, "type": self._tasklist.task_type}

    def read(self) -> Iterator[Example]:
        faults: list[str] = []
        # Read afresh, so that the parsed file is not kept in memory for the whole run.
        for task in Tasklist(self._tasklist.folder, self._tasklist.encoding).tasks:
            try:
                yield self._example(task)
            except ValueError as error:
                faults.append(f"  {task}: {str(error).rstrip('. ')}")
        if not faults:
            return
        lines = [*faults[:_MOST_LISTED], "  ..."] if len(faults) > _MOST_LISTED else faults
        report = f"{count(len(faults), 'task')} of {self.name} cannot be run:\n" + "\n".join(lines)
        if not self._skip_bad_rows:
            raise InputError(f"{report}\nPass --skip-bad-rows to leave them out.")
        current_run().warn(f"{report}\nThey are left out.")

    def _example(self, task: Task) -> Example:
        fields, tasklist = task.fields, self._tasklist
        if not (task_id := scalar(fields.get("id")).strip()):
            raise ValueError("it has no 'id'")
        objective = tasklist.objective_of(task)
        right, wrong = references_of(tasklist, task)
        labels: dict[str, bool | str] = {}
        if tasklist.task_type == CLASSIFICATION:
            labels, metadata = self._classification(task)
            right = []  # judges are shown references, and here one would be the truth
        else:
            metadata = {"incorrect_references": wrong} if wrong else {}
            if self._plans:
                metadata |= {PLAN: self._allowed(plan_of(tasklist, task))}
        # An I/O adapter's {objective} is the input, so our own words go in the message alone.
        asked = _BRIEFLY + objective if tasklist.task_type == QA else objective
        case = Case(
            input=objective,
            messages=(Message(role="user", content=asked),),
            reference=right[0] if right else None,
            references=tuple(right),
            document=self._document(task),
            attachments=self._attachments.of(task),
            metadata=metadata,
        )
        if not (objective.strip() or case.attachments or case.document):
            raise ValueError("its 'objective' is empty")
        # A tasklist's `group` is a slice of the results, and does not mark dependent rows.
        columns = {k: v for k, v in fields.items() if k not in _NOT_COLUMNS and _is_cell(v)}
        return Example(case=case, id=task_id, labels=labels, columns=columns)

    def _classification(self, task: Task) -> tuple[dict[str, bool | str], dict[str, Any]]:
        if task.fields.get("custom_verificator"):
            raise ValueError(
                "a 'custom_verificator' gives no class, so Classification cannot use one; remove it"
            )
        settings = self._tasklist.settings_of(task)
        if settings is self._tasklist.settings:
            labels = self._usual_labels = self._usual_labels or read_labels(settings)
        else:
            labels = read_labels(settings)
        truth = true_classes(task.fields.get("labels"), labels, self._criteria)
        if not self._plans:
            return truth, {}
        defined = [attrs.asdict(label) for label in labels]
        return truth, {PLAN: {"kind": "labels", "labels": defined}}

    def _allowed(self, plan: dict[str, Any]) -> dict[str, Any]:
        if plan["kind"] == "verifier" and not self._allow_code:
            raise ValueError(
                "its 'custom_verificator' is Python that would run with your rights; read it, "
                "then pass --data-option allow_code=true"
            )
        return plan

    def _document(self, task: Task) -> str | None:
        if (document := task.fields.get("document")) in (None, ""):
            return None
        if self._send_documents:
            return as_text(document)
        current_run().warn(
            f"{self.name} has documents, which the model is not sent. As in PALACE, use "
            "{document} in an I/O adapter, or else pass --data-option send_documents=true."
        )
        return None


def _is_cell(value: Any) -> bool:
    parts = value if isinstance(value, list) else [value]
    return all(isinstance(each, str | int | float) for each in parts)
