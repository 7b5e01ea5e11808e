"""What the first-party apps share with the host. It is no promise to other packages."""

from ._results.columns import error_kind
from ._results.leaderboards import headline
from ._results.outcomes import ERROR_KINDS, grade, outcome
from ._results.sheets import read_sheet
from ._results.summaries import summary_tables
from ._results.tables import Table, row_table
from ._results.tuning import without_tuning_labels
from ._results.workspace import load_metrics
from ._storage.labels import DrawnSample, person

__all__ = [
    "ERROR_KINDS",
    "DrawnSample",
    "Table",
    "error_kind",
    "grade",
    "headline",
    "load_metrics",
    "outcome",
    "person",
    "read_sheet",
    "row_table",
    "summary_tables",
    "without_tuning_labels",
]
