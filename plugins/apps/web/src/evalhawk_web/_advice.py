"""Words a library's message for a page: its cause stays, and the page's own remedy follows."""

import re

from evalhawk_reports.internal import without_flags
from evalhawk_sdk import inert, redact

# By what the message advised for the command line.
_REMEDIES = {
    r"--api-key-env": "On the Adapters page, add the endpoint again with its Key variable.",
    r"--criterion": "Under “Sample row”, choose a criterion that it answers.",
    r"--judge-option \w*template": "To send another prompt, fill in the prompt templates.",
    r"--judge-option (?!\w*template)": "Set the option under Other keys, in `options`.",
    r"--backend": "This page calls only OpenAI-compatible chat endpoints.",
    r"--(\w+-column|data-option|positive|negative|skip-bad-rows)": (
        "Make a run of this file first, saying how to read it. Its rows are then listed as stored."
    ),
    r"`evalhawk adapters test": "Change the pattern or the mapping until the reply is read.",
    r"`evalhawk labels list": "“Review labels” lists them.",
}


def for_page(message: str) -> str:
    plain = without_flags(message)
    remedies = (
        remedy
        for advice, remedy in _REMEDIES.items()
        if re.search(advice, message) and not re.search(advice, plain)
    )
    return inert(redact(" ".join([plain, *remedies]).strip()))
