"""Finds the rows worth reading, and the causes of errors, in one pass over each sheet."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import compress, islice

from attrs import define, frozen

from evalhawk import Result, Row, Sheet
from evalhawk.internal import error_kind
from evalhawk_kernel import Criterion, Observations, Verdict
from evalhawk_sdk.internal.messages.numbers import answer, number
from evalhawk_sdk.internal.records.parts import case_parts

from .._outcomes import ERROR_KINDS, grade, outcome
from .listing import Listed, Listing, fair_sample, listing, texts

_MOST_CAUSES = 5  # of each kind, for one result
_REASON_LENGTH = 300
_VARYING = re.compile(r"\d{4,}|\d+\.\d+|\b[0-9a-f-]{12,}\b|(?<!\w)'[^']*'|\"[^\"]*\"")
_SHOWN_APART = ("input", "output", "metadata")
_TONES = {"unknown": "warn", "error": "warn", "failing": "bad", "holds": ""}


@define(kw_only=True)
class Cause:
    result: Result
    kind: str
    reason: str
    row: str  # the id of the first
    count: int = 0

    @property
    def meaning(self) -> str:
        return ERROR_KINDS.get(self.kind, "")


@frozen(kw_only=True)
class Faults:
    listing: Listing
    causes: Sequence[Cause]
    lists_failing: bool


def faults(
    measured: Sequence[tuple[Sheet, Result, Observations]], threshold: float, of_app: bool
) -> Faults:
    positions: dict[tuple[int, str], list[int]] = defaultdict(list)
    for place, (_, result, seen) in enumerate(measured):
        graded = of_app or not result.is_mostly_labelled
        rows = zip(seen.statuses, seen.decisions, seen.labels, strict=True)
        for position, (status, decision, label) in enumerate(rows):
            kind = outcome(seen.criterion, status, decision, label)
            if kind in ("right", "unlabelled"):
                kind = _graded_kind(seen.criterion, decision) if graded or label is None else None
            if kind:
                positions[place, kind].append(position)
    wanted: list[dict[int, str]] = [{} for _ in measured]
    for (place, kind), kept in fair_sample(positions).items():
        wanted[place].update(dict.fromkeys(kept, kind))
    listed: list[Listed] = []
    causes: list[Cause] = []
    for place, source in enumerate(_sources([sheet for sheet, _, _ in measured])):
        sheet, result, _ = measured[place]
        found: dict[tuple[str, str], Cause] = {}
        last = max((*wanted[place], *positions.get((place, "error"), ())), default=-1)
        for position, row in enumerate(islice(sheet.rows(), last + 1)):
            if kind := wanted[place].get(position):
                listed.append(_listed(row, source, kind, threshold))
            if error := error_kind(row.verdict):
                reason = row.verdict.reason[:_REASON_LENGTH]
                cause = Cause(result=result, kind=error, reason=reason, row=row.example.id)
                found.setdefault((error, _VARYING.sub("", reason)), cause).count += 1
        causes += _commonest(list(found.values()))
    return Faults(
        listing=listing(listed, sum(map(len, positions.values()))),
        causes=causes,
        lists_failing=any(kind in ("failing", "holds") for _, kind in positions),
    )


def _graded_kind(criterion: Criterion, decision: bool | str | None) -> str | None:
    if criterion.good is None:
        return "holds" if decision is True else None
    return "failing" if grade(criterion, decision) == "FAIL" else None


def _sources(sheets: Sequence[Sheet]) -> list[str]:
    """Name each sheet by its judge, and by whatever else tells it from the others."""
    criteria = len({sheet.criterion.name for sheet in sheets}) > 1
    datasets = len({sheet.dataset for sheet in sheets}) > 1
    return [
        " / ".join(compress((s.judge, s.criterion.name, s.dataset), (True, criteria, datasets)))
        for s in sheets
    ]


def _commonest(causes: list[Cause]) -> list[Cause]:
    kept, rest, seen = [], {}, Counter[str]()
    for cause in sorted(causes, key=lambda each: -each.count):
        seen[cause.kind] += 1
        if seen[cause.kind] <= _MOST_CAUSES:
            kept.append(cause)
        else:
            other = Cause(
                result=cause.result, kind=cause.kind, reason="Other causes", row=cause.row
            )
            rest.setdefault(cause.kind, other).count += cause.count
    return [*kept, *rest.values()]


def _listed(row: Row, source: str, kind: str, threshold: float) -> Listed:
    case, verdict = row.example.case, row.verdict
    label = "" if row.label is None else f", label {answer(row.label)}"
    members = [f"{role}: {_said(each, threshold)}" for role, each in verdict.members.items()]
    attached = [each.name or each.modality for each in case.attachments]
    # The input and output come first, and the row's other columns are left to exports.
    others = [(part.title, part.text) for part in case_parts(case, hide=_SHOWN_APART)]
    return Listed(
        id=row.example.id,
        source=source,
        kind=kind,
        tone=_TONES.get(kind, "bad"),
        facts=_said(verdict, threshold) + label,
        texts=texts(
            {
                "Input": case.input,
                "Output": case.output,
                "Reason": verdict.reason or None,
                "Raw reply": verdict.raw,
                "Categories": ", ".join(verdict.categories) or None,
                "Members": "\n".join(members) or None,
                "Attachments": ", ".join(attached) or None,
            }
        )
        + [text for title, body in others for text in texts({title: body})],
    )


def _said(verdict: Verdict, threshold: float) -> str:
    if verdict.status != "decided":
        return error_kind(verdict) or "abstained"
    score = "" if verdict.score is None else f" ({number(verdict.score)})"
    return f"said {answer(verdict.decide(threshold))}{score}"
