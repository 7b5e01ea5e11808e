"""The Store Protocol on PostgreSQL: one row for each key of each collection."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import psycopg

from evalhawk_kernel import StoreError
from evalhawk_sdk import current_run

from ._address import Address
from ._connection import Connection

_PAGE = 500

# Every writer locks rows in the same order, so none can deadlock.
_APPEND = """
    INSERT INTO evalhawk_entries AS stored (collection, key, value)
    SELECT * FROM unnest(%b::bytea[], %b::bytea[], %b::bytea[]) ORDER BY 1, 2
    ON CONFLICT (collection, key) DO UPDATE SET value = excluded.value
    WHERE stored.value <> excluded.value
"""
# Unlike `key = ANY(...)`, a subquery is one index lookup a key whatever the statistics say.
_GET = """
    SELECT wanted, (SELECT value FROM evalhawk_entries WHERE collection = %b AND key = wanted)
    FROM unnest(%b::bytea[]) AS wanted
"""
_SCAN = """
    SELECT key, value FROM evalhawk_entries WHERE collection = %b AND key >= %b
    ORDER BY key LIMIT %s
"""
_DELETE = "DELETE FROM evalhawk_entries WHERE collection = %b"
_DELETE_KEYS = f"{_DELETE} AND key = ANY(%b::bytea[])"
# Hops through the index from name to name, where DISTINCT would read every entry.
_COLLECTIONS = """
    WITH RECURSIVE names (name) AS (
        (SELECT collection FROM evalhawk_entries ORDER BY 1 LIMIT 1)
        UNION ALL
        SELECT (SELECT collection FROM evalhawk_entries WHERE collection > name ORDER BY 1 LIMIT 1)
        FROM names WHERE name IS NOT NULL
    )
    SELECT name FROM names WHERE name IS NOT NULL
"""


class PostgresStore:
    """Named collections of JSON texts, shared safely by threads, processes and machines."""

    def __init__(self, location: str) -> None:
        self._connection = Connection(Address(location))

    def append(self, entries: Sequence[tuple[str, str, str]], /) -> None:
        if latest := {(collection, key): value for collection, key, value in entries}:
            columns = (*zip(*latest, strict=True), latest.values())
            parameters = [list(map(_bytes, each)) for each in columns]
            self._connection.execute(_APPEND, parameters, writes=True)

    def remove(
        self,
        entries: Mapping[str, Sequence[str] | None],
        unchanged: Mapping[str, Mapping[str, str]],
        /,
    ) -> bool:
        """Remove entries from the table's files, unless a collection in `unchanged` has changed."""

        def delete(sql: psycopg.Connection[Any]) -> bool:
            with sql.transaction():
                sql.execute("LOCK evalhawk_entries IN SHARE ROW EXCLUSIVE MODE")
                for name, expected in unchanged.items():
                    rows = sql.execute(_SCAN, [_bytes(name), b"", None], binary=True)
                    if {key.decode(): value.decode() for key, value in rows} != expected:
                        return False
                for name, keys in entries.items():
                    if keys is None:
                        sql.execute(_DELETE, [_bytes(name)])
                    else:
                        sql.execute(_DELETE_KEYS, [_bytes(name), list(map(_bytes, keys))])
            return True

        if not self._connection.use(delete, writes=True):
            return False
        if not self._connection.use(_rewrite_table, writes=True):
            current_run().warn(
                "The table could not be rewritten, so deleted text stays in the server's files "
                "until its owner runs VACUUM FULL evalhawk_entries."
            )
        return True

    def get(self, collection: str, keys: Sequence[str], /) -> dict[str, str]:
        if not keys:
            return {}
        rows = self._connection.execute(_GET, [_bytes(collection), list(map(_bytes, keys))])
        return {key.decode(): value.decode() for key, value in rows if value is not None}

    def scan(self, collection: str, /) -> Iterator[tuple[str, str]]:
        start = b""
        while True:
            page = self._connection.execute(_SCAN, [_bytes(collection), start, _PAGE])
            yield from ((key.decode(), value.decode()) for key, value in page)
            if len(page) < _PAGE:
                return
            start = page[-1][0] + b"\0"

    def collections(self) -> list[str]:
        return [name.decode() for (name,) in self._connection.execute(_COLLECTIONS)]

    def close(self) -> None:
        self._connection.close()


def _rewrite_table(sql: psycopg.Connection[Any]) -> bool:
    """Say whether it was done. It gives up before the runs that wait for its lock would."""
    place = "SELECT pg_relation_filenode('evalhawk_entries')"
    before = sql.execute(place).fetchall()
    sql.execute("SET statement_timeout = '45s'")
    try:
        sql.execute("VACUUM FULL evalhawk_entries")  # which skips a table that is another role's
    except (psycopg.errors.QueryCanceled, psycopg.errors.DiskFull):
        return False
    finally:
        sql.execute("RESET statement_timeout")
    return sql.execute(place).fetchall() != before


def _bytes(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise StoreError(
            "The store was given text with half a surrogate pair. Escape it, as JSON does."
        ) from error
