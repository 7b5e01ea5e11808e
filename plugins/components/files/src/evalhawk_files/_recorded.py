"""The `recorded` judge: the verdict that a row already holds, such as a benchmark's reward."""

from collections.abc import Sequence

import attrs

from evalhawk_kernel import CallError, Capabilities, Case, Criterion, InputError, Preview, Verdict
from evalhawk_sdk.internal.records.cells import quoted
from evalhawk_sdk.internal.records.rows.labels import LabelReader

_SUCCESS = Criterion("success", question="Was the task done?", good=True)


@attrs.frozen(kw_only=True)
class Recorded:
    """Reads a metadata column as a label is read. `column` chooses among several."""

    column: str | None = None

    judge_id = "recorded"
    capabilities = Capabilities(scores=False, criteria=(_SUCCESS,))

    def judge(self, case: Case, /) -> Verdict:
        column = self._column(case)
        cell = case.metadata[column]
        try:
            value = LabelReader(case.criterion, column)(cell)
        except ValueError:
            raise CallError(f"{column} is {quoted(cell)}, which is neither yes nor no.") from None
        return Verdict(value=value, reason=f"{column} is {quoted(cell)}.")

    def preview(self, case: Case, /) -> Sequence[Preview]:
        self._column(case)
        return ()

    def _column(self, case: Case) -> str:
        if self.column in case.metadata or (self.column is None and len(case.metadata) == 1):
            return self.column or next(iter(case.metadata))
        if case.metadata and self.column is None:
            raise InputError("`recorded` was given several columns. Choose with --set column=NAME.")
        raise InputError(
            "`recorded` reads each verdict from a column. Name it with "
            f"--metadata-column {self.column or 'NAME'}."
        )
