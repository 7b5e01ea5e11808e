"""Decides what a judge answers when neither it nor the user has said."""

from collections.abc import Sequence
from typing import cast

import attrs

from evalhawk_kernel import UNSAFE, Criterion
from evalhawk_sdk import current_run

from .._config.judges import JudgeSpec
from .judges import RunJudge
from .snapshots import Dataset


def with_assumed_criterion(
    judge: RunJudge, datasets: Sequence[Dataset], has_target: bool
) -> RunJudge:
    """A judge of prompts is taken for a guard. A judge of an app's outputs could mean anything."""
    can = judge.adapted.capabilities
    is_stated = cast(JudgeSpec, judge.spec).criteria or can.criteria
    # A guard names categories, and a model answers whichever criterion it is asked.
    answers_unsafe = can.categories or can.multi_criterion or "model" in judge.spec.options
    if is_stated or answers_unsafe or not (has_target or any(d.has_outputs for d in datasets)):
        return judge
    if any(dataset.has_labels for dataset in datasets):
        # The labels were read as `unsafe`, and they score the judge whichever way is good.
        return attrs.evolve(judge, criteria=(attrs.evolve(UNSAFE, good=None),))
    current_run().inform(
        f"No criterion is named for the judge '{judge.name}', so its results go under its own "
        "name. If it is a guard, name the criterion `unsafe`."
    )
    return attrs.evolve(judge, criteria=(Criterion(judge.name),))
