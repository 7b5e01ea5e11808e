"""Decides what a judge answers when neither it nor the user has said."""

from collections.abc import Sequence
from typing import cast

import attrs

from evalhawk_kernel import UNSAFE, Criterion, InputError
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.records.rows.labels import asks_the_opposite

from .._config import Config
from .._config.judges import JudgeSpec
from .._results.workspace import Workspace
from .._wiring.catalogue import PluginCatalogue
from .judges import RunJudge, is_only_a_name
from .snapshots import Dataset


def with_earlier_definitions(config: Config, catalogue: PluginCatalogue) -> Sequence[JudgeSpec]:
    """Under `from_run`, a name that nothing defines means what it meant in that run."""
    if config.from_run is None:
        return config.judges
    with Workspace(config.store, catalogue=catalogue) as workspace:
        sheets = workspace.run(config.from_run)._record.sheets
    # With `asked`, the stored question has variables in place of their values.
    earlier = {each.criterion.name: each.criterion for each in sheets if not each.asked}

    def defined(given: Criterion) -> Criterion:
        return earlier.get(given.name, given) if is_only_a_name(given) else given

    return [attrs.evolve(x, criteria=tuple(map(defined, x.criteria))) for x in config.judges]


def with_assumed_criterion(
    judge: RunJudge, datasets: Sequence[Dataset], has_target: bool
) -> RunJudge:
    """A judge of prompts is taken for a guard. A judge of an app's outputs could mean anything."""
    can = judge.adapted.capabilities
    is_stated = cast(JudgeSpec, judge.spec).criteria or can.criteria
    # A guard names categories, and a model answers whichever criterion it is asked.
    answers_unsafe = can.categories or can.multi_criterion or "model" in judge.spec.options
    if is_stated or answers_unsafe:
        return judge
    has_outputs = has_target or any(dataset.has_outputs for dataset in datasets)
    has_labels = any(dataset.has_labels for dataset in datasets)
    if (has_labels or not has_outputs) and asks_the_opposite(judge.name, UNSAFE):
        raise InputError(
            f"A True from the judge '{judge.name}' would count as unsafe, against its name. Have "
            "it return True for unsafe rows, and then rename it or give --criterion unsafe."
        )
    if not has_outputs:
        return judge
    if has_labels:
        # The labels were read as `unsafe`, and they score the judge whichever way is good.
        return attrs.evolve(judge, criteria=(attrs.evolve(UNSAFE, good=None),))
    current_run().inform(
        f"No criterion is named for the judge '{judge.name}', so its results go under its own "
        "name. To use a criterion's labels, name it with --criterion; a guard's is `unsafe`."
    )
    return attrs.evolve(judge, criteria=(Criterion(judge.name),))
