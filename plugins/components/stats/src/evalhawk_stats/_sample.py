"""The labelled rows on which a judge is graded, weighted when they were drawn by verdict."""

from typing import NamedTuple

import numpy as np

from evalhawk_kernel import Observations

from ._clusters import Flags, Floats
from ._columns import columns_of
from ._designs import drawn, usable_labels


class Sample(NamedTuple):
    rows: Flags
    weights: Floats | None  # for each row, how many rows with its verdict it stands for

    def weights_of(self, rows: Flags) -> Floats:
        return np.ones(np.count_nonzero(rows)) if self.weights is None else self.weights[rows]


def sample_of(observations: Observations) -> Sample:
    """Take the soundest labels, or all of them when every row is labelled or none is sound."""
    columns = columns_of(observations)
    rows, stratified = usable_labels(observations)
    if columns.labelled.all() or not rows.any():
        return Sample(columns.labelled, None)
    if not stratified or not (rows & drawn(observations, ["by-verdict"])).any():
        return Sample(rows, None)
    verdicts = columns.decisions.astype(np.int32) + 1
    sizes = np.bincount(verdicts)
    labels = np.bincount(verdicts[rows], minlength=len(sizes))
    if ((sizes > 0) & (labels == 0))[1:].any():
        return Sample(rows, None)  # weights need a label on each kind of decision
    return Sample(rows, (sizes / np.maximum(labels, 1))[verdicts])
