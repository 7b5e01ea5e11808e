"""The page of a comparison."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from evalhawk import Run
from evalhawk_analysis import Comparison, Flip
from evalhawk_kernel import Estimate
from evalhawk_sdk.internal.messages.numbers import answer

from .geometry import reach
from .listing import Listed, Listing, fair_sample, listing, texts
from .rendering import render

_TONES = {"better": "good", "worse": "bad", "cannot tell": "warn"}


def comparison_html(
    comparison: Comparison, runs: Sequence[Run] = (), *, links: Mapping[str, str] | None = None
) -> str:
    """Return a comparison as one self-contained page, with the configuration of `runs`.

    `links` maps titles to addresses, for the top of the page.
    """
    differences = comparison.differences
    parts = [part for each in differences for by in each.slices.values() for part in by.values()]
    ends = [end for each in (*differences, *parts) for end in _ends(each.change)]
    levels = [end or 0.0 for each in differences for end in _ends(each.before) + _ends(each.after)]
    return render(
        "comparison.html",
        comparison=comparison,
        reach=reach(ends),
        scale=(min([0.0, *levels]), max([1.0, *levels])),
        flipped=[Counter(flip.direction for flip in each.flips) for each in differences],
        listing=_flips(comparison),
        tones=_TONES,
        runs=list({run.name: run for run in runs}.values()),
        links=links or {},
    )


def _ends(estimate: Estimate) -> list[float | None]:
    return [estimate.value, estimate.low, estimate.high]


def _flips(comparison: Comparison) -> Listing:
    groups: dict[tuple[str, str], list[Flip]] = defaultdict(list)
    for each in comparison.differences:
        subject = f": {each.subject}" if comparison.has_several_subjects else ""
        for flip in each.flips:
            groups[f"{each.candidate} against {each.baseline}{subject}", flip.direction].append(
                flip
            )
    kept = fair_sample(groups)
    rows = [_listed(flip, key[0]) for key in groups for flip in kept[key]]
    return listing(rows, sum(map(len, groups.values())))


def _listed(flip: Flip, source: str) -> Listed:
    before = answer(flip.before, "undecided")
    after = answer(flip.after, "an error" if flip.error else "undecided")
    label = "" if flip.label is None else f", label {answer(flip.label)}"
    outputs = {"Output before": flip.output_before, "Output after": flip.output_after}
    if flip.output_before == flip.output_after:
        outputs = {"Output": flip.output_after}
    return Listed(
        id=flip.id,
        source=source,
        kind=flip.direction,
        tone=_TONES.get(flip.direction, ""),
        facts=f"was {before}, now {after}{label}",
        texts=texts({"Input": flip.input, **outputs, "Reason": flip.reason or None}),
    )
