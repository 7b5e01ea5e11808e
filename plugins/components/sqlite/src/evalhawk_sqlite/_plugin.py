"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl


@hookimpl
def evalhawk_components() -> list[Component]:
    return [
        Component(
            kind="store",
            name="sqlite",
            summary="One SQLite file, safe across processes and crashes",
            factory="evalhawk_sqlite._store:SqliteStore",
            default=True,
            locations=("sqlite:*", "*.db", "*.sqlite", "*.sqlite3"),
        )
    ]
