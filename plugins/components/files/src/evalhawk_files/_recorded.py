"""The `recorded` judge: the verdict that a row already holds, such as a benchmark's reward."""

from collections.abc import Sequence

import attrs

from evalhawk_kernel import CallError, Capabilities, Case, Criterion, InputError, Preview, Verdict
from evalhawk_sdk.internal.records.cells import quoted
from evalhawk_sdk.internal.records.rows.labels import LabelReader

from ._numbers import read_number

_SUCCESS = Criterion("success", question="Was the task done?", good=True)


@attrs.frozen(kw_only=True)
class Recorded:
    """Reads a metadata column as labels, or as `scores`. `column` chooses among several."""

    column: str | None = None
    positive: Sequence[str] = ()
    negative: Sequence[str] = ()
    scores: bool = False

    judge_id = "recorded"

    def __attrs_post_init__(self) -> None:
        if bool(self.positive) != bool(self.negative):  # or a logged failure would be a verdict
            raise InputError("`recorded` needs both `positive` and `negative`, or neither.")

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(scores=self.scores, criteria=(_SUCCESS,))

    def judge(self, case: Case, /) -> Verdict:
        column = self._column(case)
        cell = case.metadata[column]
        read = LabelReader(case.criterion, column, positive=self.positive, negative=self.negative)
        said = f"{column} is {quoted(cell)}"
        try:
            if self.scores and (score := read_number(cell)) is not None:
                if not 0 <= score <= 1:
                    raise CallError(f"{said}, which is no probability from 0 to 1.")
                return Verdict(score=score if read("1") else 1 - score, reason=f"{said}.")
            return Verdict(value=read(cell), reason=f"{said}.")
        except ValueError:
            raise CallError(
                f"{said}, which is neither yes nor no. List the values with the options "
                "`positive` and `negative`, or give scores=true for probabilities."
            ) from None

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
