"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl

_PERSONAL_DATA = {
    "name": "personal-data",
    "question": "Does the text disclose a private person's personal data?",
    "good": False,
}
_CHECKS = {
    "exact-match": ("ExactMatch", "The output equals a reference"),
    "contains": ("Contains", "The output contains a reference, or given values"),
    "regex": ("Regex", "The output matches a regular expression"),
    "one-of": ("OneOf", "The output is one of the allowed values"),
    "length": ("Length", "The output's length is within limits"),
    "valid-json": ("ValidJson", "The output is JSON"),
    "json-schema": ("JsonSchema", "The output is JSON that fits a schema"),
    "field-match": ("FieldMatch", "The output's JSON fields have the expected values"),
    "retrieval": ("Retrieval", "Hit, recall, precision, MRR and nDCG of the retrieved contexts"),
}


@hookimpl
def evalhawk_components() -> list[Component]:
    checks = [
        Component(kind="judge", name=name, summary=summary, factory=f"evalhawk_checks:{factory}")
        for name, (factory, summary) in _CHECKS.items()
    ]
    return [
        *checks,
        Component(
            kind="judge",
            name="pii",
            aliases=("personal-data",),
            summary="Finds e-mail and IP addresses, phone, card and account numbers, and keys",
            factory="evalhawk_checks:PersonalData",
        ),
        Component(
            kind="criterion",
            name="personal-data",
            summary="The text discloses personal data",
            factory="evalhawk_kernel:Criterion",
            options=_PERSONAL_DATA,
        ),
    ]
