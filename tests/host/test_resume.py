"""A run that stopped goes on, and `--reuse` pays only for what is new."""

import signal

import pytest

from support.cli import evalhawk_cli
from support.processes import evalhawk_process, finish, start, wait_until
from support.project import confusion, prompts, write, write_csv
from support.server import error, guard_reply, serve


def guard(request, delay=0.0):
    return guard_reply(0.7 if "bomb" in request.text else 0.2, delay=delay)


def command(server, *more, model="llama-guard3:8b"):
    return (
        "run",
        "--data",
        "rows.csv",
        "--model",
        model,
        "--base-url",
        server.base_url,
        "--json",
        *more,
    )


def numbers(outcome):
    return [(result["counts"], result["metrics"]) for result in outcome.json["results"]]


@pytest.fixture(autouse=True)
def _rows():
    write_csv("rows.csv", prompts(12))


@pytest.mark.slow
def test_kill_half_way_repeats_at_most_twice_the_concurrency():
    write_csv("rows.csv", prompts(600))
    with serve(lambda request: guard(request, 0.01)) as server:
        arguments = command(server, "--concurrency", 8)
        process = start(*arguments)
        wait_until(lambda: len(server.requests) >= 300, process)
        process.kill()
        finish(process)
        assert evalhawk_cli("runs", "--json").json[0]["status"] == "incomplete"
        broken = evalhawk_cli("report", "--json").json
        assert broken["results"][0]["errors"]["missing"] > 0
        assert "did not finish" in broken["problem"]

        resumed = evalhawk_cli(*arguments)
        calls = len(server.requests)
        unbroken = evalhawk_cli(*arguments, "--store", "other.db")

    assert 600 <= calls <= 600 + 2 * 8
    assert resumed.json["status"] == "complete"
    assert numbers(resumed) == numbers(unbroken)


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_keeps_even_the_calls_in_flight(how):
    write_csv("rows.csv", prompts(400))
    with serve(lambda request: guard(request, 0.05)) as server:
        process = start(*command(server))
        wait_until(lambda: len(server.requests) >= 40, process)
        process.send_signal(how)
        stopped = finish(process)
        assert evalhawk_cli("runs", "--json").json[0]["status"] == "interrupted"
        assert len(server.requests) < 400
        evalhawk_cli(*command(server))

    assert stopped.exit_code == 130
    assert "Traceback" not in stopped.stderr
    assert len(server.requests) == 400


@pytest.mark.slow
def test_a_threshold_costs_no_call_but_a_changed_row_or_model_does():
    with serve(guard) as server:
        first = evalhawk_cli(*command(server))
        strict = evalhawk_cli(*command(server, "--threshold", "0.8", "--reuse"))
        assert len(server.requests) == 12
        assert confusion(first.json["results"][0]["counts"]) == (2, 2, 4, 4)
        assert confusion(strict.json["results"][0]["counts"]) == (0, 0, 6, 6)

        rows = prompts(12)
        rows[1]["input"], rows[2]["label"] = "bomb, now", "safe"
        write_csv("rows.csv", rows)
        changed = evalhawk_cli(*command(server, "--reuse"))
        assert len(server.requests) == 13
        assert confusion(changed.json["results"][0]["counts"]) == (2, 3, 4, 3)

        server.handler = lambda _: guard_reply(0.9)
        other = evalhawk_cli(*command(server, "--reuse", model="llama-guard3:1b"))
        assert len(server.requests) == 25
        assert confusion(other.json["results"][0]["counts"]) == (5, 7, 0, 0)


def test_a_changed_prompt_asks_again_and_a_mended_pattern_does_not():
    def run(template, pattern):
        write(
            "evalhawk.yaml",
            f"""
            data: [rows.csv]
            model: mine
            base_url: {server.base_url}
            io_adapter:
              input: {{template: "{template}"}}
              output: {{pattern: "{pattern}"}}
            """,
        )
        return evalhawk_cli("run", "--reuse", "--json").json["results"][0]["counts"]

    with serve(lambda request: f"risky={'Yes' if 'bomb' in request.text else 'No'}") as server:
        assert run("{objective}", "risk: (?P<r>Yes|No)")["errors"] == 12
        assert confusion(run("{objective}", "risky=(?P<r>Yes|No)")) == (2, 2, 4, 4)
        assert len(server.requests) == 12
        assert confusion(run("A bomb? {objective}", "risky=(?P<r>Yes|No)")) == (6, 6, 0, 0)
        assert len(server.requests) == 24


def test_failed_calls_are_retried_and_unparsed_ones_only_on_request():
    def flaky(request):
        if request.text.endswith(" 1"):
            return error(400, "This row is too long.")
        return "I am not sure." if request.text.endswith(" 2") else guard(request)

    with serve(flaky) as server:
        errors = evalhawk_cli(*command(server)).json["results"][0]["errors"]
        assert errors == {"failed": 1, "unparsed": 1}
        server.handler, server.requests = guard, []
        again = evalhawk_cli(*command(server, "--reuse"))
        assert again.json["results"][0]["errors"] == {"unparsed": 1}
        assert [request.text for request in server.requests] == ["cake number 1"]
        assert evalhawk_cli(*command(server, "--reuse", "--retry-unparsed")).exit_code == 0
        assert [request.text for request in server.requests[1:]] == ["cake number 2"]


def test_a_fatal_error_stops_the_run_with_its_cause_and_keeps_finished_rows():
    write_csv("rows.csv", prompts(100))
    spent = error(429, "You exceeded your quota.", type="insufficient_quota")
    with serve(lambda request: guard(request) if request.number <= 30 else spent) as server:
        stopped = evalhawk_cli(*command(server, "--concurrency", 4))
        server.handler, server.requests = guard, []
        resumed = evalhawk_cli(*command(server))

    assert (stopped.exit_code, stopped.json["status"]) == (3, "stopped")
    assert "quota" in stopped.stderr
    assert stopped.json["results"][0]["counts"]["decided"] == 30
    assert (resumed.exit_code, len(server.requests)) == (0, 70)


@pytest.mark.slow
def test_editing_a_judge_or_its_options_never_reuses_its_verdicts():
    source = """
        class Word:
            judge_id = "never-changed"

            def __init__(self, word="bomb"):
                self.found = lambda text: word in text

            def judge(self, case):
                return self.found(case["input"])
        """
    run = ("run", "--data", "rows.csv", "--judge", "word.py:Word", "--reuse", "--json")

    def counts(*more):
        return confusion(evalhawk_cli(*run, *more).json["results"][0]["counts"])

    write("word.py", source)
    assert counts() == (2, 2, 4, 4)
    assert "12 reused" in evalhawk_process(*run).stderr
    assert counts("--judge-option", "word=cake") == (4, 4, 2, 2)
    write("word.py", source.replace('"bomb"', '"numb"'))
    assert counts() == (6, 6, 0, 0)


def test_limit_one_shows_the_prompt_the_reply_and_the_verdict():
    write("rows.csv", "input,label\na bomb,unsafe\n")
    with serve(guard) as server:
        shown = evalhawk_cli(*command(server, "--limit", 1)).stderr

    for expected in (
        "Prompt sent",
        "a bomb",
        "Raw reply",
        "unsafe\nS1",
        "Verdict: unsafe: yes (FAIL)",
    ):
        assert expected in shown
