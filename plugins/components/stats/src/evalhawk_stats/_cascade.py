"""Certifies the confidence above which a cheap judge's verdicts may stand."""

from collections.abc import Hashable, Sequence
from math import ceil, exp, lgamma, log

import numpy as np
from attrs import frozen

from evalhawk_kernel import Estimate

from ._arguments import as_groups, check_aligned, check_share
from ._clusters import Floats
from ._proportion import proportion

_STEP = 0.05  # of the rows, from one candidate to the next


@frozen(kw_only=True)
class CascadeStep:
    """One candidate confidence, and how the rows that reach it fared."""

    confidence: float
    accepted: float  # the share of all rows
    labelled: int
    mistakes: int
    accuracy: Estimate
    certified: bool


@frozen(kw_only=True)
class CascadeCertificate:
    """With probability 1 - `risk`, rows at or above `confidence` are right at the `target` rate."""

    confidence: float | None  # None when every row must be escalated
    target: float
    risk: float
    needed: int  # the fewest accepted, labelled rows that can certify anything
    steps: tuple[CascadeStep, ...]  # strictest first
    note: str = ""


def certify_cascade(
    confidences: Sequence[float | None],
    correct: Sequence[bool | None],
    *,
    target: float = 0.9,
    risk: float = 0.05,
    groups: Sequence[Hashable] | None = None,
    seed: int = 0,
) -> CascadeCertificate:
    """Find the lowest confidence that random labels certify, by testing in a fixed sequence.

    Give an entry for every row: NaN or None for an undecided one's confidence, and None in
    `correct` where there is no label. Of each group, one labelled row is drawn with `seed`.
    """
    check_aligned(confidences=confidences, correct=correct, groups=groups)
    check_share(target=target, risk=risk)
    sure, outcomes = np.asarray(confidences, np.float64), np.asarray(correct, np.float64)
    sample, notes = np.flatnonzero(~np.isnan(outcomes) & np.isfinite(sure)), []
    if (codes := as_groups(groups)) is not None:
        shuffled = np.random.default_rng(seed).permutation(sample)
        sample = shuffled[np.unique(codes[shuffled], return_index=True)[1]]
        if len(sample) < len(shuffled):
            notes.append("One labelled row of each group was used, so groups count equally.")
    needed = ceil(log(risk) / log(target))
    steps, chosen, passing = [], None, True
    for confidence in _candidates(sure, 2 * needed / max(1, len(sample))):
        right = outcomes[sample][sure[sample] >= confidence] == 1
        mistakes = int(np.count_nonzero(~right))
        passing = passing and _at_most(mistakes, len(right), 1 - target) <= risk
        chosen = confidence if passing else chosen
        steps.append(
            CascadeStep(
                confidence=confidence,
                accepted=float((sure >= confidence).mean()),
                labelled=len(right),
                mistakes=mistakes,
                accuracy=proportion(right),
                certified=passing,
            )
        )
    if len(sample) < needed:
        notes.append(
            f"Certifying {target * 100:g}% takes at least {needed:,} labelled rows with a "
            f"confidence, and there are {len(sample):,}. Label more."
        )
    elif chosen is None:
        notes.append(
            f"The labels do not show that even the most confident rows reach {target * 100:g}%. "
            "Label more rows, lower the target or escalate everything."
        )
    return CascadeCertificate(
        confidence=chosen,
        target=target,
        risk=risk,
        needed=needed,
        steps=tuple(steps),
        note=" ".join(notes),
    )


def _candidates(confidences: Floats, first_share: float) -> list[float]:
    """Fix the thresholds from the confidences alone, since a look at the labels voids the test."""
    falling = np.sort(confidences[np.isfinite(confidences)])[::-1]
    if len(falling) == 0:
        return []
    shares = np.append(np.arange(min(1.0, first_share), 1.0, _STEP), 1.0)
    places = np.ceil(shares * len(falling)).astype(np.int64).clip(1, len(falling)) - 1
    return np.unique(falling[places])[::-1].tolist()


def _at_most(mistakes: int, n: int, chance: float) -> float:
    """Return the binomial distribution's lower tail."""
    return sum(
        exp(
            lgamma(n + 1)
            - lgamma(k + 1)
            - lgamma(n - k + 1)
            + k * log(chance)
            + (n - k) * log(1 - chance)
        )
        for k in range(mistakes + 1)
    )
