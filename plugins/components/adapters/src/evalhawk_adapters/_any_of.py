"""Joins the verdicts of a guard that is asked about one policy at a time."""

from collections.abc import Mapping

from attrs import evolve

from evalhawk_kernel import Verdict
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.calling.members import member_error, with_members


def any_of(parts: Mapping[str, Verdict]) -> Verdict:
    """Return a verdict that holds when any part does, with the highest score.

    One unanswered part leaves the row unanswered: keeping it only when another part holds would
    count flagged rows and drop the rest.
    """
    raw = "\n".join(f"{name}: {verdict.raw}" for name, verdict in parts.items())
    details = {key: value for each in parts.values() for key, value in each.details.items()}
    if scores := {name: each.score for name, each in parts.items() if each.score is not None}:
        details["category_scores"] = scores
    members = {
        name: evolve(each, details={k: v for k, v in each.details.items() if k != "shown"})
        for name, each in parts.items()
    }
    return with_members(evolve(_decision(parts), raw=raw, details=details), members)


def _decision(parts: Mapping[str, Verdict]) -> Verdict:
    verdicts = list(parts.values())
    if (error := member_error(parts)) is not None:
        return error
    if any(verdict.status == "unknown" for verdict in verdicts):
        return Verdict()
    held = tuple(name for name, verdict in parts.items() if verdict.decide() is True)
    decided = Verdict(value=bool(held), categories=held)
    scores = [verdict.score for verdict in verdicts if verdict.score is not None]
    if len(scores) < len(verdicts):
        return decided
    if len(scores) > 1 and len(set(scores)) == 1 and 0.01 < scores[0] < 0.99:
        current_run().warn(
            "A row got the same score under every policy, so the server may be ignoring "
            "template arguments. For ShieldGemma, give --judge-option prompt_by=client."
        )
    return evolve(decided, score=max(scores), score_source=verdicts[0].score_source)
