"""A judge's report card."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias, Unpack

import attrs

import evalhawk_stats as stats
from evalhawk import Run, Sheet
from evalhawk.internal import read_sheet
from evalhawk_kernel import Estimate, InputError, Observations
from evalhawk_sdk.internal.measuring.observations import (
    count_rows,
    take,
    undecided,
)
from evalhawk_sdk.internal.messages.notebook import Block, estimate_grid
from evalhawk_sdk.internal.messages.numbers import answer, count, number, percent

from .._arguments import check_choice, check_shares
from .._record import Record
from .._selection import RunLike, RunOptions, Selection, warn, warn_if_unfinished
from .._splits import half

Split: TypeAlias = Literal["all", "tuning", "held-out"]

_LEAST_LABELS, _LEAST_A_CLASS = 30, 10


@attrs.frozen(kw_only=True)
class Card(Record):
    """How well a judge agrees with people."""

    run: str
    dataset: str
    judge: str
    criterion: str
    split: str
    stale: bool
    superseded_by: str | None
    insufficient: bool
    sentence: str
    counts: Mapping[str, int]
    metrics: Mapping[str, Estimate]
    calibration: Sequence[Any]
    warnings: Sequence[str]

    def _blocks(self) -> Iterator[Block]:
        yield from (self.sentence, estimate_grid(self.metrics), *self.warnings)


def card(
    run: RunLike = "latest",
    *,
    split: Split | None = None,
    threshold: float | None = None,
    **options: Unpack[RunOptions],
) -> Card:
    """Score the run's judge against human labels: on the held-out half, if it was tuned."""
    check_choice("split", split, Split)
    check_shares(threshold=threshold)
    selection = Selection(**options)
    with selection.open(run) as (stored,):
        found = _card(stored, selection.sheet(stored), split, threshold)
    warn_if_unfinished(stored)
    warn(*found.warnings)
    return found


def _card(run: Run, sheet: Sheet, split: Split | None, threshold: float | None) -> Card:
    tuned = sheet.tuned_on()
    split = split or ("held-out" if "tuning" in tuned else "all")
    if "tuning" in tuned and split != "held-out" and not sheet.is_trial:
        raise InputError(
            f"The labels of the tuning half cannot score '{sheet.judge}', since {tuned['tuning']}. "
            "Leave out --split to score it on the held-out half."
        )
    whole = read_sheet(sheet, threshold, all_labels=split == "held-out")  # that half is taken next
    rows = take(whole.observations, half(whole.observations, split))
    warnings = list(whole.warnings)
    if "tuning" in tuned and split == "held-out":
        warnings.append(f"Only the held-out half is scored, since {tuned['tuning']}.")
    metrics = stats.report_card(rows) if rows.statuses else {}
    later, is_certain = _superseded_by(run, sheet)
    shortfall = _shortfall(rows, split)
    sentence = _sentence(sheet, metrics) if metrics else f"'{sheet.judge}' cannot be scored."
    if scored := metrics.get("kappa") or metrics.get("quadratic_kappa"):
        sentence += f" That rests on {count(scored.n, 'labelled row')}."
    if metrics and (left_out := undecided(rows)):
        sentence += f" It leaves out {count(left_out, 'undecided row')}."
    if shortfall:
        sentence = f"INSUFFICIENT: {shortfall}. {sentence}"
    if later and not is_certain:
        sentence += (
            f" Release 1.0 made this run, so it is not known whether the judge has changed since. "
            f"The run '{later}' has today's judge."
        )
        later = None
    if later:
        sentence = f"STALE: the judge has changed since; see the run '{later}'. {sentence}"
    return Card(
        run=run.name,
        dataset=sheet.dataset,
        judge=sheet.judge,
        criterion=sheet.criterion.name,
        split=split,
        stale=later is not None,
        superseded_by=later,
        insufficient=shortfall is not None,
        sentence=sentence,
        counts=count_rows(rows),
        metrics=metrics,
        calibration=stats.calibration_table(rows) if metrics else [],
        warnings=warnings,
    )


def _superseded_by(run: Run, sheet: Sheet) -> tuple[str | None, bool]:
    """Return the last run to use this judge's name, if its fingerprint had changed by then.

    Also tell whether that shows a change in the judge, since the upgrade from 1.0 moved many.
    """
    wanted = (sheet.judge, sheet.criterion.name)
    for later in reversed(run.workspace.runs()):
        namesakes = [each for each in later.sheets if (each.judge, each.criterion.name) == wanted]
        if later.started > run.started and namesakes:
            same = any(each.fingerprint == sheet.fingerprint for each in namesakes)
            is_comparable = namesakes[0].is_released == sheet.is_released
            return None if same else later.name, is_comparable
    return None, True


def _shortfall(rows: Observations, split: str) -> str | None:
    if not rows.statuses:
        return f"the run has no row in the {split} half; run the judge with --split {split}"
    # Repeats of one row are no new evidence, so groups are counted.
    usable = {
        (group, label)
        for group, label, decision in zip(rows.groups, rows.labels, rows.decisions, strict=True)
        if label is not None and decision is not None
    }
    if rows.criterion.scale:
        if (groups := len({group for group, _ in usable})) >= _LEAST_LABELS:
            return None
        return (
            f"{count(groups, 'independent label')}, where a card needs {_LEAST_LABELS}; "
            "add more with `evalhawk labels sample`"
        )
    totals = Counter(label for _, label in usable)
    rarest = min(rows.criterion.classes or (True, False), key=lambda value: totals[value])
    if len(usable) >= _LEAST_LABELS and totals[rarest] >= _LEAST_A_CLASS:
        return None
    return (
        f"{count(len(usable), 'independent label')}, {totals[rarest]:,} of them "
        f"'{answer(rarest)}', where a card needs {_LEAST_LABELS} with {_LEAST_A_CLASS} of each "
        "answer; add more with `evalhawk labels sample`"
    )


def _sentence(sheet: Sheet, metrics: Mapping[str, Estimate]) -> str:
    claims = [
        text.format(f"{percent(found.value)} ({percent(found.low)} to {percent(found.high)})")
        for name, text in (
            ("sensitivity", "says yes on {} of the rows where people do"),
            ("specificity", "says no on {} of the rows where people do"),
            ("within_one", "is within one point of people on {} of the rows"),
        )
        if (found := metrics.get(name)) and found.value is not None
    ]
    if not claims and (kappa := metrics.get("kappa")) and kappa.value is not None:
        claims = [
            f"agrees with people at a kappa of {number(kappa.value)} (0 is chance, 1 perfect)"
        ]
    if (kappa := metrics.get("quadratic_kappa")) and kappa.value is not None:
        claims.append(f"has a quadratic kappa of {number(kappa.value)} (0 is chance, 1 perfect)")
    told = ", and ".join(claims) or "decided no labelled row"
    return f"Asked about '{sheet.criterion}', '{sheet.judge}' {told}."
