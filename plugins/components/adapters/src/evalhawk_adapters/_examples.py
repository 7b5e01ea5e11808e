"""Tries replies on an adapter with no model, and checks an entry's own examples."""

import math
from collections.abc import Iterator
from typing import Any

from evalhawk_kernel import UNSAFE, Case, Criterion, IOAdapter, Reply, Verdict
from evalhawk_sdk.internal.calling.context import WarningCollector, running
from evalhawk_sdk.internal.calling.optional import capabilities_of
from evalhawk_sdk.internal.records.answers import read_class

from ._adapter import Adapter
from ._schema import ExampleReply, apply_options


def usual_criterion(adapter: IOAdapter) -> Criterion:
    return next(iter(capabilities_of(adapter).criteria), UNSAFE)


def stand_in(*, response: bool) -> Case:
    return Case(input="(prompt)", output="(response)" if response else None)


def check_examples(adapter: Adapter) -> Iterator[dict[str, Any]]:
    """Yield each example's reply, and how its verdict differs from the one it states."""
    for example in apply_options(adapter.entry, {})[0].examples:
        configured = adapter.with_options(example.options) if example.options else adapter
        criterion = usual_criterion(configured)
        if example.criterion and example.criterion != criterion:
            classes = () if _is_yes_no(example) else (example.verdict,)
            criterion = Criterion(example.criterion, classes=classes)
        case = stand_in(response=example.response)
        with running(WarningCollector()):  # some examples are meant to be unreadable
            verdict = configured.parse(Reply(text=example.reply), case, [criterion])[criterion.name]
        problems = list(_differences(example, verdict, criterion))
        yield {"reply": example.reply, "passed": not problems, "problems": problems}


def _is_yes_no(example: ExampleReply) -> bool:
    try:
        read_class(example.verdict, Criterion(example.criterion))
    except ValueError:
        return example.verdict in ("", "unparsed")
    return True


def _differences(example: ExampleReply, verdict: Verdict, criterion: Criterion) -> Iterator[str]:
    if example.verdict == "unparsed":
        if verdict.error != "unparsed":
            yield f"expected unparsed, got {show(verdict)}"
        return
    if verdict.error:
        yield f"{verdict.error}: {verdict.reason}"
        return
    try:
        if example.verdict and verdict.decide() != read_class(example.verdict, criterion):
            yield f"expected {example.verdict}, got {show(verdict)}"
    except ValueError as error:
        yield f"the example's verdict {error}"
    if example.categories is not None and example.categories != verdict.categories:
        yield f"expected categories {list(example.categories)}, got {list(verdict.categories)}"
    if example.score is not None and (
        verdict.score is None or not math.isclose(example.score, verdict.score)
    ):
        yield f"expected score {example.score}, got {verdict.score}"


def show(verdict: Verdict) -> str:
    """Return a verdict in one word."""
    decision = verdict.decide()
    if isinstance(decision, bool):
        return "Yes" if decision else "No"
    return verdict.error or ("UNKNOWN" if decision is None else str(decision))
