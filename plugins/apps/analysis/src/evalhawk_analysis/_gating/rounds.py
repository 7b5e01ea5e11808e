"""Allows for labels that came in several rounds, each of which was a chance to pass by luck."""

from collections import Counter
from collections.abc import Iterable

from evalhawk.internal import ALL_PASS, is_corrected
from evalhawk_sdk.internal.measuring.metric_set import MetricSet

from .._comparing.changes import RISK
from .._comparing.sides import LoadedSheet


def label_rounds(sides: Iterable[LoadedSheet], metric: str, metrics: MetricSet) -> int:
    """Count the samples of one design that the metric rests on, so two phases are one round."""
    if not (is_corrected(metric) or metric == ALL_PASS or metrics.info(metric).against_labels):
        return 1
    rounds = [1]
    for sheet in (sheet for side in sides for sheet in side.labelled_sheets):
        answered = {(each.design, each.sample, each.content) for each in sheet.answers()}
        sizes = Counter((design, sample) for design, sample, _ in answered)
        # The web app stores each answer as a sample of its own, and stops on a count or width.
        designs = [design for (design, _), size in sizes.items() if size > 1]
        rounds += map(designs.count, ("random", "by-verdict"))
    return max(rounds)


def level_after(rounds: int) -> float:
    """A limit has one tail. The first round takes half the risk, and the later ones the rest."""
    return 1 - RISK / max(rounds * (rounds - 1), 1)


def topped_up(rounds: int) -> str:
    return (
        f"Labels were added in {rounds} rounds, each a chance to pass, so the gate needs a "
        f"{level_after(rounds) * 100:.4g}% interval."
    )
