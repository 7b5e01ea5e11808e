"""The shapes of sources, targets, judges, models, I/O adapters and stores.

Any component may have `close()`, sync or async. Judges, targets and models may also have:

- `capabilities`: a `Capabilities`, or a mapping of its fields.
- `fingerprint`: text that changes with everything that shapes an answer, and holds no secret.
  Without it, stored work is keyed by the component's id, options and source code.
- `paces_itself`: true if it awaits the run's `pace()` before each request, or makes none.
  Without it, the rate limit spaces the calls to a judge or target.
- `preview(case)`: the `Preview`s of the calls it would make. It makes none, and raises
  `InputError` for a case it could never handle. A model's takes a prompt and returns one.
"""

from collections.abc import Awaitable, Iterable, Iterator, Mapping, Sequence
from random import Random
from typing import Any, Protocol, TypeAlias, TypeVar

from ._cases import Case, Criterion, Example
from ._exchanges import Answer, Prompt, Reply
from ._verdicts import Judgement, Verdict

_T = TypeVar("_T")
_SyncOrAsync: TypeAlias = _T | Awaitable[_T]


class _Identified(Protocol):
    @property
    def judge_id(self) -> str:
        """The name of the judge in results."""
        ...


class Judge(_Identified, Protocol):
    """Says whether `case.criterion` holds."""

    def judge(self, case: Case, /) -> _SyncOrAsync[Judgement]: ...


class BatchJudge(_Identified, Protocol):
    """Judges several cases in one call, and answers in their order."""

    def judge_batch(self, cases: Sequence[Case], /) -> _SyncOrAsync[Sequence[Judgement]]: ...


class MultiCriterionJudge(_Identified, Protocol):
    """Answers several criteria about one case in one call, by criterion name."""

    def judge_many(
        self, case: Case, criteria: Sequence[Criterion], /
    ) -> _SyncOrAsync[Mapping[str, Judgement]]: ...


AnyJudge: TypeAlias = Judge | BatchJudge | MultiCriterionJudge


class Target(Protocol):
    """The app under test. It returns its output, or the fields of an `Answer`."""

    def respond(self, case: Case, /) -> _SyncOrAsync[str | Mapping[str, Any] | Answer]: ...


class Perturbation(Protocol):
    """Changes a text so that its row's label stays true. A list holds several changed copies.

    An async one may call a model, and return its `Reply`. `perturb_case(case, random)`, if there
    is one, is called instead and returns a whole case. `field` names the texts that it suits, and
    `streams` is true if its list holds growing starts of the text.
    """

    def perturb(
        self, text: str, random: Random, /
    ) -> str | Sequence[str] | Awaitable[str | Reply]: ...


class TraceSource(Protocol):
    """Yields rows: `Example`s, or mappings of case fields with `id`, `group` and `label`.

    It may have a `name`, and a `describe()` that returns a mapping saying how it read them.
    """

    def read(self) -> Iterable[Example | Mapping[str, Any]]: ...


class Model(Protocol):
    """A served language model. Guards, LLM judges and model targets all call one."""

    @property
    def fingerprint(self) -> str: ...

    async def complete(self, prompt: Prompt, /) -> Reply:
        """Raise `CallError` when this request fails, and `FatalError` when all would."""
        ...


class IOAdapter(Protocol):
    """Knows how one model family is asked, and how its replies are read."""

    @property
    def fingerprint(self) -> str: ...

    def render(self, case: Case, criteria: Sequence[Criterion], /) -> Prompt:
        """Return the request for these criteria."""
        ...

    def parse(
        self, reply: Reply, case: Case, criteria: Sequence[Criterion], /
    ) -> Mapping[str, Verdict]:
        """Return a verdict for each criterion, by its name."""
        ...


class Store(Protocol):
    """Named collections of JSON texts by key. Safe across threads and processes."""

    def append(self, entries: Sequence[tuple[str, str, str]], /) -> None:
        """Save all (collection, key, value) entries or none. The latest value of a key stands."""
        ...

    def get(self, collection: str, keys: Sequence[str], /) -> Mapping[str, str]:
        """Return the values of those keys that exist."""
        ...

    def scan(self, collection: str, /) -> Iterator[tuple[str, str]]:
        """Stream (key, value) pairs in code-point order of key. Appending meanwhile is allowed."""
        ...

    def collections(self) -> Sequence[str]:
        """Return the names of the collections that hold entries."""
        ...

    def close(self) -> None: ...
