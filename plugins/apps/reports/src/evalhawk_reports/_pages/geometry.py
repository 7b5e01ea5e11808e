"""Places numbers on the bars and plots."""

import math
from collections.abc import Iterable

from evalhawk_kernel import Estimate

SIDE = 240  # of a plot's square, in SVG units


def along(value: float, low: float = 0.0, high: float = 1.0) -> str:
    """Return the place on a bar that runs from `low` to `high`."""
    return f"{min(max((value - low) / (high - low), 0.0), 1.0):.2%}"


def x(share: float) -> float:
    return round(share * SIDE, 1)


def y(share: float) -> float:
    return round((1 - share) * SIDE, 1)


def line(points: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x(across)},{y(up)}" for across, up in points)


def reach(values: Iterable[float | None]) -> float:
    """Return a round number beyond every value, for an axis centred on zero."""
    most = max((abs(v) for v in values if v is not None and math.isfinite(v)), default=0.0) or 0.1
    power = 10.0 ** math.floor(math.log10(most))
    return next(step * power for step in (1, 1.5, 2, 3, 5, 10, 15) if step * power >= most)


def extent(estimates: Iterable[Estimate]) -> tuple[float, float]:
    """Return the round ends of an axis that holds zero and every interval."""
    ends = [end for each in estimates for end in (each.low, each.value, each.high) if end]
    below, above = [end for end in ends if end < 0], [end for end in ends if end > 0]
    return -reach(below) if below else 0.0, reach(above)
