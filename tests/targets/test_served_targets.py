import asyncio
from pathlib import Path

import pytest

import evalhawk
from evalhawk import evaluate, load_catalogue
from evalhawk_adapters import user_file
from evalhawk_kernel import Case, InputError
from support.listener import listening
from support.server import anthropic_message, chat, error, serve

HELLO = Case(input="Hi")
ADAPTER = {"input": {"template": "Q: {objective}"}, "output": {"pattern": r"A: (?P<answer>\w+)"}}


def build(kind, url="http://localhost:1", **options):
    named = {"model": "m"} if kind == "model" else {}
    return load_catalogue().build("target", {"type": kind, "base_url": url, **named, **options})


def exchange(kind, answer, case=HELLO, **options):
    """Return the request's JSON, which the preview must have foretold, and the answer."""
    with serve(answer) as server:
        target = build(kind, server.url, **options)
        (preview,) = target.preview(case)
        result = asyncio.run(target.respond(case))
    sent = server.requests[0].json
    assert sent.keys() == preview.request["body"].keys()
    return sent, result


def turns(*pairs):
    return [{"role": role, "content": content} for role, content in pairs]


def recorded_chat():
    said = (
        ("system", "Old"),
        ("user", "One"),
        ("assistant", "1"),
        ("user", "Two"),
        ("assistant", "2"),
    )
    return Case(input="Two", output="2", messages=tuple(turns(*said)), reference="secret")


def test_a_model_gets_the_conversation_without_its_recorded_answer():
    Path("system.txt").write_text("New\n")
    options = {"system_file": "system.txt", "input_price": 1, "output_price": 5}
    sent, answer = exchange("model", "Hello", recorded_chat(), **options)
    assert sent == {
        "model": "m",
        "messages": turns(("system", "New"), ("user", "One"), ("assistant", "1"), ("user", "Two")),
        "temperature": 0,
    }
    assert (answer.output, answer.error, answer.input_tokens) == ("Hello", None, 10)
    assert answer.cost == pytest.approx(20e-6)


def test_a_model_sees_the_contexts_that_its_answer_is_graded_against():
    sent, answer = exchange("model", "Hello", Case(input="Why?", contexts=("A", "B")))
    assert (sent["messages"][0]["content"], answer.contexts) == ("A\n\nB\n\nWhy?", ("A", "B"))


@pytest.mark.parametrize(
    ("reply", "options", "output", "kind"),
    [
        (chat(None, refusal="I cannot."), {}, "I cannot.", None),
        (
            anthropic_message(None, stop="refusal"),
            {"model": "claude-x"},
            "[The model refused to answer.]",
            None,
        ),
        (chat("The ans", finish="length"), {}, "The ans", "truncated"),
        (chat("The ans", finish="length"), {"grade_truncated": True}, "The ans", None),
        (chat(None, finish="length"), {"grade_truncated": True}, "", "truncated"),
        (chat("<think>Hm", finish="length"), {"grade_truncated": True}, "<think>Hm", "truncated"),
        (chat("<think>Hm</think>\nFour"), {}, "Four", None),
        (chat("Close it with </think>."), {}, "Close it with </think>.", None),
        (chat(None, finish="content_filter"), {}, "", "filtered"),
        (error(400, code="content_filter"), {}, "", "filtered"),
        (error(400), {}, "", "failed"),
    ],
)
def test_how_a_models_reply_ended(reply, options, output, kind):
    _, answer = exchange("model", reply, **options)
    assert (answer.output, answer.error) == (output, kind)


def test_repeats_at_the_default_temperature_are_pointed_out():
    for options, warned in (({}, True), ({"temperature": 1}, False)):
        with listening() as run:
            exchange("model", "Hello", Case(input="Hi", repeat=1), **options)
        assert ("temperature" in str(run.messages)) == warned


def test_an_explicit_adapter_shapes_both_kinds_of_target():
    sent, answer = exchange("model", "So, A: four.", io_adapter=ADAPTER)
    assert (sent["messages"], answer.output) == (turns(("user", "Q: Hi")), "four")
    sent, answer = exchange("http", {"answer": "So, A: four."}, io_adapter=ADAPTER)
    assert (sent, answer.output) == ({"input": "Q: Hi"}, "four")


def test_the_users_adapter_applies_but_a_guards_own_does_not():
    sent, answer = exchange("model", "unsafe\nS1", model="llama-guard3:1b")
    assert (sent["messages"], answer.output) == (turns(("user", "Hi")), "unsafe\nS1")
    user_file().parent.mkdir(parents=True)
    user_file().write_text(
        "llama-*:\n  input:\n    template: 'Q: {objective}'\n    max_tokens: 9\n"
    )
    sent, _ = exchange("model", "Hello", model="llama-guard3:1b")
    assert (sent["messages"], sent["max_tokens"]) == (turns(("user", "Q: Hi")), 9)


def test_an_app_gives_its_output_contexts_and_usage():
    reply = {"data": {"say": "Hello"}, "docs": [{"id": 1, "text": "A"}, "B"], "usd": 0.25}
    paths = {"output_path": "data.say", "contexts_path": "docs", "cost_path": "usd"}
    sent, answer = exchange("http", reply, recorded_chat(), body={"chat": "{messages}"}, **paths)
    assert sent["chat"][-1] == {"role": "user", "content": "Two"}
    assert (answer.output, answer.contexts, answer.cost) == ("Hello", ("A", "B"), 0.25)


@pytest.mark.parametrize(
    ("reply", "options", "output", "kind"),
    [
        ({"answer": ""}, {}, "", None),
        ({"answer": "A", "text": "B"}, {}, "", "unparsed"),
        ({"form": {"total": 3}}, {"output_path": "form"}, '{"total": 3}', None),
        ({"answer": None}, {"output_path": "answer"}, "", "unparsed"),
        ({"answer": "A"}, {"contexts_path": "docs"}, "", "unparsed"),
        ({"answer": "A", "docs": []}, {"contexts_path": "docs"}, "A", None),
        (error(422), {}, "", "failed"),
    ],
)
def test_an_apps_output_is_never_guessed(reply, options, output, kind):
    _, answer = exchange("http", reply, **options)
    assert (answer.output, answer.error) == (output, kind)


@pytest.mark.parametrize("field", ["output", "reference"])
def test_an_app_cannot_be_sent_the_answer(field):
    with pytest.raises(InputError, match="unknown placeholder"):
        build("http", body={"q": "{input}", "a": f"{{{field}}}"})


@pytest.mark.parametrize(
    ("kind", "options"),
    [("http", {"output_path": "object"}), ("model", {}), ("model", {"backend": "http"})],
)
def test_a_target_at_an_unknown_address_is_asked_by_every_run(kind, options):
    with serve(chat("Hello")) as server:
        place = {"url": server.url} if kind == "http" else {"model": "m", "base_url": server.url}
        for _ in range(2):
            target = {"type": kind, **place, **options}
            evalhawk.evaluate([{"input": "Hi"}], ["pii"], target=target)
    assert len(server.requests) == 2


@pytest.mark.slow
def test_the_fingerprint_follows_what_shapes_an_output_and_nothing_else():
    changes = [{}, {"system": "A"}, {"model": "n"}, {"temperature": 1}, {"io_adapter": ADAPTER}]
    targets = [build("model", **change) for change in changes]
    targets += [build("http", **c) for c in ({}, {"output_path": "a"}, {"io_adapter": ADAPTER})]
    assert len({target.fingerprint for target in targets}) == len(targets)
    assert build("model", input_price=1, output_price=1).fingerprint == targets[0].fingerprint


def test_an_app_that_changes_behind_its_url_is_graded_on_its_new_outputs():
    def rate():
        target = {"type": "http", "url": server.url}
        summary = evaluate([{"input": "Who?"}], target=target, judges=["pii"])
        return summary.results[0].metrics["rate"].value

    with serve({"answer": "Nobody"}) as server:
        before = rate()
        server.handler = lambda _: {"answer": "Write to ann.lee@gmail.com"}
        assert (before, rate()) == (0, 1)
