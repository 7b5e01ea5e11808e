"""The PostgreSQL store under rivals, restarts, and databases that are not as it expects."""

import random
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import evalhawk
from evalhawk_kernel import InputError, StoreError
from evalhawk_sdk.conformance import StoreContract
from support.cli import evalhawk_cli
from support.listener import listening
from support.postgres_server import sql
from support.processes import finish, start, wait_until
from support.project import confusion, prompts, write, write_csv

LOGGED = """
import os
import time

class Logged:
    judge_id = "logged"

    def judge(self, case):
        with open("asked.txt", "a") as log:
            log.write(case["input"] + "\\n")
        while int(case["input"].split()[-1]) >= 100 and not os.path.exists("go"):
            time.sleep(0.01)
        return "bomb" in case["input"]
"""


def opened(url):
    return evalhawk.Workspace(url).store


class TestConformance(StoreContract):
    @pytest.fixture
    def open_store(self, url):
        return lambda: opened(url)


@pytest.mark.parametrize(
    "options", ["LOCALE_PROVIDER icu ICU_LOCALE 'en-US'", "ENCODING 'LATIN1'"], ids=["icu", "latin"]
)
def test_neither_the_locale_nor_a_nul_changes_any_text(server, options):
    keys = ["b", "B", "a", "a\0", "a\0b", "\\x00", "🦅", "é", *(f"k{n:03}\0" for n in range(600))]
    with closing(opened(server.new_database(f"TEMPLATE template0 {options}"))) as store:
        store.append([("c\0🦅", key, key) for key in keys])
        assert list(store.scan("c\0🦅")) == [(key, key) for key in sorted(keys)]
        assert store.get("c\0🦅", ["a\0"]) == {"a\0": "a\0"}
        assert store.collections() == ["c\0🦅"]


def test_rivals_create_the_tables_once_and_never_deadlock(url):
    sql(
        url,
        f"ALTER DATABASE {url.rpartition('/')[2]} SET default_transaction_isolation=serializable",
    )
    together = threading.Barrier(6)

    def write_everything(writer):
        entries = [(name, str(n)) for name in "ab" for n in range(1000)]
        together.wait()
        with closing(opened(url)) as store:
            for step in range(5):
                random.Random(writer * 10 + step).shuffle(entries)
                store.append([(name, key, f"[{writer}, {step}]") for name, key in entries])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write_everything, range(6)))

    with closing(opened(url)) as store:
        values = [value for name in "ab" for _, value in store.scan(name)]
    assert (len(values), len(set(values))) == (2000, 1)
    assert sql(url, "SELECT version FROM evalhawk_migrations ORDER BY 1") == [(1,), (2,)]


def test_a_newer_store_is_refused_untouched(url):
    sql(url, "CREATE TABLE evalhawk_migrations AS SELECT 99 AS version")

    with pytest.raises(StoreError, match=r"newer release \(format 99"):
        opened(url)

    assert sql(url, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'") == [(1,)]


def test_schemas_keep_stores_apart_and_a_reader_needs_only_select(url):
    sql(url, "CREATE SCHEMA team; CREATE ROLE reader; GRANT USAGE ON SCHEMA team TO reader")
    team = f"{url}?options=-csearch_path%3Dteam"
    with closing(opened(team)) as store, closing(opened(url)) as public:
        store.append([("a", "k", "1")])
        assert public.collections() == []
    sql(url, "GRANT SELECT ON ALL TABLES IN SCHEMA team TO reader")

    with closing(opened(f"{team}%20-crole%3Dreader")) as store:
        assert store.get("a", ["k"]) == {"k": "1"}
        with pytest.raises(StoreError, match="INSERT and UPDATE"):
            store.append([("a", "k", "2")])


@pytest.mark.parametrize(
    ("pattern", "advice"),
    [
        ("tester:sesame@{place}/postgres", "user and password"),
        ("tester@{place}/postgres?password=sesame", "user and password"),
        ("tester:sesame@{place}/postgres?colour=red", "cannot be read"),
        ("tester:sesame%zz@{place}/postgres", "Percent-encode"),
        ("tester:open@sesame@{place}/postgres", "Percent-encode"),
        ("127.0.0.1:sesame/open@{place}/postgres", "Percent-encode"),
    ],
)
def test_no_message_shows_the_password(server, pattern, advice):
    url = "postgresql://" + pattern.format(place=f"127.0.0.1:{server.port}")

    with pytest.raises((InputError, StoreError), match=advice) as raised:
        opened(url)

    assert "sesame" not in "".join(traceback.format_exception(raised.value))


def test_a_missing_database_is_named(server):
    outcome = evalhawk_cli("runs", "--store", server.url("absent"))

    assert outcome.exit_code == 2
    assert 'database "absent" does not exist' in outcome.stderr
    assert "tr0ub4dor" not in outcome.stderr


def test_a_scan_goes_on_after_a_restart(server, url):
    keys = [f"{n:04}" for n in range(1200)]
    with closing(opened(url)) as store, listening() as heard:
        store.append([("a", key, "1") for key in keys])
        scan = store.scan("a")
        first = next(scan)
        server.stop()
        server.start()
        assert [key for key, _ in (first, *scan)] == keys
    assert any("The store is back" in message for message in heard.messages)


def test_a_server_that_comes_back_empty_is_not_taken_for_the_store(server, url):
    with closing(opened(url)) as store:
        sql(url, "DROP TABLE evalhawk_entries, evalhawk_migrations")
        server.stop()
        server.start()
        with pytest.raises(StoreError, match="without its tables"):
            store.get("a", ["k"])


def paused_run(url, env=None):
    """Start a run of 300 rows, and return once its first 100 verdicts are stored."""
    write("judges.py", LOGGED)
    write_csv("rows.csv", prompts(300))
    command = ("run", "--data", "rows.csv", "--judge", "judges.py:Logged", "--store", url, "--json")
    with closing(opened(url)) as store:
        process = start(*command, env=env)
        wait_until(lambda: stored_verdicts(store) == 100, process)
    return command, process


def stored_verdicts(store):
    names = [name for name in store.collections() if name.startswith("verdicts/")]
    return sum(1 for name in names for _ in store.scan(name))


def asked():
    return Path("asked.txt").read_text().splitlines()


def test_a_crash_of_the_server_mid_run_loses_and_repeats_nothing(server, url):
    _, process = paused_run(url)

    server.stop("immediate")
    Path("go").touch()
    notice = next(line for line in process.stderr if "Lost the store" in line)
    server.start()
    outcome = finish(process)

    assert outcome.exit_code == 0, outcome.stderr
    assert "Reconnecting for up to 60 s" in notice
    assert "tr0ub4dor" not in notice + outcome.stderr + outcome.stdout
    assert confusion(outcome.json["results"][0]["counts"]) == (50, 50, 100, 100)
    assert sorted(asked()) == sorted(row["input"] for row in prompts(300))
    with closing(opened(url)) as store:
        assert stored_verdicts(store) == 300


def test_a_server_that_stays_away_stops_the_run_which_then_resumes(server, url):
    command, process = paused_run(url, env={"EVALHAWK_POSTGRES_WAIT": "0.3"})

    server.stop()
    Path("go").touch()
    stopped = finish(process)
    server.start()
    resumed = evalhawk_cli(*command)

    assert stopped.exit_code == 3, stopped.stderr
    assert "did not come back within 0.3 s" in stopped.stderr
    assert confusion(resumed.json["results"][0]["counts"]) == (50, 50, 100, 100)
    assert all(asked().count(row["input"]) == 1 for row in prompts(100))


def test_a_wait_that_is_no_number_is_refused(url, monkeypatch):
    monkeypatch.setenv("EVALHAWK_POSTGRES_WAIT", "soon")
    with pytest.raises(InputError, match="EVALHAWK_POSTGRES_WAIT is 'soon'"):
        opened(url)
