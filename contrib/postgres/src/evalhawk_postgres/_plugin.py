"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl


@hookimpl
def evalhawk_components() -> list[Component]:
    return [
        Component(
            kind="store",
            name="postgres",
            summary="A PostgreSQL database that several machines can share",
            factory="evalhawk_postgres._store:PostgresStore",
            locations=("postgresql://*", "postgres://*"),
        ),
    ]
