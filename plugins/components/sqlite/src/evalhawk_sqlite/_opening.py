"""Finds, checks, creates and migrates the database file."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import unquote

from evalhawk_kernel import InputError, StoreError
from evalhawk_sdk.internal.files.private import create_private, database_files, make_private
from evalhawk_sdk.internal.files.wal import enter_wal

from ._faults import damaged
from ._migrations import APPLICATION_ID, MIGRATIONS, READ_AS_IT_IS

_BUSY_SECONDS = 60
_SMALLEST_DATABASE = 512
_CHECKED_BYTES = 32 * 2**20  # reading all of a larger store would slow every command
_PRAGMAS = (
    "synchronous = NORMAL",  # with WAL, a power cut may undo the last commits but harms nothing
    "cache_size = -12288",  # kB; the store doubles it once it writes
    "temp_store = MEMORY",
    "wal_autocheckpoint = 1000",
    f"journal_size_limit = {64 * 2**20}",
)


def path_of(location: str | os.PathLike[str]) -> Path:
    """Read a path, `sqlite:///relative/path` or `sqlite:////absolute/path`."""
    text = os.fspath(location)
    if text.lower().startswith("sqlite:///"):
        text = unquote(text[len("sqlite:///") :])
    elif "://" in text:  # only the scheme is shown, since the rest may hold a password
        raise InputError(
            f"No installed store reads this {text.partition('://')[0]}:// location. "
            "Install its plugin, or give a path or a sqlite:///path URL."
        )
    if text in ("", ":memory:"):
        raise InputError("The store needs a file. Give a path such as results.db.")
    return Path(text).expanduser().absolute()


def connect(path: Path) -> sqlite3.Connection:
    """Return a connection to a store that can be read. A file that is refused is never written."""
    if path.is_dir():
        raise StoreError(f"The store {path} is a folder. Name a file, such as {path}/evalhawk.db.")
    if path.exists():
        _inspect(path)
    else:
        _make_folder(path.parent)
        create_private(path)
    connection = _open(path, "rwc")
    try:
        connection.execute("PRAGMA page_size = 8192")
        enter_wal(connection, _BUSY_SECONDS)
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        if _version(connection, path) < READ_AS_IT_IS:
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                migrate(connection, path)
    except BaseException:
        connection.close()
        raise
    return connection


def _open(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{path.as_uri()}?mode={mode}",
        uri=True,
        timeout=_BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )


def _make_folder(folder: Path) -> None:
    missing = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    for made in missing:
        if made.name == ".evalhawk":
            made.chmod(0o700)
            with suppress(FileExistsError), (made / ".gitignore").open("x") as ignore:
                ignore.write("*\n")


def _inspect(path: Path) -> None:
    size = path.stat().st_size
    if 0 < size < _SMALLEST_DATABASE:  # SQLite would take a one-byte file for an empty one
        raise damaged(path, "file is not a database")
    # On closing, a writer folds an existing log into the file, and a reader leaves a new one.
    mode = "ro" if Path(f"{path.resolve()}-wal").exists() else "rw"
    with closing(_open(path, mode)) as connection:
        _version(connection, path)
        if size <= _CHECKED_BYTES:
            (finding,) = connection.execute("PRAGMA quick_check(1)").fetchone()
            if finding != "ok":
                raise damaged(path, finding.splitlines()[-1])


def _version(connection: sqlite3.Connection, path: Path) -> int:
    owner, version, tables = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if owner != APPLICATION_ID and (owner or version or tables):
        raise StoreError(
            f"{path} is another program's SQLite database, not an evalhawk store, so it was left "
            "untouched. Choose another store with --store."
        )
    if version > len(MIGRATIONS):
        raise StoreError(
            f"The store {path} comes from a newer release (format {version}; this one reads up to "
            f"{len(MIGRATIONS)}), so it was left untouched. Upgrade evalhawk, or choose another "
            "store with --store."
        )
    return version


def migrate(connection: sqlite3.Connection, path: Path) -> None:
    """Bring the store up to date, within a transaction that may write."""
    if due := MIGRATIONS[_version(connection, path) :]:
        make_private(*database_files(path))
        for migration in due:
            for statement in migration():
                connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
