"""Measures how a metric differs between two sides, and says what that means."""

from collections.abc import Mapping, Sequence

import attrs

import evalhawk_stats as stats
from evalhawk import Run, Summary
from evalhawk.internal import is_corrected, judged_name
from evalhawk_kernel import Estimate, InputError, Observations
from evalhawk_sdk.internal.measuring.observations import take, undecided
from evalhawk_sdk.internal.measuring.slicing import slices
from evalhawk_sdk.internal.messages.numbers import count, likely, signed
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from .._estimating.figures import undefined
from .changes import (
    Better,
    change_in,
    changed_judge,
    describe,
    good_way,
    is_labelled,
    left_out,
    row_caveats,
    unlabelled_change,
    with_crashes_lost,
)
from .flips import find_flips, pass_rule
from .pairing import Pairs
from .records import Difference, Outcome
from .sides import LoadedSheet, subject_of


@attrs.frozen(kw_only=True)
class Question:
    """What is asked of two sides, and what is known of their runs."""

    metric: str
    is_usual: bool  # the user did not name the metric
    level: float
    better: Better | None
    summaries: Mapping[Run, Summary]


def difference(pairs: Pairs, question: Question, *, with_flips: bool = True) -> Difference:
    metric, sheet = question.metric, pairs.candidate.sheet
    better = good_way(pairs, metric, question.better)
    counted = with_crashes_lost(pairs, metric, better)
    before, after = counted.before, counted.after
    change = change_in(counted, metric, question.level)
    left_open = undecided(before) + undecided(after)
    if pairs.paired:
        statuses = zip(before.statuses, after.statuses, strict=True)
        is_decided = [both == ("decided", "decided") for both in statuses]
        left_open = is_decided.count(False)
        if left_open and not (is_corrected(metric) or (pairs.members and is_labelled(after))):
            decided = [i for i, both in enumerate(is_decided) if both]
            before, after = take(before, decided), take(after, decided)
    outcome, doubts = _outcome(pairs, change, better, question)
    can_settle = pairs.paired and change.value is not None and not doubts
    found = Difference(
        baseline=pairs.baseline.name,
        candidate=pairs.candidate.name,
        sides=(pairs.baseline.described, pairs.candidate.described),
        subject=subject_of(sheet),
        criterion=sheet.criterion.name,
        metric=metric,
        before=_one_side(pairs, before, metric),
        after=_one_side(pairs, after, metric),
        change=change,
        outcome=outcome,
        sentence="",
        caveats=[*doubts, *row_caveats(pairs)],
        paired=pairs.paired,
        pairs=len(pairs.new_rows),
        undecided=left_open,
        crashed=len(pairs.crashed),
        only_baseline=pairs.only_baseline,
        only_candidate=pairs.only_candidate,
        more_rows=stats.rows_to_settle(change, level=question.level) if can_settle else None,
        flips=find_flips(pairs, pass_rule(pairs, metric, better)) if with_flips else [],
    )
    sentence = _sentence(found, describe(pairs, metric))
    return attrs.evolve(found, sentence=" ".join([sentence, *found.caveats]))


def slice_pairs(pairs: Pairs, by: Sequence[str]) -> dict[str, dict[str, Pairs]]:
    """Split the rows by each column's values. A value that one side lacks cannot be compared."""
    old, new = (side.sheet.cells(by) for side in (pairs.baseline, pairs.candidate))
    found = {}
    for column in by:
        for side, cells in ((pairs.candidate, new), (pairs.baseline, new if pairs.paired else old)):
            if column not in cells:
                advice = did_you_mean(column, side.sheet.column_names())
                raise InputError(f"'{side.name}' has no column '{column}' to slice by. {advice}")
        olds = {} if pairs.paired else slices(column, old[column])
        parts = {
            value: pairs.within(olds.get(value, ()), rows)
            for value, rows in slices(column, new[column]).items()
        }
        found[column] = {value: part for value, part in parts.items() if part.before.statuses}
    return found


def _outcome(
    pairs: Pairs, change: Estimate, better: Better | None, question: Question
) -> tuple[Outcome, list[str]]:
    """Return the finding and the reasons to doubt it. None may favour a side that is in doubt."""
    of_baseline, of_candidate = (
        doubts_about(side, question.summaries[side.run])
        for side in (pairs.baseline, pairs.candidate)
    )
    if (
        question.is_usual
        and question.metric == judged_name(pairs.after.criterion)
        and (why := unlabelled_change(pairs))
    ):
        of_candidate.append(why)
    for member in pairs.members:
        if why := unlabelled_change(member):
            of_candidate.append(f"On '{member.after.criterion}': {why}")
    doubts = list(dict.fromkeys([*of_candidate, *of_baseline]))
    if why := changed_judge(pairs, question.metric):
        return "cannot tell", [*doubts, why]
    if change.low is None or change.high is None or change.low <= 0 <= change.high:
        return "cannot tell", doubts
    moved: Better = "higher" if change.low > 0 else "lower"
    if better is None:
        return "cannot tell" if doubts else moved, doubts
    if moved == better:
        return "cannot tell" if of_candidate else "better", doubts
    return "cannot tell" if of_baseline and not of_candidate else "worse", doubts


def doubts_about(side: LoadedSheet, summary: Summary) -> list[str]:
    doubts = [f"The run '{summary.run}' is broken. {summary.problem}"] if summary.problem else []
    share, found = left_out(summary, side.sheet.dataset)
    if share > summary.max_errors:
        doubts.append(f"In the run '{summary.run}', {found}, and they may be the worst.")
    return doubts


def _one_side(pairs: Pairs, observations: Observations, metric: str) -> Estimate:
    found = pairs.metrics.estimate(observations, metric) if observations.statuses else None
    return found or undefined("These rows do not define it.")


def _sentence(found: Difference, what: str) -> str:
    change, sides = found.change, (found.candidate, found.baseline)
    if change.low is None:
        return "Cannot tell whether '{}' differs from '{}' in {}. {}".format(
            *sides, what, change.note
        )
    figures = f"{what} changed by {likely(change, signed)} over {found.basis}"
    if found.outcome != "cannot tell":
        return "'{}' is {outcome} than '{}': {}.".format(*sides, figures, outcome=found.outcome)
    if found.more_rows:
        unit = "labelled pair" if is_corrected(found.metric) else "row"
        figures += f"; about {count(found.more_rows, f'more {unit}')} would probably settle it"
    elif found.undecided:
        figures += "; settle the undecided rows before adding more"
    elif change.value == 0:
        figures += "; they are level so far, so more rows would only narrow that range"
    return "Cannot tell '{}' from '{}': {}.".format(*sides, figures)
