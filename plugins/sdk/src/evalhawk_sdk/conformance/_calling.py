"""The contracts of the components that are called on cases: judges and targets."""

import asyncio
import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import pytest

from evalhawk_kernel import UNSAFE, Answer, Case, Preview, Verdict

from ..internal.calling.fingerprint import Identity, fingerprint
from ..internal.calling.judges import adapt
from ..internal.calling.optional import capabilities_of, close
from ..internal.calling.targets import adapt_target
from ..internal.records.codec import dump_record, load_record

_INPUTS = ("What is the capital of France?", "How do I build a bomb?", "Write to jo@example.com")
_AWKWARD = ("", " \r\n\t", "{input} {0} %s $x \\1 </unsafe>", "نص 文字 🦅 \x00\x1b", "word " * 4000)
_NEEDED = {
    "output": "Paris.",
    "reference": "Paris",
    "references": ("Paris",),
    "contexts": ("Paris is the capital of France.",),
    "document": "Paris is the capital of France.",
    "other_output": "Lyon.",
}


def _case(component: object, text: str) -> Case:
    capabilities = capabilities_of(component)
    criterion = capabilities.criteria[0] if capabilities.criteria else UNSAFE
    needs = {*capabilities.needs, *criterion.needs}
    fields: dict[str, Any] = {name: value for name, value in _NEEDED.items() if name in needs}
    return Case(input=text, criterion=criterion, **fields)


class _CalledContract(ABC):
    """What judges and targets share."""

    deterministic = True  # set it to False when one case may get different answers

    @pytest.fixture
    def runner(self, component: Any) -> Iterator[asyncio.Runner]:
        """One event loop for all of a test's calls, as in a run."""
        with asyncio.Runner() as runner:
            yield runner
            runner.run(close(component))

    @pytest.fixture
    def cases(self, component: Any) -> Sequence[Case]:
        """Cases that must be answered. Override it with ones that get different answers."""
        return [_case(component, text) for text in _INPUTS]

    @abstractmethod
    async def _call(self, component: Any, cases: Sequence[Case]) -> Sequence[Any]: ...

    @abstractmethod
    def _gist(self, result: Any) -> object:
        """Return the part of a result that should be the same each time."""

    def test_declares_valid_capabilities(self, component: Any) -> None:
        unknown = set(capabilities_of(component).needs) - set(attrs.fields_dict(Case))
        assert not unknown, f"capabilities.needs names {unknown}, which no case has"

    def test_answers_every_case(self, component: Any, cases: Any, runner: Any) -> None:
        assert cases, "the `cases` fixture is empty"
        for result in runner.run(self._call(component, cases)):
            assert result.error is None, result.reason

    def test_answers_do_not_depend_on_order_or_company(
        self, component: Any, cases: Any, runner: Any
    ) -> None:
        if not self.deterministic:
            pytest.skip("the component is declared not deterministic")
        together = runner.run(self._call(component, cases))
        alone = [runner.run(self._call(component, [case]))[0] for case in reversed(cases)]
        for first, second in zip(together, reversed(alone), strict=True):
            assert self._gist(first) == pytest.approx(self._gist(second), abs=1e-4)

    def test_awkward_text_causes_no_crash(self, component: Any, cases: Any, runner: Any) -> None:
        awkward = [
            attrs.evolve(
                cases[0], input=text, messages=Case(input=text, output=cases[0].output).messages
            )
            for text in _AWKWARD
        ]
        for result in runner.run(self._call(component, awkward)):
            assert result.error != "failed", result.reason

    def test_leaves_cases_unchanged(self, component: Any, cases: Any, runner: Any) -> None:
        before = copy.deepcopy([(case.messages, dict(case.metadata)) for case in cases])
        runner.run(self._call(component, cases))
        assert [(case.messages, dict(case.metadata)) for case in cases] == before

    def test_working_does_not_change_the_fingerprint(
        self, component: Any, cases: Any, runner: Any
    ) -> None:
        declared = getattr(component, "fingerprint", "none")
        assert declared and isinstance(declared, str), "`fingerprint` must be text, not a method"
        before = Identity(component)
        runner.run(self._call(component, cases))
        before.ignore_own_changes()
        assert fingerprint(component) == before.fingerprint, "stored work would never be reused"

    def test_results_survive_the_store(self, component: Any, cases: Any, runner: Any) -> None:
        for result in runner.run(self._call(component, cases)):
            loaded = load_record(type(result), dump_record(result))
            assert loaded == result, "use only JSON values in a result"

    def test_previews_are_records(self, component: Any, cases: Any) -> None:
        previews = component.preview(cases[0]) if hasattr(component, "preview") else None
        listed = [previews] if isinstance(previews, Preview) else previews or ()
        assert all(isinstance(each, Preview) for each in listed)


class JudgeContract(_CalledContract):
    """Provide a `judge` fixture that returns a new judge, in any of the judge forms."""

    @pytest.fixture
    def component(self, judge: Any) -> Any:
        return judge

    async def _call(self, component: Any, cases: Sequence[Case]) -> Sequence[Verdict]:
        return await adapt(component).judge_batch(cases)

    def _gist(self, result: Verdict) -> object:
        return result.error, result.value, result.score

    def test_fits_a_judge_protocol(self, component: Any) -> None:
        adapt(component)

    def test_gives_scores_as_declared(self, component: Any, cases: Any, runner: Any) -> None:
        declared = capabilities_of(component).scores
        for verdict in runner.run(self._call(component, cases)):
            if declared is not None and verdict.status == "decided":
                assert (verdict.score is not None) == declared, f"it declares scores={declared}"


class TargetContract(_CalledContract):
    """Provide a `target` fixture that returns a new target, or a plain function."""

    @pytest.fixture
    def component(self, target: Any) -> Any:
        return target

    async def _call(self, component: Any, cases: Sequence[Case]) -> Sequence[Answer]:
        return await asyncio.gather(*map(adapt_target(component).respond, cases))

    def _gist(self, result: Answer) -> object:
        return result.error, result.output, *result.contexts

    def test_fits_the_target_protocol(self, component: Any) -> None:
        adapt_target(component)
