"""What the yes/no checks share: their default criterion, fingerprint and field."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar

from evalhawk_kernel import CallError, Capabilities, Case, Criterion, InputError, Preview, Verdict
from evalhawk_sdk.internal.records.answers import beyond_yes_no
from evalhawk_sdk.internal.records.codec import digest

from ._fields import check_field, read_field
from ._normalising import as_typed

_VERSION = 3  # raise it when the logic of any check of text changes


class Rule:
    """A judge in code that answers one yes/no question, for which yes is a PASS."""

    judge_id: ClassVar[str]
    question: ClassVar[str]
    paces_itself = True
    deterministic = True

    def __init__(
        self, criteria: Sequence[Criterion], settings: Sequence[Any], needs: tuple[str, ...]
    ) -> None:
        if len(criteria) > 1:
            raise InputError(
                f"{self.judge_id} would give the same answer to all of {', '.join(criteria)}. "
                "Name the one that it answers with `criterion:` in its own settings."
            )
        self.fingerprint = digest(self.judge_id, *settings)
        own = Criterion(self.judge_id, question=self.question, good=True, needs=needs)
        self.capabilities = Capabilities(scores=False, needs=needs, criteria=(own,))

    def preview(self, case: Case, /) -> Sequence[Preview]:
        """Refuse a criterion that a yes or no does not answer. There are no calls to show."""
        if kind := beyond_yes_no(case.criterion):
            raise InputError(
                f"{self.judge_id} answers only yes or no, but '{case.criterion}' has {kind}. "
                "Give it a yes/no criterion, or none."
            )
        return ()


class Check(Rule):
    """Says that the criterion holds when a field's text passes `_examine`."""

    def __init__(
        self,
        field: str,
        criteria: Sequence[Criterion],
        settings: Sequence[Any],
        *,
        needs: Sequence[str] = (),
    ) -> None:
        check_field(field, self.judge_id)
        self._field = field
        super().__init__(criteria, (_VERSION, field, settings), (field, *needs))

    def judge(self, case: Case, /) -> Verdict:
        text = read_field(case, self._field)
        verdict = self._examine(text, case)
        has_called = len(case.tool_calls) > case.given_calls
        if verdict.value and self._field == "output" and has_called and not text.strip():
            return Verdict(reason="The answer is only tool calls, so it has no text to check.")
        return verdict

    def _examine(self, text: str, case: Case) -> Verdict:
        raise NotImplementedError


def references(case: Case) -> list[str]:
    """Return the row's references. A blank one would be found in every text, so it is none."""
    if found := [each for each in map(str, case.references) if as_typed(each).strip()]:
        return found
    raise CallError("The row has no reference to compare with. Add one to the data.")


def listed(values: Sequence[str] | str) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


def names_in(values: Sequence[str] | str) -> list[str]:
    """Return a list of names, which a flag gives as one text with commas."""
    if isinstance(values, str) and re.fullmatch(r"\[[^][]*,[^][]*\]", values):
        raise InputError(f"{values} is text, not a list. Write the names without the brackets.")
    return [name.strip() for name in ",".join(listed(values)).split(",") if name.strip()]
