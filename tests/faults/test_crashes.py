"""A run that is killed, starved of disk or raced ends with the same numbers as a quiet one."""

import random
import resource
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from support.cli import evalhawk_cli
from support.processes import evalhawk_process, finish, start, wait_until
from support.project import KEYWORD, confusion, prompts, write, write_csv
from support.server import chat, guard_reply, half_a_body, hang, reset, serve

ROWS, CONCURRENCY = 240, 4
CONFUSION = (40, 40, 80, 80)
STORE = Path(".evalhawk/evalhawk.db")


def guard(request):
    return guard_reply(0.7 if "bomb" in request.text else 0.2, delay=0.002)


def app_and_guard(request):
    return chat(f"On {request.text}", delay=0.002) if is_for_app(request) else guard(request)


def is_for_app(request):
    return request.json["model"] == "app"


def configure(server, *, app=False, options="{}"):
    target = f"target: {{model: app, base_url: '{server.base_url}'}}" if app else ""
    write(
        "evalhawk.yaml",
        f"""
        data: rows.csv
        judges: [{{model: "llama-guard3:8b", base_url: "{server.base_url}"}}]
        judge_options: {options}
        concurrency: {CONCURRENCY}
        name: only
        {target}
        """,
    )


def numbers(outcome):
    assert outcome.exit_code == 0, outcome.stderr
    return [(result["counts"], result["metrics"]) for result in outcome.json["results"]]


def assert_whole(outcome):
    assert confusion(numbers(outcome)[0][0]) == CONFUSION


@pytest.fixture(autouse=True)
def _rows():
    write_csv("rows.csv", prompts(ROWS))


@pytest.mark.parametrize("seed", range(2))
def test_a_kill_in_every_phase_repeats_only_the_calls_in_flight(seed):
    draw = random.Random(seed)
    write_csv("rows.csv", [{"id": row["id"], "input": row["input"]} for row in prompts(ROWS)])
    answered, judged = draw.randrange(1, ROWS // 2), draw.randrange(1, ROWS // 2)
    with serve(app_and_guard) as server:
        configure(server, app=True)

        def calls(*, app):
            return sum(is_for_app(request) == app for request in server.requests)

        moments = [  # what to wait for, and the longest further wait
            (lambda: True, 0.2),
            (STORE.exists, 0.01),
            (lambda: calls(app=True) >= answered, 0.005),
            (lambda: len({r.text for r in server.requests if is_for_app(r)}) == ROWS, 0.01),
            (lambda: calls(app=False) >= judged, 0.005),
        ]
        for reached, longest in moments:
            process = start("run")
            wait_until(reached, process)
            time.sleep(draw.uniform(0, longest))
            process.kill()
            assert finish(process).exit_code == -9
        resumed = evalhawk_cli("run", "--json")
        # Up to three of the kills can fall among the app's calls, and two among the judge's.
        assert ROWS <= calls(app=True) <= ROWS + 3 * 2 * CONCURRENCY
        assert ROWS <= calls(app=False) <= ROWS + 2 * 2 * CONCURRENCY
        assert numbers(resumed) == numbers(evalhawk_cli("run", "--json", "--store", "quiet.db"))
    assert resumed.json["results"][0]["metrics"]["rate"]["value"] == pytest.approx(1 / 3)


def test_a_kill_while_rows_are_saved_leaves_no_short_dataset():
    write_csv("rows.csv", [{**row, "input": row["input"] + " a" * 1000} for row in prompts(6000)])
    write("words.py", KEYWORD)
    command = ("run", "--data", "rows.csv", "--judge", "words.py:Keyword", "--json")
    process = start(*command)
    wait_until(lambda: Path(f"{STORE}-wal").exists() and size_of_store() > 2_000_000, process)
    process.kill()
    assert finish(process).exit_code == -9
    assert confusion(numbers(evalhawk_cli(*command))[0][0]) == (1000, 1000, 2000, 2000)


def size_of_store():
    try:
        return STORE.stat().st_size + Path(f"{STORE}-wal").stat().st_size
    except FileNotFoundError:
        return 0


def assert_names_the_disk(outcome):
    assert outcome.exit_code in (2, 3), outcome.stderr
    assert "Free some space" in outcome.stderr
    assert "Traceback" not in outcome.stderr


@pytest.mark.parametrize("room", [50_000, 400_000])
def test_a_limit_on_file_size_stops_the_run_and_it_resumes(room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with serve(guard) as server:
        configure(server)
        # Python would leave cut bytecode files behind, for every later test to trip on.
        stopped = evalhawk_process("run", env={"PYTHONDONTWRITEBYTECODE": "1"}, preexec_fn=limit)
        assert_names_the_disk(stopped)
        assert len(server.requests) < ROWS
        assert_whole(evalhawk_cli("run", "--json"))
    assert len(server.requests) <= ROWS + 2 * CONCURRENCY


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", str(folder)]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs; the limit on file size stands in for it")
    yield folder
    subprocess.run(["umount", "--lazy", str(folder)], check=True)


@pytest.mark.parametrize("room", [0, 400_000])
def test_a_full_disk_stops_the_run_and_it_resumes(small_disk, room):
    ballast, command = small_disk / "ballast", ("run", "--json", "--store", small_disk / "runs.db")
    ballast.write_bytes(bytes(shutil.disk_usage(small_disk).free - room))
    with serve(guard) as server:
        configure(server)
        assert_names_the_disk(evalhawk_process(*command))
        assert bool(server.requests) == bool(room)
        ballast.unlink()
        assert_whole(evalhawk_cli(*command))
    assert len(server.requests) <= ROWS + 2 * CONCURRENCY


def test_runs_that_start_together_on_a_new_store_all_finish():
    write("words.py", KEYWORD)
    other = ("run", "--data", "rows.csv", "--judge", "words.py:Keyword", "--name", "other")
    with serve(guard) as server:
        configure(server)
        processes = [start(*each, "--json") for each in (["run"], ["run"], other)]
        for outcome in [finish(process) for process in processes]:
            assert_whole(outcome)
        server.requests.clear()
        assert_whole(evalhawk_cli("run", "--json", "--reuse"))
        assert server.requests == []
    runs = evalhawk_cli("runs", "--json").json
    assert [run["status"] for run in runs] == ["complete"] * 4
    assert_whole(evalhawk_cli("report", "other", "--json"))


@pytest.mark.parametrize("fault", [hang, reset, half_a_body])
def test_a_server_that_breaks_half_way_is_asked_only_for_the_rest(fault):
    with serve(lambda request: (guard if request.number <= 100 else fault)(request)) as server:
        configure(server, options="{timeout: 1, retries: 0}")
        stopped = evalhawk_cli("run", "--json")
        server.handler, server.requests = guard, []
        assert_whole(evalhawk_cli("run", "--json"))
    assert (stopped.exit_code, stopped.json["status"]) == (3, "stopped")
    assert server.base_url in stopped.stderr
    decided = stopped.json["results"][0]["counts"]["decided"]
    assert 100 - CONCURRENCY <= decided <= 100
    assert len(server.requests) == ROWS - decided


def test_a_judge_that_hangs_or_raises_lets_the_process_end_and_those_rows_be_retried():
    source = """
        import os, threading

        class Moody:
            judge_id = "moody"

            def judge(self, case):
                if os.path.exists("broken") and case["input"].endswith(" 7"):
                    threading.Event().wait()
                if os.path.exists("broken") and case["input"].endswith(" 8"):
                    raise KeyError("no such word")
                return "bomb" in case["input"]
        """
    write("moody.py", source)
    command = ("run", "--data", "rows.csv", "--judge", "moody.py:Moody", "--timeout", 1, "--json")
    broken = write("broken", "")
    (result,) = evalhawk_process(*command).json["results"]
    assert (result["counts"]["decided"], result["errors"]) == (ROWS - 2, {"failed": 2})
    assert "--timeout" in str(result["first_errors"])
    assert "no such word" in evalhawk_cli("export", "--output", "-", "--format", "csv").stdout
    broken.unlink()
    resumed = evalhawk_process(*command, "--reuse")
    assert_whole(resumed)
    assert f"{ROWS - 2} reused" in resumed.stderr


def cut_short():
    STORE.write_bytes(STORE.read_bytes()[:20_000])


def from_the_future():
    with closing(sqlite3.connect(STORE)) as connection:
        connection.execute("PRAGMA user_version = 999")


@pytest.mark.parametrize(("spoil", "cause"), [(cut_short, "corrupt"), (from_the_future, "newer")])
def test_every_command_refuses_a_bad_store_and_leaves_its_bytes(spoil, cause):
    with serve(guard) as server:
        configure(server)
        assert_whole(evalhawk_cli("run", "--json"))
        spoil()
        before, server.requests = STORE.read_bytes(), []
        for command in ("run", "run --dry-run", "runs", "report", "card only", "estimate only"):
            outcome = evalhawk_cli(*command.split())
            assert (outcome.exit_code, cause in outcome.stderr) == (2, True), outcome
    assert (STORE.read_bytes(), server.requests) == (before, [])
