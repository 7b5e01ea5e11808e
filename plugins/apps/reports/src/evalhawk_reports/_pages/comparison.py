"""The page of a comparison."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from evalhawk import Run
from evalhawk_analysis import Comparison
from evalhawk_kernel import Estimate

from .._flips import flipped_rows
from .._rows import column_names
from .geometry import reach
from .listing import listing
from .rendering import render
from .served import Served

_TONES = {"better": "good", "worse": "bad", "cannot tell": "warn"}


def comparison_html(
    comparison: Comparison, runs: Sequence[Run] = (), *, links: Mapping[str, str] | None = None
) -> str:
    """Return a comparison as one self-contained page.

    `runs`, whose workspace must be open, give it their configuration and the whole of each flipped
    row. `links` maps titles to addresses, for the top of the page.
    """
    return comparison_page(comparison, runs, links or {})


def comparison_page(
    comparison: Comparison,
    runs: Sequence[Run],
    links: Mapping[str, str],
    served: Served | None = None,
) -> str:
    differences = comparison.differences
    parts = [part for each in differences for by in each.slices.values() for part in by.values()]
    reaches, scales = {}, {}  # by metric, since a rate and a rating cannot share an axis
    for metric in comparison.info:
        own = [each for each in (*differences, *parts) if each.metric == metric]
        reaches[metric] = reach(end for each in own for end in _ends(each.change))
        levels = [end or 0.0 for each in own for end in _ends(each.before) + _ends(each.after)]
        scales[metric] = min([0.0, *levels]), max([1.0, *levels])
    return render(
        "comparison.html",
        served,
        comparison=comparison,
        reaches=reaches,
        scales=scales,
        flipped=[Counter(flip.direction for flip in each.flips) for each in differences],
        listing=None if served else listing(partial(flipped_rows, comparison, runs)),
        columns=column_names(runs[1:] or runs),
        tones=_TONES,
        runs=list({run.name: run for run in runs}.values()),
        links=links,
    )


def _ends(estimate: Estimate) -> list[float | None]:
    return [estimate.value, estimate.low, estimate.high]
