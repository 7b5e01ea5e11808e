"""Estimates the rate that people would find, from a stored run or a file of verdicts."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import attrs

from evalhawk import Run, Sheet, load_catalogue
from evalhawk.internal import load_metrics
from evalhawk_files import read_table
from evalhawk_kernel import Design, InputError, Observations
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.measuring.observations import (
    has_scores,
    one_against_rest,
    take,
)
from evalhawk_sdk.internal.measuring.slicing import slices
from evalhawk_sdk.internal.messages.notebook import Block, estimate_grid
from evalhawk_sdk.internal.messages.numbers import count, number, percent
from evalhawk_sdk.internal.messages.shortening import first_few

from .._arguments import as_list, check_choice, check_shares
from .._record import Record
from .._selection import RunLike, RunOptions, Selection, warn, warn_if_unfinished
from .figures import Figures, estimating_rows, means, rates
from .filters import cells_of, kept, read_filter
from .verdict_files import FileOptions, read_verdicts


@attrs.frozen(kw_only=True)
class Estimation(Figures, Record):
    """A judge's rate as `judged`, and as human labels have `corrected` it."""

    source: Mapping[str, str]  # run, dataset and judge, or file and design
    criterion: str
    assumed_random: bool
    sentence: str
    slices: Mapping[str, Mapping[str, Figures]]  # by column, then value

    def to_dict(self) -> dict[str, Any]:
        """Return what the command prints with `--json`."""
        fields = super().to_dict()
        return {**fields.pop("source"), "criterion": self.criterion, **fields}

    def _blocks(self) -> Iterator[Block]:
        yield self.sentence
        yield estimate_grid({"judged (uncorrected)": self.judged, "corrected": self.corrected})
        for column, parts in self.slices.items():
            yield f"Corrected, by {column}"
            yield estimate_grid({value: part.corrected for value, part in parts.items()})


@attrs.frozen(kw_only=True)
class _Rows:
    source: Mapping[str, str]
    observations: Observations
    cells: Mapping[str, Sequence[Any]]  # of the columns that `by` and `where` name
    measure: Callable[[Observations, MetricSet], Figures]
    without_labels: str  # what to do if there is none
    contents: Sequence[str] = ()  # of a run's rows, equal where one answer serves several
    graded: bool = False
    assumed_random: bool = False


def estimate(
    source: RunLike | os.PathLike[str] = "latest",
    *,
    judge_column: str | None = None,
    human_column: str | None = None,
    group_column: str | None = None,
    positive: str | Sequence[str] = (),
    negative: str | Sequence[str] = (),
    skip_bad_rows: bool = False,
    encoding: str | None = None,
    design: Design | None = None,
    threshold: float | None = None,
    graded: bool = False,
    scale: tuple[float, float] | None = None,
    by: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    **options: Unpack[RunOptions],
) -> Estimation:
    """Estimate the rate that people would find, from a judge's verdicts and a few human labels.

    `source` is a run, or a file when `judge_column` and `human_column` are given. A rate that
    cannot be corrected raises InputError.
    """
    check_choice("design", design, Design)
    selection, filters = Selection(**options), [read_filter(text) for text in as_list(where)]
    asked = FileOptions(
        judge_column=judge_column or "",
        human_column=human_column or "",
        group_column=group_column,
        other_columns=list(dict.fromkeys([*as_list(by), *(each.column for each in filters)])),
        criterion=selection.criterion,
        positive=as_list(positive),
        negative=as_list(negative),
        threshold=threshold,
        graded=graded,
        skip_bad_rows=skip_bad_rows,
        encoding=encoding,
    )
    if isinstance(source, os.PathLike) or judge_column or human_column:
        rows = _file_rows(source, asked, design, scale)
    else:
        try:
            with selection.open(source) as (run,):
                rows = _run_rows(run, selection.sheet(run), asked, design)
        except InputError as error:
            if isinstance(source, str) and Path(source).is_file():
                raise _needs_columns(source, encoding) from error
            raise
    if scale and "run" in rows.source:
        raise InputError("--scale is for a file of graded scores. A run's criterion has its own.")
    if scale and not rows.graded:
        raise InputError("--scale is for a file of graded scores. Drop it, or add --graded.")
    positions = kept(rows.cells, filters, len(rows.observations.statuses))
    metrics = load_metrics(selection.catalogue or load_catalogue())
    whole = rows.measure(take(rows.observations, positions), metrics)
    if whole.corrected.value is None:
        cause = whole.corrected.note if whole.counts["labelled"] else rows.without_labels
        raise InputError(f"The judge's {number(whole.judged.value)} cannot be corrected. {cause}")
    return Estimation(
        **attrs.asdict(whole, recurse=False),
        source=rows.source,
        criterion=rows.observations.criterion.name,
        assumed_random=rows.assumed_random,
        sentence=_sentence(whole, rows, positions),
        slices={
            column: {
                value: rows.measure(take(rows.observations, part), metrics)
                for value, part in slices(column, rows.cells[column], positions).items()
            }
            for column in as_list(by)
        },
    )


def _needs_columns(path: str, encoding: str | None) -> InputError:
    about = read_table(path, encoding=encoding, encoding_option="--encoding NAME").about_columns()
    return InputError(f"{path} is a file, so give --judge-column and --human-column. {about}")


def _file_rows(
    source: object, asked: FileOptions, design: Design | None, scale: tuple[float, float] | None
) -> _Rows:
    if not isinstance(source, str | os.PathLike):
        raise InputError("--judge-column and --human-column are for a file. Give its path.")
    path = str(source)
    if not (asked.judge_column and asked.human_column):
        raise _needs_columns(path, asked.encoding)
    found = read_verdicts(path, asked, design or "random")
    if found.graded and design not in (None, "random"):
        raise InputError(f"Graded scores need a random sample of labels, not --design {design}.")
    return _Rows(
        source={"file": path, "design": design or "random"},
        observations=found.observations,
        cells=found.cells,
        measure=partial(means, scale=scale) if found.graded else rates,
        without_labels=f"'{asked.human_column}' holds no label. Fill it in for some random rows.",
        graded=found.graded,
        assumed_random=design is None,
    )


def _run_rows(run: Run, sheet: Sheet, asked: FileOptions, design: Design | None) -> _Rows:
    classes = sheet.criterion.classes
    if asked.group_column or asked.negative or asked.encoding or (asked.positive and not classes):
        raise InputError(
            "--positive, --negative, --group-column and --encoding say how to read a file. "
            "A run keeps those that it was made with."
        )
    check_shares(threshold=asked.threshold)
    warn_if_unfinished(run)
    observations, warnings = estimating_rows(sheet, asked.threshold, design)
    warn(*warnings)
    if classes:
        if len(asked.positive) != 1 or asked.positive[0] not in classes:
            raise InputError(f"Name one class with --positive: {first_few(classes)}.")
        observations = one_against_rest(observations, asked.positive[0])
    if asked.graded and not sheet.criterion.scale and not has_scores(observations):
        raise InputError(f"'{sheet.judge}' gave no scores. Drop --graded.")
    without_labels = f"No row has a label. Draw some with `evalhawk labels sample {run.name}`."
    if "tuning" in sheet.tuned_on():
        without_labels = "No held-out row has a label. Run on all rows, then draw a sample."
    if design:
        rows = zip(observations.labels, observations.designs, strict=True)
        if stated := sorted({how for label, how in rows if label is not None and how} - {design}):
            warn(
                f"Labels recorded as {first_few(stated)} keep that design; --design fills the rest."
            )
    return _Rows(
        source={"run": run.name, "dataset": sheet.dataset, "judge": sheet.judge},
        observations=observations,
        cells=cells_of(sheet, asked.other_columns),
        measure=partial(rates, use_scores=asked.graded),
        without_labels=without_labels,
        contents=list(sheet.contents()),
        graded=bool(sheet.criterion.scale),
    )


def _sentence(figures: Figures, rows: _Rows, positions: Sequence[int]) -> str:
    corrected, counts = figures.corrected, figures.counts
    shown = number if rows.graded else percent
    claim = (
        f"People would give a mean of {shown(corrected.value)}"
        if rows.graded
        else f"People would call {shown(corrected.value)} of rows '{rows.observations.criterion}'"
    )
    sentence = (
        f"{claim} (likely between {shown(corrected.low)} and {shown(corrected.high)}), where the "
        f"judge alone says {shown(figures.judged.value)}, going by "
        f"{_basis(corrected.n, rows, positions)} among {count(counts['rows'], 'row')}"
    )
    if rows.assumed_random and counts["labelled"] < counts["rows"]:
        sentence += ", assumed to be a random sample"
    if left_open := counts.get("open"):
        sentence += f", and allowing for {count(left_open, 'row')} left open"
    return f"{sentence}."


def _basis(used: int, rows: _Rows, positions: Sequence[int]) -> str:
    """Say how many answers the rows that a rate rests on took, if copies shared some."""
    labels, designs = rows.observations.labels, rows.observations.designs
    labelled = [i for i in positions if labels[i] is not None] if rows.contents else []
    if len(labelled) > used:
        labelled = [i for i in labelled if designs[i] in ("random", "by-verdict")]
    answers = len({rows.contents[i] for i in labelled})
    if answers < len(labelled) == used:
        return f"{count(answers, 'label')} that cover {count(used, 'row')}"
    return count(used, "label")
