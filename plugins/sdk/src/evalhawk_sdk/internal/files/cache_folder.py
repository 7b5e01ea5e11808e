"""Where plugins keep what they can fetch or compute again."""

import os
from pathlib import Path

import platformdirs


def cache_path(name: str) -> Path:
    """Return the path of `name` under $EVALHAWK_CACHE, or else the user's cache folder."""
    root = os.environ.get("EVALHAWK_CACHE") or platformdirs.user_cache_dir("evalhawk")
    return Path(root).expanduser().absolute() / name
