"""Builds a run's judges, and decides what each is called and asked."""

from collections.abc import Mapping, Sequence

import attrs

from evalhawk_kernel import UNSAFE, Criterion, InputError
from evalhawk_sdk import AdaptedJudge, adapt, redact
from evalhawk_sdk.internal.messages.variables import as_written
from evalhawk_sdk.internal.records.codec import digest

from .._config.criteria import read_criteria, refuse_unstorable
from .._config.judges import JudgeSpec
from .._config.specs import Spec, distinct
from .._wiring.catalogue import PluginCatalogue
from .._wiring.importing import is_import_string
from .components import RunComponent


@attrs.frozen(kw_only=True, eq=False)
class RunJudge(RunComponent):
    kind = "judge"
    gives = "verdicts"
    adapted: AdaptedJudge
    criteria: tuple[Criterion, ...]
    position: int = 0  # judges with one fingerprint may still differ, so each has its own verdicts
    grades_responses: bool = False

    @property
    def asked(self) -> tuple[Criterion, ...]:
        """The criteria as the judge gets them."""
        return tuple(map(self._as_asked, self.criteria))

    def _as_asked(self, criterion: Criterion) -> Criterion:
        if self.grades_responses and self.adapted.capabilities.whole_text:
            return attrs.evolve(criterion, of_response=True)
        return criterion

    def key(self, criterion: Criterion) -> str:
        """Identify this judge and a criterion, in every run of a store."""
        return digest(self.adapted.fingerprint, self._as_asked(criterion))

    def scope(self, run_id: str) -> str:
        return f"{run_id}-{self.position}"

    def collections(self, run_id: str) -> Mapping[Criterion, str]:
        return {each: f"verdicts/{self.key(each)}/{self.scope(run_id)}" for each in self.asked}


def build_judges(specs: Sequence[JudgeSpec], catalogue: PluginCatalogue) -> list[RunJudge]:
    if not specs:
        raise InputError(
            "No judge is named. Give --judge NAME, --judge FILE.py:Class or "
            "--model NAME --base-url URL. `evalhawk plugins judge` lists the names."
        )
    judges = [_build_judge(spec, catalogue) for spec in specs]
    refuse_unstorable([criterion for judge in judges for criterion in judge.criteria])
    names = distinct(judge.name for judge in judges)
    return [attrs.evolve(each, name=names[at], position=at) for at, each in enumerate(judges)]


def needed_fields(judges: Sequence[RunJudge]) -> dict[str, str]:
    """Return each case field that is needed, with the judge or criterion that needs it."""
    needs: dict[str, str] = {}
    for judge in judges:
        needs.update(dict.fromkeys(judge.adapted.capabilities.needs, f"the judge '{judge.name}'"))
        for criterion in judge.criteria:
            needs.update(dict.fromkeys(criterion.needs, f"the criterion '{criterion}'"))
    return needs


def _build_judge(spec: JudgeSpec, catalogue: PluginCatalogue) -> RunJudge:
    if spec.criteria:
        catalogue = attrs.evolve(catalogue, supplied={"criteria": spec.criteria})
    judge = adapt(catalogue.build("judge", spec.buildable))
    return RunJudge(
        name=as_written(spec.name) or _default_name(spec, judge),
        adapted=judge,
        criteria=spec.criteria or _declared_criteria(judge, catalogue),
        spec=spec,
        catalogue=catalogue,
    )


def is_only_a_name(criterion: Criterion) -> bool:
    return attrs.astuple(criterion) == attrs.astuple(Criterion(criterion.name))


def _declared_criteria(judge: AdaptedJudge, catalogue: PluginCatalogue) -> tuple[Criterion, ...]:
    """A judge that gives only a criterion's name gets the installed definition."""
    declared = [each.name if is_only_a_name(each) else each for each in judge.capabilities.criteria]
    return tuple(read_criteria(declared, catalogue)) or (UNSAFE,)


def _default_name(spec: Spec, judge: AdaptedJudge) -> str:
    if isinstance(model := spec.options.get("model"), str):
        return redact(as_written(model))
    return judge.judge_id if spec.is_ready or is_import_string(spec.type) else spec.type
