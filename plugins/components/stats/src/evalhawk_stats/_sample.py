"""The labelled rows on which a judge is graded, weighted when they were drawn by verdict."""

from typing import NamedTuple

import numpy as np
from attrs import evolve

from evalhawk_kernel import Observations
from evalhawk_sdk.internal.measuring.labelling import is_by_verdict
from evalhawk_sdk.internal.measuring.observations import is_tuned

from ._clusters import Flags, Floats
from ._columns import ABSENT, Columns, columns_of
from ._designs import correcting_strata, is_census, usable_labels


class Sample(NamedTuple):
    rows: Flags
    weights: Floats | None  # for each row, how many rows with its verdict it stands for

    def weights_of(self, rows: Flags) -> Floats:
        return np.ones(np.count_nonzero(rows)) if self.weights is None else self.weights[rows]


def sample_of(observations: Observations) -> Sample:
    """Take the soundest labels, or all of them when every row is labelled or none is sound."""
    columns = columns_of(observations)
    rows, stratified = usable_labels(observations)
    if not rows.any() or is_census(observations):
        return Sample(columns.labelled, None)
    if not stratified or "by-verdict" not in observations.designs:
        return Sample(rows, None)
    strata = correcting_strata(observations, rows)
    counted = np.asarray(observations.held_out) if is_tuned(observations) else None
    return Sample(
        rows, (np.bincount(strata, counted) / np.maximum(np.bincount(strata, rows), 1))[strata]
    )


def graded_columns(observations: Observations) -> Columns:
    """Return the columns with every label, or only the drawn ones when they need weights."""
    columns = columns_of(observations)
    if not is_by_verdict(observations):
        return columns
    rows = sample_of(observations).rows
    return evolve(columns, labelled=rows, labels=np.where(rows, columns.labels, ABSENT))
