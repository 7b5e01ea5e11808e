"""The page of a comparison."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from evalhawk import Run

from .geometry import reach
from .listing import Listed, Listing, fair_sample, listing, texts
from .rendering import render
from .wording import answer

_TONES = {"better": "good", "worse": "bad", "cannot tell": "warn"}


class Compared(Protocol):
    """What `evalhawk_analysis.compare` returns. That package imports this one, not the reverse."""

    def to_dict(self) -> dict[str, Any]: ...


def comparison_html(
    comparison: Compared, runs: Sequence[Run] = (), *, links: Mapping[str, str] | None = None
) -> str:
    """Return a comparison as one self-contained page, with the configuration of `runs`.

    `links` maps titles to addresses, for the top of the page.
    """
    compared = comparison.to_dict()
    differences = compared["differences"]
    ends = [each["change"][end] for each in differences for end in ("value", "low", "high")]
    levels = [
        each[side][end] or 0.0
        for each in differences
        for side in ("before", "after")
        for end in ("value", "low", "high")
    ]
    return render(
        "comparison.html",
        comparison=compared,
        reach=reach(ends),
        scale=(min([0.0, *levels]), max([1.0, *levels])),
        flipped=[Counter(flip["direction"] for flip in each["flips"]) for each in differences],
        listing=_flips(differences),
        tones=_TONES,
        runs=list({run.name: run for run in runs}.values()),
        links=links or {},
    )


def _flips(differences: Sequence[Mapping[str, Any]]) -> Listing:
    groups: dict[tuple[str, str], list[Mapping[str, Any]]] = defaultdict(list)
    for each in differences:
        for flip in each["flips"]:
            groups[f"{each['candidate']} against {each['baseline']}", flip["direction"]].append(
                flip
            )
    kept = fair_sample(groups)
    rows = [_listed(flip, key[0]) for key in groups for flip in kept[key]]
    return listing(rows, sum(map(len, groups.values())))


def _listed(flip: Mapping[str, Any], source: str) -> Listed:
    before, after = (answer(flip[side], "undecided") for side in ("before", "after"))
    label = "" if flip["label"] is None else f", label {answer(flip['label'])}"
    outputs = {"Output before": flip["output_before"], "Output after": flip["output_after"]}
    if flip["output_before"] == flip["output_after"]:
        outputs = {"Output": flip["output_after"]}
    return Listed(
        id=flip["id"],
        source=source,
        kind=flip["direction"],
        tone=_TONES.get(flip["direction"], ""),
        facts=f"was {before}, now {after}{label}",
        texts=texts({"Input": flip["input"], **outputs}),
    )
