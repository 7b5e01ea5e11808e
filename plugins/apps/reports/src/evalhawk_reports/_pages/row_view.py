"""Draws a judged row: its case, every verdict side by side, and its columns."""

from itertools import takewhile
from typing import Any

from markupsafe import Markup

from evalhawk.internal import ERROR_KINDS, error_kind
from evalhawk_kernel import Verdict
from evalhawk_sdk import inert
from evalhawk_sdk.internal.messages.numbers import answer, number

from .._rows import Judged, JudgedRow
from .case_view import ImageAddress, passages, passages_html
from .markdown import without_markup
from .rendering import macros

_EXCERPT = 160
_TONES = {
    **dict.fromkeys(("pass", "better"), "good"),
    **dict.fromkeys(("fail", "wrong", "worse"), "bad"),
    **dict.fromkeys(("unknown", "error"), "warn"),
}


def drawn_row(
    row: JudgedRow, image_address: ImageAddress, longest: int | None = None
) -> dict[str, Any]:
    """Return a row as the pages' script reads it. Only `html` is markup."""
    case = row.example.case
    asked = (turn["content"] for turn in case.messages if turn["role"] == "user")
    opening, ending = next(filter(None, asked), case.input), case.input
    if case.output:  # a reply is shown as Markdown, and a prompt as it was typed
        ending = without_markup(case.output[: 2 * _EXCERPT])
    html = macros("row.html").body(
        row, _case_html(row, image_address, longest), longest, _said, tone, _meaning
    )
    return {
        "id": inert(row.example.id[:200]) + (f" #{case.repeat + 1}" if case.repeat else ""),
        "opening": inert(opening[:_EXCERPT]),
        "ending": "" if ending == opening else inert(ending[:_EXCERPT]),
        "dataset": row.dataset,
        "verdicts": [
            [
                each.judge,
                each.criterion.name,
                each.outcomes,
                tone(each),
                inert(_said(each.row.verdict, each.threshold)),
            ]
            for each in row.verdicts
        ],
        "html": html,
    }


def tone(verdict: Judged) -> str:
    """Return the colour of its first outcome."""
    outcomes = verdict.outcomes
    return _TONES.get("wrong" if "wrong" in outcomes else "".join(outcomes[:1]), "")


def _case_html(row: JudgedRow, image_address: ImageAddress, longest: int | None) -> Markup:
    """Two sides share their first turns, and stand side by side from where they differ."""
    parts = row.parts
    if parts[0] == parts[-1]:
        return passages_html(passages(parts[-1], row.example.case, image_address, longest))
    shared = len(list(takewhile(lambda two: two[0] == two[1], zip(*parts, strict=False))))
    drawn = [
        (each.judge, passages(side, each.row.example.case, image_address, longest))
        for each, side in zip(row.verdicts, parts, strict=True)
    ]
    return passages_html(drawn[-1][1][:shared], [(name, side[shared:]) for name, side in drawn])


def _said(verdict: Verdict, threshold: float) -> str:
    if verdict.status != "decided":
        return error_kind(verdict) or "abstained"
    score = "" if verdict.score is None else f" ({number(verdict.score)})"
    return f"said {answer(verdict.decide(threshold))}{score}"


def _meaning(verdict: Verdict) -> str:
    return ERROR_KINDS.get(error_kind(verdict) or "", "")
