"""Scores each guard's categories for a run's page."""

from collections.abc import Mapping

from evalhawk import Run, Summary
from evalhawk_analysis import Categories
from evalhawk_analysis.internal import CategoryMapping, has_category_column, score_categories
from evalhawk_kernel import InputError, Observations

_Key = tuple[str, str, str]  # a dataset, a criterion and a judge


def category_scores(
    run: Run,
    summary: Summary,
    rows: Mapping[_Key, Observations],
    mapping: CategoryMapping,
    column: str | None,
) -> dict[_Key, Categories]:
    """Unless the user asked for them, names that need a mapping give a note, not an error."""
    found: dict[_Key, Categories] = {}
    is_asked = mapping is not None or column is not None
    for sheet, result in zip(run.sheets, summary.results, strict=True):
        if result.categories and (is_asked or has_category_column(sheet)):
            key = sheet.dataset, sheet.criterion.name, sheet.judge
            try:
                found[key] = score_categories(run, [(sheet, rows[key])], mapping, column)
            except InputError as error:
                if is_asked:
                    raise
                found[key] = Categories(run=run.name, scores=(), warnings=[str(error)])
    return found
