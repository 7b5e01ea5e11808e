"""The Store Protocol on SQLite, as a log that is indexed in bulk.

Keys are hashes, so indexing each append would rewrite one page for every entry. Instead appends
only extend `entries`, and its tail is sorted into `latest` when it has grown long. Until then each
reader indexes the tail in memory. The log alone holds the data, so a crash loses nothing.
"""

import heapq
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from evalhawk_kernel import StoreError
from evalhawk_sdk import current_run

from ._faults import explained
from ._opening import connect, migrate, path_of

_LONGEST_TAIL = 100_000  # entries; a reader holds about 150 bytes for each
_ROWS = 64  # to a statement, which is a quarter faster than executemany
_PAGE = 500  # under the 999 parameters that every SQLite allows


class SqliteStore:
    """Named collections of JSON texts in one file, shared safely by threads and processes."""

    def __init__(self, location: str | Path = ".evalhawk/evalhawk.db") -> None:
        self._path = path_of(location)
        try:
            self._connection = connect(self._path)
        except (sqlite3.Error, OSError) as error:
            raise explained(self._path, error) from error
        self._lock = threading.Lock()
        self._is_migrated = False
        self._tail: defaultdict[int, dict[str, int]] = defaultdict(dict)  # entry by collection, key
        self._tail_start = self._tail_end = 0

    def append(self, entries: Sequence[tuple[str, str, str]], /) -> None:
        if not entries:
            return
        with self._writing() as sql:
            names = {entry[0] for entry in entries}
            ids = {name: self._id(name) or self._create(name) for name in names}
            for start in range(0, len(entries), _ROWS):
                rows = entries[start : start + _ROWS]
                sql.execute(
                    "INSERT INTO entries (collection, key, value) VALUES "
                    + ",".join(["(?,?,?)"] * len(rows)),
                    [field for name, key, value in rows for field in (ids[name], key, value)],
                )
            indexed, last = self._extent()
            if last - indexed >= _LONGEST_TAIL:
                self._index_tail()

    def remove(
        self,
        entries: Mapping[str, Sequence[str] | None],
        unchanged: Mapping[str, Mapping[str, str]],
        /,
    ) -> bool:
        """Remove entries from the file itself, unless a collection in `unchanged` has changed."""
        with self._writing() as sql:
            # An entry of no collection moves the index on, so that every reader drops its tail.
            sql.execute("INSERT INTO entries (collection, key, value) VALUES (0, '', '')")
            self._index_tail()
            query = (
                "SELECT latest.key, value FROM latest JOIN entries ON id = entry "
                "WHERE latest.collection = ?"
            )
            for name, expected in unchanged.items():
                if dict(sql.execute(query, (self._id(name),))) != expected:
                    return False
            self._delete(entries)
        self._compact()
        return True

    def get(self, collection: str, keys: Sequence[str], /) -> dict[str, str]:
        with self._transaction("BEGIN") as sql:
            if (number := self._id(collection)) is None:
                return {}
            tail = self._current_tail(number)
            found = self._values([tail[key] for key in keys if key in tail])
            older = sorted(key for key in keys if key not in tail) if self._tail_start else []
            for start in range(0, len(older), _PAGE):
                page = older[start : start + _PAGE]
                query = (
                    "SELECT latest.key, value FROM latest JOIN entries ON id = entry "
                    f"WHERE latest.collection = ? AND latest.key IN ({_marks(page)})"
                )
                found.update(sql.execute(query, (number, *page)))
            return found

    def scan(self, collection: str, /) -> Iterator[tuple[str, str]]:
        with self._transaction("BEGIN"):
            if (number := self._id(collection)) is None:
                return
            tail = self._current_tail(number).copy()
        older = (entry for entry in self._indexed(number) if entry[0] not in tail)
        newest = heapq.merge(older, sorted(tail.items()))
        while page := list(islice(newest, _PAGE)):
            with self._transaction("BEGIN"):
                values = self._values([entry for _, entry in page])
            yield from ((key, values[key]) for key, _ in page if key in values)
        with self._transaction("BEGIN"):
            if self._id(collection) != number:
                raise StoreError(f"What was being read from {self._path} has just been deleted.")

    def collections(self) -> list[str]:
        with self._transaction("BEGIN") as sql:
            return [name for (name,) in sql.execute("SELECT name FROM collections ORDER BY name")]

    def close(self) -> None:
        with self._lock:
            self._connection.close()
            self._tail.clear()

    @contextmanager
    def _transaction(self, begin: str) -> Generator[sqlite3.Connection]:
        with self._lock:
            try:
                with self._connection as sql:
                    sql.execute(begin)
                    yield sql
            except sqlite3.Error as error:
                raise explained(self._path, error) from error
            except UnicodeEncodeError as error:
                raise StoreError(
                    f"The store {self._path} was given text with half a surrogate pair. "
                    "Escape it, as JSON does."
                ) from error

    @contextmanager
    def _writing(self) -> Generator[sqlite3.Connection]:
        with self._transaction("BEGIN IMMEDIATE") as sql:
            if not self._is_migrated:
                migrate(sql, self._path)
                sql.execute("PRAGMA cache_size = -24576")  # indexing touches pages all over
            yield sql
        self._is_migrated = True

    def _id(self, collection: str) -> int | None:
        query = "SELECT id FROM collections WHERE name = ?"
        row = self._connection.execute(query, (collection,)).fetchone()
        return row and row[0]

    def _create(self, collection: str) -> int | None:
        # Numbered after the last entry, so that no collection takes a removed one's number.
        query = "INSERT INTO collections SELECT max(ifnull(max(id), 0), ?) + 1, ? FROM collections"
        return self._connection.execute(query, (self._extent()[1], collection)).lastrowid

    def _index_tail(self) -> None:
        indexed, last = self._extent()
        self._connection.execute(
            "INSERT OR REPLACE INTO latest SELECT collection, key, id FROM entries "
            "WHERE id > ? ORDER BY collection, key, id",
            (indexed,),
        )
        self._connection.execute("UPDATE indexed SET entry = ?", (last,))

    def _delete(self, entries: Mapping[str, Sequence[str] | None]) -> None:
        sql = self._connection
        sql.execute("PRAGMA secure_delete = ON")
        for name, keys in entries.items():
            number = self._id(name)
            if keys is None:
                sql.execute("DELETE FROM latest WHERE collection = ?", (number,))
            else:
                query = "DELETE FROM latest WHERE collection = ? AND key = ?"
                sql.executemany(query, [(number, key) for key in keys])
        # Earlier values of a key are in the log too.
        sql.execute(
            "DELETE FROM entries WHERE NOT EXISTS (SELECT 1 FROM latest "
            "WHERE latest.collection = entries.collection AND latest.key = entries.key)"
        )
        sql.execute(
            "DELETE FROM collections "
            "WHERE NOT EXISTS (SELECT 1 FROM latest WHERE collection = collections.id)"
        )

    def _compact(self) -> None:
        """Rewrite the file and empty its journal, where copies of removed text would linger."""
        with self._lock:
            sql = self._connection
            try:
                sql.execute("PRAGMA temp_store = FILE")  # or the whole store is copied to memory
                sql.execute("VACUUM")
                is_busy = sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
                cause = "another program is reading it" if is_busy else ""
            except sqlite3.Error as error:
                cause = str(error)
            finally:
                sql.execute("PRAGMA temp_store = MEMORY")
        if cause:
            current_run().warn(
                f"{self._path} could not be rewritten ({cause}), so deleted text may linger in it "
                "until the next deletion."
            )

    def _extent(self) -> tuple[int, int]:
        """Return the last indexed entry and the last entry."""
        query = "SELECT entry, coalesce((SELECT max(id) FROM entries), 0) FROM indexed"
        return self._connection.execute(query).fetchone()

    def _current_tail(self, collection: int) -> dict[str, int]:
        indexed, last = self._extent()
        if indexed != self._tail_start:
            self._tail.clear()
            self._tail_start = self._tail_end = indexed
        if last != self._tail_end:
            tail, query = (
                self._tail,
                "SELECT collection, key, id FROM entries WHERE id > ? ORDER BY id",
            )
            for number, key, entry in self._connection.execute(query, (self._tail_end,)):
                tail[number][key] = entry
            self._tail_end = last
        return self._tail[collection]

    def _values(self, entries: list[int]) -> dict[str, str]:
        values: dict[str, str] = {}
        for start in range(0, len(entries), _PAGE):
            page = entries[start : start + _PAGE]
            query = f"SELECT key, value FROM entries WHERE id IN ({_marks(page)})"
            values.update(self._connection.execute(query, page))
        return values

    def _indexed(self, collection: int) -> Iterator[tuple[str, int]]:
        """Yield the index a page at a time, holding no lock in between."""
        comparison, after = ">=", ""
        while True:
            with self._transaction("BEGIN") as sql:
                page = sql.execute(
                    f"SELECT key, entry FROM latest WHERE collection = ? AND key {comparison} ? "
                    f"ORDER BY key LIMIT {_PAGE}",
                    (collection, after),
                ).fetchall()
            if not page:
                return
            yield from page
            comparison, after = ">", page[-1][0]


def _marks(parameters: Sequence[object]) -> str:
    return ",".join("?" * len(parameters))
