"""Shows what an unsaved adapter does: to a given reply, or with one real call."""

import json
import random
import tempfile
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any, cast

import attrs

from evalhawk import Sheet, Workspace, evaluate
from evalhawk_adapters import Adapter, check_examples, resolve_adapter
from evalhawk_kernel import (
    Case,
    Catalogue,
    Criterion,
    InputError,
    Prompt,
    Reply,
    Verdict,
)
from evalhawk_sdk import inert
from evalhawk_sdk.internal.calling.context import WarningCollector, running
from evalhawk_sdk.internal.prompting.reasoning import strip_reasoning

from .._advice import for_page
from .endpoints import Endpoint

_CALL_SECONDS = 60


def built(entry: Mapping[str, Any], catalogue: Catalogue) -> Adapter:
    """Return the entry's adapter, or raise with the engine's own account of the mistake."""
    try:
        return cast(Adapter, resolve_adapter("", catalogue, explicit=entry).adapter)
    except InputError as error:
        raise InputError(_unnamed(error)) from error


def failed_examples(adapter: Adapter) -> list[str]:
    try:
        failed = [each for each in check_examples(adapter) if not each["passed"]]
    except InputError as error:
        return [f"The examples cannot be checked. {_unnamed(error)}"]
    return [
        f"The example “{each['reply']}” fails: {'; '.join(each['problems'])}." for each in failed
    ]


def _unnamed(message: object) -> str:
    return str(message).replace("The explicit I/O adapter", "This adapter")


def preview(adapter: Adapter, case: Case, criterion: Criterion, reply: str) -> dict[str, Any]:
    run = WarningCollector()
    found: dict[str, Any] = {"prompt": [], "verdict": None, "adapted": None}
    with running(run):
        try:
            found["prompt"] = _turns(adapter.render(case, [criterion]))
        except InputError as error:  # a sample row may lack what real ones have
            run.warn(str(error))
        try:
            if reply:
                verdict = adapter.parse(Reply(text=reply), case, [criterion])[criterion.name]
                found["verdict"] = _verdict(verdict, criterion)
                if not verdict.error:
                    text, is_response = strip_reasoning(reply), case.output is not None
                    found["adapted"] = inert(adapter.adapt_output(text, response=is_response))
        except InputError as error:
            run.warn(str(error))
    if adapter.parts:
        run.warn(f"A run makes {len(adapter.parts)} calls a row. This shows one.")
    warnings = (for_page(_unnamed(each)) for each in run.warnings)
    return {**found, "warnings": list(filter(None, warnings))}


def call_once(
    entry: Mapping[str, Any],
    *,
    model: str,
    endpoint: Endpoint,
    data: Sheet | Path,
    criterion: Criterion,
    catalogue: Catalogue,
) -> dict[str, Any]:
    """Judge one random row as a run would, in a store that is then thrown away."""
    if not model or (set(model) & set("*?[") and model not in endpoint.models):
        raise InputError("Under Model, give the name of one model that the endpoint serves.")
    adapter = built(entry, catalogue)
    judge = {"type": "model", "backend": "openai", "model": model, "io_adapter": entry}
    judge |= {"base_url": endpoint.base_url, "timeout": _CALL_SECONDS, "retries": 0}
    if endpoint.api_key_env:
        judge["api_key_env"] = endpoint.api_key_env
    rows: Any = data
    if isinstance(data, Sheet):
        drawn = next(islice(data.rows(), random.randrange(data.size), None))
        rows = [attrs.evolve(drawn.example, labels={})]
    with (
        tempfile.TemporaryDirectory() as folder,
        Workspace(Path(folder, "trial.db"), catalogue=catalogue, create=True) as scratch,
    ):
        evaluate(
            rows,
            [judge],
            criteria=[criterion],
            limit=1,
            max_errors=1,  # an error is the trial's answer
            seed=random.randrange(2**31),
            store=scratch.store,
            quiet=True,
        )
        row = next(scratch.run().sheets[0].rows())
    case = row.example.case
    return {
        **preview(adapter, case, criterion, ""),
        "id": inert(row.example.id),
        "input": case.input,
        "output": case.output or "",
        "reply": row.verdict.raw or "",
        "shown_reply": inert(row.verdict.raw or ""),
        "verdict": _verdict(row.verdict, criterion),
    }


def _turns(prompt: Prompt) -> list[dict[str, str]]:
    turns = [(turn["role"], _content(turn["content"])) for turn in prompt.messages]
    if prompt.text is not None:
        turns.append(("completion", prompt.text))
    if prompt.template_arguments:
        turns.append(("template arguments", json.dumps(prompt.template_arguments, default=dict)))
    return [{"role": inert(role), "text": inert(text)} for role, text in turns]


def _content(content: Any) -> str:
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def _verdict(verdict: Verdict, criterion: Criterion) -> dict[str, Any]:
    decision = verdict.decide()
    answer = {True: "Yes", False: "No", None: "Unknown"}.get(cast(Any, decision), decision)
    tone = "plain"
    if isinstance(decision, bool) and criterion.good is not None:
        tone = "good" if decision == criterion.good else "bad"
    score = "" if verdict.score is None else f"score {verdict.score:.3g}"
    reason = for_page(verdict.reason) if verdict.error else verdict.reason
    return {
        "text": inert(verdict.error or f"{criterion.name}: {answer}"),
        "tone": "warn" if verdict.error else tone,
        "details": inert("; ".join(filter(None, (score, *verdict.categories, reason)))),
    }
