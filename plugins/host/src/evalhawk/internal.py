"""What the first-party apps share with the host. It is no promise to other packages."""

from ._results.columns import error_kind
from ._results.leaderboards import headline
from ._results.sheets import read_sheet
from ._results.tuning import without_tuning_labels
from ._results.workspace import load_metrics
from ._storage.labels import DrawnSample, person

__all__ = [
    "DrawnSample",
    "error_kind",
    "headline",
    "load_metrics",
    "person",
    "read_sheet",
    "without_tuning_labels",
]
