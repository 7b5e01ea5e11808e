"""The cache's SQLite file. A fault in it costs calls, and never a verdict or a run."""

import os
import sqlite3
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evalhawk_kernel import Verdict
from evalhawk_sdk import cache_path
from evalhawk_sdk.internal.files.private import create_private, database_files, make_private
from evalhawk_sdk.internal.files.wal import enter_wal
from evalhawk_sdk.internal.messages.secrets import secrets_in
from evalhawk_sdk.internal.records.codec import digest, dump_record, load_record
from evalhawk_sdk.internal.records.sealing import sealed_verdict

_APPLICATION_ID = 0x45484331  # "EHC1"; another format takes another id and file name
_FILE_NAME = "verdicts.db"
_BUSY_SECONDS = 10
_TABLE = (
    "CREATE TABLE IF NOT EXISTS verdicts "
    "(key TEXT PRIMARY KEY, verdict TEXT NOT NULL, checksum TEXT NOT NULL)"
)


class CacheFile:
    """Verdicts by key, for any number of threads and processes. It opens on first use."""

    def __init__(self, location: Path | None) -> None:
        self._location = location
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return CacheFile, (self._location,)

    @property
    def path(self) -> Path:
        if (given := self._location) is None:
            return cache_path(_FILE_NAME)
        is_folder = os.path.isdir(given) or not (given.suffix or os.path.exists(given))  # noqa: PTH110, PTH112
        return given / _FILE_NAME if is_folder else given

    def read(self, keys: Sequence[str]) -> tuple[dict[str, Verdict], str]:
        """Return the verdicts that are there, and what went wrong, if anything."""
        query = "SELECT verdict, checksum FROM verdicts WHERE key = ?"
        try:
            with self._lock:
                sql = self._open()
                rows = [(key, *row) for key in keys for row in sql.execute(query, (key,))]
        except (sqlite3.Error, OSError) as error:
            return {}, self._fault(error)
        sound = {
            key: load_record(Verdict, text)
            for key, text, checksum in rows
            if checksum == digest(key, text)
        }
        damaged = f"The cache {self.path} has damaged entries. Their cases are judged again."
        return sound, damaged if len(sound) < len(rows) else ""

    def write(self, verdicts: Mapping[str, Verdict]) -> str:
        """Save the verdicts, and return what went wrong, if anything."""
        texts = {key: _masked(verdict) for key, verdict in verdicts.items()}
        rows = [(key, text, digest(key, text)) for key, text in texts.items()]
        try:
            with self._lock, self._open() as sql:
                sql.execute("BEGIN IMMEDIATE")
                sql.executemany("INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?)", rows)
        except (sqlite3.Error, OSError) as error:
            return self._fault(error)
        return ""

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    def _fault(self, error: Exception) -> str:
        return (
            f"The cache {self.path} cannot be used ({error}), so judging goes on without it. "
            "Give the cache another `path`, make it writable, or delete it if it is damaged."
        )

    def _open(self) -> sqlite3.Connection:
        if self._connection is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            create_private(self.path)
            connection = sqlite3.connect(
                self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                _prepare(connection)
                make_private(*database_files(self.path))
            except BaseException:
                connection.close()
                raise
            self._connection = connection
        return self._connection


def _prepare(sql: sqlite3.Connection) -> None:
    owner, tables = sql.execute(
        "SELECT application_id, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id"
    ).fetchone()
    if owner != _APPLICATION_ID:
        if owner or tables:
            raise sqlite3.DatabaseError("it is another kind of database, and was left untouched")
        enter_wal(sql, _BUSY_SECONDS)
        with sql:
            sql.execute("BEGIN IMMEDIATE")
            sql.execute(_TABLE)
            sql.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    sql.execute("PRAGMA synchronous = NORMAL")


def _masked(verdict: Verdict) -> str:
    text = dump_record(verdict)
    return sealed_verdict(text, secrets) if (secrets := secrets_in(text)) else text
