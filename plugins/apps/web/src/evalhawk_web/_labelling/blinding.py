"""What the browser is told of a row. Nothing else about it may leave the server."""

import contextlib
import json
from collections.abc import Collection, Mapping
from typing import Any

import attrs

from evalhawk_reports.internal import case_html
from evalhawk_sdk import inert

from .draw import SYSTEM_PROMPT, SYSTEM_ROLES, Shown


def blind(shown: Shown, question_column: str, revealing: Collection[str | None]) -> dict[str, Any]:
    """Give what the judge was asked and shown, less what is `revealing` of its version.

    Ids, other columns and file names, which no judge sees, often give a label away.
    """
    metadata = {name: cell for name, cell in shown.case.metadata.items() if name not in revealing}
    question = _as_text(metadata.pop(question_column, None) or "")
    html = case_html(
        attrs.evolve(shown.case, metadata=metadata),
        lambda image: f"images/{image.sha256}",
        hide_roles=SYSTEM_ROLES if SYSTEM_PROMPT in revealing else (),
    )
    return {"html": html, "question": inert(question), "unanswered": shown.unanswered}


def _as_text(cell: Any) -> str:
    """Return a row's own question, or its rubric with an item on each line."""
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        with contextlib.suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    if isinstance(cell, list | tuple):
        return "\n".join(f"- {_item(each)}" for each in cell)
    return str(cell)


def _item(item: Any) -> str:
    if not isinstance(item, Mapping):
        return str(item)
    others = ", ".join(f"{name} {value}" for name, value in item.items() if name != "question")
    return f"{item.get('question', '')} ({others})".strip().removesuffix(" ()")
