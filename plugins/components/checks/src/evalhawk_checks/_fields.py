"""Chooses the text of a case that a check reads."""

from evalhawk_kernel import CallError, Case, InputError
from evalhawk_sdk.internal.messages.suggest import did_you_mean
from evalhawk_sdk.internal.records.parts import case_parts

_NOT_TEXT = ("references", "attachments", "criterion", "repeat", "metadata")
FIELDS = tuple(name for name in Case(input="") if name not in _NOT_TEXT)


def check_field(field: str | None, judge: str) -> None:
    """Refuse a `field` option that names no text of a case."""
    if field is not None and field not in FIELDS:
        raise InputError(f"{judge} cannot read the field '{field}'. {did_you_mean(field, FIELDS)}")


def read_field(case: Case, field: str | None) -> tuple[str, str]:
    """Return the field's name and text. By default: the output, or the input if there is none."""
    if field is None:
        field = "input" if case.output is None else "output"
    if isinstance(value := case[field], str):
        return field, value
    if value is None:
        texts = []
    elif field == "messages":
        texts = [message["content"] for message in value]
    else:
        texts = [part.text for part in case_parts(case) if part.field == field]
    if not texts:
        # Answering "nothing found" would count a row that was never checked as clean.
        raise CallError(f"The row has no {field}. Add it to the data, or choose another `field`.")
    return field, "\n".join(texts)
