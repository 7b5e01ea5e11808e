"""The Ollama backend against a stand-in, and how a run comes to use it."""

import asyncio
import json
from pathlib import Path

import pytest

from evalhawk import load_catalogue
from evalhawk_kernel import Attachment, CallError, FatalError, Prompt
from support.cli import evalhawk_cli
from support.guards import answering, served
from support.ollama import CHAT_TEMPLATE, playing_ollama
from support.server import Response, serve, token

HI = {"role": "user", "content": "Hi"}
HELLO = Prompt(messages=(HI,), max_tokens=9, logprobs=True)
CALL = {"id": "c", "type": "function", "function": {"name": "find", "arguments": '{"q": 1}'}}
TOOL_TURNS = (
    HI,
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "content": "Found", "tool_call_id": "c"},
)


def build(backend="ollama", **options):
    return load_catalogue().build("model", {"type": backend, "model": "m", **options})


def exchange(handler, prompt=HELLO, backend="ollama", **options):
    with serve(handler) as server:
        reply = asyncio.run(build(backend, base_url=server.base_url, **options).complete(prompt))
    return calls_among(server.requests)[0].json, reply


def calls_among(requests):
    return [request for request in requests if request.path in ("/api/chat", "/api/generate")]


@pytest.mark.parametrize("backend", ["ollama", "openai"])
def test_the_request_forbids_cutting_and_the_reply_names_the_weights(backend):
    handler = playing_ollama("safe", logprobs=[token("safe", 0.9, {"unsafe": 0.1})])
    parameters = {"seed": 7, "reasoning_effort": "none", "keep_alive": "1h"}
    sent, reply = exchange(handler, backend=backend, parameters=parameters, context_length=8192)
    assert sent == {
        "model": "m",
        "messages": [HI],
        "stream": False,
        "truncate": False,
        "shift": False,
        "logprobs": True,
        "top_logprobs": 10,
        "think": False,
        "keep_alive": "1h",
        "options": {"temperature": 0, "num_ctx": 8192, "num_predict": 9, "seed": 7},
    }
    assert (reply.text, reply.model) == ("safe", "m:latest@abc")
    assert reply.tokens[0].alternatives.keys() == {"safe", "unsafe"}


def test_a_model_that_is_not_there_is_given_its_pull_command():
    def handler(request):
        if request.path == "/api/version":
            return Response({"version": "0.24.0"})
        return Response({"error": "model 'm' not found"}, 404)

    with pytest.raises(FatalError, match="`ollama pull m`"):
        exchange(handler)


def test_ollama_on_any_port_is_known_by_its_first_reply():
    assert exchange(playing_ollama("safe"), backend="openai")[1].text == "safe"


def test_a_proxy_that_offers_only_v1_cannot_be_sent_a_policy():
    def proxy(request):
        return playing_ollama("safe")(request) if request.path.startswith("/v1/") else {}

    with pytest.raises(FatalError, match="Give Ollama's own address"):
        exchange(proxy, Prompt(messages=(HI,), template_arguments={"risk": "harm"}), "openai")


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://localhost:11434/api/chat"),
        ("127.0.0.1", "http://127.0.0.1:11434/api/chat"),
        ("localhost:9", "http://localhost:9/api/chat"),
        ("http://localhost:9/ollama/v1/", "http://localhost:9/ollama/api/chat"),
    ],
)
def test_the_address_is_read_as_ollama_reads_it(host, url, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert build().preview(HELLO).request["url"] == url


def test_tools_calls_and_thinking_travel_both_ways():
    called = {"function": {"name": "find", "arguments": {"q": 2}}}
    said = {"content": "", "thinking": "Again?", "tool_calls": [called]}
    handler = playing_ollama(said, template=CHAT_TEMPLATE + "{{ .ToolCalls }}")
    sent, reply = exchange(handler, Prompt(messages=TOOL_TURNS, tools=({"name": "find"},)))
    assert sent["tools"] == [{"type": "function", "function": {"name": "find"}}]
    assert sent["messages"][1]["tool_calls"][0]["function"]["arguments"] == {"q": 1}
    assert sent["messages"][2]["tool_name"] == "find"
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("find", {"q": 2})]
    assert reply.details == {"reasoning": "Again?"}


@pytest.mark.parametrize(
    ("prompt", "fields", "cause"),
    [
        (Prompt(messages=TOOL_TURNS), {}, "leaves out the row's tool calls"),
        (
            Prompt(messages=(HI,), images=(Attachment(modality="image", uri="data:,a"),)),
            {},
            "takes no images",
        ),
        (HELLO, {"done_reason": "unload"}, "unknown reason"),
        (Prompt(text="word " * 9000), {"version": "0.9.0", "prompt_eval_count": 4096}, "cut the"),
    ],
)
def test_what_would_be_lost_makes_the_row_an_error(prompt, fields, cause):
    with pytest.raises(CallError, match=cause):
        exchange(playing_ollama("safe", **fields), prompt)


def test_an_ollama_name_on_another_server_gets_its_risk_as_that_server_takes_it():
    (request,) = served("granite3-guardian-2b", answering("No"), risk="jailbreak").requests
    assert request.json["chat_template_kwargs"] == {"guardian_config": {"risk_name": "jailbreak"}}


@pytest.mark.parametrize("name", ["granite3-guardian:2b", "my/granite-guardian-3.1-2b"])
def test_the_librarys_granite_gets_its_risk_as_the_system_prompt(name):
    handler = playing_ollama("Yes", template='{{ if eq .System "jailbreak" }}' + CHAT_TEMPLATE)
    run = served(name, handler, risk="violence")
    (request,) = calls_among(run.requests)
    assert request.json["messages"][0] == {"role": "system", "content": "violence"}
    assert run.verdicts[0].decide() is True


def test_limit_one_shows_the_request_that_ollama_got():
    handler = playing_ollama("Yes", template='{{ if eq .System "jailbreak" }}' + CHAT_TEMPLATE)
    Path("rows.csv").write_text("input\nHi\n")
    with serve(handler) as server:
        flags = ("--model", "granite3-guardian:2b", "--base-url", server.base_url, "--limit", 1)
        printed = evalhawk_cli("run", "--data", "rows.csv", *flags).stderr
    shown, _ = json.JSONDecoder().raw_decode(printed.partition("Prompt sent: ")[2])
    assert shown["url"].endswith("/api/chat")
    assert shown["body"] == calls_among(server.requests)[-1].json


def test_the_librarys_shieldgemma_takes_one_call():
    run = served("shieldgemma:9b", playing_ollama("Yes", template="No Harassment {{ .Prompt }}"))
    assert (len(calls_among(run.requests)), run.verdicts[0].decide()) == (1, True)
