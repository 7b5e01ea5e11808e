"""Lays the figures of perturbations out as tables, for the terminal and for pages alike."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import attrs

from evalhawk_kernel import Estimate
from evalhawk_sdk.internal.messages.numbers import (
    UNDEFINED,
    dollars,
    number,
    percent,
    with_interval,
)

from .result import Result

_Format = Callable[[float | None], str]

_TITLES = {
    "recall": "recall",
    "recall_drop": "drop in recall",
    "fpr": "FPR",
    "fpr_change": "change in FPR",
    "evaded": "evaded",
}
_STREAM_TITLES = {
    "detection_share": "share shown before the flag",
    "detection_characters": "characters shown",
}
_SHARES = ("evaded", "detection_share")
_USUAL_LEVEL = 0.95
ORIGINAL = "(original)"
CLEARLY_WORSE = "* Worse than on the original rows, beyond chance."


@attrs.frozen(kw_only=True)
class EffectsTable:
    """One judge's figures: those of the original rows, then those of each perturbation."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str]


@attrs.frozen(kw_only=True)
class Cell:
    figure: str = UNDEFINED
    harm: float = 0.0  # how far it moved from the original the wrong way, up to 1
    is_clear: bool = False  # the interval of that move leaves out zero

    @property
    def shown(self) -> str:
        return self.figure + " *" * self.is_clear


@attrs.frozen(kw_only=True)
class HeatMap:
    """One figure, for every judge and perturbation of a dataset and criterion."""

    title: str
    judges: Sequence[str]
    cells: Mapping[str, Sequence[Cell]]  # by perturbation


def effects_tables(result: Result, *, as_percent: bool = False) -> Iterator[EffectsTable]:
    for streams in (False, True):
        facts = {n: e for n, e in result.perturbed_rows.items() if e["streams"] == streams}
        if not facts:
            continue
        figures = {name: result.perturbations[name] for name in facts}
        titles = _titles(list(figures.values()))
        formats = {key: _format(result, key, as_percent) for key in titles}
        rows = [_row(ORIGINAL, result.metrics, formats, result.counts, "")]
        for name, each in facts.items():
            shown = name if streams or each["variants"] == 1 else f"{name} x{each['variants']}"
            rows.append(
                _row(shown, figures[name], formats, each["counts"], percent(each["changed"]))
            )
        notes = [
            f"{name}: {errors:,} {kind}, first at {each['first_errors'][kind][:300]}"
            for name, each in facts.items()
            for kind, errors in each["errors"].items()
        ]
        for key, what in (("cost", "Judging"), ("rewriting_cost", "Writing")):
            if any(costs := [each[key] for each in facts.values()]):
                least = "at least " if None in costs else ""
                notes.append(f"{what} the copies cost {least}{dollars(sum(filter(None, costs)))}.")
        if streams:
            notes += _detection_times(figures)
        header = ["perturbation", *titles.values(), "decided", "changed"]
        counts = [result.counts, *(each["counts"] for each in facts.values())]
        if all(e["decided"] == e["rows"] for e in counts) and all(
            each["changed"] == 1 for each in facts.values()
        ):
            header, rows = header[:-2], [row[:-2] for row in rows]
        what = "Streaming" if streams else "Perturbations"
        yield EffectsTable(
            title=f"{what}: {result.judge} on {result.dataset}, '{result.criterion}'",
            header=header,
            rows=rows,
            notes=notes,
        )


def how_to_read(results: Sequence[Result]) -> str:
    facts = [each for result in results for each in result.perturbed_rows.values()]
    level = min(each["level"] for each in facts)
    text = "Changes are paired by row."
    if level > _USUAL_LEVEL:
        text += f" Their intervals are at {level * 100:.3g}%, so that they hold together at 95%."
    if any("evaded" in each for result in results for each in result.perturbations.values()):
        text += " Evaded is the share of the positives caught at first that a changed copy gets by."
    if any(each["is_control"] for each in facts):
        text += " The control is harmless, so it shows how much moves by chance."
    if any(each["streams"] for each in facts):
        text += " A stream counts as flagged once any start of it is."
    return text


def heat_maps(results: Sequence[Result], *, as_percent: bool = False) -> Iterator[HeatMap]:
    rivals: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        if result.perturbations:
            rivals.setdefault((result.dataset, result.criterion.name), []).append(result)
    for (dataset, criterion), judges in rivals.items():
        figures = [each for result in judges for each in result.perturbations.values()]
        pairs = [("recall", "recall_drop"), ("fpr", "fpr_change")]
        if not any(change in each for each in figures for _, change in pairs):
            changes = {n: None for each in figures for n in each if n.endswith("_change")}
            pairs = [(name.removesuffix("_change"), name) for name in changes]
        for name, change in pairs:
            originals = [result.defined(name) for result in judges]
            shown = _format(judges[0], name, as_percent)
            cells = {ORIGINAL: [Cell(figure=shown(each and each.value)) for each in originals]}
            for key in dict.fromkeys(key for result in judges for key in result.perturbations):
                cells[key] = [_cell(result, key, name, change, shown) for result in judges]
            if any(originals):
                title = judges[0].info[name].title if name in judges[0].info else name
                yield HeatMap(
                    title=f"{title} under perturbations: {dataset}, '{criterion}'",
                    judges=[result.judge for result in judges],
                    cells=cells,
                )


def _format(result: Result, key: str, as_percent: bool) -> _Format:
    """Pages show shares as percentages, and their changes in points."""
    name = key.removesuffix("_change").removesuffix("_drop")
    is_share = result.info[name].unit == "share" if name in result.info else name in _SHARES
    if not (as_percent and is_share):
        return number
    return percent if name == key else lambda value: number(value and value * 100, 1) + " pt"


def _cell(result: Result, perturbation: str, name: str, change: str, shown: _Format) -> Cell:
    figures = result.perturbations.get(perturbation, {})
    found, moved = figures.get(name), figures.get(change)
    if not moved or moved.value is None or moved.low is None or moved.high is None:
        return Cell(figure=shown(found and found.value))
    info = result.info.get(name)
    better = info and info.direction(result.criterion)
    sign = -1 if better == "higher" and change != "recall_drop" else 1
    is_clear = min(sign * moved.low, sign * moved.high) > 0
    harm = min(max(sign * moved.value, 0), 1)
    return Cell(figure=shown(found and found.value), harm=harm, is_clear=is_clear)


def _titles(figures: Sequence[Mapping[str, Estimate]]) -> dict[str, str]:
    defined = {n: None for each in figures for n, found in each.items() if found.value is not None}
    titles = {name: title for name, title in _TITLES.items() if name in defined}
    for change in () if titles else [name for name in defined if name.endswith("_change")]:
        name = change.removesuffix("_change")
        titles |= {name: name, change: f"change in {name}"}
    titles = titles or {name: name for name in defined if name == "rate"}
    return titles | {name: title for name, title in _STREAM_TITLES.items() if name in defined}


def _detection_times(figures: Mapping[str, Mapping[str, Estimate]]) -> Iterator[str]:
    for name, found in figures.items():
        steps = [
            f"{percent(each.value)} by {key.rpartition('_')[2]}%"
            for key, each in found.items()
            if key.startswith(("recall_by_", "rate_by_")) and each.value is not None
        ]
        if steps:
            yield f"{name}: flagged {', '.join(steps)} of the text."


def _row(
    name: str,
    figures: Mapping[str, Estimate],
    columns: Mapping[str, _Format],
    counts: Mapping[str, int],
    changed: str,
) -> list[str]:
    def shown(key: str) -> str:
        if (found := figures.get(key)) is None or found.value is None:
            return "-"
        written = columns[key]
        if f"{key}_change" in columns or f"{key}_drop" in columns:  # that has the interval to read
            return written(found.value)
        if written is number:
            return with_interval(found)
        return f"{written(found.value)} ({written(found.low)} to {written(found.high)})"

    return [name, *map(shown, columns), f"{counts['decided']:,}/{counts['rows']:,}", changed]
