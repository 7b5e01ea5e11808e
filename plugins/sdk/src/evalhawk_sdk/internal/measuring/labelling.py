"""Makes any metric allow for labels that stayed open, and for labels drawn by verdict."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import product
from random import Random

import attrs

from evalhawk_kernel import Estimate, Observations

from .observations import choices, open_rows


def allowing_for_open(
    measure: Callable[..., Mapping[str, Estimate]], *sides: Observations
) -> dict[str, Estimate]:
    """Apply `measure` to the sides, and widen its intervals to any labels of the open rows."""
    found = dict(measure(*sides))
    gaps = {position for side in sides for position in open_rows(side)}
    if not gaps or all(each.low is None for each in found.values()):
        return found
    settled = [measure(*each) for each in _settlements(sides)]
    for name, own in found.items():
        others = [each[name] for each in settled if name in each]
        if own.low is None or own.high is None or all(each == own for each in others):
            continue
        note = f"Labels that are unsure or tied: {len(gaps):,}; the interval allows for any answer."
        found[name] = attrs.evolve(
            own,
            low=min(each.low for each in (own, *others) if each.low is not None),
            high=max(each.high for each in (own, *others) if each.high is not None),
            note=f"{own.note} {note}".strip(),
        )
    return found


def _settlements(sides: Sequence[Observations]) -> Iterator[Sequence[Observations]]:
    """Yield the sides with their open rows labelled in each extreme way."""

    def settled(side: Observations, by: Observations) -> list[Observations]:
        gaps, found = open_rows(side), []
        for choose in choices(side.criterion):
            labels = list(side.labels)
            for position in gaps:
                labels[position] = choose(by.decisions[position])
            found.append(attrs.evolve(side, labels=labels))
        return found

    if all(list(side.labels) == list(sides[0].labels) for side in sides):
        # Two judges of one content: an open row has the same unknown label for both.
        for by in sides:
            yield from zip(*(settled(side, by) for side in sides), strict=True)
    else:
        yield from product(*(settled(side, side)[:4] for side in sides))


def is_by_verdict(rows: Observations) -> bool:
    """Tell whether the labels are a sample that holds more of some verdicts than the rows do."""
    if "by-verdict" not in rows.designs:
        return False
    return any(d is None and x is None for d, x in zip(rows.designs, rows.labels, strict=False))


def thinned(*sides: Observations) -> list[Observations]:
    """Hide labels at random until each verdict has its own share, which makes them random ones."""
    keys = [
        side.strata if len(side.strata) else list(zip(side.statuses, side.decisions, strict=True))
        for side in sides
        if is_by_verdict(side)
    ]
    strata: dict[Hashable, list[int]] = {}
    for position, key in enumerate(zip(*keys, strict=True)):
        strata.setdefault(key, []).append(position)
    sound = {
        position
        for side in sides
        for position, design in enumerate(side.designs)
        if design in ("random", "by-verdict")
    }
    for side in sides:
        sound |= {row for row, label in enumerate(side.tuning_labels) if label is not None}
    counted = [(len(rows), [row for row in rows if row in sound]) for rows in strata.values()]
    # The half lets a verdict that is too rare to expect a label go without one.
    share, random = min((len(drawn) + 0.5) / size for size, drawn in counted), Random(0)
    kept = {
        row
        for size, drawn in counted
        for row in random.sample(drawn, min(len(drawn), round(share * size)))
    }
    rows = range(len(sides[0].labels))

    def asked(side: Observations, row: int) -> bool:
        return side.labels[row] is not None or bool(len(side.designs) and side.designs[row])

    return [
        attrs.evolve(
            side,
            labels=[label if row in kept else None for row, label in enumerate(side.labels)],
            designs=["random" if row in kept and asked(side, row) else None for row in rows],
            tuning_labels=[x if row in kept else None for row, x in enumerate(side.tuning_labels)],
            strata=(),
        )
        for side in sides
    ]


def noting_thinned(found: Estimate, whole: Observations, thin: Observations) -> Estimate:
    before, after = (sum(label is not None for label in rows.labels) for rows in (whole, thin))
    note = (
        f"Labels were drawn by verdict, so this uses {after:,} of the {before:,}, "
        "in proportion to the verdicts."
    )
    return attrs.evolve(found, note=f"{found.note} {note}".strip())
