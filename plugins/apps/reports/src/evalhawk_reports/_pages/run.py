"""The page of one run."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial

from evalhawk import Run, Summary
from evalhawk.internal import Threshold, headline, robustness, spending_sentence
from evalhawk_analysis.internal import CategoryMapping
from evalhawk_kernel import InputError
from evalhawk_sdk.internal.measuring.observations import has_scores

from .._choosing import are_current
from .._rows import column_names, judged_rows
from .._themes import THEME_COLUMN, load_themes
from .boards import board
from .categories import category_scores
from .causes import causes
from .findings import SHARE, findings
from .listing import listing
from .overview import overview
from .rendering import render
from .served import Served
from .views import views


def report_html(
    run: Run,
    summary: Summary | None = None,
    *,
    links: Mapping[str, str] | None = None,
    mapping: CategoryMapping = None,
    column: str | None = None,
) -> str:
    """Return a run's report as one self-contained page. Its workspace must be open.

    `summary` is the run's own, at another threshold or with slices. `links` maps titles to
    addresses, for the top of the page. `mapping` and `column` are as in `categories`.
    """
    return report_page(run, summary or run.summary(), links or {}, mapping=mapping, column=column)


def report_page(
    run: Run,
    summary: Summary,
    links: Mapping[str, str],
    served: Served | None = None,
    *,
    mapping: CategoryMapping = None,
    column: str | None = None,
) -> str:
    if summary.run != run.name or len(summary.results) != len(run.sheets):
        raise InputError(f"The summary of '{summary.run}' does not fit the run '{run.name}'.")
    of_app = bool(run.targets)
    rows = {
        (s.dataset, s.criterion.name, s.judge): Threshold(r.threshold, r.at_fpr)
        .read(s)
        .observations
        for s, r in zip(run.sheets, summary.results, strict=True)
    }
    thresholds = [result.threshold for result in summary.results]
    boards = [board(leaderboard, rows) for leaderboard in summary.leaderboards]
    themes, columns = load_themes(run), column_names([run])
    return render(
        "run.html",
        served,
        run=run,
        summary=summary,
        started=f"{datetime.fromisoformat(run.started).astimezone(UTC):%Y-%m-%d %H:%M} UTC",
        described=run.to_dict(),
        columns=columns,
        views=[] if served else views(run, summary, rows, columns),
        has_scores=any(map(has_scores, rows.values())),
        overview=overview(summary),
        boards=boards,
        category_scores=category_scores(run, summary, rows, mapping, column),
        conclusions=[(each.leaderboard, findings(each, of_app)) for each in boards],
        causes=[c for two in zip(run.sheets, summary.results, strict=True) for c in causes(*two)],
        listing=None if served else listing(partial(judged_rows, run, thresholds)),
        spending=spending_sentence(summary.spent),
        headline=headline,
        robustness=robustness,
        links=links,
        share=SHARE,
        themes=themes,
        themes_are_current=themes and are_current(themes, run, summary),
        theme_column=THEME_COLUMN,
    )
