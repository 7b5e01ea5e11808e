"""The page of a trend."""

from collections.abc import Mapping, Sequence
from datetime import date
from itertools import pairwise

from evalhawk_analysis import Trend

from .geometry import along, extent
from .rendering import render

_MOST_NAMES = 4  # under the chart, which is what fits on a phone


def trend_html(trend: Trend, *, links: Mapping[str, str] | None = None) -> str:
    """Return a trend's findings, chart and figures as one self-contained page."""
    points = trend.points
    low, high = extent(point.estimate for point in points)
    across = _across(trend)
    step = -(-len(points) // _MOST_NAMES)
    return render(
        "trend.html",
        None,
        trend=trend,
        links=links or {},
        across=[f"{each:.2%}" for each in across],
        up=lambda value: along(value, high, low),
        ticks=[low + (high - low) * quarter / 4 for quarter in range(5)],
        named=range((step - 1) // 2, len(points), step),
        joins=[
            (place, old.estimate.value, new.estimate.value)
            for place, (old, new) in enumerate(pairwise(points))
            if old.is_usable and new.is_usable and old.line == new.line
        ],
        breaks=[
            f"{(across[n - 1] + across[n]) / 2:.2%}" for n, p in enumerate(points) if p.differs
        ],
    )


def _across(trend: Trend) -> Sequence[float]:
    """Space runs evenly and periods by their dates, so that a gap in the data shows."""
    places = [
        place if trend.over == "run" else date.fromisoformat(point.name).toordinal()
        for place, point in enumerate(trend.points)
    ]
    span, margin = places[-1] - places[0], 0.5 / len(places)
    return [margin + (1 - 2 * margin) * (each - places[0]) / (span or 1) for each in places]
