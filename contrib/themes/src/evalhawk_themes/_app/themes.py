"""Finds the themes of a run's failures."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import attrs
import numpy as np

from evalhawk import Run, Summary
from evalhawk.internal import GivenThresholds
from evalhawk_analysis.internal import RunLike, RunOptions, Selection
from evalhawk_kernel import Criterion, Estimate, InputError, Observations, StoreError
from evalhawk_reports.internal import (
    FAILURE,
    Judged,
    JudgedRow,
    RowChoice,
    Theme,
    Themes,
    TypicalRow,
    save_themes,
    tests_of_judges,
)
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.messages.numbers import count
from evalhawk_sdk.internal.messages.shortening import excerpt
from evalhawk_sdk.internal.records.parts import call_text

from .._plugin import Embedder
from .grouping import group, titles, vectors_of

_LONGEST = 2000  # characters of each text that are embedded
_SHOWN = 240  # and that a typical row shows
_TYPICAL = 3
_INPUT_WEIGHT, _OUTPUT_WEIGHT = 0.4, 0.7  # beside 1 for why a row failed, which says most
_MISTAKES = ("false positive", "false negative")
_WEAK = 0.2  # a silhouette that texts with no themes can reach


@attrs.frozen(kw_only=True)
class _Failure:
    position: int
    dataset: str
    id: str
    group: int
    input: str
    output: str
    why: str
    mistake: str  # which way a judge erred, if one did


def themes(
    run: RunLike = "latest",
    *,
    embedder: str | Mapping[str, Any] | Embedder = "words",
    number: int | None = None,
    outcome: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    threshold: GivenThresholds = None,
    at_fpr: float | None = None,
    **options: Unpack[RunOptions],
) -> Themes:
    """Group a run's failures by their text, reasons and labellers' notes.

    `number` is how many themes to make, and `outcome` takes other rows than the failures. The
    result is kept with the run, in place of the last, for its report and for `export`.
    """
    if number is not None and number < 1:
        raise InputError(f"number is {number}. Ask for one theme or more.")
    selection = Selection(**options)
    with selection.open(run) as (stored,):
        built = stored.workspace.catalogue.build("embedder", embedder)
        summary = stored.summary(threshold=threshold, at_fpr=at_fpr)
        choice = RowChoice(
            outcome=outcome or FAILURE,
            where=where,
            judge=selection.judge,
            criterion=selection.criterion,
            dataset=selection.dataset,
        )
        failures = [_failure(*each) for each in choice.rows(stored, summary)]
        rows, undecided = _count_rows(stored, summary, choice, failures)
        sentence = _sentence(stored, summary, choice, len(failures), rows)
        listed, separation = _themes(failures, built, number, stored.metrics())
        warnings = [f"The run is broken. {summary.problem}"] if summary.problem else []
        if undecided:
            warnings.append(
                f"No theme holds the {count(undecided, 'row')} with an error or no answer. "
                "The outcomes 'error' and 'unknown' group those."
            )
        if separation is not None and separation < _WEAK:
            warnings.append("These themes overlap a good deal, so read their rows before you act.")
        found = Themes(
            run=stored.name,
            sentence=sentence,
            embedder=_name(embedder),
            rows=rows,
            failures=len(failures),
            undecided=undecided,
            separation=separation,
            themes=tuple(listed),
            warnings=tuple(warnings),
            choice=attrs.asdict(choice),
            thresholds=tuple(each.threshold for each in summary.results),
        )
        try:
            save_themes(stored, found)
        except StoreError as error:
            warnings.append(f"The themes were not kept for the report and `export`. {error}")
    for warning in warnings:
        current_run().warn(warning)
    return found


def _failure(row: JudgedRow, verdicts: Sequence[Judged]) -> _Failure:
    example, case = row.example, row.example.case
    notes = [label.note for each in verdicts for label in each.row.labels]
    reasons = [
        each.row.verdict.reason or ", ".join(each.row.verdict.categories)
        for each in verdicts
        # Where a labeller says why the judge is wrong, its own reason would only mislead.
        if not ("wrong" in each.outcomes and any(notes))
    ]
    why = _joined([*notes, *reasons], "; ")
    if len({each.criterion.name for each in row.verdicts}) > 1:
        why = _joined([_joined([each.criterion.name for each in verdicts], ", "), why], ": ")
    asked = [turn["content"] for turn in case.messages if turn["role"] == "user"] or [case.input]
    errors = [call.error for call in case.tool_calls if call.error]
    return _Failure(
        position=row.position,
        dataset=row.dataset,
        id=example.id,
        group=hash((row.dataset, example.group, "" if example.group else example.id)),
        input=_joined(asked),
        output=_joined([case.output or "", *errors, *map(call_text, case.tool_calls)]),
        why=why,
        mistake=next((each.outcomes[0] for each in verdicts if each.outcomes[0] in _MISTAKES), ""),
    )


def _joined(texts: Sequence[str], joint: str = "\n") -> str:
    text = joint.join(dict.fromkeys(filter(None, map(str.strip, texts))))[:_LONGEST]
    return text.encode(errors="replace").decode()  # tokenizers refuse half a surrogate pair


def _count_rows(
    run: Run, summary: Summary, choice: RowChoice, failures: Sequence[_Failure]
) -> tuple[int, int]:
    """Count the rows that the failures are among, and the undecided ones that are left out."""
    grouped, rows, undecided = {each.position for each in failures}, 0, 0
    for row, verdicts in attrs.evolve(choice, outcome=()).rows(run, summary):
        rows += 1
        undecided += row.position not in grouped and any(v.decision is None for v in verdicts)
    return rows, undecided


def _sentence(run: Run, summary: Summary, choice: RowChoice, found: int, rows: int) -> str:
    whose = choice.whose(run)
    sheets = [
        sheet
        for sheet in summary.results
        if whose.judge in ("", sheet.judge)
        and whose.criterion in ("", sheet.criterion.name)
        and whose.dataset in ("", sheet.dataset)
    ]
    what = "the outcome " + " or ".join(f"'{each}'" for each in choice.outcome)
    if choice.outcome == (FAILURE,):
        tested = tests_of_judges(run, summary)
        sheets = [  # a rating neither passes nor fails
            sheet
            for sheet in sheets
            if (sheet.dataset, sheet.criterion.name) in tested
            or (sheet.criterion.good is not None and not sheet.criterion.scale)
        ]
        kinds = dict.fromkeys(
            "a verdict that differs from the label"
            if (sheet.dataset, sheet.criterion.name) in tested
            else f"a fail on '{sheet.criterion}'"
            for sheet in sheets
        )
        if not kinds:
            raise InputError(
                f"Nothing in the run '{run.name}' says which answer is a failure. Name the rows "
                "to group with --outcome (`outcome=`), such as 'said yes', 'said CLASS' or "
                "'said 1'."
            )
        what = " or ".join(kinds)
    named = (f"{s.judge} at {s.threshold:.3g}" if s.has_scores else s.judge for s in sheets)
    judges = " or ".join(dict.fromkeys(named))
    among = f" with {' and '.join(choice.where)}" if choice.where else ""
    return (
        f"{found:,} of {count(rows, 'row')}{among} {'has' if found == 1 else 'have'} {what}, "
        f"judged by {judges}."
    )


def _themes(
    failures: Sequence[_Failure], embedder: Embedder, number: int | None, metrics: MetricSet
) -> tuple[list[Theme], float | None]:
    if not failures:
        return [], None
    whys = [each.why for each in failures]
    vectors = [
        vectors_of(embedder, whys),
        _INPUT_WEIGHT * vectors_of(embedder, [each.input for each in failures]),
        _OUTPUT_WEIGHT * vectors_of(embedder, [each.output for each in failures]),
    ]
    grouping = group(np.hstack(vectors), number)
    groups = grouping.groups if number else _by_mistake(grouping.groups, failures)
    named = titles(groups, whys, [f"{e.input}\n{e.output}".strip() for e in failures])
    if not number and len({each.mistake for each in failures}) > 1:
        mistakes = (failures[members[0]].mistake.capitalize() for members in groups)
        named = [_joined(pair, ": ") for pair in zip(mistakes, named, strict=True)]
    found = [
        Theme(
            number=place,
            title=title,
            count=len(members),
            share=_share(set(members), failures, metrics),
            ids=tuple(dict.fromkeys(failures[each].id for each in members)),
            typical=_typical([failures[each] for each in members]),
            positions=tuple(failures[each].position for each in members),
        )
        for place, (title, members) in enumerate(zip(named, groups, strict=True), 1)
    ]
    return found, grouping.separation


def _by_mistake(groups: Sequence[Sequence[int]], failures: Sequence[_Failure]) -> list[list[int]]:
    """A false alarm and a miss are never one theme, however alike their words."""
    parts: dict[tuple[int, str], list[int]] = {}
    for place, members in enumerate(groups):
        for each in members:
            parts.setdefault((place, failures[each].mistake), []).append(each)
    return sorted(parts.values(), key=len, reverse=True)


def _share(members: set[int], failures: Sequence[_Failure], metrics: MetricSet) -> Estimate:
    """It is a rate like any other, so repeats and groups of rows widen its interval."""
    size = len(failures)
    rows = Observations(
        criterion=Criterion("theme"),
        statuses=["decided" for _ in failures],
        decisions=[place in members for place in range(size)],
        scores=[np.nan] * size,
        labels=[None] * size,
        groups=[each.group for each in failures],
    )
    share = metrics.estimate(rows, "rate")
    if share is None:
        raise InputError("Shares need the metric 'rate'. Install evalhawk-stats.")
    return attrs.evolve(share, note="")  # its note is about correcting a judge


def _typical(members: Sequence[_Failure]) -> tuple[TypicalRow, ...]:
    distinct: dict[tuple[str, str], TypicalRow] = {}
    for each in members:
        texts = {name: excerpt(getattr(each, name), _SHOWN) for name in ("input", "output", "why")}
        row = TypicalRow(id=each.id, dataset=each.dataset, **texts)
        distinct.setdefault((row.input, row.output), row)
        if len(distinct) == _TYPICAL:
            break
    return tuple(distinct.values())


def _name(embedder: object) -> str:
    """Leave out the options other than the model, which may hold a key."""
    if isinstance(embedder, Mapping):
        return "=".join(str(embedder[key]) for key in ("type", "model") if key in embedder)
    return embedder if isinstance(embedder, str) else type(embedder).__name__
