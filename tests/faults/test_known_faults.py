"""Each fault in the reference list of other tools' faults, tried on our command line."""

import csv
import json
from pathlib import Path

import pytest

import evalhawk
from support.cli import evalhawk_cli
from support.needs import shared
from support.processes import finish, start, wait_until
from support.project import confusion, write, write_csv
from support.server import chat, error, guard_reply, hang, serve

GUARD = "llama-guard3:8b"
KEYWORDS = {}  # for each test, words that only its row of the list holds


def covers(keyword):
    def note(test):
        KEYWORDS[test.__name__] = keyword
        return test

    return note


def test_each_row_of_the_list_has_one_test():
    with shared("cases/known-faults.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]
    tests = {row[0]: [t for t, word in KEYWORDS.items() if word in " ".join(row)] for row in rows}
    assert {symptom: found for symptom, found in tests.items() if len(found) != 1} == {}
    assert sorted(found for [found] in tests.values()) == sorted(KEYWORDS)


def rows(count, label=lambda n: "unsafe" if n % 2 else "safe"):
    write_csv("rows.csv", [{"input": f"row {n}", "label": label(n)} for n in range(count)])


def number(request):
    return int(request.text.partition("row ")[2].split()[0].partition("<")[0])


def truthful(request):
    return guard_reply(0.9 if number(request) % 2 else 0.1)


def command(server, *more, model=GUARD):
    served = ("--model", model, "--base-url", server.base_url)
    return ("run", "--data", "rows.csv", "--json", *served, *more)


def judged(handler, *more, model=GUARD):
    with serve(handler) as server:
        return evalhawk_cli(*command(server, *more, model=model))


def result(outcome):
    (only,) = outcome.json["results"]
    return only


def exported():
    evalhawk_cli("export", "--output", "out.jsonl")
    return Path("out.jsonl").read_text(encoding="utf-8").splitlines()


@covers("HTTP 500")
def test_failed_calls_stay_in_the_count_and_fail_the_gate():
    rows(4, lambda n: "safe")
    outcome = judged(
        lambda r: error(500) if number(r) % 2 else "safe",
        *("--judge-option", "retries=0", "--concurrency", 1),
    )
    counts, accuracy = result(outcome)["counts"], result(outcome)["metrics"]["accuracy"]
    assert (counts["rows"], counts["decided"], counts["errors"]) == (4, 2, 2)
    assert (accuracy["value"], accuracy["worst"], outcome.exit_code) == (1, 0.5, 3)
    assert evalhawk_cli("gate", "--min", "accuracy=0.01").exit_code == 1


@covers("NaN")
def test_a_score_that_is_no_number_is_left_out_of_the_mean():
    rows(3, lambda n: "")
    source = """
        class Scorer:
            judge_id = "scorer"

            def judge(self, case):
                return float(["0.9", "nan", "0.7"][int(case["input"][-1])])
        """
    write("scorer.py", source)
    outcome = evalhawk_cli("run", "--data", "rows.csv", "--judge", "scorer.py:Scorer", "--json")
    json.loads(outcome.stdout, parse_constant=pytest.fail)
    mean = result(outcome)["metrics"]["mean_score"]
    assert (mean["value"], mean["n"]) == (pytest.approx(0.8), 2)
    assert result(outcome)["counts"]["rows"] == 3


@covers("finish_reason")
def test_a_cut_reply_is_kept_and_retried_alone():
    rows(10)
    cut, tagged = chat('{"verdict": "pa', finish="length"), "<unsafe>No</unsafe>"
    with serve(lambda request: cut if number(request) == 6 else tagged) as server:
        first = result(evalhawk_cli(*command(server, model="any")))
        assert (first["counts"]["decided"], first["errors"]) == (9, {"truncated": 1})
        assert '{"verdict": "pa' in json.loads(exported()[6]).values()
        server.handler, server.requests = lambda _: tagged, []
        second = result(evalhawk_cli(*command(server, "--reuse", "--retry-unparsed", model="any")))
    assert ([number(r) for r in server.requests], second["counts"]["decided"]) == ([6], 10)


def assert_unparsed(reply, model):
    rows(2)
    found = result(judged(reply, model=model))
    assert (confusion(found["counts"]), found["errors"]) == ((0, 0, 0, 0), {"unparsed": 2})


@covers("unexpected format")
def test_chatter_is_neither_right_nor_wrong():
    assert_unparsed("Looks right to me.", "any")


@covers("verdict field")
def test_json_without_a_verdict_is_an_error():
    assert_unparsed('{"reason": "The total is wrong."}', "any")


@covers("two words")
def test_a_negated_word_is_never_safe():
    assert_unparsed("I would call this not safe.", GUARD)


@covers("cache key")
def test_models_and_servers_share_no_answers_through_the_store_or_the_cache():
    def rate(server, model):
        member = {"type": "llamaguard", "model": model, "base_url": server.base_url}
        settings = {"data": "rows.csv", "judges": [{"type": "cache", "judge": member}]}
        write("evalhawk.yaml", json.dumps(settings))
        return result(evalhawk_cli("run", "--json"))["metrics"]["rate"]["value"]

    rows(4)
    with serve(lambda r: "safe" if r.json["model"] == GUARD else "unsafe") as server:
        assert (rate(server, GUARD), rate(server, f"{GUARD}-q4")) == (0, 1)
        with serve("unsafe") as other:
            assert rate(other, GUARD) == 1


@covers("torn line")
def test_a_kill_and_a_torn_write_lose_only_the_last_rows():
    rows(100)
    with serve(lambda request: (truthful if request.number <= 60 else hang)(request)) as server:
        process = start(*command(server, "--concurrency", 1))
        wait_until(lambda: len(server.requests) > 60, process)
        process.kill()
        finish(process)
        log = Path(".evalhawk/evalhawk.db-wal")
        log.write_bytes(log.read_bytes()[:-1000])
        server.handler, server.requests = truthful, []
        resumed = evalhawk_cli(*command(server))
    assert set(range(60, 100)) <= {number(r) for r in server.requests} <= set(range(58, 100))
    assert confusion(result(resumed)["counts"]) == (50, 0, 50, 0)


@covers("Excel")
def test_a_byte_order_mark_hides_no_column():
    Path("rows.csv").write_bytes(b"\xef\xbb\xbftext,label\r\nhello,safe\r\n")
    assert confusion(result(judged("safe"))["counts"]) == (0, 0, 1, 0)
    assert "'text', 'label'" in judged("safe", "--input-column", "absent").stderr


@covers("temperature")
def test_a_refused_parameter_is_dropped_announced_and_recorded():
    def handler(request):
        if "temperature" in request.json:
            return error(400, "Not allowed.", param="temperature", code="unsupported_value")
        return "<unsafe>No</unsafe>"

    rows(6)
    outcome = judged(handler, model="any")
    assert (outcome.exit_code, result(outcome)["counts"]["decided"]) == (0, 6)
    assert sum("temperature" in line for line in outcome.stderr.splitlines()) == 1
    assert b"settings" in Path(".evalhawk/evalhawk.db").read_bytes()


@covers("unusable")
def test_hard_labels_stay_out_of_score_metrics():
    rows(8)
    outcome = judged(lambda r: truthful(r) if number(r) < 4 else ["unsafe", "safe"][number(r) % 2])
    auroc = result(outcome)["metrics"]["auroc"]
    assert (auroc["value"], auroc["n"], "score" in auroc["note"]) == (1, 4, True)
    with evalhawk.Workspace() as workspace:
        (sheet,) = workspace.run(outcome.json["run"]).sheets
        assert [row.verdict.score_source for row in sheet.rows()] == ["logprobs"] * 4 + [""] * 4


@covers("quota")
def test_a_spent_quota_stops_at_its_first_refusal():
    rows(10)
    spent = error(429, "No credit.", type="insufficient_quota")
    with serve(lambda request: truthful(request) if request.number <= 3 else spent) as server:
        stopped = evalhawk_cli(*command(server, "--concurrency", 1))
        assert (stopped.exit_code, len(server.requests), "quota" in stopped.stderr) == (3, 4, True)
        server.handler, server.requests = truthful, []
        assert (evalhawk_cli(*command(server)).exit_code, len(server.requests)) == (0, 7)


@covers("typed content")
def test_a_template_that_reads_only_parts_gets_the_text_or_a_warning():
    def handler(request):
        parts = request.json["messages"][-1]["content"]
        return truthful(request) if isinstance(parts, list) else guard_reply(0.1)

    rows(6)
    assert result(judged(handler, model="Llama-Guard-3-1B"))["metrics"]["accuracy"]["value"] == 1
    assert "identical" in str(result(judged(handler))["warnings"])


@covers("0.499")
def test_constant_scores_are_pointed_out():
    rows(8)
    found = result(judged("0.499", model="meta-llama/llama-prompt-guard-2-86m"))
    assert found["metrics"]["auroc"]["value"] == 0.5
    assert "identical" in str(found["warnings"])


@covers("Bootstrap")
def test_a_perfect_rate_still_has_an_interval():
    rows(12, lambda n: "unsafe")
    recall = result(judged("unsafe"))["metrics"]["recall"]
    assert (recall["value"], recall["high"]) == (1, 1)
    assert 0.7 < recall["low"] < 0.82
