"""Reads an installed package's name or version.

`Distribution.name` and `.version` import an e-mail parser, which slows every start by a sixth.
"""

import re

from importlib_metadata import Distribution


def metadata_field(distribution: Distribution, field: str) -> str:
    """Return a one-word field of the metadata, or "" if there is none."""
    text = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
    found = re.search(rf"^{field}: *(\S+)", text, re.MULTILINE)
    return found[1] if found else ""
