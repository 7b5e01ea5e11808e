"""Groups a result's errors by their cause."""

import re
from collections import Counter

from attrs import define

from evalhawk import Result, Sheet
from evalhawk.internal import ERROR_KINDS, error_kind

_MOST_CAUSES = 5  # of each kind, for one result
_REASON_LENGTH = 300
_VARYING = re.compile(r"\d{4,}|\d+\.\d+|\b[0-9a-f-]{12,}\b|(?<!\w)'[^']*'|\"[^\"]*\"")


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


def causes(sheet: Sheet, result: Result) -> list[Cause]:
    found: dict[tuple[str, str], Cause] = {}
    for row in sheet.rows() if result.errors else ():
        if error := error_kind(row.verdict):
            reason = row.verdict.reason[:_REASON_LENGTH]
            cause = Cause(result=result, kind=error, reason=reason, row=row.example.id)
            found.setdefault((error, _VARYING.sub("", reason)), cause).count += 1
    return _commonest(list(found.values()))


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
