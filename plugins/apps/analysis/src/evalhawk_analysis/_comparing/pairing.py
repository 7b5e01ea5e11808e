"""Lines up the rows of two sheets."""

from array import array
from collections.abc import Iterator, Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from evalhawk.internal import without_tuning_labels
from evalhawk_kernel import InputError, Observations
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.measuring.observations import has_scores, is_tuned, take
from evalhawk_sdk.internal.messages.numbers import count
from evalhawk_sdk.internal.messages.shortening import first_few

from .matching import Keys, Positions, ids_have_moved, is_one_content, match, merged_groups
from .sides import LoadedSheet


@attrs.frozen(kw_only=True, eq=False)
class Pairs:
    """Two sides' rows, aligned one by one unless the runs are on different rows."""

    baseline: LoadedSheet
    candidate: LoadedSheet
    old_rows: Positions  # of the pairs in the two sheets; empty when unpaired
    new_rows: Positions
    before: Observations
    after: Observations
    paired: bool
    of_judges: bool  # what was judged did not change, so a difference comes from the judge
    is_regraded: bool = False  # an app's outputs changed, and so did the judge that grades them
    metrics: MetricSet  # those of the candidate's run
    only_baseline: int = 0
    only_candidate: int = 0
    warnings: Sequence[str] = ()
    members: Sequence["Pairs"] = ()  # of each criterion, if several are joined

    @property
    def crashed(self) -> list[int]:
        """The pairs that had a verdict, and on which what is being compared now fails."""
        failed = self.candidate.keys["judge_failed" if self.of_judges else "app_failed"]
        places = np.flatnonzero(failed[self.new_rows]).tolist()
        return [place for place in places if self.before.statuses[place] == "decided"]

    def within(self, old_rows: Sequence[int], new_rows: Sequence[int]) -> "Pairs":
        """Keep these rows of the two sheets. A pair goes where its candidate's row does."""
        kept = np.flatnonzero(np.isin(self.new_rows, new_rows))
        if self.paired:
            old_rows = new_rows = kept.tolist()
        return attrs.evolve(
            self,
            old_rows=self.old_rows[kept],
            new_rows=self.new_rows[kept],
            before=take(self.before, old_rows),
            after=take(self.after, new_rows),
            only_baseline=0,
            only_candidate=0,
        )


def pair(
    baseline: LoadedSheet,
    candidate: LoadedSheet,
    metrics: MetricSet,
    paired: bool | None = None,
    same_judge: bool = False,
) -> Pairs:
    """Pair the rows. By default, runs that share few of them stay unpaired."""
    names = f"'{baseline.name}' and '{candidate.name}'"
    _check_one_question(baseline, candidate, names)
    by_id = baseline.sheet.has_ids and candidate.sheet.has_ids
    warnings: list[str] = []
    if by_id and ids_have_moved(baseline.keys, candidate.keys):
        by_id = False
        warnings.append(f"{names} give their ids to different inputs, so rows pair by input.")
    old_rows, new_rows = match(baseline.keys, candidate.keys, by_id)
    if paired is None:
        old, new = baseline.keys[old_rows], candidate.keys[new_rows]
        # Any two files have a row numbered 1, so a number alone does not make a row the same.
        shared = (old["prompt"] == new["prompt"]) | (by_id & ~old["is_numbered"])
        paired = 2 * int(shared.sum()) >= min(baseline.sheet.size, candidate.sheet.size)
    if not paired:
        old_rows, new_rows = old_rows[:0], new_rows[:0]
    old, new = baseline.keys[old_rows], candidate.keys[new_rows]
    before, after = baseline.observations, candidate.observations
    if len(old_rows):
        before, after = _take(before, old_rows), _take(after, new_rows)
        # Pairing equal outputs first leaves an input's other pairs all pointing one way.
        links = [before.groups, after.groups, *([] if by_id else [old["prompt"]])]
        groups = array("q", merged_groups(*links).tobytes())
        before, after = attrs.evolve(before, groups=groups), attrs.evolve(after, groups=groups)
        if baseline.sheet.question_key == candidate.sheet.question_key:
            same = is_one_content(old, new)
            before, after = _borrowing(before, after, same), _borrowing(after, before, same)
        warnings += _row_warnings(names, baseline, old_rows, old, new, before, after)
    elif paired:
        raise InputError(
            f"{names} share no {'id' if by_id else 'input'}, so no row can be paired. "
            "Run both on the same data."
        )
    if is_tuned(before) or is_tuned(after):
        before, after = without_tuning_labels(before), without_tuning_labels(after)
        if after.target_fpr is None:
            warnings.append("Only held-out labels are used, since a judge was tuned.")
    judges_differ = not same_judge and (
        baseline.sheet.fingerprint != candidate.sheet.fingerprint
        or (before.threshold != after.threshold and (has_scores(before) or has_scores(after)))
    )
    same_outputs = paired and np.array_equal(old["output"], new["output"])
    if not paired:
        are_benchmarks = baseline.is_benchmark and candidate.is_benchmark
        of_judges = are_benchmarks and (judges_differ or not candidate.has_outputs)
    else:
        # A judge can change without a trace in its fingerprint, and the reverse.
        of_judges = same_outputs and (
            baseline.is_benchmark
            or candidate.is_benchmark
            or not candidate.has_outputs
            or baseline.sheet.judge != candidate.sheet.judge
            or (judges_differ and before.decisions != after.decisions)
        )
    return Pairs(
        baseline=baseline,
        candidate=candidate,
        old_rows=old_rows,
        new_rows=new_rows,
        before=before,
        after=after,
        paired=paired,
        of_judges=of_judges,
        is_regraded=judges_differ and not of_judges and not same_outputs,
        metrics=metrics,
        only_baseline=baseline.sheet.size - len(old_rows) if paired else 0,
        only_candidate=candidate.sheet.size - len(new_rows) if paired else 0,
        warnings=warnings,
    )


def _check_one_question(baseline: LoadedSheet, candidate: LoadedSheet, names: str) -> None:
    first, second = baseline.sheet.criterion, candidate.sheet.criterion
    old, new = ((each.question, each.classes, each.scale) for each in (first, second))
    if old != new or {first.good, second.good} == {True, False}:
        raise InputError(
            f"{names} define the criterion '{second}' differently, so their answers are to "
            "different questions. Grade both under one definition: `evalhawk run --from-run "
            f"{baseline.run.name}` judges stored outputs again."
        )


def _take(rows: Observations, positions: Positions) -> Observations:
    is_whole = np.array_equal(positions, np.arange(len(rows.statuses)))
    return rows if is_whole else take(rows, positions.tolist())


def _borrowing(own: Observations, other: Observations, same: NDArray[np.bool_]) -> Observations:
    """A label is about content, so one that came with either run's data serves both.

    The rows that did not change are no random sample of a run in which others did.
    """
    labels, designs, is_same_sample = list(own.labels), list(own.designs), same.all()
    for position, alike in enumerate(same):
        is_unasked = labels[position] is designs[position] is None
        # An open label is borrowed too, since leaving it out would bias the sample.
        if alike and is_unasked and is_same_sample:
            labels[position], designs[position] = other.labels[position], other.designs[position]
        elif alike and is_unasked and other.labels[position] is not None:
            labels[position], designs[position] = other.labels[position], "picked"
    strata = own.strata or (other.strata if is_same_sample else ())
    return attrs.evolve(own, labels=labels, designs=designs, strata=strata)


def _row_warnings(
    names: str,
    baseline: LoadedSheet,
    positions: Positions,
    old: Keys,
    new: Keys,
    before: Observations,
    after: Observations,
) -> Iterator[str]:
    def ids(chosen: NDArray[np.bool_]) -> list[str]:
        wanted = set(positions[chosen].tolist())
        rows = enumerate(baseline.sheet.rows() if wanted else ())
        return list(dict.fromkeys(row.example.id for at, row in rows if at in wanted))

    if reworded := ids(old["prompt"] != new["prompt"]):
        yield (
            f"{names} have different inputs under {count(len(reworded), 'id')} "
            f"({first_few(reworded)}). They are paired all the same: check that the ids still fit."
        )
    labels = zip(before.labels, after.labels, strict=True)
    differ = np.fromiter((a != b and None not in (a, b) for a, b in labels), bool)
    if relabelled := ids(differ & is_one_content(old, new)):
        yield (
            f"{names} label the same content differently on {count(len(relabelled), 'row')} "
            f"({first_few(relabelled)}), so part of any difference comes from the labels."
        )
