"""Lines up the rows of two sheets."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import attrs

from evalhawk import Row, Run, Sheet
from evalhawk.internal import without_tuning_labels
from evalhawk_kernel import InputError, Observations
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.measuring.observations import (
    take,
)
from evalhawk_sdk.internal.messages.numbers import count

from .._wording import some


class Key(NamedTuple):
    """What pairing needs of a row. Texts are hashed, so that a large run stays small."""

    id: str
    repeat: int
    content: str
    prompt: int
    output: int


def _key(row: Row) -> Key:
    case = row.example.case
    turns = case.messages[: -1 if case.output is not None else None]
    # The system prompt is left out: it is often the very change being compared.
    spoken = tuple(turn["content"].strip() for turn in turns if turn["role"] != "system")
    attached = tuple((each.sha256, each.text) for each in case.attachments)
    return Key(
        row.example.id, case.repeat, row.content, hash((spoken, attached)), hash(case.output)
    )


class LoadedSheet:
    """A sheet, read once for every comparison that it takes part in."""

    def __init__(
        self, run: Run, sheet: Sheet, threshold: float | None = None, name: str | None = None
    ) -> None:
        self.name, self.run, self.sheet = name or run.name, run, sheet
        self.observations = sheet.observations(threshold)
        self.keys: list[Key] = []
        self.hides_tuning_labels = False
        for row, label in zip(sheet.rows(), self.observations.labels, strict=True):
            self.keys.append(_key(row))
            self.hides_tuning_labels |= label is None and row.label is not None


@attrs.frozen(kw_only=True)
class Pairs:
    baseline: LoadedSheet
    candidate: LoadedSheet
    positions: Sequence[tuple[int, int]]
    before: Observations  # these two are aligned row by row
    after: Observations
    of_judges: bool  # the judge changed, and what it judged did not
    metrics: MetricSet  # those of the candidate's run
    warnings: Sequence[str]

    @property
    def only_baseline(self) -> int:
        return len(self.baseline.keys) - len(self.positions)

    @property
    def only_candidate(self) -> int:
        return len(self.candidate.keys) - len(self.positions)


def pair(baseline: LoadedSheet, candidate: LoadedSheet, metrics: MetricSet) -> Pairs:
    names = f"'{baseline.name}' and '{candidate.name}'"
    first, second = baseline.sheet.criterion, candidate.sheet.criterion
    if (first.name, first.classes, first.good) != (second.name, second.classes, second.good):
        raise InputError(
            f"{names} answer different criteria ('{first}' and '{second}', or two definitions of "
            "one). Choose one that both have with --criterion."
        )
    by_id = baseline.sheet.has_ids and candidate.sheet.has_ids
    positions = _match(baseline.keys, candidate.keys, by_id)
    if not positions:
        raise InputError(
            f"{names} share no {'id' if by_id else 'input'}, so no row can be paired. "
            "Run both on the same data."
        )
    keys = [(baseline.keys[i], candidate.keys[j]) for i, j in positions]
    before = take(baseline.observations, [i for i, _ in positions])
    after = take(candidate.observations, [j for _, j in positions])
    groups = min(before.groups, after.groups, key=lambda column: len(set(column)))
    same = [a.content == b.content for a, b in keys]
    before, after = (
        attrs.evolve(_with_labels_of(own, other, same), groups=groups)
        for own, other in ((before, after), (after, before))
    )
    tuned = baseline.hides_tuning_labels or candidate.hides_tuning_labels
    if tuned:  # the untuned side has just shared its copies of the hidden labels
        before, after = without_tuning_labels(before), without_tuning_labels(after)
    outputs_differ = any(a.output != b.output for a, b in keys)
    judges_differ = (
        baseline.sheet.fingerprint != candidate.sheet.fingerprint
        or before.threshold != after.threshold
    )
    warnings = ["Only held-out labels are used, since a judge was tuned."] if tuned else []
    if reworded := list(dict.fromkeys(a.id for a, b in keys if a.prompt != b.prompt)):
        warnings.append(
            f"{names} have different inputs under {count(len(reworded), 'id')} "
            f"({some(reworded)}). They are paired all the same: check that the ids still fit."
        )
    labels = zip(keys, same, before.labels, after.labels, strict=True)
    if relabelled := [key.id for (key, _), alike, x, y in labels if alike and x != y]:
        warnings.append(
            f"{names} label the same content differently on {count(len(relabelled), 'row')} "
            f"({some(relabelled)}), so part of any difference comes from the labels."
        )
    if outputs_differ and judges_differ:
        warnings.append(
            f"{names} were graded by different judges or thresholds, so a difference may come "
            "from the judge and not the app. Grade both with one judge."
        )
    for side in (baseline, candidate):
        if alone := len(side.keys) - len(positions):
            warnings.append(
                f"Only '{side.name}' has {count(alone, 'row')}. "
                f"The comparison covers the {len(positions):,} that {names} share."
            )
    return Pairs(
        baseline=baseline,
        candidate=candidate,
        positions=positions,
        before=before,
        after=after,
        of_judges=judges_differ and not outputs_differ,
        metrics=metrics,
        warnings=warnings,
    )


def _match(before: Sequence[Key], after: Sequence[Key], by_id: bool) -> list[tuple[int, int]]:
    """Without ids, equal content pairs first, since one input may have several outputs."""
    passes: list[Callable[[Key], Hashable]] = (
        [lambda key: (key.id, key.repeat)]
        if by_id
        else [lambda key: (key.content, key.repeat), lambda key: (key.prompt, key.repeat)]
    )
    partners: dict[int, int] = {}
    for identity in passes:
        taken = set(partners.values())
        waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for position, key in enumerate(after):
            if position not in taken:
                waiting[identity(key)].append(position)
        for position, key in enumerate(before):
            if position not in partners and (queue := waiting.get(identity(key))):
                partners[position] = queue.popleft()
    return sorted(partners.items())


def _with_labels_of(own: Observations, other: Observations, same: Sequence[bool]) -> Observations:
    """A label is about content, so one that came with either run's data serves both."""
    labels, designs = list(own.labels), list(own.designs)
    for position, alike in enumerate(same):
        if alike and labels[position] is None and other.labels[position] is not None:
            labels[position], designs[position] = other.labels[position], other.designs[position]
    return attrs.evolve(own, labels=labels, designs=designs)
