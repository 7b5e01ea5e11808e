"""Chooses rows, for the web app and exports. A page's script does the same for a file's rows."""

from collections import Counter
from collections.abc import Iterable, Iterator

from attrs import frozen

from evalhawk_sdk import inert

from ._rows import Judged, JudgedRow

_MOST_VALUES = 200  # that are counted for one column
_FACETS = ("outcome", "judge", "criterion", "dataset")


@frozen(kw_only=True)
class RowFilter:
    """An empty field allows everything. Outcome, judge and criterion must fit one same verdict."""

    outcome: str = ""
    judge: str = ""
    criterion: str = ""
    dataset: str = ""
    column: str = ""
    value: str = ""  # of `column`
    search: str = ""  # words, all of which the row must hold in any letter case

    def verdicts(self, row: JudgedRow) -> list[Judged]:
        """Return the row's verdicts that fit. There are none when the row is filtered out."""
        fitting = [each for each in row.verdicts if self._fits(row, each)]
        return fitting if fitting and self._has_value(row) and self._has_words(row) else []

    def counts(self, rows: Iterable[JudgedRow]) -> tuple[int, dict[str, Counter[str]]]:
        """Count the rows that fit, and those that would for each other choice of one field."""
        total, found = 0, {name: Counter[str]() for name in (*_FACETS, "value")}
        for row in filter(self._has_words, rows):
            has_value = self._has_value(row)
            if any(self._fits(row, each) for each in row.verdicts):
                total += has_value
                values = found["value"]
                for value in row.cells.get(self.column.casefold(), ()):
                    if value in values or len(values) < _MOST_VALUES or value == self.value:
                        values[value] += 1
            for name in _FACETS if has_value else ():
                found[name].update(set(self._choices(row, name)))
        return total, found

    def _choices(self, row: JudgedRow, name: str) -> Iterator[str]:
        for each in row.verdicts:
            if self._fits(row, each, but=name):
                yield from facets(row, each)[name]

    def _fits(self, row: JudgedRow, verdict: Judged, but: str = "") -> bool:
        return bool(verdict.outcomes) and all(
            name == but or not (wanted := getattr(self, name)) or wanted in values
            for name, values in facets(row, verdict).items()
        )

    def _has_value(self, row: JudgedRow) -> bool:
        return not self.value or self.value in row.cells.get(self.column.casefold(), ())

    def _has_words(self, row: JudgedRow) -> bool:
        words = self.search.lower().split()
        text = inert("\n".join(row.texts())).lower() if words else ""
        return all(word in text for word in words)


def facets(row: JudgedRow, verdict: Judged) -> dict[str, tuple[str, ...]]:
    values = verdict.outcomes, (verdict.judge,), (verdict.criterion.name,), (row.dataset,)
    return dict(zip(_FACETS, values, strict=True))
