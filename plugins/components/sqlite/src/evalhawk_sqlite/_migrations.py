"""The store's schema. Add a migration at the end; never edit a released one."""

APPLICATION_ID = int.from_bytes(b"EvHk")


def _create_log_and_index() -> list[str]:
    return [
        "CREATE TABLE collections (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
        """CREATE TABLE entries (
            id INTEGER PRIMARY KEY,
            collection INTEGER NOT NULL,
            key TEXT NOT NULL,
            value TEXT NOT NULL
        )""",
        # The latest entry of each key, among those up to indexed.entry.
        """CREATE TABLE latest (
            collection INTEGER NOT NULL,
            key TEXT NOT NULL,
            entry INTEGER NOT NULL,
            PRIMARY KEY (collection, key)
        ) WITHOUT ROWID""",
        "CREATE TABLE indexed (entry INTEGER NOT NULL)",
        "INSERT INTO indexed VALUES (0)",
    ]


def _scope_records_to_runs() -> list[str]:
    """The tables stay. The number alone keeps out releases that would misread the new records."""
    return []


# A store's user_version counts how many of these it has had.
MIGRATIONS = (_create_log_and_index, _scope_records_to_runs)
READ_AS_IT_IS = 1  # a store of this format or later is migrated only when it is first written
