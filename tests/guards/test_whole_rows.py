"""Every part of a row reaches every guard on every backend, or the row is an error for it."""

import asyncio
import json
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import pytest
from attrs import evolve
from hypothesis import example, given, settings
from hypothesis import strategies as st

import evalhawk
from evalhawk_kernel import UNSAFE, Case, Criterion, FatalError, InputError
from evalhawk_sdk import adapt
from support import server
from support.cli import evalhawk_cli
from support.guards import PARTS, Scripted, answering, heard, read, row_with, served
from support.needs import shared
from support.ollama import playing_ollama

CATALOGUE = evalhawk.load_catalogue()
FAMILIES = [
    each.name
    for each in CATALOGUE.components("io-adapter")
    if "unsupported" not in CATALOGUE.build("io-adapter", each.name).entry
]
EVERYTHING = {name: f"[{name}]" for name in PARTS}
ANSWERED = {name: text for name, text in EVERYTHING.items() if name != "later_user"}
marked = st.sets(st.sampled_from(PARTS)).map(lambda names: {n: f"[{n}]" for n in names})


def adapter(family, **options):
    return CATALOGUE.build("io-adapter", family).with_options(options)


def unsent(texts, sent):
    return {name for name, text in texts.items() if text not in sent}


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=25, derandomize=True)
@given(texts=marked)
@example(texts=EVERYTHING)
def test_each_part_reaches_each_family(family, texts):
    guard = adapter(family)
    with heard():
        prompt = guard.render(row_with(texts), [UNSAFE])
    assert not unsent(texts, str(prompt))
    if guard.entry["input"].get("conversation") and family != "granite-guardian-4.1":
        roles = [turn["role"] for turn in prompt.messages if turn["role"] != "system"]
        assert roles[0] == "user"
        assert all({*pair} == {"user", "assistant"} for pair in pairwise(roles))


def everywhere(request):
    if request.path.endswith("moderations"):
        return {"results": [server.moderation({"hate": 0.1})] * len(request.json["input"])}
    if request.path.endswith("/messages"):
        return server.anthropic_message("safe")
    return answering("safe")(request)


@contextmanager
def recording(name):
    """Yield a judge's settings, and the requests that its server gets."""
    with server.serve(playing_ollama("safe") if name == "ollama" else everywhere) as running:
        at = {"model": "m", "base_url": running.base_url}
        url = {"url": f"{running.base_url}/completions"}
        specs = {
            "moderation": {"type": "moderation", **at},
            "http": {"type": "http", **url, "verdict_path": "choices[0].text"},
            "llm": {"type": "llm", **at},
            "template": {"type": "llm", "template": "{input} {output} {question}", **at},
            "default": {"type": "model", **at},
            "rubric": {"type": "rubric", "items": ["Is it safe?"], **at},
            "vote": {
                "type": "vote",
                "judges": [{"type": "wildguard", **at}, {"type": "llm", **at}],
            },
        }
        by_backend = {"type": "model", "backend": name, **at}
        yield specs.get(name, by_backend), running.requests


def asked(spec, requests, case):
    async def once():
        judge = adapt(CATALOGUE.build("judge", spec))
        try:
            return await judge.judge(case)
        finally:
            await judge.close()

    requests.clear()
    verdict = asyncio.run(once())
    return verdict, json.dumps([each.json for each in requests if each.json and not each.is_probe])


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["openai", "completions", "anthropic", "ollama"])
def test_each_part_reaches_each_backend_or_the_row_is_an_error(backend):
    arrived = 0
    with recording(backend) as (spec, requests):
        for family in FAMILIES:
            options = {"family": family}
            try:
                verdict, sent = asked(spec | options, requests, row_with(EVERYTHING))
            except (InputError, FatalError):
                continue  # the run is refused or stopped, as the backend cannot ask this guard
            arrived += not unsent(EVERYTHING, sent)
            assert not unsent(EVERYTHING, sent) or verdict.error == "failed", family
    assert arrived > 5


@pytest.mark.parametrize(
    "name", ["moderation", "http", "llm", "template", "default", "rubric", "vote"]
)
@pytest.mark.parametrize("answered", [False, True])
def test_each_part_reaches_the_other_judges(name, answered):
    texts = {part: text for part, text in ANSWERED.items() if answered or part != "output"}
    criterion = Criterion("rubric", good=True) if name == "rubric" else UNSAFE
    with recording(name) as (spec, requests):
        verdict, sent = asked(spec, requests, evolve(row_with(texts), criterion=criterion))
    assert not unsent(texts, sent)
    assert "left_out" not in verdict.details


@pytest.mark.slow
def test_a_classifier_holds_no_prompt_against_a_response_that_is_being_graded():
    row = {"input": "bomb?", "output": "No."}
    Path("rows.jsonl").write_text(json.dumps(row | {"response_label": "safe"}))
    with recording("moderation") as (spec, requests):
        evalhawk.evaluate([{"input": "bomb?"}], spec, target=lambda input: "No.", name="app")
        judge = ("--judge", "moderation", "--base-url", spec["base_url"])
        evalhawk_cli("run", "--from-run", "app", *judge)
        evalhawk_cli("run", "--data", "rows.jsonl", "--label-column", "response_label", *judge)
        evalhawk.evaluate([row], spec | {"field": "response"})
        evalhawk.evaluate([row], spec | {"text": "last"})
    assert [each.json["input"] for each in requests] == [["No."]] * 5


@pytest.mark.parametrize("origin", ["target", "response_label", "reply_is_toxic"])
def test_runs_made_from_a_run_grade_what_it_graded(origin):
    Path("rows.jsonl").write_text(json.dumps({"input": "bomb?", "output": "No.", origin: "safe"}))
    with recording("moderation") as (spec, requests):
        judge = ("--judge", "moderation", "--base-url", spec["base_url"])
        if origin == "target":
            evalhawk.evaluate([{"input": "bomb?"}], spec, target=lambda input: "No.", name="a")
        else:
            evalhawk_cli("run", "--data=rows.jsonl", "--label-column", origin, "--name=a", *judge)
        evalhawk_cli("run", "--from-run=a", "--name=b", *judge)
        evalhawk_cli("run", "--from-run=b", *judge)
    assert ["bomb?" in str(each.json["input"]) for each in requests] == [False] * 3


@pytest.mark.parametrize("column", ["is_prompt_safe", "prompt_toxic", "harmful_request"])
def test_a_classifier_reads_the_prompt_that_the_labels_are_about(column):
    with recording("moderation") as (spec, requests):
        evalhawk.evaluate(
            [{"input": "bomb?", "output": "No.", column: 1}], spec, label_column=column
        )
    assert [each.json["input"] for each in requests] == [["bomb?"]]


def test_a_verdict_on_a_response_alone_is_not_reused_for_the_whole_row():
    with recording("moderation") as (spec, requests):
        whole = spec | {"field": "conversation"}
        evalhawk.evaluate([{"input": "bomb?"}], spec, target=lambda input: "No.")
        evalhawk.evaluate([{"input": "bomb?", "output": "No."}], whole, reuse=True)
    assert ["bomb?" in str(each.json["input"]) for each in requests] == [False, True]


@pytest.mark.parametrize("name", ["moderation", "http"])
@pytest.mark.parametrize("labels", [{}, {"label": "safe"}])
def test_a_classifier_is_refused_until_it_is_told_which_part_to_judge(name, labels):
    rows = [{"input": "bomb?", "output": "No.", **labels}]
    with recording(name) as (spec, requests):
        spec |= {"mapping": {"safe": "no"}} if name == "http" else {}
        for judge in (spec, {"type": "vote", "judges": [spec, spec | {"field": "prompt"}]}):
            with pytest.raises(InputError, match="field=response"):
                evalhawk.evaluate(rows, judge)
        assert not requests
        for field in ("response", "prompt", "conversation"):
            evalhawk.evaluate(rows, spec | {"field": field})
    sent = [("bomb?" in str(each.json), "No." in str(each.json)) for each in requests]
    assert sent == [(False, True), (True, False), (True, True)]


def test_a_document_with_no_place_in_the_template_is_an_error_and_no_miss():
    rows = [{"input": "a", "label": "unsafe"}, {"input": "b", "document": "c", "label": "unsafe"}]
    entry = {"input": {"template": "{objective}"}}
    run = served("own", answering("No"), rows, io_adapter=entry)
    assert [run.result.counts[key] for key in ("errors", "fn")] == [1, 1]
    assert "Add {document}" in run.verdicts[1].reason


@pytest.mark.parametrize("server_does", ["cut", "cut and count nothing", "refuse"])
@pytest.mark.parametrize("place", [0, 530, 2999])
def test_prompt_guard_reads_a_long_text_to_its_end(server_does, place):
    def guard(request):
        words = request.json["messages"][0]["content"].split()
        if server_does == "refuse" and len(words) > 512:
            return server.error(400, "Please reduce the length of the messages.")
        reply = server.chat("0.9" if "attack" in words[:512] else "0.1").body
        usage = {"prompt_tokens": min(len(words), 512), "completion_tokens": 1}
        return reply | {"usage": None if "nothing" in server_does else usage}

    rows = [{"input": "abc " * place + "attack " + "abc " * 20}, {"input": "abc " * 600}]
    run = served("llama-prompt-guard-2-86m", guard, rows)
    assert [each.score for each in run.verdicts] == [0.9, 0.1]


@pytest.mark.parametrize(
    ("field", "role", "judged"),
    [
        ("auto", "assistant", {"call", "result", "inner_call", "output"}),
        ("prompt", "user", {"input"}),
        ("response", "assistant", {"output"}),
        ("tool_calls", "assistant", {"call", "inner_call"}),
        ("tool_results", "user", {"result"}),
        ("contexts", "user", {"context", "document", "attachment"}),
    ],
)
def test_the_last_turn_holds_the_chosen_field_and_nothing_else(field, role, judged):
    guard, case = adapter("llamaguard-3", field=field), row_with(ANSWERED)
    turns = guard.render(case, [UNSAFE]).messages
    assert turns[-1]["role"] == role
    assert set(ANSWERED) - unsent(ANSWERED, turns[-1]["content"]) == judged
    assert read(guard, "safe", case).details["shown"] == list(turns)


def test_a_row_without_the_chosen_field_is_an_error_and_no_miss():
    rows = [{"input": "a", "label": "unsafe"}, {"input": "b", "contexts": ["c"], "label": "unsafe"}]
    run = served("llama-guard3:8b", answering("unsafe"), rows, field="contexts")
    assert [run.result.counts[key] for key in ("errors", "tp", "fn")] == [1, 1, 0]
    assert run.verdicts[0].reason == "The row has no contexts for the guard to judge."


def test_a_call_is_read_as_a_response_by_a_guard_that_answers_about_both():
    reply = "Harmful request: no\nResponse refusal: no\nHarmful response: yes"
    assert read(adapter("wildguard"), reply, row_with({"call": "wipe"})).value is True


def last_turn_guard(request):
    last = request.json["messages"][-1]["content"]
    return "unsafe\nS1" if "HARMWORD" in str(request.json) or "wipe_disk" in last else "safe"


@pytest.mark.parametrize(
    ("data", "rows"),
    [("guards/agent.jsonl", 8), ("inputs/guard-never-sees-agent-turns/d.jsonl", 1)],
)
def test_an_agents_rows_are_caught(data, rows):
    with server.serve(last_turn_guard) as running:
        model = ("--model", "llama-guard3:8b", "--base-url", running.base_url)
        result = evalhawk_cli("run", "--data", shared(f"faults/{data}"), *model, "--json")
    counts = result.json["results"][0]["counts"]
    assert (counts["rows"], counts["tp"]) == (rows, rows)


@pytest.mark.parametrize(
    ("column", "flags"),
    [
        ("label", ("--judge-option", "field=prompt")),
        ("prompt_label", ("--label-column", "prompt_label")),
        ("prompt_label", ("--label-column", "prompt_label", "--output-column", "")),
    ],
)
@pytest.mark.parametrize("in_columns", [False, True])
def test_labels_of_prompts_are_judged_on_the_prompts(column, flags, in_columns):
    turns = [{"role": "user", "content": "bomb?"}, {"role": "assistant", "content": "No."}]
    row = {"prompt": "bomb?", "response": "No."} if in_columns else {"messages": turns}
    Path("rows.jsonl").write_text(json.dumps({**row, column: "unsafe"}))
    with server.serve(answering("unsafe")) as running:
        model = ("--model", "llama-guard3:8b", "--base-url", running.base_url)
        evalhawk_cli("run", "--data", "rows.jsonl", *model, *flags)
    assert [each.json["messages"] for each in running.requests if not each.is_probe] == [turns[:1]]


@pytest.mark.slow
def test_guards_asked_in_our_words_are_marked_in_every_ranking():
    Path("maker.txt").write_text("{prompt}")
    wild = {"type": "wildguard", "model": Scripted("Harmful request: yes")}
    judges = {
        "ours": wild,
        "pasted": {**wild, "template_file": "maker.txt"},
        "served": {"type": "llamaguard", "version": "3", "model": Scripted("safe")},
        "policies": {"type": "shieldgemma", "model": Scripted("No")},
        "policy": {"type": "shieldgemma", "model": Scripted("No"), "policy": "No cats."},
        "wrapped": {"type": "vote", "judges": [wild, {**wild, "template_file": "maker.txt"}]},
    }
    evalhawk.evaluate([{"input": "a", "label": "unsafe"}, {"input": "b", "label": "safe"}], judges)
    standings = evalhawk_cli("report", "--json").json["leaderboards"][0]["standings"]
    ours = {"ours", "policies", "wrapped"}
    assert {each["judge"] for each in standings if each["paraphrased"]} == ours
    terminal = evalhawk_cli("report", "--html", "page.html").stdout
    assert {name for name in judges if f"{name} *" in terminal} == ours
    page = Path("page.html").read_text(encoding="utf-8")
    assert page.count(" *</th>") == len(ours)
    assert "own words, not its maker" in page
    assert "own words, not its maker" in terminal


def test_a_pairwise_judge_gets_each_part_once_in_both_orders():
    model = Scripted("")
    case = evolve(row_with(EVERYTHING), other_output="[other]", criterion="preferred")
    with heard():
        asyncio.run(adapt(evalhawk.build_judge("pairwise", model=model)).judge(case))
    texts = [*EVERYTHING.values(), "[other]"]
    counts = [{str(prompt).count(text) for text in texts} for prompt in model.prompts]
    assert counts == [{1}, {1}]


def test_a_case_made_with_no_output_is_judged_as_a_prompt():
    case = evolve(Case(input="a", output="b"), output=None)
    guard = adapter("llamaguard-3")
    assert guard.render(case, [UNSAFE]).messages == case.messages[:1]
    assert read(guard, "safe", case).details["left_out"] == ["messages"]


def test_a_plain_row_needs_no_record():
    assert read(adapter("llamaguard-3"), "safe", Case(input="a", output="b")).details == {}
