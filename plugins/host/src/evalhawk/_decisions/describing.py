"""Describes a stored run's judge well enough to build it again."""

import os
from pathlib import Path
from typing import Any

import attrs

from evalhawk_kernel import InputError
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.secrets import MASK
from evalhawk_sdk.internal.records.codec import digest

from .._config import DEFAULT_FILE
from .._config.environment import project_environment
from .._results.sheets import Sheet
from .._results.workspace import Run
from .judge import prompt_of, rebuilt


def described_judge(run: Run, sheet: Sheet, home: Path) -> dict[str, Any]:
    """Return the fields of a `Decision` that say which judge it is, for a file kept in `home`."""
    recorded = run._record.judges.get(sheet.judge)
    if not recorded:
        raise InputError(
            f"The run '{run.name}' does not say how to build '{sheet.judge}': it was an object in "
            "Python, or the run is from an earlier version. Run it again by its name or as "
            "FILE.py:Class."
        )
    spec, folder, catalogue = recorded["spec"], Path(recorded["folder"]), run.workspace.catalogue
    if spec.get("type") == "decision":
        raise InputError(
            f"'{sheet.judge}' came from a decision file, so its scores were not kept. "
            "Run the judge by its own name to decide again."
        )
    asked = dict.fromkeys(each.criterion for each in run.sheets if each.judge == sheet.judge)
    origin = f"The run '{run.name}'"
    with project_environment(folder / DEFAULT_FILE):
        judge = rebuilt(
            spec, folder, [*asked] if recorded["has_criteria"] else [], catalogue, origin
        )
        if digest(judge.fingerprint, sheet.criterion) != sheet.fingerprint:
            raise InputError(
                f"'{sheet.judge}' has changed since the run '{run.name}', or holds objects from "
                "Python, so the file would not describe what was measured. Run it again."
            )
        if (commit := _commit(sheet)) and "model" in spec:
            spec = {**spec, "revision": commit}
        judge = rebuilt(spec, folder, [sheet.criterion], catalogue, origin)
        prompt = prompt_of(judge, sheet.criterion)
    if MASK in str(spec):
        current_run().warn(
            f"A secret of '{sheet.judge}' is masked in the file. Write ${{NAME}} in its place, to "
            "take it from the environment."
        )
    criterion = attrs.asdict(sheet.criterion)
    return {
        "name": sheet.judge,
        "criterion": {key: criterion[key] for key in ("name", "question", "good", "needs")},
        "model": model if isinstance(model := spec.get("model"), str) else None,
        "revision": revision_of(run, sheet),
        "judge": spec,
        "folder": Path(os.path.relpath(folder, home.resolve())).as_posix(),
        "prompt": prompt,
        "fingerprint": judge.fingerprint,
    }


def revision_of(run: Run, sheet: Sheet) -> str | None:
    """Return the checkpoint's commit, or else the models that the judge's server named."""
    served = run._record.models.get(f"the judge '{sheet.judge}'", ())
    return _commit(sheet) or ", ".join(served) or None


def _commit(sheet: Sheet) -> str | None:
    decided = (row.verdict for row in sheet.rows() if row.verdict.status == "decided")
    first = next(decided, None)
    return None if first is None else first.details.get("revision")
