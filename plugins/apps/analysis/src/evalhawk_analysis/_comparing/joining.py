"""Joins a run's criteria into one, for the share of rows that pass them all."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import compress
from typing import TypeVar

import attrs

from evalhawk.internal import ALL_PASS, AllPass, JoinedSheet, is_sampled, teams
from evalhawk_kernel import InputError
from evalhawk_sdk.internal.measuring.metric_set import MetricSet

from .pairing import Pairs, pair
from .sides import LoadedSheet

_T = TypeVar("_T")


class _Joined(LoadedSheet):
    def __init__(self, by_labels: Sequence[bool], *team: LoadedSheet) -> None:
        sheet = JoinedSheet([(side.sheet, side.observations) for side in team], by_labels)
        self.name, self.run, self.sheet = team[0].name, team[0].run, sheet
        self.observations, self._threshold = sheet.joined, None
        self.label_warnings = [warning for side in team for warning in side.label_warnings]
        self.labelled_sheets = [side.sheet for side in compress(team, by_labels)]


def all_pass_metrics(metrics: MetricSet) -> MetricSet:
    return MetricSet([AllPass(metrics)])


def joined_sides(sides: Iterable[LoadedSheet]) -> list[LoadedSheet]:
    return [
        _Joined([is_sampled(side.observations) for side in team], *team)
        for team in _teams(sides, lambda side: [side])
    ]


def joined_pairs(every: Iterable[Pairs], same_judge: bool) -> list[Pairs]:
    """Both sides are joined over the criteria that they share, with labels where both have some."""
    join, found = cache(_Joined), list[Pairs]()
    for team in _teams(every, lambda pairs: [pairs.baseline, pairs.candidate]):
        by_labels = tuple(
            not pairs.of_judges
            and all(is_sampled(side.observations) for side in (pairs.baseline, pairs.candidate))
            for pairs in team
        )
        joined = pair(
            join(by_labels, *(pairs.baseline for pairs in team)),
            join(by_labels, *(pairs.candidate for pairs in team)),
            all_pass_metrics(team[0].metrics),
            team[0].paired,
            same_judge,
        )
        found.append(attrs.evolve(joined, members=team))
    return found


def _teams(members: Iterable[_T], sides: Callable[[_T], Sequence[LoadedSheet]]) -> list[list[_T]]:
    groups: dict[object, list[_T]] = {}
    for each in members:
        groups.setdefault(tuple((s.name, s.sheet.dataset) for s in sides(each)), []).append(each)
    found = [t for group in groups.values() for t in teams(group, lambda m: sides(m)[-1].sheet)]
    if not found:
        raise InputError(
            f"{ALL_PASS} needs two or more yes/no criteria that have a `good` answer. For one "
            "criterion, use the metric 'rate'."
        )
    return found
