"""A store of format 1 is read as it is, and raised to the new format when it is first written."""

import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from promises import first_format

import evalhawk
from support.project import prompts

# As release 1.0 made them.
TABLES = """
    CREATE TABLE evalhawk_migrations (
        version integer PRIMARY KEY, applied timestamptz NOT NULL DEFAULT now()
    );
    CREATE TABLE evalhawk_entries (
        collection bytea, key bytea, value bytea NOT NULL, PRIMARY KEY (collection, key)
    );
    INSERT INTO evalhawk_migrations VALUES (1)
"""


@pytest.fixture(autouse=True)
def _released():
    for name in ("released.db", "store.db"):
        shutil.copy(Path(first_format.__file__).with_name("format-1") / "store.db", name)


def read(store):
    with evalhawk.Workspace(store) as workspace:
        runs = [workspace.run(name) for name in ("guard", "app")]
        return [(run.summary().to_dict(), list(run.sheets[0].rows())) for run in runs]


def test_on_sqlite():
    def version():
        with closing(sqlite3.connect("store.db")) as sql:
            return sql.execute("PRAGMA user_version").fetchone()[0]

    Path("store.db").chmod(0o644)
    released = read("store.db")
    assert version() == 1

    evalhawk.evaluate(prompts(4), ["pii"], store="store.db", quiet=True)

    assert (version(), read("store.db")) == (2, released)
    assert stat.S_IMODE(Path("store.db").stat().st_mode) == 0o600


def test_on_postgresql_with_only_the_rights_that_a_writer_had(url):
    with (
        psycopg.connect(url, autocommit=True) as sql,
        evalhawk.Workspace("released.db") as workspace,
    ):
        sql.execute(TABLES)
        sql.execute("CREATE ROLE writer")
        sql.execute("GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO writer")
        for name in workspace.store.collections():
            for entry in workspace.store.scan(name):
                values = [text.encode() for text in (name, *entry)]
                sql.execute("INSERT INTO evalhawk_entries VALUES (%s, %s, %s)", values)
        store, version = (
            f"{url}?options=-crole%3Dwriter",
            "SELECT max(version) FROM evalhawk_migrations",
        )
        assert read(store) == read("released.db")
        assert sql.execute(version).fetchone() == (1,)

        evalhawk.evaluate(prompts(4), ["pii"], store=store, quiet=True)

        assert sql.execute(version).fetchone() == (2,)
        assert read(store) == read("released.db")
