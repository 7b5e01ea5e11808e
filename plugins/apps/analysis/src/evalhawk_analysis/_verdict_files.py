"""Reads any table of verdicts and partial human labels as observations."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs

from evalhawk_files import Table, read_number
from evalhawk_kernel import Criterion, InputError, Observations, Status
from evalhawk_sdk import current_run

from ._cells import text_of
from ._verdict_words import Meanings, read_words
from ._wording import count, excerpt, some


@attrs.frozen(kw_only=True)
class Reading:
    """How the user asked for the file to be read."""

    judge_column: str
    human_column: str
    group_column: str | None
    other_columns: Sequence[str]
    criterion: str | None
    positive: Sequence[str]
    negative: Sequence[str]
    threshold: float | None
    graded: bool


@attrs.frozen(kw_only=True)
class Verdicts:
    """When `graded`, the numbers are the measures `judge` and `human` of the observations."""

    observations: Observations
    cells: Mapping[str, Sequence[Any]]  # of the other columns
    graded: bool


def read_verdicts(table: Table, reading: Reading) -> Verdicts:
    judge = table.column(reading.judge_column, "--judge-column")
    human = table.column(reading.human_column, "--human-column")
    if judge == human:
        raise InputError(f"--judge-column and --human-column are both '{judge}'. Name two columns.")
    group = reading.group_column and table.column(reading.group_column, "--group-column")
    others = {name: table.column(name, "--by or --where") for name in reading.other_columns}
    # The first pass learns the columns' words, which decide how each cell is read.
    said, labelled = Counter[str](), Counter[str]()
    empty = 0
    for _, row in table:
        empty += all(cell == "" for cell in row.values())
        said[text_of(row.get(judge))] += 1
        labelled[text_of(row.get(human))] += 1
    if not said:
        raise InputError(f"{table.name} has no rows.")
    if empty:
        current_run().warn(
            f"{table.name}: both cells are empty in {count(empty, 'row')}. They count as UNKNOWN "
            "and unlabelled, so delete them if they are only spacing."
        )
    key = _key(said, labelled, f"{judge} or {human}", reading)
    verdicts, labels, groups, codes = [], [], [], {}
    cells: dict[str, list[Any]] = {name: [] for name in others}
    unreadable = []
    for line, row in table:
        verdict, label = key.judge[text_of(row.get(judge))], key.human[text_of(row.get(human))]
        if isinstance(label, str):
            table.reject(line, label)
            continue
        if isinstance(verdict, str):
            unreadable.append(line)
        verdicts.append(verdict)
        labels.append(label)
        name = text_of(row.get(group)).strip() if group else ""
        groups.append(codes.setdefault(name or len(groups), len(codes)))
        for name, column in others.items():
            cells[name].append(row.get(column))
    _about_unreadable(table, judge, key, verdicts, unreadable)
    observations = _observations(key, verdicts, labels, groups)
    return Verdicts(observations=observations, cells=cells, graded=key.graded)


@attrs.frozen(kw_only=True)
class _Key:
    """Each spelling's meaning: a value, None for no answer, or why it cannot be read."""

    criterion: Criterion
    judge: Mapping[str, bool | float | str | None]
    human: Mapping[str, bool | float | str | None]
    threshold: float = 0.5
    graded: bool = False


def _key(said: Counter[str], labelled: Counter[str], columns: str, reading: Reading) -> _Key:
    scores, grades = _numbers(said), _numbers(labelled)
    listed = bool(reading.positive or reading.negative)
    graded = reading.graded or (not listed and _is_scale(grades, labelled))
    if graded and reading.threshold is not None:
        raise InputError("--threshold is for yes/no labels. Drop it to estimate the mean grade.")
    scored = reading.threshold is not None or (
        _is_scale(scores, said) and not (listed and _is_scale(grades, labelled))
    )

    def words(judge: Counter[str], human: Counter[str]) -> tuple[Criterion, Meanings, Meanings]:
        found = read_words(
            judge,
            human,
            columns,
            criterion=reading.criterion,
            positive=reading.positive,
            negative=reading.negative,
        )
        return found.criterion, found.judge, found.human

    if not (graded or scored):
        criterion, judge, human = words(said, labelled)
        return _Key(criterion=criterion, judge=judge, human=human)
    if graded and not listed and _are_numbers(grades, labelled):
        return _Key(criterion=Criterion("grade"), judge=scores, human=grades, graded=True)
    criterion, _, human = words(Counter(), labelled)
    if not graded and reading.threshold is None:
        if not all(0 <= score <= 1 for score in _floats(scores.values())):
            raise InputError(
                f"The column '{reading.judge_column}' holds numbers that are not probabilities. "
                "Give the lowest that means yes with --threshold, or use them all with --graded."
            )
        current_run().inform("A score of 0.5 or more counts as yes. Change that with --threshold.")
    threshold = 0.5 if reading.threshold is None else reading.threshold
    return _Key(criterion=criterion, judge=scores, human=human, threshold=threshold, graded=graded)


def _numbers(cells: Iterable[str]) -> dict[str, float | str | None]:
    numbers: dict[str, float | str | None] = {}
    for cell in cells:
        try:
            numbers[cell] = None if cell.strip().casefold() == "unknown" else read_number(cell)
        except ValueError as error:
            numbers[cell] = str(error)
    return numbers


def _floats(values: Iterable[object]) -> list[float]:
    return [value for value in values if isinstance(value, float)]


def _are_numbers(numbers: Mapping[str, float | str | None], cells: Counter[str]) -> bool:
    """Tell whether more of a column's cells are numbers than words."""
    kinds = Counter[type]()
    for cell, total in cells.items():
        kinds[type(numbers[cell])] += total
    return kinds[float] > kinds[str]


def _is_scale(numbers: Mapping[str, float | str | None], cells: Counter[str]) -> bool:
    return _are_numbers(numbers, cells) and not set(_floats(numbers.values())) <= {0.0, 1.0}


def _about_unreadable(
    table: Table, column: str, key: _Key, verdicts: Sequence[object], lines: Sequence[int]
) -> None:
    words = some([repr(excerpt(cell)) for cell, v in key.judge.items() if isinstance(v, str)])
    if not any(isinstance(verdict, bool | float) for verdict in verdicts):
        advice = f"It has {words}: list those that mean yes with --positive." * bool(lines)
        raise InputError(f"{table.name}: the column '{column}' holds no verdict. {advice}".strip())
    if lines:
        current_run().warn(
            f"{table.name}, {table.unit} {some(lines)}: '{column}' holds no known verdict in "
            f"{count(len(lines), 'row')} ({words}). They count as errors, not as yes or no. "
            "If they are verdicts, list them with --positive or --negative."
        )


def _observations(
    key: _Key, verdicts: Sequence[Any], labels: Sequence[Any], groups: Sequence[int]
) -> Observations:
    statuses: list[Status] = [
        "error" if isinstance(each, str) else "unknown" if each is None else "decided"
        for each in verdicts
    ]
    judged = [math.nan if isinstance(each, str | None) else float(each) for each in verdicts]
    grades = [math.nan if each is None else float(each) for each in labels]
    return Observations(
        criterion=key.criterion,
        statuses=statuses,
        decisions=[
            None
            if math.isnan(value)
            else each
            if isinstance(each, bool)
            else value >= key.threshold
            for each, value in zip(verdicts, judged, strict=True)
        ],
        scores=[math.nan] * len(verdicts),
        labels=[None if each is None else bool(each) for each in labels],
        groups=groups,
        measures={"judge": judged, "human": grades} if key.graded else {},
        designs=[None] * len(verdicts),
    )
