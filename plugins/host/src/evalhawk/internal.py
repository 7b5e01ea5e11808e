"""What the first-party apps share with the host. It is no promise to other packages."""

from ._decisions.describing import described_judge, revision_of, sent_prompt_of
from ._decisions.file import Decision, read_decision
from ._results import robustness
from ._results.all_criteria import ALL_PASS, AllPass, JoinedSheet, is_sampled, teams
from ._results.columns import error_kind
from ._results.leaderboards import headline
from ._results.money import spending_sentence
from ._results.outcomes import ERROR_KINDS, grade, outcome
from ._results.result import corrected_name, is_corrected, judged_name
from ._results.sheets import read_sheet
from ._results.summaries import summary_tables
from ._results.tables import Table, row_table
from ._results.thresholds import GivenThresholds, Threshold, Thresholds, cannot_hold, held_to
from ._results.tuning import without_tuning_labels
from ._results.workspace import load_metrics, summary_at
from ._storage.labels import DrawnSample, person
from ._storage.schema import TWIN_PREFIX_LENGTH as TWIN_PREFIX_LENGTH

__all__ = [
    "ALL_PASS",
    "ERROR_KINDS",
    "AllPass",
    "Decision",
    "DrawnSample",
    "GivenThresholds",
    "JoinedSheet",
    "Table",
    "Threshold",
    "Thresholds",
    "cannot_hold",
    "corrected_name",
    "described_judge",
    "error_kind",
    "grade",
    "headline",
    "held_to",
    "is_corrected",
    "is_sampled",
    "judged_name",
    "load_metrics",
    "outcome",
    "person",
    "read_decision",
    "read_sheet",
    "revision_of",
    "robustness",
    "row_table",
    "sent_prompt_of",
    "spending_sentence",
    "summary_at",
    "summary_tables",
    "teams",
    "without_tuning_labels",
]
