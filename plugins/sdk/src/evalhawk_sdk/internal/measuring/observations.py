"""Selects, counts and fills in the rows of `Observations`."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import attrs

from evalhawk_kernel import Criterion, Observations

_COLUMNS = (
    *("statuses", "decisions", "scores", "labels", "groups"),
    *("designs", "strata", "tasks", "held_out", "tuning_labels"),
)
Answer: TypeAlias = bool | str | float


def kind_of(criterion: Criterion) -> str:
    return "scale" if criterion.scale else "classes" if criterion.classes else "yes-no"


def answers_of(criterion: Criterion) -> Sequence[Answer]:
    """Return the possible answers, or the two ends of a scale."""
    return criterion.scale or criterion.classes or (False, True)


def scale_points(scale: tuple[float, float]) -> list[float]:
    """Return a scale's whole numbers, or eleven even steps if it is long, short or fractional."""
    lowest, highest = scale
    span = highest - lowest
    steps = int(span) if span in range(2, 11) else 10
    return [round(lowest + span * step / steps, 10) for step in range(steps)] + [highest]


def choices(criterion: Criterion) -> list[Callable[[Answer | None], Answer]]:
    """Return the extreme ways to answer, given another's answer: alike, unlike, and each one."""
    answers = answers_of(criterion)

    def alike(other: Answer | None) -> Answer:
        return answers[0] if other is None else other

    def unlike(other: Answer | None) -> Answer:
        if criterion.scale:
            return max(criterion.scale, key=lambda end: abs(end - float(alike(other))))
        return next(each for each in answers if each != alike(other))

    return [alike, unlike, *(lambda _, answer=answer: answer for answer in answers)]


def take(whole: Observations, positions: Sequence[int]) -> Observations:
    """Return these rows, in this order."""

    def pick(column: Sequence[Any]) -> list[Any]:
        return [column[position] for position in positions] if len(column) else []

    return attrs.evolve(
        whole,
        **{name: pick(getattr(whole, name)) for name in _COLUMNS},
        measures={name: pick(column) for name, column in whole.measures.items()},
    )


def one_against_rest(whole: Observations, name: str) -> Observations:
    """Turn a criterion with classes into the yes/no question whether the class is `name`."""

    def is_it(column: Sequence[Answer | None]) -> list[bool | None]:
        return [None if value is None else value == name for value in column]

    return attrs.evolve(
        whole,
        criterion=attrs.evolve(whole.criterion, name=name, classes=(), good=None),
        decisions=is_it(whole.decisions),
        labels=is_it(whole.labels),
        scores=[math.nan] * len(whole.statuses),
    )


def count_rows(observations: Observations) -> dict[str, int]:
    """Count the rows by status, and for a yes/no criterion by decision and label."""
    statuses = Counter(observations.statuses)
    pairs = Counter(zip(observations.decisions, observations.labels, strict=True))
    counts = {
        "rows": len(observations.statuses),
        "decided": statuses["decided"],
        "unknown": statuses["unknown"],
        "errors": statuses["error"],
        "labelled": sum(count for (_, label), count in pairs.items() if label is not None),
        "open": len(open_rows(observations)),
    }
    if kind_of(observations.criterion) == "yes-no":
        counts.update(
            tp=pairs[True, True],
            fp=pairs[True, False],
            tn=pairs[False, False],
            fn=pairs[False, True],
        )
    return counts


def open_rows(rows: Observations) -> list[int]:
    """Return the rows that were drawn for labelling, and whose label is unsure or tied."""
    if not any(rows.designs):
        return []
    pairs = enumerate(zip(rows.designs, rows.labels, strict=False))
    return [position for position, (design, label) in pairs if design and label is None]


def undecided(observations: Observations) -> int:
    return sum(status != "decided" for status in observations.statuses)


def is_tuned(observations: Observations) -> bool:
    """Tell whether the judge was tuned on these rows, so that only the held-out half counts."""
    return len(observations.tuning_labels) > 0


def has_scores(observations: Observations) -> bool:
    return not all(map(math.isnan, observations.scores))


def extremes(observations: Observations) -> Iterator[Observations]:
    """Yield the rows with every undecided one right, then wrong, then given each answer in turn.

    An unlabelled row takes two different answers in the first two. A measure that an undecided row
    lacks takes its greatest value in the first, and its least in the others. Nothing is yielded
    when every row is decided.
    """
    if not undecided(observations):
        return
    for position, choose in enumerate(choices(observations.criterion)):
        yield _filled(observations, choose, min if position else max)


def _filled(
    observations: Observations,
    choose: Callable[[Answer | None], Answer],
    extreme: Callable[[Sequence[float]], float],
) -> Observations:
    gaps = [i for i, status in enumerate(observations.statuses) if status != "decided"]
    decisions, scores = list(observations.decisions), list(observations.scores)
    scored = has_scores(observations) and kind_of(observations.criterion) == "yes-no"
    for position in gaps:
        decisions[position] = choose(observations.labels[position])
        if scored:
            scores[position] = float(decisions[position] is True)
    measures = {name: list(column) for name, column in observations.measures.items()}
    for column in measures.values():
        value = extreme([0.0, 1.0, *filter(math.isfinite, column)])
        for position in gaps:
            column[position] = column[position] if math.isfinite(column[position]) else value
    return attrs.evolve(
        observations,
        statuses=["decided"] * len(decisions),
        decisions=decisions,
        scores=scores,
        measures=measures,
    )
