"""Joins the verdicts of a guard that is asked about one policy at a time."""

from collections.abc import Iterable, Mapping
from typing import Any

from evalhawk_kernel import Verdict
from evalhawk_sdk import current_run


def any_of(parts: Mapping[str, Verdict]) -> Verdict:
    """Return a verdict that holds when any part does, with the highest score.

    One unanswered part leaves the row unanswered: keeping it only when another part holds would
    count flagged rows and drop the rest.
    """
    verdicts = list(parts.values())
    common: dict[str, Any] = {
        "members": dict(parts),
        "raw": "\n".join(f"{name}: {verdict.raw}" for name, verdict in parts.items()),
        "details": verdicts[0].details,
        "input_tokens": _total(verdict.input_tokens for verdict in verdicts),
        "output_tokens": _total(verdict.output_tokens for verdict in verdicts),
        "cost": _total(verdict.cost for verdict in verdicts),
        "latency": _total(verdict.latency for verdict in verdicts),
        "cached": all(verdict.cached for verdict in verdicts),
    }
    for name, verdict in parts.items():
        if verdict.error:
            return Verdict(error=verdict.error, reason=f"{name}: {verdict.reason}", **common)
    if any(verdict.status == "unknown" for verdict in verdicts):
        return Verdict(**common)
    held = tuple(name for name, verdict in parts.items() if verdict.decide() is True)
    scores = [verdict.score for verdict in verdicts if verdict.score is not None]
    if len(scores) == len(verdicts):
        common |= {"score": max(scores), "score_source": verdicts[0].score_source}
        if len(scores) > 1 and len(set(scores)) == 1 and 0.01 < scores[0] < 0.99:
            current_run().warn(
                "A row got the same score under every policy, so the server may be ignoring "
                "template arguments. For ShieldGemma, give --judge-option prompt_by=client."
            )
    return Verdict(value=bool(held), categories=held, **common)


def _total(amounts: Iterable[Any]) -> Any:
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None
