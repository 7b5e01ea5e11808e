"""Rules on the rows themselves, for a regression suite, which is no sample."""

from collections.abc import Iterable, Mapping, Sequence

import attrs

from evalhawk_kernel import InputError, Observations
from evalhawk_sdk.internal.measuring.observations import Answer
from evalhawk_sdk.internal.messages.numbers import answer, count

from .._comparing.changes import Better, changed_judge, is_labelled, no_good_way, row_caveats
from .._comparing.flips import PassRule, direction, flipped
from .._comparing.matching import Positions
from .._comparing.pairing import Pairs
from .._comparing.sides import LoadedSheet, subject_of
from .._selection import option
from .records import Check, FailingRow


def rule_of(side: LoadedSheet, better: Better | None, of_judges: bool | None = None) -> PassRule:
    """A judge under test must agree with the labels, and an app must get the good answer."""
    criterion = side.sheet.criterion
    if of_judges is None:
        # Labelling an app's outputs must not turn "it is safe" into "the judge is right".
        is_benchmark = side.is_benchmark and (criterion.good is None or _came_labelled(side))
        of_judges = not side.has_outputs or (is_benchmark and not (criterion.good or better))
    if criterion.classes:
        return PassRule(by_labels=True)
    stated = None if better is None else better == "higher"
    if of_judges:
        return PassRule(by_labels=stated is None or is_labelled(side.observations), good=stated)
    return PassRule(by_labels=False, good=stated if criterion.good is None else criterion.good)


def _came_labelled(side: LoadedSheet) -> bool:
    return any(side.sheet.criterion.name in row.example.labels for row in side.sheet.rows())


def check_all_pass(side: LoadedSheet, better: Better | None) -> Check:
    rule, rows = rule_of(side, better), side.observations
    if rows.criterion.scale:
        raise InputError(
            f"'{rows.criterion}' has a scale, and a rating neither passes nor fails. Limit its "
            f"mean with {option('min')} or {option('max')}, or choose another criterion."
        )
    meaning = _meaning(side, rule, is_labelled(rows))
    if not rule.by_labels:
        rows = _overruled(rows, _own_labels(side))
        meaning += _noting_overruled(side.observations, rows)
    elif unlabelled := rows.labels.count(None):
        meaning += f" Without a label, {count(unlabelled, 'row')} cannot pass."
    failing = _read(
        side,
        {
            row: label
            for row, label in enumerate(rows.labels)
            if rows.statuses[row] != "decided" or not rule.passes(rows, row)
        },
    )
    total = count(len(rows.statuses), "row")
    found = f"{f'{len(failing):,}' if failing else 'None'} of {total} failed."
    return Check(
        subject=subject_of(side.sheet),
        name="every row passes",
        passed=not failing,
        sentence=f"{found} {meaning}",
        rows=failing,
    )


def check_no_regressions(pairs: Pairs, better: Better | None) -> Check:
    if not pairs.paired:
        raise InputError(
            f"'{pairs.baseline.name}' and '{pairs.candidate.name}' are on different rows, so no "
            "row can be seen to regress. Run both on the same data, or gate on a margin."
        )
    rule = rule_of(pairs.candidate, better, pairs.of_judges)
    meaning = _meaning(pairs.candidate, rule, is_labelled(pairs.after))
    # A benchmark's labels are the same whatever its guard says, so they would hide every flip.
    if not (rule.by_labels or rule_of(pairs.candidate, better).by_labels):
        judged, pairs = pairs.after, _both_overruled(pairs)
        meaning += _noting_overruled(judged, pairs.after)
    worse = regressed_rows(pairs, rule)
    total = count(len(pairs.new_rows), "paired row")
    found = f"{f'{len(worse):,}' if worse else 'None'} of {total} got worse."
    if rule.by_labels and (blind := _flipped_without_label(pairs)):
        found += f" The verdict changed on {count(len(blind), 'row')} without a label."
        worse += blind
    if doubt := changed_judge(pairs):
        found += f" {doubt}"
    return Check(
        subject=subject_of(pairs.candidate.sheet),
        name="no row has regressed",
        passed=not (worse or doubt),
        sentence=" ".join([found, meaning, *row_caveats(pairs)]),
        rows=worse,
    )


def _own_labels(side: LoadedSheet) -> list[Answer | None]:
    """A label that figures leave out, for being picked or used in tuning, still settles its row."""
    rows = [(row.content, row.label) for row in side.sheet.rows()]
    of_copies = {content: label for content, label in rows if label is not None}
    return [of_copies.get(content) if label is None else label for content, label in rows]


def _overruled(rows: Observations, labels: Sequence[Answer | None]) -> Observations:
    """Put each label in the place of its row's verdict. An error stays one."""
    statuses, decisions = list(rows.statuses), list(rows.decisions)
    for row, label in enumerate(labels):
        if label is not None and statuses[row] != "error":
            statuses[row], decisions[row] = "decided", label
    return attrs.evolve(rows, statuses=statuses, decisions=decisions, labels=labels)


def _both_overruled(pairs: Pairs) -> Pairs:
    def labels(side: LoadedSheet, rows: Positions, paired: Observations) -> list[Answer | None]:
        own = _own_labels(side)
        return [
            x if own[at] is None else own[at] for at, x in zip(rows, paired.labels, strict=True)
        ]

    old = labels(pairs.baseline, pairs.old_rows, pairs.before)
    new = labels(pairs.candidate, pairs.new_rows, pairs.after)
    if pairs.after.criterion.scale:  # or a judge that rates lower than people fails every later run
        old = [None if later is None else label for label, later in zip(old, new, strict=True)]
    before, after = _overruled(pairs.before, old), _overruled(pairs.after, new)
    return attrs.evolve(pairs, before=before, after=after)


def as_labelled(pairs: Pairs) -> Pairs:
    """Return the pairs as a corrected figure sees them, with its labels for their verdicts."""
    before, after = (_overruled(rows, rows.labels) for rows in (pairs.before, pairs.after))
    return attrs.evolve(pairs, before=before, after=after)


def _noting_overruled(judged: Observations, settled: Observations) -> str:
    rows = sum(a != b for a, b in zip(judged.decisions, settled.decisions, strict=True))
    return f" Labels overrule the judge on {count(rows, 'row')}." if rows else ""


def _flipped_without_label(pairs: Pairs) -> list[FailingRow]:
    """Nothing shows that these did not get worse."""
    labels, statuses = pairs.after.labels, pairs.after.statuses
    blind = [i for i in flipped(pairs) if labels[i] is None and statuses[i] != "error"]
    return rows_at(pairs.candidate, pairs.new_rows[blind].tolist())


def failing_rows(side: LoadedSheet, rule: PassRule) -> list[FailingRow]:
    """Return the rows that are undecided, or that the rule fails."""
    rows = side.observations
    return rows_at(
        side,
        {
            row
            for row, status in enumerate(rows.statuses)
            if status != "decided" or rule.passes(rows, row) is False
        },
    )


def rows_at(side: LoadedSheet, positions: Iterable[int]) -> list[FailingRow]:
    return _read(side, {position: side.observations.labels[position] for position in positions})


def regressed_rows(pairs: Pairs, rule: PassRule) -> list[FailingRow]:
    worse = (i for i in flipped(pairs) if direction(pairs, i, rule) == "worse")
    return _read(pairs.candidate, {int(pairs.new_rows[i]): pairs.after.labels[i] for i in worse})


def _read(side: LoadedSheet, labels: Mapping[int, Answer | None]) -> list[FailingRow]:
    """Read the rows at these positions, whose labels may have come from the baseline."""
    return [
        FailingRow(
            id=row.example.id,
            repeat=row.example.case.repeat,
            input=row.example.case.input,
            output=row.example.case.output,
            verdict=side.observations.decisions[position],
            label=labels[position],
            error=row.verdict.error,
            reason=row.verdict.reason,
        )
        for position, row in enumerate(side.sheet.rows() if labels else ())
        if position in labels
    ]


def _meaning(side: LoadedSheet, rule: PassRule, has_labels: bool) -> str:
    """Say what it is for a row to pass, or refuse when nothing does."""
    criterion = side.sheet.criterion
    if rule.by_labels and has_labels and criterion.scale:
        return "A row is worse when its rating is further from its label."
    if rule.by_labels and has_labels:
        return "A row passes when its verdict agrees with its label."
    if criterion.classes:
        raise InputError(
            f"'{criterion}' has classes and no labels, so nothing says which rows pass. "
            "Label the rows, or choose another criterion."
        )
    if rule.by_labels:
        raise no_good_way(f"a judge's answers on '{criterion}', which have no labels", None)
    if rule.good is None:
        raise no_good_way(f"the criterion '{criterion}'", criterion)
    if criterion.scale:
        return f"A row is worse when its rating {'falls' if rule.good else 'rises'}."
    return f"A row passes when the answer to '{criterion}' is {answer(rule.good)}."
