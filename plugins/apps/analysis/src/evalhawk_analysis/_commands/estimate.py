"""The `estimate` command."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import click

from evalhawk import Workspace
from evalhawk.commands import json_option, print_json, print_table, store_option
from evalhawk_files import read_table
from evalhawk_kernel import Catalogue, Design, InputError, Observations

from .. import _estimating, _slicing
from .._estimating import Figures
from .._history import tuned_on
from .._observations import Meter, has_scores, one_against_rest, take
from .._selection import Selection
from .._verdict_files import Reading, read_verdicts
from .._wording import number, plain, some, span
from .common import (
    DESIGNS,
    Number,
    point_to,
    print_estimates,
    say,
    selection_options,
    warn,
    warn_if_unfinished,
    word_options,
)


@attrs.frozen(kw_only=True)
class _Rows:
    about: Mapping[str, str]  # where they come from
    observations: Observations
    cells: Mapping[str, Sequence[Any]]  # of the columns that --by and --where name
    measure: Callable[[Observations], Figures]
    remedy: str  # for having no labels
    graded: bool = False
    assumed_random: bool = False


@click.command()
@click.argument("source", metavar="RUN|FILE", default="latest")
@click.option("--judge-column", metavar="C", help="A file's verdicts or scores.")
@click.option("--human-column", metavar="C", help="A file's human labels, empty where unlabelled.")
@click.option("--group-column", metavar="C", help="Marks a file's rows that are not independent.")
@word_options
@click.option("--design", type=DESIGNS, help="How the labelled rows were drawn.")
@click.option("--threshold", type=Number(), help="A score this high means yes.")
@click.option("--graded", is_flag=True, help="Use the scores themselves, through PPI++.")
@click.option("--scale", type=Number(), nargs=2, metavar="LOW HIGH", help="The grades' range.")
@click.option("--by", metavar="COLUMN", multiple=True, help="Also estimate for each value.")
@click.option("--where", metavar="C=GLOB", multiple=True, help="Keep rows by C=GLOB or C!=GLOB.")
@selection_options
@store_option
@json_option
@click.pass_obj
def estimate(
    catalogue: Catalogue,
    source: str,
    design: Design | None,
    scale: tuple[float, float] | None,
    by: tuple[str, ...],
    where: tuple[str, ...],
    skip_bad_rows: bool,
    selection: Selection,
    store: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Estimate the rate that people would find, from a judge's verdicts and a few human labels.

    Name a stored RUN, or any FILE together with --judge-column and --human-column.
    """
    filters = [_slicing.read_filter(text) for text in where]
    columns = list(dict.fromkeys([*by, *(each.column for each in filters)]))
    reading = Reading(**flags, other_columns=columns, criterion=selection.criterion)
    meter = Meter(catalogue)
    if reading.judge_column or reading.human_column:
        rows = _of_file(source, reading, meter, design, scale, skip_bad_rows)
    else:
        try:
            with Workspace(store, catalogue=catalogue) as workspace:
                rows = _of_run(workspace, source, selection, reading, meter, design)
        except InputError as error:
            if Path(source).is_file():
                raise _needs_columns(source) from error
            raise
    if scale and not rows.graded:
        raise InputError("--scale is for a file of graded scores. Drop it, or add --graded.")
    positions = _slicing.kept(rows.cells, filters, len(rows.observations.statuses))
    whole = rows.measure(take(rows.observations, positions) if filters else rows.observations)
    if whole.corrected.value is None:
        cause = whole.corrected.note if whole.counts["labelled"] else rows.remedy
        raise InputError(f"The judge's {number(whole.judged.value)} cannot be corrected. {cause}")
    slices = {
        column: {
            value: rows.measure(take(rows.observations, part))
            for value, part in _slicing.slices(column, rows.cells[column], positions).items()
        }
        for column in by
    }
    _report(rows, whole, slices, as_json)


def _needs_columns(path: str) -> InputError:
    about = read_table(path).about_columns()
    return InputError(f"{path} is a file, so give --judge-column and --human-column. {about}")


def _of_file(
    path: str,
    reading: Reading,
    meter: Meter,
    design: Design | None,
    scale: tuple[float, float] | None,
    skip_bad_rows: bool,
) -> _Rows:
    if not (reading.judge_column and reading.human_column):
        raise _needs_columns(path)
    # With no third column, an UNKNOWN and unlabelled row has nothing in it.
    is_bare = len(read_table(path).columns) == 2
    table = read_table(path, skip_bad_rows=skip_bad_rows, keep_empty_rows=is_bare)
    found = read_verdicts(table, reading)
    if found.graded and design not in (None, "random"):
        raise InputError(f"Graded scores need a random sample of labels, not --design {design}.")
    return _Rows(
        about={"file": path, "design": design or "random"},
        observations=_estimating.with_design(found.observations, design or "random"),
        cells=found.cells,
        measure=lambda rows: (
            _estimating.means(rows, meter, scale)
            if found.graded
            else _estimating.rates(rows, meter)
        ),
        remedy=f"'{reading.human_column}' holds no label. Fill it in for some random rows.",
        graded=found.graded,
        assumed_random=design is None,
    )


def _of_run(
    workspace: Workspace,
    name: str,
    selection: Selection,
    reading: Reading,
    meter: Meter,
    design: Design | None,
) -> _Rows:
    run = workspace.run(name)
    sheet = selection.sheet(run)
    classes = sheet.criterion.classes
    if reading.group_column or reading.negative or (reading.positive and not classes):
        raise InputError(
            "--positive, --negative and --group-column say how to read a file. "
            "A run keeps those that it was made with."
        )
    if reading.threshold is not None and not 0 <= reading.threshold <= 1:
        raise InputError(f"--threshold is {reading.threshold:g}. Give a share from 0 to 1.")
    warn_if_unfinished(run)
    observations = sheet.observations(reading.threshold)
    if classes:
        if len(reading.positive) != 1 or reading.positive[0] not in classes:
            raise InputError(f"Name one class with --positive: {some(classes)}.")
        observations = one_against_rest(observations, reading.positive[0])
    if reading.graded and not has_scores(observations):
        raise InputError(f"'{sheet.judge}' gave no scores. Drop --graded.")
    remedy = f"No row has a label. Draw some with `evalhawk labels sample {run.name}`."
    # With every row labelled the judge plays no part, so its tuning does not matter.
    if None in observations.labels and (tuned := tuned_on(workspace, run, sheet)):
        if "all" in tuned:
            warn([f"The labels may flatter the judge: {tuned['all']}, using every row."])
        if "tuning" in tuned:
            warn([f"Only held-out labels are used, since {tuned['tuning']}."])
            observations = _estimating.without_tuning_labels(observations)
            remedy = "No held-out row has a label. Run on all rows, then draw a sample."
    if design:
        if stated := sorted({each for each in observations.designs if each and each != design}):
            warn([f"Labels recorded as {some(stated)} keep that design; --design fills the rest."])
        observations = _estimating.with_design(observations, design)
    return _Rows(
        about={"run": run.name, "dataset": sheet.dataset, "judge": sheet.judge},
        observations=observations,
        cells=_slicing.cells_of(sheet, reading.other_columns),
        measure=lambda rows: _estimating.rates(rows, meter, use_scores=reading.graded),
        remedy=remedy,
    )


def _report(
    rows: _Rows, whole: Figures, slices: Mapping[str, Mapping[str, Figures]], as_json: bool
) -> None:
    criterion = rows.observations.criterion.name
    sentence = _estimating.sentence(
        whole, f"'{criterion}'", graded=rows.graded, assumed_random=rows.assumed_random
    )
    if as_json:
        rest = {"assumed_random": rows.assumed_random, "sentence": sentence, "slices": slices}
        print_json({**rows.about, "criterion": criterion, **plain(whole), **plain(rest)})
        return
    say(sentence)
    print_estimates({"judged (uncorrected)": whole.judged, "corrected": whole.corrected})
    say(", ".join(f"{name} {total:,}" for name, total in whole.counts.items()))
    for column, parts in slices.items():
        cells = [
            [
                value,
                f"{part.counts['rows']:,}",
                f"{part.counts['labelled']:,}",
                number(part.judged.value),
                number(part.corrected.value),
                span(part.corrected),
                part.corrected.note,
            ]
            for value, part in parts.items()
        ]
        say()
        header = [column, "rows", "labelled", "judged", "corrected", "95% interval", "note"]
        print_table(header, cells, f"By {column}")
    point_to("labels-and-estimates", "What an estimate assumes")
