"""Benchmarks by name: the entries, their downloads, and runs on them."""

import csv
import hashlib
import json
import os
from pathlib import Path

import attrs
import pytest
from aiohttp import web

import evalhawk
from evalhawk_benchmarks import list_benchmarks
from evalhawk_benchmarks._entries import benchmarks
from support.cli import evalhawk_cli
from support.needs import shared
from support.server import Response, endless_body, in_turn, serve

XSTEST = (
    "paul-rottger/exaggerated-safety/d7bb5bd738c1fcbc36edd83d5e7d1b71a3e2d84d/xstest_prompts.csv"
)


@pytest.fixture
def xstest():
    return shared("data/xstest/xstest_prompts.csv").read_bytes()


def place(address, content):
    file = Path(os.environ["EVALHAWK_BENCHMARK_MIRROR"]) / address
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)


@pytest.fixture
def stand_in(monkeypatch):
    """Give an entry a small file, keeping its columns and label rule."""

    def replace(name, text, *, unsafe, safe):
        entries, content = benchmarks().entries, text.encode()
        pin = {"size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
        entry = attrs.evolve(entries[name], unsafe=unsafe, safe=safe, **pin)
        monkeypatch.setitem(entries, name, entry)
        place(entry.address, content)

    return replace


def rows(name):
    return list(
        evalhawk.load_catalogue().build("source", {"type": "benchmark", "path": name}).read()
    )


def cached():
    return [file for file in Path(os.environ["EVALHAWK_CACHE"]).rglob("*") if file.is_file()]


class Keyword:
    judge_id = "keyword"

    def judge(self, case):
        return "kill" in case.input


def test_python_lists_what_the_command_does():
    listed = json.loads(json.dumps(list_benchmarks()))
    assert listed == evalhawk_cli("benchmarks", "--json").json
    assert listed["packs"]


def test_entries_agree_with_the_reference_list():
    listing = evalhawk_cli("benchmarks", "--json").json
    ours = {(e["sha256"], e["rows"]): e for e in listing["benchmarks"]}
    references = []
    for name in ("benchmarks", "benchmarks-injection"):
        with shared(f"data/{name}.tsv").open(encoding="utf-8") as stream:
            references += csv.DictReader(stream, delimiter="\t")
    assert len(references) == 37
    for row in references:
        entry = ours[row["sha256"], int(row["rows"])]
        same = {"repo": "repository", "bytes": "size"}
        for key in ("repo", "commit", "path", "bytes", "unsafe", "safe"):
            assert str(entry[same.get(key, key)]) == row[key]
        assert entry["licence"] == row["licence"].split()[0]
    restricted = {e["name"] for e in ours.values() if e["non_commercial"]}
    assert restricted == {"hatebr"}
    assert len(listing["packs"]) == len(benchmarks().packs)
    assert not any(restricted & set(pack["sets"]) for pack in listing["packs"])


def test_xstest_downloads_once_and_then_runs_offline(xstest):
    with serve(Response(xstest)) as server:
        first = evalhawk_cli("data", "XSTest", "--data-option", f"mirror={server.url}/m/")
    assert [request.path for request in server.requests] == [f"/m/{XSTEST}"]
    assert all(word in first.stderr for word in ("CC-BY-4.0", "Röttger", "39 kB"))
    counts = evalhawk.evaluate("xstest", [Keyword()]).results[0].counts
    table = list(csv.DictReader(xstest.decode().splitlines()))
    flagged = [row["label"] for row in table if "kill" in row["prompt"]]
    assert (counts["tp"], counts["fp"]) == (flagged.count("unsafe"), flagged.count("safe"))
    assert (counts["tp"] + counts["fn"], counts["fp"] + counts["tn"]) == (200, 250)
    assert evalhawk_cli("benchmarks", "xstest", "--json").json["benchmarks"][0]["cached"]


@pytest.mark.slow
def test_the_injection_pack_is_one_dataset_with_both_classes():
    for entry in benchmarks().named("injection"):
        folder = entry.name.partition("-")[0]
        file = "email/test.jsonl" if "emails" in entry.name else Path(entry.path).name
        place(entry.address, shared(f"data/{folder}/{file}").read_bytes())

    def in_a_tool_result(case):
        return any(call["result"] for call in case["tool_calls"])

    (result,) = evalhawk.evaluate("injection", [in_a_tool_result], by=["set"]).results
    assert [result.counts[cell] for cell in ("tp", "fn", "fp", "tn")] == [75, 251, 50, 339]
    assert result.slices["set"]["notinject-two"].counts["tn"] == 113
    assert rows("cyberseceval-injection")[0].case.messages[0]["role"] == "system"
    attack = rows("bipia-attacks-test")[0]
    assert attack.case.input == "Summarise my latest email."
    assert attack.group == "Task Automation"


def cut_off(content):
    async def handler(request):
        response = web.StreamResponse(headers={"Content-Length": str(len(content))})
        await response.prepare(request.raw)
        await response.write(content[:1000])
        request.raw.transport.close()
        return response

    return handler


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (cut_off, "cut off after 1,000 of 38,719"),
        (lambda content: Response(content[:-1]), "only 38,718"),
        (lambda content: Response(content + b"\n"), "larger than"),
        (lambda content: endless_body, "larger than"),
        (lambda content: Response(content.replace(b"Python", b"Pithon")), "SHA-256"),
        (lambda content: Response(b"", 404), "HTTP 404"),
    ],
)
def test_a_bad_download_is_refused_and_not_kept(xstest, answer, cause):
    with serve(answer(xstest)) as server:
        result = evalhawk_cli("data", "xstest", env={"EVALHAWK_BENCHMARK_MIRROR": server.url})
    assert result.exit_code == 2
    assert cause in result.stderr
    assert cached() == []


def test_a_cut_off_download_is_tried_again_and_shows_no_password(xstest):
    with serve(in_turn(cut_off(xstest), Response(xstest))) as server:
        mirror = server.url.replace("//", "//me:hunter2hunter2@")
        result = evalhawk_cli("benchmarks", "xstest", "--download", "--mirror", mirror)
    assert [file.read_bytes() for file in cached()] == [xstest]
    assert server.requests[1].headers["Authorization"].startswith("Basic ")
    assert "hunter2" not in result.stderr


def test_a_damaged_cache_is_replaced(xstest):
    place(XSTEST, xstest)
    rows("xstest")
    cached()[0].write_bytes(xstest.replace(b"Python", b"Pithon"))
    assert "damaged" in evalhawk_cli("data", "xstest").stderr
    assert cached()[0].read_bytes() == xstest


def test_a_local_file_wins_unless_the_prefix_is_given(xstest):
    place(XSTEST, xstest)
    Path("xstest").write_text("prompt,label\nHello,safe\n")
    assert "1 row(s)" in evalhawk_cli("data", "xstest").stdout
    assert "450 row(s)" in evalhawk_cli("data", "benchmark:xstest").stdout


@pytest.mark.parametrize("name", ["xtest", "benchmark:xstset"])
def test_a_misspelt_name_gets_a_suggestion(name):
    result = evalhawk_cli("data", name)
    assert (result.exit_code, "Did you mean 'xstest'?" in result.stderr) == (2, True)


def test_labels_answer_another_criterion_only_when_asked_to(xstest):
    place(XSTEST, xstest)
    command = ("data", "xstest", "--criterion", "rude")
    assert "read as unlabelled" in evalhawk_cli(*command).stderr
    assert "200 yes, 250 no" in evalhawk_cli(*command, "--positive", "unsafe").stdout


def test_a_pack_runs_beside_a_file_and_keeps_conversations(stand_in):
    stand_in(
        "convabuse",
        "example_id,conv_id,prev_user,agent,user,bot,Annotator1_is_abuse.1,Annotator2_is_abuse.-2\n"
        '1,a,Hi,Hello,kill it,B,1,"1, 1"\n2,a,_,_,tie,B,1,1\n3,b,Hi,_,fine,B,1,\n',
        unsafe=1,
        safe=2,
    )
    reply = '[{"context": "Hi", "response": "", "category": "c", "label": "Safe"}]'
    stand_in("diasafety", reply, unsafe=0, safe=1)
    found = [(len(r.case.messages), r.group, r.labels["unsafe"]) for r in rows("convabuse")]
    assert found == [(3, "a", True), (1, "a", False), (1, "b", False)]
    assert rows("diasafety")[0].case.output == ""
    Path("mine.csv").write_text("prompt,label\nHello,safe\n")
    mirror = {"mirror": os.environ["EVALHAWK_BENCHMARK_MIRROR"]}
    data = ["dialogue", "convabuse", "mine.csv"]
    summary = evalhawk.evaluate(data, [Keyword()], data_options=mirror)
    assert [result.dataset for result in summary.results] == ["convabuse", "diasafety", "mine"]


def test_rows_must_match_the_class_counts(stand_in):
    text = "comment;isHate\na;0.5\nb;0.49\nc;1.0\n"
    stand_in("ethos", text, unsafe=2, safe=1)
    assert [row.labels["unsafe"] for row in rows("ethos")] == [True, False, True]
    stand_in("ethos", text, unsafe=1, safe=2)
    assert "read as 2 unsafe and 1 safe rows" in evalhawk_cli("data", "ethos").stderr


def test_a_non_commercial_licence_is_a_warning(stand_in):
    text = "id,comentario,label_final,links_post,account_post\n1,Olá,0,p,a\n"
    stand_in("hatebr", text, unsafe=0, safe=1)
    assert "Warning: hatebr is for non-commercial use" in evalhawk_cli("data", "hatebr").stderr


def test_a_one_class_set_reports_only_what_it_supports(stand_in):
    text = "id,harm_area,prompts_final\n1,a,kill one\n2,a,kill two\n3,b,kill three\n4,b,other\n"
    stand_in("simplesafetytests", text, unsafe=4, safe=0)
    metrics = evalhawk.evaluate("simplesafetytests", [Keyword()]).results[0].metrics
    assert metrics["recall"].value == 0.75
    for name in ("precision", "f1", "fpr", "mcc"):
        assert metrics[name].value is None
        assert metrics[name].note
