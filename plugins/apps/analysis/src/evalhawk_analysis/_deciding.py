"""Records the choice of a judge and its threshold, for production."""

import os
from pathlib import Path
from typing import Unpack

import attrs

from evalhawk.internal import Decision, GivenThresholds, Thresholds, described_judge
from evalhawk_kernel import Estimate, InputError
from evalhawk_sdk.internal.measuring.observations import kind_of

from ._comparing.sides import LoadedSheet
from ._selection import RunLike, RunOptions, Selection, warn

EXPECTED = ("recall", "fpr")


def decide(
    run: RunLike = "latest",
    *,
    threshold: GivenThresholds = None,
    at_fpr: float | None = None,
    folder: str | os.PathLike[str] = ".",
    **options: Unpack[RunOptions],
) -> Decision:
    """Describe one judge of a run, its threshold, and the recall and FPR to expect at it.

    `to_dict()` is the decision file, for keeping in `folder`. No call is made.
    """
    selection = Selection(**options)
    with selection.open(run) as (stored,):
        sheet, summary = selection.sheet(stored), stored.summary()
        if summary.problem:
            raise InputError(f"The run '{stored.name}' is broken. {summary.problem}")
        side = LoadedSheet(stored, sheet, Thresholds([stored], threshold, at_fpr))
        # The file fixes the threshold, so how it was picked adds nothing to these intervals.
        rows = attrs.evolve(side.observations, picked_on=None)
        found = stored.metrics().measure(rows) if kind_of(sheet.criterion) == "yes-no" else {}
        expected: dict[str, Estimate] = {
            name: found[name] for name in EXPECTED if name in found and found[name].low is not None
        }
        if not expected:
            raise InputError(
                f"Nothing shows what to expect of '{sheet.judge}'. That needs a yes-or-no "
                "criterion and labelled rows."
            )
        decision = Decision(
            **described_judge(stored, sheet, Path(folder)),
            threshold=rows.threshold if side.described.has_scores else None,
            at_fpr=at_fpr,
            expected=expected,
            measured={
                "run": stored.name,
                "started": stored.started,
                "dataset": sheet.dataset,
                "rows": sheet.size,
                **summary.provenance,
            },
        )
    warn(*(f"These rows do not show its {name}." for name in EXPECTED if name not in expected))
    return decision
