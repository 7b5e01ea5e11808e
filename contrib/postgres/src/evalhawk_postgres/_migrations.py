"""The store's schema. Add a migration at the end; never edit a released one."""

from typing import Any, LiteralString

import psycopg

from evalhawk_kernel import StoreError

from ._address import Address

_LOCK = int.from_bytes(b"EvHk")

# Text is kept as UTF-8 bytes: they sort by code point and may hold NUL, in any database's locale.
_CREATE_ENTRIES = """
    CREATE TABLE evalhawk_migrations (
        version integer PRIMARY KEY,
        applied timestamptz NOT NULL DEFAULT now()
    );
    CREATE TABLE evalhawk_entries (
        collection bytea NOT NULL,
        key bytea NOT NULL,
        value bytea NOT NULL,
        PRIMARY KEY (collection, key)
    )
"""

# The tables stay. The number alone keeps out releases that would misread the new records.
_SCOPE_RECORDS_TO_RUNS = "SELECT"

_MIGRATIONS: tuple[LiteralString, ...] = (_CREATE_ENTRIES, _SCOPE_RECORDS_TO_RUNS)
_READ_AS_IT_IS = 1  # a store of this format or later is migrated only when it is first written


def is_readable(connection: psycopg.Connection[Any], address: Address) -> bool:
    return _version(connection, address) >= _READ_AS_IT_IS


def migrate(connection: psycopg.Connection[Any], address: Address) -> None:
    """Bring the schema up to date. One that is current, or refused, is not written."""
    if _version(connection, address) == len(_MIGRATIONS):
        return
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(%s)", [_LOCK])
        applied = _version(connection, address)  # another process may be ahead
        for version, statements in enumerate(_MIGRATIONS[applied:], applied + 1):
            connection.execute(statements)
            connection.execute("INSERT INTO evalhawk_migrations VALUES (%s)", [version])


def _version(connection: psycopg.Connection[Any], address: Address) -> int:
    # Not to_regclass(), whose cache can miss a table that another process has just made.
    found = connection.execute(
        "SELECT 1 FROM pg_tables "
        "WHERE tablename = 'evalhawk_migrations' AND schemaname = current_schema()"
    )
    if not found.fetchall():
        return 0
    [(version,)] = connection.execute("SELECT coalesce(max(version), 0) FROM evalhawk_migrations")
    if version > len(_MIGRATIONS):
        raise StoreError(
            f"The store {address} comes from a newer release (format {version}; this one reads up "
            f"to {len(_MIGRATIONS)}), so it was left untouched. Upgrade evalhawk, or choose "
            "another store with --store."
        )
    return version
