"""Where plugins keep what they can fetch or compute again."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from .private import make_private


def cache_path(name: str) -> Path:
    """Return the path of `name` under $EVALHAWK_CACHE, or else the user's cache folder.

    That folder is made if need be, for its owner alone.
    """
    named = os.environ.get("EVALHAWK_CACHE")
    root = Path(named or platformdirs.user_cache_dir("evalhawk")).expanduser().absolute()
    with suppress(OSError):  # whoever writes there reports it
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not named:
        make_private(root)
    return root / name
