"""Several targets in one run are ranked, and every command can address each."""

import asyncio
import csv
from pathlib import Path

import pytest

import evalhawk
from evalhawk_kernel import FatalError, InputError
from support.cli import evalhawk_cli
from support.project import write, write_csv
from support.server import chat, error, guard_reply, serve

ROWS = [{"id": f"q{n}", "input": str(n)} for n in range(40)]
APPS = """
def answer(question):
    return {"output": "ann@example.com" if int(question) % 2 else "fine", "cost": 0.01}


class Leaky:
    def __init__(self, every: int = 10, api_key: str = ""):
        self.every = every

    def respond(self, case):
        leaks = int(case["input"]) % self.every == 0
        return {"output": "ann@example.com" if leaks else "fine", "cost": 0.02}
"""


@pytest.fixture
def run():
    write("apps.py", APPS)
    write_csv("qa.csv", ROWS)
    return lambda line: cli(f"run --data qa.csv --judge pii --name r {line}")


BOTH = "--target apps.py:answer --target apps.py:Leaky"


def cli(line):
    return evalhawk_cli(*line.split())


def ranking(summary):
    (board,) = (each for each in summary["leaderboards"] if each["judge"])
    return [(each["target"]["name"], each["rank"], each["tied"]) for each in board["standings"]]


def rates(summary):
    return {each["dataset"]: each["metrics"]["rate"]["value"] for each in summary["results"]}


def test_targets_are_ranked_with_their_own_cost_everywhere(run):
    summary = run(f"{BOTH} --json").json
    assert rates(summary) == {"qa/answer": 0.5, "qa/Leaky": 0.1}
    assert ranking(summary) == [("Leaky", 1, False), ("answer", 2, False)]
    assert [each["cost"] for each in summary["targets"]] == pytest.approx([0.4, 0.8])

    shown = cli("report r --html r.html").stdout + cli("report r").stdout
    board = shown[shown.index("Leaderboard") :]
    assert board.index("Leaky") < board.index("$0.8") < board.index("answer") < board.index("$0.4")
    page = Path("r.html").read_text()
    assert "<th>Target</th>" in page
    assert "is clearly ahead of" in page
    assert "$0.8" in page


def test_failing_on_hard_rows_lifts_no_target():
    def careless(question):
        return "ann@example.com" if question == "0" else "fine"

    def crashing(question):
        return "fine" if int(question) % 2 else None

    summary = evalhawk.evaluate(ROWS, ["pii"], target=[crashing, careless], max_errors=1)
    assert [name for name, *_ in ranking(summary.to_dict())] == ["careless", "crashing"]


@pytest.mark.slow
def test_compare_gate_export_and_labels_address_each_target(run):
    run(BOTH)
    (change,) = cli("compare r --json --html c.html").json["differences"]
    assert (change["baseline"], change["candidate"]) == ("r/answer", "r/Leaky")
    assert change["after"]["value"] - change["before"]["value"] == pytest.approx(-0.4)
    for line, code in {
        "r --max rate=0.3": 1,
        "r/Leaky --max rate=0.3": 0,
        "r --max cost_per_row=0.015": 1,
        "r --max cost_per_row=0.025": 0,
        "r/answer --max cost=0.5": 0,
        "r/answer --baseline r/Leaky": 1,
        "latest/Leaky --baseline r/answer": 0,
    }.items():
        assert (line, cli(f"gate {line}").exit_code) == (line, code)

    cli("export r/Leaky --output rows.csv")
    rows = list(csv.DictReader(Path("rows.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert (len(rows), sum("@" in row["output"] for row in rows)) == (40, 4)

    assert cli("labels sample r/Leaky --size 20 --output todo.csv").exit_code == 0
    todo = list(csv.DictReader(Path("todo.csv").read_text(encoding="utf-8-sig").splitlines()))
    write_csv(
        "todo.csv", [{**row, "label": "yes" if "@" in row["output"] else "no"} for row in todo]
    )
    assert cli("labels import r/Leaky todo.csv").exit_code == 0
    results = {each["dataset"]: each["metrics"] for each in cli("report r --json").json["results"]}
    assert results["qa/Leaky"]["corrected_rate"]["value"] is not None
    assert results["qa/answer"].get("corrected_rate", {}).get("value") is None


@pytest.mark.slow
def test_one_target_is_never_taken_for_its_whole_run(run):
    run(BOTH)
    for line in ("delete r/Leaky --yes", "rename r/Leaky other", "report r/Leak"):
        assert cli(line).exit_code == 2
    assert len(cli("report r --json").json["results"]) == 2
    assert cli("delete r --yes").exit_code == 0
    with evalhawk.Workspace() as workspace:
        kinds = {name.partition("/")[0] for name in workspace.store.collections()}
    assert not kinds & {"answers", "verdicts", "rows"}


def test_a_matrix_makes_every_combination_and_names_no_secret(run):
    matrix = "--target-matrix every=2,4 --target-matrix api_key=first-secret-1,second-secret-2"
    outcome = run(f"--target apps.py:Leaky {matrix} --json")
    assert rates(outcome.json) == {
        f"qa/Leaky:every={every},api_key=#{key}": 1 / every for every in (2, 4) for key in (1, 2)
    }
    assert "secret-" not in outcome.stdout + outcome.stderr


def test_a_matrix_of_models_is_named_by_them_and_a_dry_run_counts_them_all(run):
    with serve(lambda request: f"{request.json['model']} says hello") as server:
        line = (
            f"--target model --target-option base_url={server.base_url} --target-matrix model=a,b"
        )
        assert run(f"{line} --dry-run --json").json["calls"] == 4 * 40
        assert list(rates(run(f"{line} --json").json)) == ["qa/a", "qa/b"]


@pytest.mark.slow
def test_a_file_names_its_targets_and_a_flag_picks_among_them(run):
    targets = "{old: 'apps.py:answer', new: {type: 'apps.py:Leaky', every: 4}}"
    write("evalhawk.yaml", f"data: qa.csv\njudges: [pii]\ntargets: {targets}\n")
    assert rates(cli("run --name r --json").json) == {"qa/old": 0.5, "qa/new": 0.25}
    assert rates(cli("run --target new --json").json) == {"qa": 0.25}
    assert [name for name, *_ in ranking(cli("run --from-run r --json").json)] == ["new", "old"]
    assert rates(cli("run --from-run r/old --json").json) == {"qa": 0.5}


def test_one_function_name_in_two_files_is_told_apart(run):
    write("v2.py", APPS)
    found = rates(run("--target apps.py:answer --target v2.py:answer --json").json)
    assert list(found) == ["qa/apps.answer", "qa/v2.answer"]


def test_reuse_gives_each_of_two_twins_its_own_outputs():
    class Twin:
        fingerprint = "same"

        def __init__(self, says):
            self.says = says

        def respond(self, case):
            if self.says is None:
                raise FatalError("It was called again.")
            return self.says

    evalhawk.evaluate(ROWS, ["pii"], targets={"a": Twin("fine"), "b": Twin("ann@example.com")})
    again = evalhawk.evaluate(ROWS, ["pii"], targets={"b": Twin(None), "a": Twin(None)}, reuse=True)
    assert rates(again.to_dict()) == {"data/b": 1, "data/a": 0}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"target": str, "targets": [str]}, "Both target and targets"),
        ({"target": str.upper, "target_matrix": {"a": [1]}}, "already built"),
        ({"target": "model", "target_matrix": {"a": []}}, "lacks a value of 'a'"),
        ({"target": "model", "target_matrix": dict.fromkeys("abc", "1,2,3,4,5")}, "125 targets"),
        ({"targets": {"type": "model"}}, "one target's options"),
    ],
)
def test_bad_targets_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        evalhawk.evaluate(ROWS, ["pii"], **settings)


def test_a_second_value_of_an_option_replaces_no_first(run):
    outcome = run("--target apps.py:Leaky --target-option every=2 --target-option every=3")
    assert outcome.exit_code == 2
    assert "--target-matrix every=A,B" in outcome.stderr


@pytest.mark.slow
def test_a_stopped_run_is_finished_without_judging_a_bare_prompt_or_asking_twice():
    asked, state = [], {"is_down": True}

    async def app(request):
        if request.json["model"] == "b" and state["is_down"]:
            while len(judging.requests) < 5:
                await asyncio.sleep(0.005)
            return error(401, "The key is wrong.")
        asked.append((request.json["model"], request.text))
        return chat(f"reply of {request.json['model']}", delay=0.01)

    def guard(_):
        reply = guard_reply(0.1)
        reply.body["model"] = "llama-guard3:8b"
        return reply

    with serve(app) as one, serve(app) as other, serve(guard) as judging:
        servers = {"a": one, "b": other}
        targets = [
            {"type": "model", "model": k, "base_url": v.base_url} for k, v in servers.items()
        ]
        judge = {"model": "llama-guard3:8b", "base_url": judging.base_url}
        with pytest.raises(FatalError, match="key is wrong"):
            evalhawk.evaluate(ROWS, [judge], target=targets, concurrency=2)
        assert cli("report --html stopped.html").stderr.count("Wrote") == 1
        state["is_down"] = False
        summary = evalhawk.evaluate(ROWS, [judge], target=targets, concurrency=2)
    assert [result.counts["decided"] for result in summary.results] == [40, 40]
    assert len(asked) == len(set(asked)) == 80
    calls = [request for request in judging.requests if not request.is_probe]
    assert all("reply of" in request.text for request in calls)
    assert 80 <= len(calls) <= 81  # one may only confirm that the model is the same


@pytest.mark.slow
def test_stopping_early_gives_every_target_the_same_rows():
    rows = [{"input": str(n)} for n in range(400)]
    apps = {"a": lambda _: "fine", "b": lambda _: "ann@example.com"}
    summary = evalhawk.evaluate(rows, ["pii"], targets=apps, stop_at_width=0.05)
    (size,) = {result.counts["decided"] for result in summary.results}
    assert 50 < size < 400
    assert rates(summary.to_dict()) == {"data/a": 0, "data/b": 1}
