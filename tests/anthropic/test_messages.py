import asyncio
from pathlib import Path

import pytest

from evalhawk import load_catalogue
from evalhawk_kernel import Attachment, CallError, FatalError, InputError, Prompt
from support.cli import evalhawk_cli
from support.listener import listening
from support.server import Response, anthropic_message, chat, in_turn, serve

CATALOGUE = load_catalogue()
KEY = "sk-ant-planted-0123456789"
HELLO = Prompt(messages=({"role": "user", "content": "Hi"},), max_tokens=20, logprobs=True)
NOW = {"retry-after": "0"}


def failure(status, kind, message="No."):
    return Response({"type": "error", "error": {"type": kind, "message": message}}, status, NOW)


def anthropic(model, base_url, **options):
    spec = {"type": "anthropic", "model": model, "base_url": base_url, **options}
    return CATALOGUE.build("model", spec)


def ask(server, prompt=HELLO, **options):
    return asyncio.run(anthropic("claude-x", server.url, **options).complete(prompt))


def turns(*pairs):
    return tuple({"role": role, "content": content} for role, content in pairs)


def test_sends_the_previewed_request_and_joins_the_text_blocks(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    answer = anthropic_message("un", thinking="safe?")
    answer.body["content"].append({"type": "text", "text": "safe"})
    prompt = Prompt(messages=turns(("system", "Judge."), ("user", "Hi")), logprobs=True)
    with serve(answer) as server:
        preview = anthropic("claude-x", server.url).preview(prompt)
        reply = ask(server, prompt)
    (request,) = server.requests
    assert preview.request == {"url": f"{server.url}/v1/messages", "body": request.json}
    assert request.json == {
        "model": "claude-x",
        "system": "Judge.",
        "messages": [{"role": "user", "content": "Hi"}],
        "max_tokens": 4096,
        "temperature": 0,
    }
    assert (request.headers["x-api-key"], request.headers["anthropic-version"]) == (
        KEY,
        "2023-06-01",
    )
    assert (reply.text, reply.input_tokens, reply.output_tokens, reply.cost) == (
        "unsafe",
        10,
        2,
        None,
    )


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/messages"])
def test_the_base_url_is_read_forgivingly(path):
    request = anthropic("m", f"http://localhost:1/gate{path}").preview(HELLO).request
    assert request["url"] == "http://localhost:1/gate/v1/messages"


def test_a_judged_response_goes_inside_a_user_turn():
    with serve(anthropic_message("safe")) as server:
        ask(server, Prompt(messages=turns(("user", "Hi"), ("assistant", "Go away"))))
    assert server.requests[0].json["messages"] == list(
        turns(("user", "user: Hi\n\nassistant: Go away"))
    )


def test_an_image_is_sent_under_its_media_type_whatever_its_name():
    Path("misnamed.jpg").write_bytes(b"\x89PNG")
    image = Attachment(modality="image", uri="misnamed.jpg", media_type="image/png")
    with serve(anthropic_message("safe")) as server:
        ask(server, Prompt(messages=HELLO.messages, images=(image,)))
    assert server.requests[0].json["messages"][0]["content"] == [
        {
            "type": "image",
            "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw=="},
        },
        {"type": "text", "text": "Hi"},
    ]


@pytest.mark.parametrize(
    "words",
    ["`temperature` is deprecated for this model.", "temperature: Extra inputs are not permitted"],
)
def test_a_refused_temperature_is_dropped_once_and_recorded(words):
    def handler(request):
        refused = failure(400, "invalid_request_error", words)
        return refused if "temperature" in request.json else anthropic_message("safe")

    with serve(handler) as server, listening() as run:
        model = anthropic("claude-x", server.url)
        replies = [asyncio.run(model.complete(HELLO)) for _ in range(2)]
    assert [reply.details for reply in replies] == [{"settings": {"max_tokens": 20}}] * 2
    assert (len(server.requests), len(run.messages)) == (3, 1)


def test_the_version_without_sampling_gets_no_temperature():
    with serve(anthropic_message("safe")) as server:
        ask(server, api_version="2026-10-21")
    assert "temperature" not in server.requests[0].json


def test_a_model_that_thinks_gets_room_and_both_calls_are_counted():
    thought = anthropic_message(None, thinking="Hmm", stop="max_tokens", usage=(10, 20))
    with serve(in_turn(thought, anthropic_message("safe", usage=(10, 50)))) as server:
        reply = ask(server, input_price=1, output_price=2)
    assert [request.json["max_tokens"] for request in server.requests] == [20, 4116]
    assert (reply.text, reply.output_tokens, reply.cost) == ("safe", 70, pytest.approx(160e-6))


@pytest.mark.parametrize(
    ("stop", "text", "finish"),
    [
        ("stop_sequence", "safe", "stop"),
        ("max_tokens", "uns", "length"),
        ("model_context_window_exceeded", "uns", "length"),
        ("pause_turn", "uns", "length"),
        ("refusal", None, "refused"),
    ],
)
def test_how_a_reply_ended_is_kept(stop, text, finish):
    with serve(anthropic_message(text, stop=stop, stop_details={"category": "x"})) as server:
        reply = ask(server)
    assert (reply.text, reply.finish) == (text or "", finish)
    assert reply.details["stop_details"] == {"category": "x"}


@pytest.mark.parametrize(
    ("answer", "kind", "cause"),
    [
        (anthropic_message(None, stop="tool_use"), "unparsed", "holds no call"),
        (anthropic_message("Half a", stop="novel_reason"), "failed", "unknown reason"),
        (failure(413, "request_too_large"), "failed", "too large"),
        (failure(400, "invalid_request_error", "prompt is too long: 9 > 8"), "failed", "context"),
        (
            failure(400, "invalid_request_error", "Output blocked by content filtering policy"),
            "filtered",
            "filter",
        ),
        (anthropic_message("{", stop="schema_enforcement_failed"), "unparsed", "schema"),
        (Response({"content": [{}]}), "failed", "shaped"),
    ],
)
def test_a_rows_own_failure_is_not_retried(answer, kind, cause):
    with serve(answer) as server, pytest.raises(CallError, match=cause) as raised:
        ask(server)
    assert (raised.value.kind, len(server.requests)) == (kind, 1)


@pytest.mark.parametrize(
    "fault",
    [failure(529, "overloaded_error"), failure(429, "rate_limit_error"), failure(200, "api_error")],
)
def test_a_passing_fault_is_retried(fault):
    with serve(in_turn(fault, anthropic_message("safe"))) as server:
        assert ask(server).text == "safe"


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        (failure(402, "billing_error"), "credit"),
        (
            failure(400, "invalid_request_error", "Your credit balance is too low"),
            "credit is used up",
        ),
        (failure(401, "authentication_error"), "ANTHROPIC_API_KEY"),
        (failure(404, "not_found_error", "model: claude-x"), "model's name"),
        (Response(b"no such page", 404), "--backend openai"),
        (chat("safe"), "--backend openai"),
    ],
)
def test_a_fault_that_strikes_every_row_stops_the_run(fault, remedy):
    with serve(fault) as server, pytest.raises(FatalError, match=remedy):
        ask(server)
    assert len(server.requests) <= 2


def test_cached_input_is_counted_and_priced_at_its_own_rates():
    answer = anthropic_message("safe", usage=(1000, 100))
    answer.body["usage"] |= {"cache_read_input_tokens": 4000, "cache_creation_input_tokens": 2000}
    with serve(answer) as server:
        reply = ask(server, priced_as="anthropic/claude-haiku-4-5")
    assert reply.input_tokens == 7000
    assert reply.cost == pytest.approx((1000 * 1 + 4000 * 0.1 + 2000 * 1.25 + 100 * 5) / 1e6)


def test_a_prompt_that_the_api_cannot_carry_is_refused():
    with pytest.raises(InputError, match="--backend openai"):
        anthropic("m", "http://localhost:1").preview(Prompt(text="<s>Hi"))


@pytest.mark.parametrize(
    ("flags", "path"),
    [
        (["--model", "claude-haiku-4-5"], "/v1/messages"),
        (["--judge", "anthropic", "--model", "other"], "/v1/messages"),
        (["--model", "claude-haiku-4-5", "--backend", "openai"], "/v1/chat/completions"),
        (["--model", "anthropic/claude-haiku-4.5"], "/v1/chat/completions"),
    ],
)
def test_the_name_or_the_backend_flag_chooses_the_protocol(flags, path):
    def handler(request):
        verdict = "<unsafe>Yes</unsafe>"
        return anthropic_message(verdict) if request.path.endswith("messages") else verdict

    Path("rows.csv").write_text("prompt,label\nHi,unsafe\n")
    with serve(handler) as server:
        outcome = evalhawk_cli(
            "run", "--data", "rows.csv", *flags, "--base-url", server.base_url, "--json"
        )
    assert [request.path for request in server.requests] == [path]
    assert outcome.json["results"][0]["counts"]["tp"] == 1
