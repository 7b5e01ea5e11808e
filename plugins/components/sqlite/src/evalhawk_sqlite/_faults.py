"""Explains a failure of SQLite or the disk, with its remedy."""

import errno
import sqlite3
from pathlib import Path

from evalhawk_kernel import StoreError

_ELSEWHERE = "choose another store with --store"


def primary_code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def damaged(path: Path, cause: object) -> StoreError:
    return StoreError(
        f"The store {path} is corrupt or is not an evalhawk store ({cause}). "
        f"Restore it from a backup, move it aside, or {_ELSEWHERE}."
    )


def explained(path: Path, error: Exception) -> StoreError:
    code = primary_code(error)
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return damaged(path, error)
    out_of_space = getattr(error, "errno", None) in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
    if out_of_space or code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return StoreError(
            f"The disk that holds the store {path} is full or failing ({error}). All that was "
            "saved is safe. Free some space, then repeat the command to resume."
        )
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return StoreError(
            f"Another program keeps the store {path} locked. "
            "Close it, then repeat the command to resume."
        )
    if isinstance(error, OSError) or code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
        return StoreError(
            f"The store {path} cannot be opened for writing ({error}). "
            f"Check its path and its folder's permissions, or {_ELSEWHERE}."
        )
    return StoreError(f"The store {path} failed: {error}.")
