"""Names what became of a row, in the same words on pages and in exports."""

from evalhawk_kernel import Criterion, Status

ERROR_KINDS = {
    "unparsed": "The reply held no readable verdict",
    "truncated": "The reply was cut off",
    "filtered": "The provider withheld the reply",
    "failed": "The call failed",
    "missing": "The run never reached the row",
}


def outcome(
    criterion: Criterion,
    status: Status,
    decision: bool | str | float | None,
    label: bool | str | float | None,
) -> str:
    if status != "decided":
        return status
    if label is not None and decision != label:
        if criterion.scale and decision is not None:
            return "rated higher" if float(decision) > float(label) else "rated lower"
        if criterion.classes:
            return "wrong class"
        return "false positive" if decision else "false negative"
    return "unlabelled" if label is None else "right"


def grade(criterion: Criterion, decision: bool | str | float | None) -> str | None:
    if criterion.good is None or not isinstance(decision, bool):
        return None
    return "PASS" if decision == criterion.good else "FAIL"
