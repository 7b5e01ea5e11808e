"""What the browser is told of a row. Nothing else about it may leave the server."""

from typing import Any

from evalhawk_reports.internal import case_html

from .draw import SYSTEM_ROLES, Shown


def blind(shown: Shown, *, hide_system: bool) -> dict[str, Any]:
    """Leave out ids, columns and file names too: they often give a label or a version away."""
    html = case_html(
        shown.case,
        lambda image: f"images/{image.sha256}",
        hide=("metadata",),
        hide_roles=SYSTEM_ROLES if hide_system else (),
    )
    return {"html": html, "unanswered": shown.unanswered}
