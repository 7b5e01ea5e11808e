"""The difference of any statistic between two separate sets of rows."""

from math import hypot
from statistics import NormalDist

from evalhawk_kernel import Estimate, Observations

from .observations import extremes, undecided
from .resampling import Statistic

_METHOD = "unpaired-mover"


def unpaired_difference(
    statistic: Statistic, before: Observations, after: Observations, level: float
) -> Estimate:
    """Combine each side's own limits by MOVER, allowing for any answers of the undecided rows."""
    sides: list[list[Estimate]] = []
    for name, rows in (("first", before), ("second", after)):
        found = statistic(rows)
        if found is None or found.value is None:
            why = f"The {name} set of rows does not define it. {found.note if found else ''}"
            return Estimate(value=None, low=None, high=None, n=0, method=_METHOD, note=why.strip())
        # An estimate that rests on labels alone has no `worst`, and undecided rows cannot move it.
        filled = map(statistic, extremes(rows)) if found.worst is not None else ()
        sides.append([found, *(each for each in filled if each and each.value is not None)])
    old, new = sides
    note = f"Unpaired: it rests on {old[0].n:,} rows before and {new[0].n:,} after."
    changes = [subtract(a, b, stretch_to(level)) for a in old for b in new]
    values = [value for value, _ in changes]
    ends = [end for _, limits in changes for end in limits]
    bounded = all(limits for _, limits in changes)
    if gaps := len(values) > 1:
        count = undecided(before) + undecided(after)
        note += f" The interval allows for any answers of {count:,} undecided rows."
    return Estimate(
        value=values[0],
        low=min(ends) if bounded else None,
        high=max(ends) if bounded else None,
        n=old[0].n + new[0].n,
        method=_METHOD,
        worst=min(values) if gaps else None,
        best=max(values) if gaps else None,
        note=" ".join(filter(None, dict.fromkeys((note, old[0].note, new[0].note)))),
    )


def stretch_to(level: float) -> float:
    """Return how many times as far as a 95% interval one at this level reaches."""
    return NormalDist().inv_cdf((1 + level) / 2) / NormalDist().inv_cdf(0.975)


def subtract(old: Estimate, new: Estimate, stretch: float = 1) -> tuple[float, tuple[float, ...]]:
    """Return new minus old, and its limits if both have them."""
    a, b = old.value or 0.0, new.value or 0.0
    if old.low is None or old.high is None or new.low is None or new.high is None:
        return b - a, ()
    down, up = hypot(b - new.low, old.high - a), hypot(new.high - b, a - old.low)
    return b - a, (b - a - stretch * down, b - a + stretch * up)
