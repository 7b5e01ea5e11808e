"""Tells installed code from the user's own."""

import sysconfig
from functools import cache
from itertools import pairwise
from pathlib import Path


@cache
def _standard_library() -> str:
    return sysconfig.get_path("stdlib")  # not on import, since `--help` loads this module


def is_library_file(path: Path) -> bool:
    """Say whether a file is installed, as opposed to being the user's own."""
    parts = path.parts
    is_editable_evalhawk = any(
        folder == "src" and package.partition("_")[0] == "evalhawk"
        for folder, package in pairwise(parts)
    )
    is_installed = "site-packages" in parts or "dist-packages" in parts
    return is_installed or is_editable_evalhawk or path.is_relative_to(_standard_library())
