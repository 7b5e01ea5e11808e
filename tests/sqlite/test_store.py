"""The SQLite store under rivals, crashes, a full disk and files that are not its own."""

import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from evalhawk_kernel import InputError, StoreError
from evalhawk_sdk.conformance import StoreContract
from evalhawk_sqlite import _store
from evalhawk_sqlite._store import SqliteStore


class TestConformance(StoreContract):
    @pytest.fixture(params=[None, 7], ids=["as-shipped", "indexing-often"])
    def open_store(self, request, tmp_path, monkeypatch):
        if request.param:
            monkeypatch.setattr(_store, "_LONGEST_TAIL", request.param)
        return lambda: SqliteStore(tmp_path / "store.db")


def start(body, *arguments):
    script = f"import sys\nfrom evalhawk_sqlite import _store\n_store._LONGEST_TAIL = 150\n{body}"
    command = [sys.executable, "-u", "-c", script, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def stored(path, collection="a"):
    with closing(SqliteStore(path)) as store:
        return dict(store.scan(collection))


def filled(path="store.db"):
    with closing(SqliteStore(path)) as store:
        store.append([("a", str(number), "1" * 200) for number in range(2000)])
    return Path(path)


@pytest.mark.slow
def test_a_reader_follows_a_writer_past_the_shipped_indexing_point():
    rng, model = random.Random(0), {}
    with closing(SqliteStore("s.db")) as writer, closing(SqliteStore("s.db")) as reader:
        for step in range(5):
            batch = {f"{rng.randrange(80_000):x}": str(step) for _ in range(40_000)}
            writer.append([("a", key, value) for key, value in batch.items()])
            model |= batch
            keys = rng.sample(list(model), 2000)
            assert reader.get("a", keys) == {key: model[key] for key in keys}
        assert list(reader.scan("a")) == sorted(model.items())


def test_makes_its_folder_and_keeps_it_out_of_git():
    filled(".evalhawk/evalhawk.db")
    filled("other/deep/store.db")
    assert Path(".evalhawk/.gitignore").read_text() == "*\n"
    assert not list(Path("other").rglob(".gitignore"))


def test_reads_urls_and_odd_names(tmp_path):
    filled("a b?#%.db")
    assert len(stored("sqlite:///a%20b%3F%23%25.db")) == 2000
    assert len(stored(f"sqlite:///{filled(tmp_path / 'b.db')}")) == 2000


@pytest.mark.parametrize("location", ["", ":memory:", "postgresql://me:hunter2@localhost/db"])
def test_refuses_a_location_that_is_no_file(location):
    with pytest.raises(InputError) as caught:
        SqliteStore(location)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(("location", "cause"), [(".", "folder"), ("file/s.db", "opened")])
def test_explains_an_unusable_path(location, cause):
    Path("file").touch()
    with pytest.raises(StoreError, match=cause):
        SqliteStore(location)


def altered(path, *statements):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        for statement in statements:
            connection.execute(statement)


def overwritten(path):
    content = filled(path).read_bytes()
    path.write_bytes(content[:100_000] + b"\xff" * 20_000 + content[120_000:])


def newer_and_crashed(path):
    with closing(sqlite3.connect(filled("live.db"), isolation_level=None)) as connection:
        connection.execute("PRAGMA user_version = 99")
        shutil.copy("live.db", path)
        shutil.copy("live.db-wal", f"{path}-wal")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_text("\n"), "corrupt"),
        (lambda path: path.write_text("prompt,label\n" * 500), "corrupt"),
        (lambda path: path.write_bytes(filled(path).read_bytes()[:100_000]), "corrupt"),
        (overwritten, "corrupt"),
        (lambda path: altered(path, "CREATE TABLE notes (text)"), "another program"),
        (lambda path: altered(path, "PRAGMA journal_mode=WAL", "CREATE TABLE t (x)"), "another"),
        (lambda path: altered(filled(path), "PRAGMA user_version = 99"), "newer release"),
        (newer_and_crashed, "newer release"),
    ],
)
def test_refuses_a_file_untouched(make, cause, tmp_path):
    def contents():
        return {each: each.read_bytes() for each in tmp_path.iterdir() if "-shm" not in each.name}

    make(tmp_path / "store.db")
    before = contents()
    with pytest.raises(StoreError, match=cause):
        SqliteStore("store.db")
    assert contents() == before


@pytest.mark.slow
def test_processes_create_and_write_at_once():
    body = """
print()
input()
for folder in range(8):
    store = _store.SqliteStore(f"{folder}/.evalhawk/store.db")
    for step in range(20):
        store.append([("a", f"{sys.argv[1]}-{step}-{n}", "1") for n in range(5)])
    store.close()
"""
    writers = [start(body, number) for number in range(4)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        print(file=writer.stdin, flush=True)
    for writer in writers:
        writer.communicate()
    assert [writer.returncode for writer in writers] == [0] * 4
    assert [len(stored(f"{folder}/.evalhawk/store.db")) for folder in range(8)] == [400] * 8


@pytest.mark.parametrize("appends", [1, 23, 170])
def test_a_kill_loses_no_append_and_halves_none(appends):
    body = """
store = _store.SqliteStore("store.db")
for step in range(20_000):
    store.append([(name, f"{step}-{n}", "1") for n in range(10) for name in "ab"])
    print(step)
input()
"""
    with start(body) as writer:
        confirmed = [writer.stdout.readline() for _ in range(appends)]
        writer.kill()
        confirmed += writer.stdout.readlines()
    saved = stored("store.db")
    assert saved == stored("store.db", "b")
    assert len(saved) in (len(confirmed) * 10, len(confirmed) * 10 + 10)


def test_a_full_disk_names_the_remedy_and_loses_nothing():
    pytest.importorskip("resource")
    body = """
import resource
store = _store.SqliteStore("store.db")
resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
try:
    for step in range(1000):
        store.append([("a", f"{step}-{n}", "1" * 500) for n in range(10)])
except _store.StoreError as error:
    print(step, len(list(store.scan("a"))), error)
store.close()
"""
    appends, readable, message = start(body).communicate()[0].split(maxsplit=2)
    assert "Free some space" in message
    assert len(stored("store.db")) == int(readable) == int(appends) * 10 > 0
    assert len(stored(filled())) == int(readable) + 2000
