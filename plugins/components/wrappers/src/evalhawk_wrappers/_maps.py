"""Fits maps from a judge's score to the probability of the label: Platt's, and isotonic."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence

from attrs import frozen

Pairs = Sequence[tuple[float, bool]]
Map = Callable[[float], float]

_EDGE = 1e-9  # scores of exactly 0 and 1 have no finite log-odds


def _logit(score: float) -> float:
    score = min(max(score, _EDGE), 1 - _EDGE)
    return math.log(score / (1 - score))


def _softplus(x: float) -> float:
    return max(x, 0.0) + math.log1p(math.exp(-abs(x)))


def _sigmoid(x: float) -> float:
    return math.exp(-_softplus(-x))


@frozen
class _Sigmoid:
    slope: float
    intercept: float

    def __call__(self, score: float) -> float:
        return _sigmoid(self.slope * _logit(score) + self.intercept)


def fit_platt(pairs: Pairs) -> Map:
    """Fit a logistic curve to the log-odds, by Newton's method with halved steps.

    Platt's softened targets keep the slope finite when the scores separate the labels.
    """
    positives = sum(label for _, label in pairs)
    targets = {True: (positives + 1) / (positives + 2), False: 1 / (len(pairs) - positives + 2)}
    points = [(_logit(score), targets[label]) for score, label in sorted(pairs)]

    def loss(a: float, b: float) -> float:
        return math.fsum(_softplus(a * x + b) - t * (a * x + b) for x, t in points)

    a = b = 0.0
    current = loss(a, b)
    for _ in range(100):
        ga = gb = hab = 0.0
        haa = hbb = 1e-6  # keeps the step defined when all scores are equal
        for x, t in points:
            p = _sigmoid(a * x + b)
            w = p * (1 - p)
            ga, gb = ga + (p - t) * x, gb + p - t
            haa, hab, hbb = haa + w * x * x, hab + w * x, hbb + w
        determinant = haa * hbb - hab * hab
        if determinant <= 0:
            break
        da, db = (hbb * ga - hab * gb) / determinant, (haa * gb - hab * ga) / determinant
        for step in (0.5**halvings for halvings in range(30)):
            if (lower := loss(a - step * da, b - step * db)) < current:
                a, b, current = a - step * da, b - step * db, lower
                break
        else:
            break
    return _Sigmoid(a, b)


@frozen
class _Polyline:
    scores: Sequence[float]
    rates: Sequence[float]

    def __call__(self, score: float) -> float:
        after = bisect_right(self.scores, score)
        if after in (0, len(self.scores)):
            return self.rates[-1 if after else 0]
        (x0, x1), (y0, y1) = self.scores[after - 1 : after + 1], self.rates[after - 1 : after + 1]
        return min(y1, y0 + (y1 - y0) * ((score - x0) / (x1 - x0)))


def fit_isotonic(pairs: Pairs) -> Map:
    """Pool adjacent violators, and join the pools with straight lines."""
    rows = Counter(score for score, _ in pairs)
    positives = Counter(score for score, label in pairs if label)
    pools: list[tuple[float, float, int, int]] = []  # lowest, highest, positives, rows
    for score in sorted(rows):
        low, yes, size = score, positives[score], rows[score]
        while pools and pools[-1][2] * size >= yes * pools[-1][3]:
            low, _, more_yes, more = pools.pop()
            yes, size = yes + more_yes, size + more
        pools.append((low, score, yes, size))
    corners = {end: yes / size for low, high, yes, size in pools for end in (low, high)}
    return _Polyline(list(corners), list(corners.values()))
