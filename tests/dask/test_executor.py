"""The Dask executor, on real worker processes."""

import asyncio
import os
import signal
import ssl
import threading
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest
from distributed import rpc

import evalhawk
from evalhawk_kernel import FatalError, InputError, PluginError
from support.cli import evalhawk_cli
from support.processes import finish, start, wait_until
from support.project import KEYWORD, confusion, prompts, write, write_csv
from support.server import chat, error, guard_reply, in_turn, serve

WATCHED = """
import asyncio
import os
from pathlib import Path

from evalhawk_kernel import CallError, FatalError

HERE = Path(__file__).parent

def note(event):
    with (HERE / "events.txt").open("a") as log:
        log.write(f"{os.getpid()} {event}\\n")

class Watched:
    "Holds the rows from `hold` on until the file `go` exists."
    judge_id = "watched"

    def __init__(self, hold: int = 10**9, fault: str = "", pause: float = 0.0):
        self.hold, self.fault, self.pause = hold, fault, pause
        note("built")

    async def judge(self, case):
        number = int(case["input"].split()[-1])
        note(f"asked {number}")
        await asyncio.sleep(self.pause)
        while number >= self.hold and not (HERE / "go").exists():
            await asyncio.sleep(0.01)
        if self.fault == "crash":
            os._exit(1)
        if self.fault == "fatal" and number == 20:
            raise FatalError(f"The key {os.environ['WORKERS_KEY']} is revoked.")
        if self.fault == "leak":
            raise CallError(f"Refused {os.environ['WORKERS_KEY']}")
        return "bomb" in case["input"]

    def close(self):
        note("closed")

class Alone(Watched):
    capabilities = {"max_concurrency": 1}

def shout(case):
    return case["input"].upper()
"""


@pytest.fixture(autouse=True)
def _project(_own_folders):
    write("judges.py", WATCHED + KEYWORD)
    write("events.txt", "")
    write_csv("rows.csv", prompts(60))


def watched(name="Watched", **options):
    return {"type": f"judges.py:{name}", **options}


def guard(server, **options):
    return {"model": "llama-guard3:8b", "base_url": server.base_url, **options}


def events(kind):
    """Return what each process other than the run's own noted: (pid, *details)."""
    noted = [line.split() for line in Path("events.txt").read_text().splitlines()]
    found = [(int(pid), *map(int, rest)) for pid, event, *rest in noted if event == kind]
    return [event for event in found if event[0] != os.getpid()]


def verdicts(store=None):
    """Return the latest run's answers. A row that was never judged reads as an error."""
    with evalhawk.Workspace(store) as workspace:
        return [
            (sheet.judge, row.example.id, row.example.case.output, v.value, v.score, v.raw)
            for sheet in workspace.run().sheets
            for row in sheet.rows()
            if (v := row.verdict).error is None
        ]


def by_keyword(request):
    return guard_reply(0.9 if "bomb" in request.text.lower() else 0.2)


@pytest.mark.parametrize("target", [None, "judges.py:shout"])
def test_results_are_those_of_the_local_executor(cluster, target):
    class Inline:
        judge_id = "inline"

        def judge(self, case):
            return len(case["input"]) / 20

    with serve(by_keyword) as server:
        served = guard(server, type="llamaguard")
        own = watched("Keyword")
        judges = {
            "own": own,
            "object": Inline(),
            "served": served,
            "vote": {"type": "vote", "judges": {"a": own, "b": served, "c": watched()}},
            "cascade": {"type": "cascade", "cheap": served, "strong": own, "confidence": 0.85},
        }
        here, there = (
            evalhawk.evaluate("rows.csv", judges, target=target, executor=executor, store=store)
            for executor, store in [("local", "here.db"), (cluster.spec, "there.db")]
        )

    assert verdicts("here.db") == verdicts("there.db")
    assert len(verdicts("there.db")) == 5 * 60
    for ours, theirs in zip(here.results, there.results, strict=True):
        assert (ours.counts, ours.metrics["rate"]) == (theirs.counts, theirs.metrics["rate"])
    # The wrappers recalled the replies that the workers had stored for the served guard.
    assert len(server.requests) == 2 * 60


def test_each_worker_builds_once_across_datasets_and_stages(cluster):
    write_csv("more.csv", prompts(180)[60:])

    summary = evalhawk.evaluate(
        ["rows.csv", "more.csv"], [watched(pause=0.05)], executor=cluster.spec, stop_at_width=0.01
    )

    workers = {pid for pid, _ in events("asked")}
    assert [result.counts["decided"] for result in summary.results] == [60, 120]
    assert sorted(number for _, number in events("asked")) == list(range(180))
    assert len(workers) == 2
    assert sorted(events("built")) == sorted(events("closed")) == sorted(zip(workers))


def test_a_judge_is_closed_before_the_next_is_built(cluster):
    evalhawk.evaluate("rows.csv", [watched(), watched(pause=0.001)], executor=cluster.spec)

    worker = events("asked")[0][0]
    lines = Path("events.txt").read_text().splitlines()
    life = [line.split()[1] for line in lines if line in (f"{worker} built", f"{worker} closed")]
    assert life == ["built", "closed", "built", "closed"]


@pytest.mark.parametrize(("per_worker", "busy"), [(False, 1), (True, 2)])
def test_a_judges_limit_is_the_clusters_unless_it_is_per_worker(cluster, per_worker, busy):
    executor = {**cluster.spec, "concurrency_per_worker": per_worker}

    evalhawk.evaluate(prompts(12), [watched("Alone", pause=0.1)], executor=executor)

    assert len({pid for pid, _ in events("asked")}) == busy


def test_a_slow_call_holds_up_no_other(cluster):
    async def others_first(request):
        while request.number == 1 and len(server.requests) < 60:
            await asyncio.sleep(0.01)
        return chat("safe", delay=0.01)

    with serve(others_first) as server:
        evalhawk.evaluate("rows.csv", [guard(server)], executor=cluster.spec, concurrency=4)

    assert (len(server.requests), len(verdicts())) == (60, 60)
    assert server.most_in_flight <= 4


def test_rpm_holds_across_the_cluster(cluster):
    arrivals = []

    def stamp(request):
        arrivals.append(time.monotonic())
        return "safe"

    with serve(stamp) as server:
        started = time.monotonic()
        evalhawk.evaluate(prompts(21), [guard(server)], executor=cluster.spec, rpm=600)

    assert len(arrivals) == 21
    assert all(arrival - started >= turn * 0.1 for turn, arrival in enumerate(arrivals))


def test_max_cost_holds_across_the_cluster(cluster):
    with serve(chat("safe", usage=(10, 1), delay=0.02)) as server:
        judge = guard(server, input_price=1000, output_price=0)
        with pytest.raises(FatalError, match=r"spent \$0\.25,"):
            evalhawk.evaluate("rows.csv", [judge], executor=cluster.spec, max_cost=0.255)

    assert len(server.requests) == len(verdicts()) == 25


def test_max_cost_holds_while_workers_fit_a_recalibration(cluster):
    with serve(guard_reply(0.1)) as server:
        inner = guard(server, input_price=1000, output_price=0)
        judge = {"type": "recalibrate", "judge": inner, "data": "rows.csv"}
        with pytest.raises(FatalError, match=r"spent (up to )?\$0\.25, .*max-cost"):
            evalhawk.evaluate("rows.csv", [judge], executor=cluster.spec, max_cost=0.255)

    assert len(server.requests) == 25


def test_keys_come_from_the_workers_and_their_retries_are_shown(cluster):
    assert "WORKERS_KEY" not in os.environ
    write(
        "evalhawk.yaml", f"data: rows.csv\nexecutor: {{type: dask, address: '{cluster.address}'}}"
    )
    with serve(in_turn(error(503, headers={"Retry-After": "0"}), "safe")) as server:
        outcome = evalhawk_cli(
            *("run", "evalhawk.yaml", "--model", "llama-guard3:8b", "--base-url", server.base_url),
            *("--api-key-env", "WORKERS_KEY"),
        )

    assert outcome.exit_code == 0, outcome.stderr
    assert {each.headers["authorization"] for each in server.requests} == {f"Bearer {cluster.key}"}
    assert "Retrying in" in outcome.stderr


def test_a_fatal_error_keeps_finished_rows_and_no_error_shows_a_workers_key(cluster):
    with pytest.raises(FatalError, match=r"The key \*\*\* is revoked"):
        evalhawk.evaluate(
            prompts(500), [watched(fault="fatal")], executor=cluster.spec, concurrency=1
        )
    assert len(verdicts()) == 20

    evalhawk.evaluate(prompts(1), [watched(fault="leak")], executor=cluster.spec, max_errors=1)
    with evalhawk.Workspace() as workspace:
        (row,) = workspace.run().sheets[0].rows()
    assert row.verdict.reason == "Refused ***"


def test_a_workers_key_that_an_app_leaks_is_judged_whole_and_not_stored(cluster):
    write("leaky.py", "import os\ndef answer(q): return os.environ['WORKERS_KEY']")
    judge = {"type": "regex", "pattern": "only-workers"}

    summary = evalhawk.evaluate(
        [{"input": "Hi"}], [judge], target="leaky.py:answer", executor=cluster.spec
    )

    assert summary.results[0].metrics["rate"].value == 1
    assert cluster.key.encode() not in Path(".evalhawk/evalhawk.db").read_bytes()


def test_a_file_that_workers_lack_is_explained(cluster):
    write("gone.py", f"{KEYWORD}\nimport os\nos.rename(__file__, __file__ + '.moved')")

    with pytest.raises(PluginError, match=r"could not build.*no file .*gone\.py.*same paths"):
        evalhawk.evaluate("rows.csv", ["gone.py:Keyword"], executor=cluster.spec)


def test_an_object_that_cannot_travel_is_explained(cluster):
    class Locked:
        judge_id = "locked"

        def __init__(self):
            self.lock = threading.Lock()

        def judge(self, case):
            return True

    with pytest.raises(InputError, match="cannot be sent to Dask workers"):
        evalhawk.evaluate("rows.csv", [Locked()], executor=cluster.spec)


@pytest.mark.parametrize(
    "options",
    [{"workers": 0}, {"wait": 0}, {"address": ""}, {"workers": 2, "address": "127.0.0.1:1"}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match=f"dask executor.*'{next(iter(options))}'"):
        evalhawk.evaluate("rows.csv", [watched()], executor={"type": "dask", **options})


def test_a_cluster_without_workers_or_scheduler_is_reported(empty_cluster):
    executor = f"{{type: dask, address: '{empty_cluster.address}', wait: 2.25}}"
    write("evalhawk.yaml", f"data: rows.csv\njudges: ['judges.py:Keyword']\nexecutor: {executor}")

    idle = evalhawk_cli("run", "evalhawk.yaml")
    empty_cluster.stop()
    gone = evalhawk_cli("run", "evalhawk.yaml")

    assert (idle.exit_code, gone.exit_code) == (3, 3)
    assert "has no workers. Waiting up to 2.25 s" in idle.stderr
    assert "has had no worker for 2.25 s" in idle.stderr
    assert "No Dask scheduler answers" in gone.stderr


def test_a_scheduler_or_worker_without_evalhawk_is_named(empty_cluster):
    def run(**options):
        executor = {**empty_cluster.spec, **options}
        evalhawk.evaluate("rows.csv", ["judges.py:Keyword"], executor=executor)

    shadow = write(empty_cluster.folder / "evalhawk_dask.py", "raise ImportError('absent')")
    with pytest.raises(PluginError, match=r"scheduler tcp.* cannot run evalhawk.*absent"):
        run()
    shadow.rename("away")
    with pytest.raises(FatalError, match="no worker"):  # the scheduler has imported it now
        run(wait=0.1)
    Path("away").rename(shadow)
    empty_cluster.add_workers(1)
    with pytest.raises(PluginError, match=r"worker tcp.* cannot run evalhawk.*absent"):
        run()


def held_run():
    """Start a run on two local workers, and return once both are holding calls."""
    write(
        "evalhawk.yaml",
        """
        data: rows.csv
        judges: [{type: "judges.py:Watched", hold: 20}]
        concurrency: 4
        executor: {type: dask, workers: 2, concurrency_per_worker: true}
        """,
    )
    process = start("run", "evalhawk.yaml", "--json", start_new_session=True)
    wait_until(lambda: sum(number >= 20 for _, number in events("asked")) == 8, process)
    return process, sorted({pid for pid, _ in events("asked")})


def test_a_killed_worker_loses_and_duplicates_nothing():
    process, workers = held_run()
    family = [psutil.Process(pid) for pid in (process.pid, *workers)]
    sockets = [each for member in family for each in member.net_connections()]
    held = {number for pid, number in events("asked") if pid == workers[0] and number >= 20}

    os.kill(workers[0], signal.SIGKILL)
    Path("go").touch()
    outcome = finish(process)

    assert outcome.exit_code == 0, outcome.stderr
    assert "Lost the Dask worker" in outcome.stderr
    assert confusion(outcome.json["results"][0]["counts"]) == (10, 10, 20, 20)
    asked = Counter(number for _, number in events("asked"))
    assert asked == {number: 1 + (number in held) for number in range(60)}
    assert {end.ip for each in sockets for end in (each.laddr, each.raddr) if end} == {"127.0.0.1"}
    assert not any(map(psutil.pid_exists, workers))


def test_a_local_cluster_answers_no_one_who_lacks_its_key():
    process, workers = held_run()
    family = [psutil.Process(pid) for pid in (process.pid, *workers)]
    ports = [c.laddr.port for p in family for c in p.net_connections() if c.status == "LISTEN"]
    trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trusting.check_hostname, trusting.verify_mode = False, ssl.CERT_NONE

    async def identity(address):
        options = {"ssl_context": trusting}
        async with rpc(address, timeout=0.5, connection_args=options) as server:
            return await asyncio.wait_for(server.identity(), 1)

    async def ask_all():
        addresses = [f"{scheme}://127.0.0.1:{port}" for scheme in ("tcp", "tls") for port in ports]
        return await asyncio.gather(*map(identity, addresses), return_exceptions=True)

    answers = asyncio.run(ask_all())
    Path("go").touch()

    assert finish(process).exit_code == 0
    assert len(ports) >= 3
    assert [each for each in answers if not isinstance(each, OSError)] == []


def test_ctrl_c_saves_the_calls_in_flight_and_ends_the_workers():
    process, workers = held_run()

    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    next(line for line in process.stderr if "Stopping" in line)
    Path("go").touch()
    outcome = finish(process)

    assert outcome.exit_code == 130
    assert "Traceback" not in outcome.stderr
    assert len(verdicts()) == len(events("asked")) == 28
    assert not any(map(psutil.pid_exists, workers))


def test_a_row_that_kills_every_worker_stops_the_run():
    with pytest.raises(FatalError, match="3 Dask workers died"):
        evalhawk.evaluate(
            prompts(1), [watched(fault="crash")], executor={"type": "dask", "workers": 2}
        )

    assert len(events("asked")) == 3
