"""The judge that a decision file describes."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from evalhawk_kernel import Case, Criterion, InputError, Preview, Verdict
from evalhawk_sdk import AdaptedJudge, adapt, current_run, without_secrets
from evalhawk_sdk.internal.messages.variables import expand_settings
from evalhawk_sdk.internal.records.codec import digest

from .._config.criteria import read_criteria
from .._results.columns import DECIDED_AT
from .._wiring.catalogue import PluginCatalogue
from .file import read_decision


class DecisionJudge:
    """Answers yes or no at the file's threshold, as production does. No flag can move it."""

    paces_itself = True

    def __init__(self, path: Path, catalogue: Any) -> None:
        decision = read_decision(path)
        (self._criterion,) = read_criteria([decision.criterion], catalogue)
        self._path, self._threshold = path, decision.threshold
        folder = path.parent / decision.folder
        self._inner = rebuilt(decision.judge, folder, [self._criterion], catalogue, path)
        if decision.prompt and list(decision.prompt) != prompt_of(self._inner, self._criterion):
            raise InputError(
                f"The judge in {path} no longer sends the prompt that its threshold was chosen "
                "for. Run it by its own name, and write the file again with `evalhawk decide`."
            )
        if decision.fingerprint not in ("", self._inner.fingerprint):
            current_run().warn(
                f"The code or settings of '{decision.name}' have changed since {path} was written, "
                "so its expected figures may not hold. Check them with `evalhawk gate --decision`."
            )
        self.judge_id: str = decision.name
        self.fingerprint: str = digest("decision", self._inner.fingerprint, self._threshold)
        self.capabilities = attrs.evolve(
            self._inner.capabilities, scores=False, criteria=(self._criterion,)
        )

    async def judge_batch(self, cases: Sequence[Case], /) -> list[Verdict]:
        for case in cases:
            self._check(case)
        return list(map(self._decided, await self._inner.judge_batch(cases)))

    def preview(self, case: Case, /) -> Sequence[Preview]:
        self._check(case)
        return self._inner.preview(case)

    async def close(self) -> None:
        await self._inner.close()

    def _check(self, case: Case) -> None:
        if case.criterion.name != self._criterion.name:
            raise InputError(
                f"{self._path} decides '{self._criterion}', and not '{case.criterion}'. "
                "Ask it only that criterion."
            )

    def _decided(self, verdict: Verdict) -> Verdict:
        if self._threshold is None or verdict.score is None:
            return verdict
        details = {**verdict.details, DECIDED_AT: self._threshold, "score": verdict.score}
        value = verdict.decide(self._threshold)
        return attrs.evolve(verdict, value=value, score=None, details=details)


def rebuilt(
    spec: Mapping[str, Any],
    folder: Path,
    criteria: Sequence[Criterion],
    catalogue: PluginCatalogue,
    origin: object,
) -> AdaptedJudge:
    """Build a judge from its settings as they were written, with their variables filled in."""
    supplied = {"criteria": tuple(criteria)} if criteria else {}
    there = attrs.evolve(catalogue, folder=folder, supplied=supplied)
    return adapt(there.build("judge", expand_settings(dict(spec), origin)))


def prompt_of(judge: AdaptedJudge, criterion: Criterion) -> list[Any]:
    """Return the requests for a row of placeholders: a prompt alone, then with a response."""
    requests = []
    for output in (None, "{output}"):
        try:
            previews = judge.preview(Case(input="{input}", output=output, criterion=criterion))
        except InputError:  # it needs a part that such a row lacks
            continue
        # The address is left out, since production may serve the same model elsewhere.
        sent = [{k: v for k, v in each.request.items() if k != "url"} for each in previews]
        requests += [each for each in sent if each not in requests]
    return json.loads(json.dumps(without_secrets(requests), default=str))
