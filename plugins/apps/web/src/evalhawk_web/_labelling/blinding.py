"""What the browser is told of a row. Nothing else about it may leave the server."""

from typing import Any

from evalhawk_sdk import inert
from evalhawk_sdk.internal.records.parts import case_parts

from .draw import SYSTEM_ROLES, Shown


def blind(shown: Shown, *, hide_system: bool) -> dict[str, Any]:
    """Leave out ids, columns and file names too: they often give a label or a version away."""
    case = shown.case
    turns = [turn for turn in case.messages if not (hide_system and turn["role"] in SYSTEM_ROLES)]
    return {
        "turns": [{"role": inert(turn["role"]), "text": inert(turn["content"])} for turn in turns],
        "has_output": case.output is not None,
        "unanswered": shown.unanswered,
        "images": [each.sha256 for each in case.attachments if each.modality == "image"],
        "material": [
            {"title": part.title, "text": inert(part.text)}
            for part in case_parts(case, hide=("metadata", "messages", "input", "output"))
        ],
    }
