"""Reference figures on tau-bench's runs and BFCL's answers."""

import json
from collections import Counter
from pathlib import Path

import attrs
import pytest

import evalhawk
from evalhawk_agents import NoFailedCalls, ToolCalls
from evalhawk_kernel import ToolCall
from support.cli import evalhawk_cli
from support.needs import shared

pytestmark = pytest.mark.slow

TAU = "data/tau-bench/gpt-4o-airline.json"
WRITES = ["book_reservation", "cancel_reservation", "send_certificate", "update_reservation_*"]
# Matches among rewarded runs, and among the others: for all calls and then for writes alone,
# each with exact arguments and then by name.
TABLE = {
    "exact": [(12, 0), (13, 1), (74, 3), (74, 18)],
    "unordered": [(12, 0), (13, 1), (74, 3), (75, 18)],
    "subset": [(21, 17), (23, 22), (74, 38), (75, 59)],
    "superset": [(57, 19), (64, 50), (83, 34), (84, 65)],
    "in-order": [(57, 19), (63, 50), (83, 34), (83, 65)],
}


def cases(relative):
    source = evalhawk.load_catalogue().build("source", {"type": "files", "path": shared(relative)})
    return [row.case for row in source.read()]


@pytest.fixture(scope="module")
def runs():
    rewards = [run["reward"] == 1 for run in json.loads(shared(TAU).read_text("utf-8"))]
    return list(zip(cases(TAU), rewards, strict=True))


@pytest.mark.parametrize("match", TABLE)
def test_the_matching_table(runs, match):
    cells = []
    for only in ([], WRITES):
        for arguments in ("exact", "ignore"):
            judge = ToolCalls(match=match, arguments=arguments, only=only)
            matched = Counter(reward for case, reward in runs if judge.judge(case).value)
            cells.append((matched[True], matched[False]))
    assert cells == TABLE[match]


def test_77_runs_match_on_writes_from_the_file_as_it_is():
    judge = {"type": "tool-calls", "match": "exact", "only": WRITES}
    Path("evalhawk.yaml").write_text(json.dumps({"data": [str(shared(TAU))], "judges": [judge]}))
    (result,) = evalhawk_cli("run", "--json").json["results"]
    assert result["metrics"]["rate"]["value"] == 77 / 200


def test_the_73_errors_are_found_without_a_flag(runs):
    alone = [attrs.evolve(case, tool_calls=[call]) for case, _ in runs for call in case.tool_calls]
    assert Counter(NoFailedCalls().judge(case).value for case in alone) == {False: 73, True: 1091}


def chosen(accepted, pick):
    values = {name: choices[pick] for name, choices in accepted.items() if choices[pick] != ""}
    return {name: chosen(v, pick) if isinstance(v, dict) else v for name, v in values.items()}


def changed(value):
    if isinstance(value, bool):
        return not value
    return value + 1000.5 if isinstance(value, int | float) else f"{value}x"


@pytest.mark.parametrize("pick", [0, -1])
def test_bfcl_answers_pass_and_fail_with_any_one_argument_changed(pick):
    rows, judge = cases("data/bfcl/BFCL_v4_parallel.json"), ToolCalls()
    assert len(rows) == 200
    for case in rows:
        expected = reversed(case.expected_calls)
        calls = [ToolCall(name=e["name"], arguments=chosen(e["accepted"], pick)) for e in expected]
        assert judge.judge(attrs.evolve(case, tool_calls=calls)).value is True
        for index, call in enumerate(calls):
            for name, value in call.arguments.items():
                wrong = attrs.evolve(call, arguments={**call.arguments, name: changed(value)})
                made = [*calls[:index], wrong, *calls[index + 1 :]]
                assert judge.judge(attrs.evolve(case, tool_calls=made)).value is False
