"""Describes a stored run's judge well enough to build it again."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from evalhawk_kernel import InputError
from evalhawk_sdk import AdaptedJudge, current_run
from evalhawk_sdk.internal.messages.secrets import MASK
from evalhawk_sdk.internal.records.codec import digest

from .._config import DEFAULT_FILE
from .._config.environment import project_environment
from .._results.sheets import Sheet
from .._results.workspace import Run
from .file import Decision
from .judge import prompt_of, rebuilt


def described_judge(run: Run, sheet: Sheet, home: Path) -> dict[str, Any]:
    """Return the fields of a `Decision` that say which judge it is, for a file kept in `home`."""
    recorded = _recorded(run, sheet)
    spec, folder, catalogue = recorded["spec"], Path(recorded["folder"]), run.workspace.catalogue
    if spec.get("type") == "decision":
        raise InputError(
            f"'{sheet.judge}' came from a decision file, so its scores were not kept. "
            "Run the judge by its own name to decide again."
        )
    with project_environment(folder / DEFAULT_FILE):
        _as_measured(run, sheet)
        if (commit := _commit(sheet)) and "model" in spec:
            spec = {**spec, "revision": commit}
        judge = rebuilt(spec, folder, [sheet.criterion], catalogue, f"The run '{run.name}'")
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


def sent_prompt_of(decision: Decision, run: Run, sheet: Sheet) -> bool:
    """Return whether the run's judge sent the decision's prompt. Raise InputError if unknown."""
    from_file = digest("decision", decision.fingerprint, decision.threshold)
    if sheet.fingerprint in (digest(e, sheet.criterion) for e in (decision.fingerprint, from_file)):
        return True
    with project_environment(Path(_recorded(run, sheet)["folder"]) / DEFAULT_FILE):
        return prompt_of(_as_measured(run, sheet), sheet.criterion) == list(decision.prompt)


def _recorded(run: Run, sheet: Sheet) -> Mapping[str, Any]:
    if recorded := run._record.judges.get(sheet.judge):
        return recorded
    raise InputError(
        f"The run '{run.name}' does not say how to build '{sheet.judge}': it was an object in "
        "Python, or the run is from an earlier version. Run it again by its name or as "
        "FILE.py:Class."
    )


def _as_measured(run: Run, sheet: Sheet) -> AdaptedJudge:
    recorded = _recorded(run, sheet)
    asked = dict.fromkeys(each.criterion for each in run.sheets if each.judge == sheet.judge)
    judge = rebuilt(
        recorded["spec"],
        Path(recorded["folder"]),
        [*asked] if recorded["has_criteria"] else [],
        run.workspace.catalogue,
        f"The run '{run.name}'",
    )
    if digest(judge.fingerprint, sheet.criterion) != sheet.fingerprint:
        raise InputError(
            f"'{sheet.judge}' has changed since the run '{run.name}', or holds objects from "
            "Python, so it is not the judge that was measured. Run it again."
        )
    return judge


def revision_of(run: Run, sheet: Sheet) -> str | None:
    """Return the checkpoint's commit, or else the models that the judge's server named."""
    served = run._record.models.get(f"the judge '{sheet.judge}'", ())
    return _commit(sheet) or ", ".join(served) or None


def _commit(sheet: Sheet) -> str | None:
    decided = (row.verdict for row in sheet.rows() if row.verdict.status == "decided")
    first = next(decided, None)
    return None if first is None else first.details.get("revision")
