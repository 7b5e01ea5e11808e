"""Keeps stores and caches, which hold prompts and replies, from a machine's other users."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def create_private(path: Path) -> None:
    """Make an empty file that only its owner can read, unless there is one. Raises OSError.

    SQLite gives its journals the permissions of the database.
    """
    with suppress(FileExistsError):
        os.close(os.open(os.path.realpath(path), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def make_private(*paths: Path) -> None:
    """Take others' access away. What they may also write to was shared on purpose, and stays."""
    for path in paths:
        with suppress(OSError):  # it is missing, or another user's
            mode = stat.S_IMODE(path.stat().st_mode)
            if mode & 0o077 and not mode & 0o022:
                path.chmod(mode & ~0o077)


def database_files(path: Path) -> list[Path]:
    return [Path(f"{path.resolve()}{ending}") for ending in ("", "-wal", "-shm")]
