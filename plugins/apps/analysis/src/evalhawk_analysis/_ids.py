"""Compares ids that a spreadsheet or pandas may have rewritten."""

import re

_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")


def plain_id(row_id: str) -> str:
    """Return the id without the `.0` that a whole number gains in a column of floats."""
    whole = _WHOLE_NUMBER.fullmatch(row_id.strip())
    return whole[1] if whole else row_id.strip()
