"""Tells installed code from the user's own."""

import os
from itertools import pairwise
from pathlib import Path

# Not from `sysconfig`, which reads variables, while this is asked about each read of one.
_STANDARD_LIBRARY = Path(os.__file__).parent


def is_library_file(path: Path) -> bool:
    """Say whether a file is installed, as opposed to being the user's own."""
    parts = path.parts
    is_editable_evalhawk = any(
        folder == "src" and package.partition("_")[0] == "evalhawk"
        for folder, package in pairwise(parts)
    )
    is_installed = "site-packages" in parts or "dist-packages" in parts
    return is_installed or is_editable_evalhawk or path.is_relative_to(_STANDARD_LIBRARY)
