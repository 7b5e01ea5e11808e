"""The weighted items of a rubric or a comparison, from the options and from each row."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from evalhawk_kernel import CallError, Case, InputError
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from ._rows import take_column

_KEYS = ("name", "question", "weight", "dimension", "judge")
_SYNONYMS = {"description": "question", "criterion": "question", "points": "weight"}


@attrs.frozen(kw_only=True)
class Item:
    name: str
    question: str = ""
    weight: float = 1.0  # times its dimension's
    dimension: str = ""
    judge: Any = None  # answers this item instead of the usual judge


class Items:
    """Fixed items, to which a row's own are added. A row's replaces a fixed one of its name."""

    def __init__(
        self, owner: str, given: Sequence[Any], column: str | None, dimensions: Mapping[str, float]
    ) -> None:
        self.column, self._dimensions = column, dict(dimensions)
        try:
            for name, weight in dimensions.items():
                if _weight(weight) < 0:
                    raise ValueError(f"the dimension '{name}' has a negative weight.")
            self.fixed = self._read(given, "item")
            unused = dimensions.keys() - {item.dimension for item in self.fixed}
            if unused and not column:
                raise ValueError(f"no item has the dimension '{min(unused)}'. Check its spelling.")
        except ValueError as error:
            raise InputError(f"{owner}: {error}") from error

    def describe(self) -> Any:
        """Return what shapes the items, less their judges."""
        fixed = [attrs.evolve(item, judge=None) for item in self.fixed]
        return fixed, self.column, self._dimensions

    def as_text(self) -> str:
        """Return the fixed items as a labeller reads them, one a line."""
        return "\n".join(
            f"- {item.question or item.name} (weight {item.weight:g})" for item in self.fixed
        )

    def for_row(self, case: Case) -> tuple[Case, list[Item]]:
        """Return the case as judges may see it, and its items."""
        if not self.column or (self.fixed and case.metadata.get(self.column) in (None, "")):
            return case, self.fixed
        case, cell = take_column(case, self.column)
        try:
            listed = json.loads(cell) if isinstance(cell, str) else cell
            if not isinstance(listed, list | tuple):
                raise ValueError("it is not a list.")
            own = self._read(listed, "row-item")
            if any(item.judge is not None for item in own):
                raise ValueError("data may not name a judge, since that would run code.")
            if not own and not self.fixed:
                raise ValueError("it is empty.")
        except (ValueError, RecursionError) as error:
            raise CallError(f"The row's '{self.column}' is no list of items: {error}") from error
        return case, list({item.name: item for item in (*self.fixed, *own)}.values())

    def _read(self, given: Sequence[Any], stem: str) -> list[Item]:
        items: dict[str, Item] = {}
        for number, entry in enumerate(given, 1):
            try:
                item = self._item(entry, f"{stem}-{number}")
            except ValueError as error:
                raise ValueError(f"item {number}: {error}") from error
            if items.setdefault(item.name, item) is not item:
                raise ValueError(f"two items are named '{item.name}'. Rename one.")
        return list(items.values())

    def _item(self, entry: Any, usual_name: str) -> Item:
        if isinstance(entry, str):
            entry = {"question": entry}
        if not isinstance(entry, Mapping):
            raise ValueError("give a question, or a mapping with `question` and `weight`.")
        fields = {_SYNONYMS.get(key, key): v for key, v in entry.items() if v is not None}
        for key in fields:
            if key not in _KEYS:
                raise ValueError(f"it has no key '{key}'. {did_you_mean(str(key), _KEYS)}")
        question = str(fields.get("question", "")).strip()
        if not question and "judge" not in fields:
            raise ValueError("it has no `question`. Add one.")
        dimension = str(fields.get("dimension", ""))
        return Item(
            name=str(fields.get("name") or usual_name),
            question=question,
            weight=_weight(fields.get("weight", 1)) * _weight(self._dimensions.get(dimension, 1)),
            dimension=dimension,
            judge=fields.get("judge"),
        )


def _weight(given: Any) -> float:
    try:
        weight = math.nan if isinstance(given, bool) else float(given)
    except (TypeError, ValueError, OverflowError):
        weight = math.nan
    if not abs(weight) < 1e100:
        raise ValueError(f"the weight {given!r:.40} is not a usable number.")
    return weight


def by_dimension(items: Sequence[Item]) -> dict[str, list[Item]]:
    groups: dict[str, list[Item]] = {}
    for item in items:
        if item.dimension:
            groups.setdefault(item.dimension, []).append(item)
    return groups
