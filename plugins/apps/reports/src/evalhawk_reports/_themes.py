"""A run's themes, as the themes plugin stores them for reports and exports to read."""

from collections.abc import Mapping
from typing import Any

import attrs

from evalhawk import Run
from evalhawk_kernel import Estimate
from evalhawk_sdk.internal.records.codec import digest, load_record
from evalhawk_sdk.internal.records.json_text import dump_json, parse_json

THEME_COLUMN = "failure theme"  # under which filters find a row's theme


@attrs.frozen(kw_only=True)
class TypicalRow:
    """The start of the texts of a row near the middle of its theme."""

    id: str
    dataset: str
    input: str
    output: str
    why: str  # labellers' notes and judges' reasons


@attrs.frozen(kw_only=True)
class Theme:
    """Failures that are alike."""

    number: int  # from 1, the largest first
    title: str
    count: int
    share: Estimate  # of the failures
    ids: tuple[str, ...]  # the most typical first; a repeated row's is given once
    typical: tuple[TypicalRow, ...]
    positions: tuple[int, ...] = attrs.field(repr=False)  # among all the run's rows

    @property
    def heading(self) -> str:
        return f"{self.number}. {self.title}"


@attrs.frozen(kw_only=True)
class Themes:
    """A run's failures, grouped."""

    run: str
    sentence: str  # says which rows were grouped
    embedder: str
    rows: int
    failures: int
    undecided: int  # rows with an error or no answer that are in no theme
    separation: float | None  # the silhouette: near 0 the themes overlap, and at 1 they are apart
    themes: tuple[Theme, ...]
    warnings: tuple[str, ...]
    choice: Mapping[str, Any]  # the options that chose the rows
    thresholds: tuple[float, ...]  # at which each of the run's results was read

    def to_dict(self) -> dict[str, Any]:
        """Return what `themes --json` prints."""
        shown = attrs.asdict(self, filter=attrs.filters.exclude("positions"))
        return parse_json(dump_json(shown))


def save_themes(run: Run, themes: Themes) -> None:
    text = dump_json(attrs.asdict(themes)).decode()
    run.workspace.store.append([(*_place(run), text)])


def load_themes(run: Run) -> Themes | None:
    collection, key = _place(run)
    text = run.workspace.store.get(collection, [key]).get(key)
    return load_record(Themes, text) if text else None


def _place(run: Run) -> tuple[str, str]:
    """A collection that ends in a run's id is copied and deleted with it."""
    read = [(each.judge, each.criterion.name, each.population) for each in run.sheets]
    return f"themes/{run.id}", digest(read)  # a target's or perturbation's part has its own
