"""Puts an SQLite database in write-ahead-log mode."""

import sqlite3
import time


def enter_wal(connection: sqlite3.Connection, seconds: float) -> None:
    """Retry for `seconds`: processes that start together race, and this pragma does not wait."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
