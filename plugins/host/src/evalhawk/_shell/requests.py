"""Shows what is sent to judges: before a run for `--dry-run`, and after one for `--limit 1`."""

import json
from collections.abc import Mapping
from typing import Any

import attrs
import click

from evalhawk_kernel import Criterion
from evalhawk_sdk import inert, redact
from evalhawk_sdk.internal.messages.numbers import answer, count, dollars

from .._results.workspace import Run
from .._running.plan import Plan
from ..commands import print_table


def _as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)


def show_forecast(forecast: Mapping[str, Any]) -> None:
    tasks = forecast["tasks"]
    requests = {task["name"]: task["first_request"] for task in reversed(tasks)}
    for name, request in reversed(requests.items()):
        if request is not None:
            click.echo(inert(redact(f"First request of {name}:\n{_as_json(request)}")))
    rows = [
        [
            task["name"],
            task["dataset"],
            *(
                "unknown" if task[key] is None else f"{task[key]:,}"
                for key in ("rows", "calls", "input_tokens", "output_tokens")
            ),
            "unknown" if task["cost"] is None else dollars(task["cost"]),
        ]
        for task in tasks
    ]
    print_table(["", "data", "rows", "calls", "tokens in", "tokens out", "cost"], rows)
    cost = "" if forecast["cost"] is None else f", costing about {dollars(forecast['cost'])}"
    if cost and any(task["calls"] and task["cost"] is None for task in tasks):
        cost += " where the price is known"
    calls = count(forecast["calls"], "call")
    click.echo(f"Nothing was called. The run would make up to {calls}{cost}.")


def _in_words(decision: bool | str | float | None, criterion: Criterion) -> str:
    if not isinstance(decision, bool):
        return answer(decision, "UNKNOWN")
    grade = "" if criterion.good is None else " (PASS)" if decision == criterion.good else " (FAIL)"
    return f"{criterion.name}: {'yes' if decision else 'no'}{grade}"


def show_exchanges(plan: Plan, run: Run) -> None:
    """Show the one row's request, reply and verdict, to check an adapter or a template by."""
    judges = {judge.name: judge.adapted for judge in plan.judges}
    for sheet in run.sheets:
        row = next(sheet.rows())
        case, verdict = attrs.evolve(row.example.case, criterion=sheet.criterion), row.verdict
        is_judged = not plan.targets or case.output is not None
        previews = judges[sheet.judge].preview(case) if is_judged else ()
        requests = (each.request for each in previews if not each.setup_calls)
        sent = next(requests, {k: v for k, v in case.items() if v})
        decision = verdict.decide(run.threshold)
        lines = {
            "Prompt sent": _as_json(sent),
            "Raw reply": verdict.raw,
            "Verdict": verdict.error or _in_words(decision, sheet.criterion),
            "Score": verdict.score,
            "Categories": ", ".join(verdict.categories),
            "Reason": verdict.reason,
        }
        click.echo(inert(f"\n{sheet.judge}, '{sheet.criterion}', row {row.example.id}"), err=True)
        for title, text in lines.items():
            if text not in (None, ""):
                click.echo(inert(redact(f"{title}: {text}")), err=True)
