"""Compares two versions on any of this package's metrics."""

from evalhawk_kernel import Estimate, Observations
from evalhawk_sdk.internal.measuring.metric_set import MetricSet

from ._arguments import check_aligned, check_share
from ._correction import CorrectedRate
from ._judge_metrics import Means, Rate
from ._label_metrics import Confusion, Ranking
from ._quantiles import LEVEL
from ._repeats import Repeats
from ._report_card import Agreement
from ._scales import RatingAgreement, Ratings


def compare(
    before: Observations, after: Observations, metric: str = "rate", *, level: float = LEVEL
) -> Estimate:
    """Estimate a metric, or the mean of a measure, after minus before. Rows pair by position.

    The value covers the pairs decided on both sides. The interval holds whatever the undecided
    rows would have been, and `worst` and `best` are the least and greatest value they allow.
    """
    check_aligned(before=before.statuses, after=after.statuses)
    check_share(level=level)
    usual = [Confusion(), Ranking(), CorrectedRate(), Rate(), Means()]
    metrics = MetricSet([*usual, Ratings(), RatingAgreement(), Repeats()], [Agreement()])
    return metrics.difference(before, after, metric, level=level)
