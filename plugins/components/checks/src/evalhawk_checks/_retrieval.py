"""Retrieval metrics: a row's ranked contexts against the passages that it should have found."""

import json
from collections.abc import Sequence
from math import log2
from typing import Literal

from evalhawk_kernel import CallError, Case, Criterion, InputError, Verdict

from ._check import Check, references
from ._normalising import comparable


class Retrieval(Check):
    """Holds when a relevant passage is among the first `k` contexts, for the first `k` given.

    Each relevant passage counts once, at the first rank where it is found.
    """

    judge_id = "retrieval"
    question = "Is a relevant passage among the first retrieved?"

    def __init__(
        self,
        k: Sequence[int] | int = (5,),
        *,
        match: Literal["exact", "contains"] = "exact",
        ignore_case: bool = False,
        relevant_column: str | None = None,
        criteria: Sequence[Criterion] = (),
    ) -> None:
        self._cutoffs = [k] if isinstance(k, int) else list(k)
        if not self._cutoffs or min(self._cutoffs) < 1:
            raise InputError(f"retrieval: k is {k}. Give a rank of 1 or more, or a list of them.")
        if match not in ("exact", "contains"):
            raise InputError(f"retrieval: match is {match!r}. Choose exact or contains.")
        self._exact, self._ignore_case = match == "exact", ignore_case
        self._column = relevant_column
        settings = self._cutoffs, match, ignore_case, relevant_column
        needs = ("metadata",) if relevant_column else ("reference",)
        super().__init__("contexts", criteria, settings, needs=needs)

    def _examine(self, text: str, case: Case) -> Verdict:
        relevant = set(map(self._form, self._relevant(case)))
        unfound, gains = set(relevant), {}
        for rank, passage in enumerate(map(self._form, case.contexts), 1):
            found = unfound & {passage} if self._exact else {r for r in unfound if r in passage}
            if found:
                gains[rank] = len(found)
                unfound -= found
        # One passage may contain several references, and then the best ranking is shorter.
        best_length = len(gains) + len(unfound)
        measures = {}
        for k in self._cutoffs:
            ranks = [rank for rank in gains if rank <= k]
            measures |= {
                f"hit@{k}": float(bool(ranks)),
                f"recall@{k}": sum(gains[rank] for rank in ranks) / len(relevant),
                f"precision@{k}": len(ranks) / k,
                f"mrr@{k}": 1 / ranks[0] if ranks else 0.0,
                f"ndcg@{k}": _gain(ranks) / _gain(range(1, min(k, best_length) + 1)),
            }
        places = ", ".join(map(str, gains)) or "none"
        return Verdict(
            value=bool(measures[f"hit@{self._cutoffs[0]}"]),
            reason=f"Relevant ranks among {len(case.contexts)} retrieved: {places}.",
            measures=measures,
        )

    def _form(self, text: str) -> str:
        return " ".join(comparable(text, ignore_case=self._ignore_case).split())

    def _relevant(self, case: Case) -> list[str]:
        if self._column is None:
            return references(case)
        cell = case.metadata.get(self._column)
        if isinstance(cell, str) and cell.lstrip().startswith("["):
            try:
                cell = json.loads(cell)
            except (ValueError, RecursionError) as error:
                raise CallError(f"The row's '{self._column}' is no JSON list: {error}.") from error
        listed = cell if isinstance(cell, list | tuple) else [cell]
        if relevant := [str(each) for each in listed if each is not None and str(each).strip()]:
            return relevant
        raise CallError(
            f"The row has no '{self._column}'. Fill it in, and name it with --metadata-column."
        )


def _gain(ranks: Sequence[int]) -> float:
    return sum(1 / log2(rank + 1) for rank in ranks)
