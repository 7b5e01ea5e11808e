"""What a judge answers, and what it declares about itself."""

from collections.abc import Mapping
from typing import Any, Literal, NoReturn, TypeAlias

from attrs import Factory, field, frozen

from ._cases import Criterion
from ._charges import Charge
from ._defaults import new_dict

ErrorKind: TypeAlias = Literal["unparsed", "truncated", "filtered", "failed"]
Status: TypeAlias = Literal["decided", "unknown", "error"]


@frozen(kw_only=True, slots=False)
class Verdict:
    """One answer about one criterion. With no value, score or error, the judge abstained."""

    value: bool | str | float | None = None  # whether the criterion holds, a class or a rating
    score: float | None = None  # the probability that it holds; outranks `value`
    error: ErrorKind | None = None  # only "failed" is tried again without being asked
    reason: str = ""  # the judge's reasoning, or the cause of the error
    raw: str | None = None
    categories: tuple[str, ...] = ()
    score_source: str = ""  # such as "logprobs"
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None  # US dollars, members included
    latency: float | None = None  # seconds
    batch_size: int = 1  # the rows that shared the call which `latency` timed
    cached: bool = False  # nothing was paid for it this time
    members: Mapping[str, "Verdict"] = Factory(new_dict)  # a wrapper's, by role
    measures: Mapping[str, float] = Factory(new_dict)  # reports show the mean of each
    details: Mapping[str, Any] = Factory(new_dict)  # JSON, such as the settings really used
    charges: tuple[Charge, ...] = field(default=(), eq=False, repr=False)  # its own, not members'

    def __bool__(self) -> NoReturn:
        raise TypeError("a Verdict is neither true nor false: use its decide() and its status")

    @property
    def status(self) -> Status:
        if self.error is not None:
            return "error"
        return "unknown" if self.value is None and self.score is None else "decided"

    @property
    def paid(self) -> float:
        """What it cost this time: its price, less the parts that were reused."""
        saved = sum((each.cost or 0.0) - each.paid for each in self.members.values())
        return 0.0 if self.cached else max(0.0, (self.cost or 0.0) - saved)

    def decide(self, threshold: float = 0.5) -> bool | str | float | None:
        """Return the decision at `threshold`, or None when the verdict is not decided."""
        if self.error is not None:
            return None
        if self.score is None or not isinstance(self.value, bool | None):
            return self.value
        return self.score >= threshold


_Value: TypeAlias = bool | float | str | None
Judgement: TypeAlias = _Value | tuple[_Value, str] | Verdict


@frozen(kw_only=True)
class Capabilities:
    """What a judge, model or target can do. The run loop obeys it and wrappers carry it forward."""

    scores: bool | None = None  # None until its answers show whether it gives any
    batch_size: int = 1
    max_concurrency: int | None = None  # 1 for code that is not thread-safe
    modalities: tuple[str, ...] = ("text",)
    categories: bool = False
    tokens: bool = False
    cost: bool = False
    multi_criterion: bool = False  # one call answers several criteria
    whole_text: bool = False  # it reads a row as one text, unless `Criterion.of_response` is set
    needs: tuple[str, ...] = ()  # the case fields it cannot do without
    criteria: tuple[Criterion, ...] = ()  # what it is asked when the user names no criterion
    question: str = ""  # its own question or rubric, which labels of its rows answer too
    question_column: str = ""  # the metadata in which each row carries a question or rubric
    named_tools: tuple[str, ...] = ()  # globs of tools in its settings, checked for misspellings
    needed_tools: tuple[str, ...] = ()  # globs of tools without which it would judge nothing
    servers: tuple[str, ...] = ()  # those it calls, whose limits it shares with their other callers
    memory: tuple[str, ...] = ()  # where it loads a model: "local", or a server. Such take turns
    earlier_turns: bool = True  # False for a target that hears only the last user message
    recorded_turns: bool = True  # False for a target that knows only the turns that it took part in
