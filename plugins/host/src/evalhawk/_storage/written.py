"""Keeps `${NAME}` as written in a run's record, and fills it in again where the value is needed."""

import json
from collections.abc import Mapping
from typing import Any

import attrs

from evalhawk_sdk import redact, without_secrets
from evalhawk_sdk.internal.messages.secrets import secrets_in, tag_of
from evalhawk_sdk.internal.messages.variables import as_written, expand

from .schema import RunRecord, SheetRecord


def with_variables(run: RunRecord, filled: Mapping[str, str]) -> RunRecord:
    """Return the record as it may be stored. `filled` maps settings as written to their text."""
    questions = [(each.criterion.question, each.judge_question) for each in run.sheets]
    if not filled and not secrets_in(json.dumps(questions)):
        return run
    used: dict[str, str] = {}

    def hidden(text: str) -> str:
        lines = f"\n{text.strip()}\n"  # a composed judge's question has a line for each member's
        for written, value in filled.items():
            if value.strip() and (part := f"\n{value.strip()}\n") in lines:
                lines = lines.replace(part, f"\n{written.strip()}\n")
        if (shown := redact(lines[1:-1])) == text.strip():
            return text
        used[shown] = tag_of(text.strip())
        return shown

    def sheet(each: SheetRecord) -> SheetRecord:
        question = hidden(each.criterion.question)
        own = each.judge_question and hidden(each.judge_question)
        if (question, own) == (each.criterion.question, each.judge_question):
            return each
        criterion = attrs.evolve(each.criterion, question=question)
        return attrs.evolve(each, criterion=criterion, judge_question=own, asked=each.question_key)

    sheets, metrics = tuple(map(sheet, run.sheets)), as_written(run.metrics)
    stored = repr(metrics)
    used |= {each: tag_of(text.strip()) for each, text in filled.items() if repr(each) in stored}
    if metrics != run.metrics:
        metrics = without_secrets(metrics)
    return attrs.evolve(run, sheets=sheets, metrics=metrics, filled={**run.filled, **used})


def filled_in(run: RunRecord, stored: Any) -> Any:
    """Return JSON-like data with the values that the run used. Raise LookupError if one is lost."""
    if isinstance(stored, Mapping):
        return {name: filled_in(run, item) for name, item in stored.items()}
    if isinstance(stored, list):
        return [filled_in(run, item) for item in stored]
    if not isinstance(stored, str) or stored not in run.filled:
        return stored
    if tag_of((text := expand(stored).text).strip()) != run.filled[stored]:
        raise LookupError(stored)
    return text


def question_for_labellers(run: RunRecord, sheet: SheetRecord) -> str:
    """Return the question that the judge was asked, as far as the variables still give it."""
    try:
        asked = filled_in(run, [sheet.criterion.question, sheet.judge_question])
    except LookupError:
        return sheet.question
    return redact("\n".join(dict.fromkeys(filter(None, asked)))) if sheet.asked else sheet.question
