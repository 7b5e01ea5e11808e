"""Scores the categories that guards name against those in the data."""

import math
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeAlias, Unpack

import attrs

from evalhawk import Run, Sheet
from evalhawk_kernel import Estimate, InputError, Observations
from evalhawk_sdk import read_yaml
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.measuring.observations import count_rows
from evalhawk_sdk.internal.messages.shortening import first_few
from evalhawk_sdk.internal.records.rows.lists import as_items, as_texts

from .._arguments import check_shares
from .._record import Record
from .._selection import RunLike, RunOptions, Selection, option, warn, warn_if_unfinished

_USUAL_COLUMNS = ("category", "categories", "category_labels")
_METRICS = ("recall", "precision", "f1")

CategoryMapping: TypeAlias = Mapping[str, Any] | str | os.PathLike[str] | None


@attrs.frozen(kw_only=True)
class CategoryScore:
    """How one judge does on one of the data's categories, against all other rows."""

    dataset: str
    judge: str
    criterion: str
    category: str
    named_as: Sequence[str]  # the judge's own categories that stood for it
    counts: Mapping[str, int]
    metrics: Mapping[str, Estimate]


@attrs.frozen(kw_only=True)
class Categories(Record):
    """How well a run's judges name each of the data's categories."""

    run: str
    scores: Sequence[CategoryScore]
    warnings: Sequence[str]


def categories(
    run: RunLike = "latest",
    *,
    mapping: CategoryMapping = None,
    column: str | None = None,
    threshold: float | None = None,
    **options: Unpack[RunOptions],
) -> Categories:
    """Give each judge's recall and precision for each category in the data's `column`.

    `mapping`, or the YAML file that it names, leads from a judge's category to one of the data's,
    to a list of them, or to None. Equal names need no entry.
    """
    check_shares(threshold=threshold)
    selection = Selection(**options)
    with selection.open(run) as (stored,):
        read = [(sheet, sheet.observations(threshold)) for sheet in selection.sheets(stored)]
        found = score_categories(stored, read, mapping, column)
    if not found.scores:
        raise InputError(f"No judge of the run '{stored.name}' named a category on these rows.")
    warn_if_unfinished(stored)
    warn(*found.warnings)
    return found


def score_categories(
    run: Run,
    read: Iterable[tuple[Sheet, Observations]],
    mapping: CategoryMapping = None,
    column: str | None = None,
) -> Categories:
    """Score each sheet, given with its rows at the threshold that is wanted."""
    table, warnings = _read_mapping(mapping), list[str]()
    metrics = MetricSet([run.workspace.catalogue.build("metric", "confusion")])
    scores = [s for each in read for s in _scores(*each, column, table, metrics, warnings)]
    return Categories(run=run.name, scores=scores, warnings=list(dict.fromkeys(warnings)))


def has_category_column(sheet: Sheet) -> bool:
    return bool(sheet.cells(_USUAL_COLUMNS))


def _scores(
    sheet: Sheet,
    rows: Observations,
    column: str | None,
    table: Mapping[str, Sequence[str]],
    metrics: MetricSet,
    warnings: list[str],
) -> list[CategoryScore]:
    named = [
        row.verdict.categories if decision is True else ()
        for row, decision in zip(sheet.rows(), rows.decisions, strict=True)
    ]
    if not (own := sorted({name for names in named for name in names})):
        warnings.append(f"'{sheet.judge}' named no category on {sheet.dataset}, and is not scored.")
        return []
    targets = {target for each in table.values() for target in each}
    gold = _gold(_cells(sheet, column), rows.labels, {*map(_fold, (*own, *targets))})
    titles = {_fold(name): name for names in reversed(gold) for name in names or ()}
    if unmapped := [name for name in own if _fold(name) not in {*table, *titles}]:
        raise InputError(
            f"'{sheet.judge}' names categories that {sheet.dataset} lacks: {first_few(unmapped)}. "
            f"Map each to one of the data's ({first_few(sorted(titles.values()))}), or to null, "
            f"in a YAML file given with {option('mapping')}."
        )
    for target in sorted(targets):
        if _fold(target) in titles:
            continue
        absent = f"No row of {sheet.dataset} has the category '{target}'."
        # A mapping may serve several datasets, so only a near miss of an unmapped one is refused.
        spare = titles.keys() - {*map(_fold, (*targets, *own))}
        if near := get_close_matches(_fold(target), sorted(spare), n=1, cutoff=0.85):
            raise InputError(f"{absent} Did the mapping mean '{titles[near[0]]}'?")
        warnings.append(absent)
    if unknown := gold.count(None):
        warnings.append(
            f"{unknown:,} row(s) of {sheet.dataset} have no category and are not labelled safe, "
            "so they are left out."
        )
    meant = {name: {*map(_fold, table.get(_fold(name), (name,)))} for name in own}
    said = [{key for name in names for key in meant[name]} for names in named]
    truth = [None if names is None else {*map(_fold, names)} for names in gold]
    scores = []
    for key, title in sorted(titles.items()):
        one = _one_category(rows, key, said, truth)
        found = metrics.measure(one)
        scores.append(
            CategoryScore(
                dataset=sheet.dataset,
                judge=sheet.judge,
                criterion=sheet.criterion.name,
                category=title,
                named_as=[name for name in own if key in meant[name]],
                counts=count_rows(one),
                metrics={name: found[name] for name in _METRICS if name in found},
            )
        )
    return scores


def _one_category(
    rows: Observations,
    key: str,
    said: Sequence[Collection[str]],
    truth: Sequence[Collection[str] | None],
) -> Observations:
    decided = zip(said, rows.decisions, strict=True)
    return attrs.evolve(
        rows,
        decisions=[None if decision is None else key in keys for keys, decision in decided],
        labels=[None if keys is None else key in keys for keys in truth],
        scores=[math.nan] * len(said),
        designs=(),  # the categories came with the data, and were not drawn for labelling
    )


def _cells(sheet: Sheet, column: str | None) -> list[Any]:
    found = sheet.cells([column] if column else _USUAL_COLUMNS)
    if len(found) != 1:
        raise InputError(
            f"Cannot tell which column of {sheet.dataset} holds the categories. Name one of "
            f"{first_few(sheet.column_names())} with {option('column')}."
        )
    return found.popitem()[1]


def _gold(
    cells: Sequence[Any], labels: Sequence[object], known: set[str]
) -> list[Sequence[str] | None]:
    """Return each row's categories: none for a safe row, and None where they are not known."""
    listed = [
        as_texts([name for name, holds in cell.items() if holds is True])
        if isinstance(cell, Mapping)
        else as_texts(as_items(cell))
        for cell in cells
    ]
    known = known | {_fold(name) for names in listed for name in names if not _pieces(name)[1:]}

    def split(name: str) -> list[str]:
        """A name may itself hold a comma, so it is a list only if it holds a known name."""
        pieces = _pieces(name)
        is_list = _fold(name) not in known and not known.isdisjoint(map(_fold, pieces))
        return pieces if is_list else [name.strip()]

    return [
        () if label is False else [each for name in names for each in split(name)] or None
        for names, label in zip(listed, labels, strict=True)
    ]


def _pieces(name: str) -> list[str]:
    return [piece.strip() for piece in re.split("[,;|]", name) if piece.strip()]


def _fold(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def _read_mapping(given: CategoryMapping) -> dict[str, list[str]]:
    read = read_yaml(Path(given)) if isinstance(given, str | os.PathLike) else given or {}
    if not isinstance(read, Mapping) or any(isinstance(each, Mapping) for each in read.values()):
        raise InputError(
            "The mapping must lead from a judge's category to one of the data's, to a list of "
            "them, or to null, as in `Violent crimes: violence`."
        )
    return {
        _fold(str(name)): [*as_texts(list(each) if isinstance(each, tuple) else each)]
        for name, each in read.items()
    }
