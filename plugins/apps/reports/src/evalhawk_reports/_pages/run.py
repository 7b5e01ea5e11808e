"""The page of one run."""

from collections.abc import Mapping
from datetime import UTC, datetime

from evalhawk import Run, Summary
from evalhawk.internal import headline
from evalhawk_kernel import InputError

from .boards import board
from .faults import faults
from .findings import SHARE, findings
from .rendering import render


def report_html(
    run: Run, summary: Summary | None = None, *, links: Mapping[str, str] | None = None
) -> str:
    """Return a run's report as one self-contained page. Its workspace must be open.

    `summary` is the run's own, at another threshold or with slices. `links` maps titles to
    addresses, for the top of the page.
    """
    summary = summary or run.summary()
    if summary.run != run.name or len(summary.results) != len(run.sheets):
        raise InputError(f"The summary of '{summary.run}' does not fit the run '{run.name}'.")
    measured = [
        (sheet, result, sheet.observations(summary.threshold))
        for sheet, result in zip(run.sheets, summary.results, strict=True)
    ]
    of_app = summary.target is not None
    rows = {(s.dataset, s.criterion.name, s.judge): seen for s, _, seen in measured}
    boards = [board(leaderboard, rows) for leaderboard in summary.leaderboards]
    return render(
        "run.html",
        run=run,
        summary=summary,
        started=f"{datetime.fromisoformat(run.started).astimezone(UTC):%Y-%m-%d %H:%M} UTC",
        rows=run.to_dict()["rows"],
        boards=boards,
        conclusions=[(each.leaderboard, findings(each, of_app)) for each in boards],
        faults=faults(measured, summary.threshold, of_app),
        headline=headline,
        share=SHARE,
        links=links or {},
    )
