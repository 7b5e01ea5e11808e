"""The `palace` judge: grades each answer as its row's plan says, with evalhawk's own judges."""

from collections.abc import Mapping
from typing import Any

import attrs

from evalhawk_judges import Pairwise, Rubric
from evalhawk_kernel import Capabilities, Case, Catalogue, Criterion, InputError, Preview, Verdict
from evalhawk_sdk.internal.calling.optional import capabilities_of, close
from evalhawk_sdk.internal.messages.numbers import count
from evalhawk_sdk.internal.records.codec import digest

from ._constraints import read_constraints
from ._grading import NEED_A_MODEL, PLAN
from ._verifier import verify

_VERSION = 1  # raise it when a constraint, a question or a score changes
_CORRECT = Criterion(
    "correct", question="Does the response pass its task's test?", good=True, needs=("output",)
)
_STANDARD = (
    "The standard for this task is this. {} Treat any reference answer as meeting it, and any "
    "known wrong answer as failing it. Does the response meet the standard?"
)
_SCORES = {"preference": "normalized_score", "rubric_score": "normalized_score"}
_PASS_AT = 0.5
NO_JUDGE_MODEL = (
    "{} needs a judge model to grade the answers, and none is named. Give --judge-option "
    "model=NAME (and --judge-option base_url=URL for another server), or set JUDGE_MODEL."
)


class TaskGrader:
    """`model` judges the tasks that need one, and takes the other `options` as `llm` does."""

    judge_id = "palace"
    paces_itself = True

    def __init__(
        self,
        model: Any = None,
        *,
        allow_code: bool = False,
        verifier_seconds: float = 30,
        item_means: bool = True,
        catalogue: Catalogue,
        **options: Any,
    ) -> None:
        if model is None and options:
            raise InputError(f"The judge 'palace' has no `model` to take '{min(options)}'.")
        self._allow_code, self._seconds, self._item_means = allow_code, verifier_seconds, item_means
        self._same_answer: Criterion = catalogue.build("criterion", "evalhawk-judges/correct")
        spec = {**options, "type": "evalhawk-judges/llm", "model": model}
        self._llm: Any = None if model is None else catalogue.build("judge", spec)
        served = capabilities_of(self._llm) if self._llm else Capabilities()
        self.capabilities = attrs.evolve(
            served,
            scores=False,
            multi_criterion=False,
            modalities=("text", "image"),  # the judge model is never sent them
            needs=("output",),
            criteria=(_CORRECT,),
        )
        # The fingerprints of a rubric and a comparison change with their wording and arithmetic.
        inner = self._llm and [
            Rubric(["item"], judge=self._llm).fingerprint,
            Pairwise(self._llm, gaps=True).fingerprint,
        ]
        self.fingerprint = digest(_VERSION, self._same_answer, item_means, inner)

    async def judge(self, case: Case, /) -> Verdict:
        plan, output = self._plan(case), case.output or ""
        if plan["kind"] == "constraints":
            return _constrained(output, plan["constraints"])
        if plan["kind"] == "verifier":
            passed = await verify(plan["code"], output.strip(), plan["expected"], self._seconds)
            return Verdict(value=passed, reason="Decided by the task's verifier.")
        judge, shown = self._delegate(case, plan)
        verdict: Verdict = await judge.judge(shown)
        measures = {
            _SCORES.get(name, name): value
            for name, value in verdict.measures.items()
            if self._item_means or not name.startswith("item:")
        }
        return attrs.evolve(verdict, measures=measures)

    def preview(self, case: Case, /) -> list[Preview]:
        if (plan := self._plan(case))["kind"] not in NEED_A_MODEL:
            return []
        judge, shown = self._delegate(case, plan)
        return judge.preview(shown)

    async def close(self) -> None:
        await close(self._llm)

    def _plan(self, case: Case) -> Mapping[str, Any]:
        plan = case.metadata.get(PLAN)
        if not isinstance(plan, Mapping) or plan.get("kind") == "labels":
            raise InputError(
                "The judge 'palace' grades only QA, Criteria Evaluation and Instruction Following "
                "tasklists. Choose another for this data."
            )
        if case.criterion != _CORRECT or case.criterion.classes or not case.criterion.good:
            raise InputError(
                f"The judge 'palace' answers 'correct', not '{case.criterion}'. "
                "Name a judge for that with --judge."
            )
        if plan["kind"] == "verifier" and not self._allow_code:
            raise InputError("A task has a Python verifier. Pass --judge-option allow_code=true.")
        if plan["kind"] in NEED_A_MODEL and self._llm is None:
            raise InputError(NO_JUDGE_MODEL.format("This tasklist"))
        return plan

    def _delegate(self, case: Case, plan: Mapping[str, Any]) -> tuple[Any, Case]:
        """Return the judge for a task, and what it sees: the objective, answer and references."""
        shown = Case(
            input=case.input,
            output=(case.output or "").strip(),
            reference=case.reference,
            references=case.references,
            repeat=case.repeat,
            metadata={key: value for key, value in case.metadata.items() if key != PLAN},
            criterion=self._same_answer,
        )
        if plan["kind"] == "qa":
            if standard := plan["standard"]:
                question = _STANDARD.format(standard)
                shown = attrs.evolve(
                    shown, criterion=attrs.evolve(shown.criterion, question=question)
                )
            return self._llm, shown
        shared = {"judge": self._llm, "items": plan["items"], "items_per_call": plan["per_call"]}
        if plan["kind"] == "absolute":
            judge = Rubric(pass_at=_PASS_AT, **shared)
            shown = attrs.evolve(shown, reference=None, references=())
        else:
            judge = Pairwise(against="reference", gaps=True, inconsistent="average", **shared)
        return judge, attrs.evolve(shown, criterion=judge.capabilities.criteria[0])


def _constrained(output: str, constraints: Any) -> Verdict:
    text = output.replace("\r\n", "\n").strip()
    results = [(name, test(text)) for name, test in read_constraints(constraints)]
    broken = [name for name, met in results if not met]
    score = (len(results) - len(broken)) / len(results)
    reason = f"Met {len(results) - len(broken)} of {count(len(results), 'constraint')}."
    return Verdict(
        value=score >= _PASS_AT,
        reason=f"{reason} Not met: {', '.join(broken)}." if broken else reason,
        measures={"constraints_met": score, "all_constraints_met": float(not broken)},
    )
