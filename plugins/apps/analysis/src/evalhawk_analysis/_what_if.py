"""Fills undecided rows in, in each way that could push a metric furthest."""

import math
from collections.abc import Callable, Iterator, Sequence

import attrs

from evalhawk_kernel import Observations

from ._observations import has_scores, undecided

_Answer = bool | str


def extremes(observations: Observations) -> Iterator[Observations]:
    """Yield the rows with every undecided one right, then wrong, then given each answer in turn.

    A measure that such a row lacks takes its greatest value in the first, and its least in the
    second. Nothing is yielded when every row is decided.
    """
    if not undecided(observations):
        return
    answers: Sequence[_Answer] = observations.criterion.classes or (False, True)
    yield _filled(observations, lambda label: answers[0] if label is None else label, max)
    yield _filled(observations, lambda label: next(a for a in answers if a != label), min)
    for answer in answers:
        yield _filled(observations, lambda _, answer=answer: answer, min)


def _filled(
    observations: Observations,
    choose: Callable[[_Answer | None], _Answer],
    extreme: Callable[[Sequence[float]], float],
) -> Observations:
    open_ = [i for i, status in enumerate(observations.statuses) if status != "decided"]
    decisions, scores = list(observations.decisions), list(observations.scores)
    scored = has_scores(observations) and not observations.criterion.classes
    for position in open_:
        decisions[position] = choose(observations.labels[position])
        if scored:
            scores[position] = float(decisions[position] is True)
    measures = {name: list(column) for name, column in observations.measures.items()}
    for column in measures.values():
        value = extreme([0.0, 1.0, *filter(math.isfinite, column)])
        for position in open_:
            column[position] = column[position] if math.isfinite(column[position]) else value
    return attrs.evolve(
        observations,
        statuses=["decided"] * len(decisions),
        decisions=decisions,
        scores=scores,
        measures=measures,
    )
