"""What a store shows of a judge's past: whether it was tuned, and whether it has since changed."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime

from evalhawk import Run, Sheet, Workspace
from evalhawk_sdk.internal.records.codec import digest

# A JSON object for each use of `tune`: criterion, split, run and created. Released stores hold it.
_TUNINGS = "tunings"


def record_tuning(workspace: Workspace, run: Run, sheet: Sheet, split: str) -> None:
    """Note that these labels chose a cascade's confidence. The first time stands."""
    fields = {"criterion": sheet.criterion.name, "split": split, "run": run.name}
    key = digest(fields)
    if not workspace.store.get(_TUNINGS, [key]):
        created = datetime.now(UTC).isoformat(timespec="microseconds")
        workspace.store.append([(_TUNINGS, key, json.dumps({**fields, "created": created}))])


def tuned_on(workspace: Workspace, run: Run, sheet: Sheet) -> dict[str, str]:
    """Return the splits on which this judge may have been tuned, each with the evidence."""
    found = {}
    for other in workspace.runs():
        namesakes = _namesakes(other, sheet) or any(
            each.fingerprint == sheet.fingerprint for each in other.sheets
        )
        if other.split == "tuning" and namesakes:
            found["tuning"] = f"the run '{other.name}' tried this judge on the tuning half"
    tunings = [json.loads(text) for _, text in workspace.store.scan(_TUNINGS)]
    earlier = [
        each
        for each in tunings
        if each["criterion"] == sheet.criterion.name and each["created"] < run.started
    ]
    if earlier and any("cheap" in row.verdict.members for row in sheet.rows()):
        for each in earlier:
            found[each["split"]] = f"`tune` chose a cascade confidence on the run '{each['run']}'"
    return found


def flattery(workspace: Workspace, run: Run, sheets: Sequence[Sheet]) -> list[str]:
    """Return a warning for each judge that the run scores on rows that may have tuned it."""
    return [
        f"'{sheet.judge}' may be flattered in the run '{run.name}': {evidence}. "
        "Score it on rows that tuning never saw, as with `run --split held-out`."
        for sheet in sheets
        for split, evidence in tuned_on(workspace, run, sheet).items()
        if split == "all" or run.split != "held-out"
    ]


def superseded_by(workspace: Workspace, run: Run, sheet: Sheet) -> str | None:
    """Return the last run to use this judge's name, if the judge was another by then."""
    for later in reversed(workspace.runs()):
        if later.started > run.started and (sheets := _namesakes(later, sheet)):
            same = any(each.fingerprint == sheet.fingerprint for each in sheets)
            return None if same else later.name
    return None


def _namesakes(run: Run, sheet: Sheet) -> list[Sheet]:
    wanted = (sheet.judge, sheet.criterion.name)
    return [each for each in run.sheets if (each.judge, each.criterion.name) == wanted]
