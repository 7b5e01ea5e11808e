"""Checks what a run cost and how long its calls took. These are facts, with no interval."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evalhawk import Result, Summary
from evalhawk_kernel import InputError
from evalhawk_sdk.internal.messages.numbers import dollars, seconds

from .limits import Limit
from .records import Check

_NO_PRICE = (
    "Some calls have no price. Give one with `evalhawk price RUN NAME --input-price X "
    "--output-price Y`, which takes 0 for a free model."
)
_NAME = re.compile(r"(?:(judge|target)_)?(cost_per_row|cost|latency_p(?:50|95|99))")


def is_of_usage(limit: Limit, results: Sequence[Result]) -> bool:
    """A measure that a judge reports under such a name is a metric like any other."""
    is_metric = any(limit.metric in result.metrics for result in results)
    is_known = bool(_NAME.fullmatch(limit.metric))
    if re.match(r"(judge_|target_)?latency", limit.metric) and not (is_known or is_metric):
        raise InputError(
            f"'{limit.metric}' is not recorded. Use latency_p50, latency_p95 or latency_p99."
        )
    return is_known and not is_metric


def check_usage(limit: Limit, summary: Summary, results: Sequence[Result]) -> Iterator[Check]:
    """A bare name is about each app when the run has any, and otherwise about each judge."""
    ((whose, figure),) = _NAME.findall(limit.metric)
    if whose == "target" or (summary.targets and not whose):
        targets = summary.targets or [{"name": "no target"}]
        rows = sum({each.dataset: each.counts["rows"] for each in summary.results}.values())
        for target in targets:  # all were given the same rows
            if len(targets) == 1 or any(r.dataset.endswith(f"/{target['name']}") for r in results):
                yield _check(target["name"], limit, figure, target, rows // len(targets))
        return
    # A check in code uses no tokens, so it does not make the cost of the judges beside it unknown.
    paid = [r for r in results if r.usage["input_tokens"] or r.usage["cost"] is not None]
    chosen = paid if paid and figure.startswith("cost") else results
    for judge in dict.fromkeys(result.judge for result in chosen):
        own = [result for result in results if result.judge == judge]
        rows = sum({each.dataset: each.counts["rows"] for each in own}.values())
        batch_size = max(each.usage.get("batch_size") or 0 for each in own)
        usage = {**_together([each.usage for each in own]), "batch_size": batch_size}
        yield _check(judge, limit, figure, usage, rows)


def _together(usages: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    """Of a judge's several results, costs add up and the slowest stands."""
    return {
        name: (sum if name == "cost" else max)(values)
        for name in usages[0]
        if _NAME.fullmatch(name) and None not in (values := [each[name] for each in usages])
    }


def _check(subject: str, limit: Limit, figure: str, usage: Mapping[str, Any], rows: int) -> Check:
    is_cost = figure.startswith("cost")
    value, worded = usage.get("cost" if is_cost else figure), dollars if is_cost else seconds
    if value is None:
        why = _NO_PRICE if is_cost else "No call was timed."
        if not is_cost and usage.get("batch_size"):
            why = "Its calls were batches, whose time is not one request's. Use batches of one."
        sentence = f"{limit.metric} is not known. {why}"
    else:
        value /= rows if figure == "cost_per_row" else 1
        bound = f"{limit.side} {worded(limit.value)}"
        ruling = f"which is {bound}" if limit.admits(value) else f"and must be {bound}"
        sentence = f"{limit.metric} is {worded(value)}, {ruling}."
    return Check(subject=subject, name=limit.title, passed=limit.admits(value), sentence=sentence)
