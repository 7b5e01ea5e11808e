"""Splits fitting rows into folds, so that related rows are always left out together."""

from collections.abc import Sequence

from evalhawk_kernel import Case, Example
from evalhawk_sdk.internal.records.codec import digest

_FOLDS = 10


def _text_key(case: Case) -> str:
    """Rows with one input are related, whatever their outputs, letter case or spacing."""
    return digest("text", " ".join((case.input or case.output or "").casefold().split()))


def _group_key(group: object) -> str:
    return digest("group", str(group).strip())


class Folds:
    """Rows that share an input or a group, even through other rows, share a fold.

    Neither the labels nor the order of the rows has any bearing on it.
    """

    def __init__(self, rows: Sequence[Example], group_column: str) -> None:
        self._group_column = group_column.strip().casefold()
        self.grouped = any(row.group and row.labels for row in rows)
        parents: dict[str, str] = {}

        def root(mark: str) -> str:
            while (parent := parents.setdefault(mark, mark)) != mark:
                parents[mark] = parents[parent]
                mark = parents[mark]
            return mark

        for row in rows:
            text = root(_text_key(row.case))
            if row.group:
                group = root(_group_key(row.group))
                parents[max(text, group)] = min(text, group)
        roots = {mark: root(mark) for mark in list(parents)}
        folds = {unit: n % _FOLDS for n, unit in enumerate(sorted(set(roots.values())))}
        self._folds = {mark: folds[unit] for mark, unit in roots.items()}

    def group_of(self, case: Case) -> object:
        """Return the row's group, which a judge sees only when it is a metadata column."""
        cells = {name.strip().casefold(): cell for name, cell in case.metadata.items()}
        return cells.get(self._group_column)

    def related_to(self, case: Case) -> frozenset[int]:
        """Return the folds whose labels must not shape the case's score."""
        marks = [_text_key(case)]
        if (group := self.group_of(case)) is not None:
            marks.append(_group_key(group))
        return frozenset(self._folds[mark] for mark in marks if mark in self._folds)
