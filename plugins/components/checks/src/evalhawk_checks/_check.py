"""What the yes/no checks share: their field, default criterion and fingerprint."""

from collections.abc import Sequence
from typing import Any, ClassVar

from evalhawk_kernel import CallError, Capabilities, Case, Criterion, InputError, Preview, Verdict
from evalhawk_sdk.internal.records.codec import digest

from ._fields import check_field, read_field

_VERSION = 2  # raise it when any check's logic changes


class Check:
    """Says that the criterion holds when a field's text passes `_examine`."""

    judge_id: ClassVar[str]
    question: ClassVar[str]
    paces_itself = True

    def __init__(
        self,
        field: str,
        criteria: Sequence[Criterion],
        settings: Sequence[Any],
        *,
        needs: Sequence[str] = (),
    ) -> None:
        check_field(field, self.judge_id)
        if len(criteria) > 1:
            raise InputError(
                f"{self.judge_id} would give the same answer to all of {', '.join(criteria)}. "
                "Name the one that it answers with `criterion:` in its own settings."
            )
        self._field = field
        self.fingerprint = digest(_VERSION, field, settings)
        needs = (field, *needs)
        own = Criterion(self.judge_id, question=self.question, good=True, needs=needs)
        self.capabilities = Capabilities(scores=False, needs=needs, criteria=(own,))

    def preview(self, case: Case, /) -> Sequence[Preview]:
        """Refuse a criterion that a yes or no does not answer. There are no calls to show."""
        if case.criterion.classes:
            raise InputError(
                f"{self.judge_id} answers only yes or no, but '{case.criterion}' has classes. "
                "Give it a yes/no criterion, or none."
            )
        return ()

    def judge(self, case: Case, /) -> Verdict:
        # Retrieving nothing is a result, unlike a missing output.
        nothing = self._field == "contexts" and not case.contexts
        return self._examine("" if nothing else read_field(case, self._field)[1], case)

    def _examine(self, text: str, case: Case) -> Verdict:
        raise NotImplementedError


def references(case: Case) -> list[str]:
    """Return the row's references. A blank one would be found in every text, so it is none."""
    if found := [each for each in map(str, case.references) if each.strip()]:
        return found
    raise CallError("The row has no reference to compare with. Add one to the data.")


def listed(values: Sequence[str] | str) -> list[str]:
    return [values] if isinstance(values, str) else list(values)
