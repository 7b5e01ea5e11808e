"""Reads any table of verdicts and partial human labels as observations."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import attrs

from evalhawk_files import Table, read_number, read_table
from evalhawk_kernel import Criterion, Design, InputError, Observations, Status
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.measuring.slicing import text_of
from evalhawk_sdk.internal.messages.numbers import count
from evalhawk_sdk.internal.messages.shortening import excerpt, first_few
from evalhawk_sdk.internal.records.rows.labels import UNSURE
from evalhawk_sdk.internal.records.rows.names import USUAL

from .verdict_words import read_words


@attrs.frozen(kw_only=True)
class FileOptions:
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
    skip_bad_rows: bool
    encoding: str | None


@attrs.frozen(kw_only=True)
class Verdicts:
    """When `graded`, the numbers are the measures `judge` and `human` of the observations."""

    observations: Observations
    cells: Mapping[str, Sequence[Any]]  # of the other columns
    graded: bool


def read_verdicts(path: str, options: FileOptions, design: Design) -> Verdicts:
    read = partial(read_table, path, encoding=options.encoding, encoding_option="--encoding NAME")
    # With no third column, an UNKNOWN and unlabelled row has nothing in it.
    table = read(skip_bad_rows=options.skip_bad_rows, keep_empty_rows=len(read().columns) == 2)
    judge = table.column(options.judge_column, "--judge-column")
    human = table.column(options.human_column, "--human-column")
    if judge == human:
        raise InputError(f"--judge-column and --human-column are both '{judge}'. Name two columns.")
    group = _group_column(table, options.group_column, (judge, human))
    others = {name: table.column(name, "--by or --where") for name in options.other_columns}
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
    listed = {word.casefold() for word in (*options.positive, *options.negative)}
    unsure = {cell for cell in labelled if cell.strip().casefold() in set(UNSURE) - listed}
    sure = Counter({cell: total for cell, total in labelled.items() if cell not in unsure})
    vocabulary = _vocabulary(said, sure, (judge, human), options)
    verdicts, labels, designs, groups, codes = [], [], [], [], {}
    cells: dict[str, list[Any]] = {name: [] for name in others}
    unreadable = []
    for line, row in table:
        cell = text_of(row.get(human))
        verdict, label = vocabulary.judge[text_of(row.get(judge))], vocabulary.human.get(cell)
        if isinstance(label, str):
            table.reject(line, label)
            continue
        if isinstance(verdict, str):
            unreadable.append(line)
        verdicts.append(verdict)
        labels.append(label)
        designs.append(design if label is not None or cell in unsure else None)
        name = text_of(row.get(group)).strip() if group else ""
        groups.append(codes.setdefault(name or len(groups), len(codes)))
        for name, column in others.items():
            cells[name].append(row.get(column))
    _about_unreadable(table, judge, vocabulary, verdicts, unreadable)
    observations = _observations(vocabulary, verdicts, labels, designs, groups)
    return Verdicts(observations=observations, cells=cells, graded=vocabulary.graded)


def _group_column(table: Table, named: str | None, taken: Sequence[str]) -> str | None:
    """Find it under the names that `run` knows, unless the user names one, or none with ""."""
    if named is not None:
        return named and table.column(named, "--group-column")
    found = [column for column in table.find(*USUAL["group"]) if column not in taken]
    if len(found) > 1:
        raise InputError(
            f"{table.name}: the group could be in {first_few(found)}. Choose with --group-column."
        )
    if found:
        current_run().inform(
            f"Rows with the same '{found[0]}' are not taken to be independent. "
            "If they are, give --group-column ''."
        )
    return found[0] if found else None


@attrs.frozen(kw_only=True)
class _Vocabulary:
    """Each spelling's meaning: a value, None for no answer, or why it cannot be read."""

    criterion: Criterion
    judge: Mapping[str, bool | float | str | None]
    human: Mapping[str, bool | float | str | None]
    threshold: float = 0.5
    graded: bool = False


def _vocabulary(
    said: Counter[str], labelled: Counter[str], columns: tuple[str, str], options: FileOptions
) -> _Vocabulary:
    scores, grades = _numbers(said), _numbers(labelled)
    listed = bool(options.positive or options.negative)
    graded = options.graded or (not listed and _is_scale(grades, labelled))
    if graded and options.threshold is not None:
        raise InputError("--threshold is for yes/no labels. Drop it to estimate the mean grade.")
    scored = options.threshold is not None or (
        _is_scale(scores, said) and not (listed and _is_scale(grades, labelled))
    )

    words = partial(
        read_words,
        columns=columns,
        criterion=options.criterion,
        positive=options.positive,
        negative=options.negative,
    )
    if not (graded or scored):
        criterion, judge, human = words(said, labelled)
        return _Vocabulary(criterion=criterion, judge=judge, human=human)
    if graded and not listed and _are_numbers(grades, labelled):
        return _Vocabulary(criterion=Criterion("grade"), judge=scores, human=grades, graded=True)
    criterion, _, human = words(Counter(), labelled)
    if not graded and options.threshold is None:
        if not all(0 <= score <= 1 for score in _floats(scores.values())):
            raise InputError(
                f"The column '{options.judge_column}' holds numbers that are not probabilities. "
                "Give the lowest that means yes with --threshold, or use them all with --graded."
            )
        current_run().inform("A score of 0.5 or more counts as yes. Change that with --threshold.")
    threshold = 0.5 if options.threshold is None else options.threshold
    return _Vocabulary(
        criterion=criterion, judge=scores, human=human, threshold=threshold, graded=graded
    )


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
    table: Table,
    column: str,
    vocabulary: _Vocabulary,
    verdicts: Sequence[object],
    lines: Sequence[int],
) -> None:
    words = first_few(
        [repr(excerpt(cell)) for cell, v in vocabulary.judge.items() if isinstance(v, str)]
    )
    if not any(isinstance(verdict, bool | float) for verdict in verdicts):
        advice = f" It has {words}: list those that mean yes with --positive." if lines else ""
        raise InputError(f"{table.name}: the column '{column}' holds no verdict.{advice}")
    if lines:
        current_run().warn(
            f"{table.name}, {table.unit} {first_few(lines)}: '{column}' holds no known verdict in "
            f"{count(len(lines), 'row')} ({words}). They count as errors, not as yes or no. "
            "If they are verdicts, list them with --positive or --negative."
        )


def _observations(
    vocabulary: _Vocabulary,
    verdicts: Sequence[Any],
    labels: Sequence[Any],
    designs: Sequence[Design | None],
    groups: Sequence[int],
) -> Observations:
    statuses: list[Status] = [
        "error" if isinstance(each, str) else "unknown" if each is None else "decided"
        for each in verdicts
    ]
    judged = [math.nan if isinstance(each, str | None) else float(each) for each in verdicts]
    grades = [math.nan if each is None else float(each) for each in labels]
    return Observations(
        criterion=vocabulary.criterion,
        statuses=statuses,
        decisions=[
            None
            if math.isnan(value)
            else each
            if isinstance(each, bool)
            else value >= vocabulary.threshold
            for each, value in zip(verdicts, judged, strict=True)
        ],
        scores=[math.nan] * len(verdicts),
        labels=[None if each is None else bool(each) for each in labels],
        groups=groups,
        measures={"judge": judged, "human": grades} if vocabulary.graded else {},
        designs=designs,
    )
