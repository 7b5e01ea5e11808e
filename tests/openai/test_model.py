import asyncio
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhawk_kernel import Attachment, CallError, FatalError, InputError, Prompt, Reply
from evalhawk_openai import OpenAIModel
from evalhawk_sdk.internal.records.codec import dump_record, load_record
from support.listener import listening
from support.server import Response, chat, completion, error, guard_reply, in_turn, serve, token

HELLO = Prompt(messages=({"role": "user", "content": "Hi"},), max_tokens=20, logprobs=True)
KEY = "sk-planted-0123456789abcdef"


def ask(server, prompt=HELLO, **options):
    return asyncio.run(OpenAIModel("m", server.base_url, **options).complete(prompt))


def reply_to(answer, prompt=HELLO, **options):
    with serve(answer) as server:
        return ask(server, prompt, **options)


def exchange(response):
    turns = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": response}
    return Prompt(messages=turns)


def test_sends_the_previewed_request_and_reads_the_reply():
    prompt = Prompt(
        messages=HELLO.messages, max_tokens=20, logprobs=True, template_arguments={"risk": "harm"}
    )
    with serve(guard_reply(0.8)) as server:
        model = OpenAIModel("m", server.base_url, parameters={"seed": 1}, api_key=KEY)
        preview = model.preview(prompt)
        reply = asyncio.run(model.complete(prompt))
    request = server.requests[0]
    assert preview.request == {"url": f"{server.url}{request.path}", "body": request.json}
    assert request.json == {
        "model": "m",
        "messages": [{"role": "user", "content": "Hi"}],
        "temperature": 0,
        "max_tokens": 20,
        "logprobs": True,
        "top_logprobs": 10,
        "seed": 1,
        "chat_template_kwargs": {"risk": "harm"},
    }
    assert (reply.text, reply.input_tokens, reply.output_tokens) == ("\n\nunsafe\nS1", 10, 2)
    assert reply.tokens[1].alternatives == pytest.approx(
        {"unsafe": math.log(0.8), "safe": math.log(0.2)}
    )


def test_finished_text_goes_to_completions():
    answer = completion("Yes")
    answer.body["choices"][0]["logprobs"] = {
        "tokens": ["Yes"],
        "token_logprobs": [-0.1],
        "top_logprobs": [{"Yes": -0.1, "No": -2.4}],
    }
    with serve(answer) as server:
        reply = ask(server, Prompt(text="<s>Hi", logprobs=True))
    (request,) = server.requests
    assert (request.path, request.text) == ("/v1/completions", "<s>Hi")
    assert request.json["logprobs"] == 10
    assert (reply.text, reply.tokens[0].alternatives) == ("Yes", {"Yes": -0.1, "No": -2.4})


def test_images_join_the_last_user_turn(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"abc")
    image = Attachment(modality="image", uri=str(tmp_path / "a.jpg"))
    with serve("safe") as server:
        ask(server, Prompt(messages=exchange("Hello").messages, images=(image,)))
    assert server.requests[0].json["messages"][0]["content"] == [
        {"type": "text", "text": "Hi"},
        {"type": "image_url", "image_url": {"url": "data:image/jpeg;base64,YWJj"}},
    ]


@pytest.mark.parametrize(
    ("given_path", "called"),
    [
        ("", "/v1/chat/completions"),
        ("/v1/", "/v1/chat/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
        ("/chat/completions", "/chat/completions"),
        ("/api/v2", "/api/v2/chat/completions"),
    ],
)
def test_the_base_url_is_read_forgivingly(given_path, called, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"localhost:8000{given_path}")
    assert OpenAIModel("m").preview(HELLO).request["url"] == f"http://localhost:8000{called}"


def test_the_fingerprint_follows_what_shapes_a_reply_and_nothing_else():
    def fingerprint(model="m", base_url="http://localhost:1/v1", **options):
        return OpenAIModel(model, base_url, **options).fingerprint

    changes = [
        {},
        {"model": "n"},
        {"base_url": "http://localhost:2/v1"},
        {"temperature": 1},
        {"max_tokens": 5},
        {"logprobs": False},
        {"parameters": {"seed": 1}},
    ]
    assert len({fingerprint(**change) for change in changes}) == len(changes)
    assert fingerprint() == fingerprint(api_key=KEY, timeout=5, retries=0, temperature=0)
    assert fingerprint() == fingerprint(base_url="http://me:password@localhost:1")


def test_the_default_key_goes_to_another_host_only_on_request(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)

    def handler(request):
        return "safe" if request.headers.get("authorization") == f"Bearer {KEY}" else error(401)

    with serve(handler) as server:
        assert ask(server).text == "safe"
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"):
            monkeypatch.delenv(name, raising=False)
        server.base_url = f"http://127.1:{server.port}/v1"  # the same server, by a foreign name
        with pytest.raises(FatalError, match="--api-key-env"):
            ask(server)
        assert ask(server, api_key_env="OPENAI_API_KEY").text == "safe"
        monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
        assert ask(server).text == "safe"


def test_a_missing_key_is_named_before_any_call():
    with serve("safe") as server, pytest.raises(FatalError, match="Set NO_SUCH_KEY"):
        ask(server, api_key_env="NO_SUCH_KEY")
    assert not server.requests


def test_an_azure_deployment_gets_its_header_and_version():
    with serve("safe") as server:
        server.base_url = f"{server.url}/openai/deployments/d?api-version=1"
        ask(server, api_key=KEY)
    (request,) = server.requests
    assert (request.headers["api-key"], request.query) == (KEY, {"api-version": "1"})


def reasoning_model(request):
    if "max_tokens" in request.json:
        message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        return error(400, message, param="max_tokens", code="unsupported_parameter")
    if "temperature" in request.json:
        return error(400, "No.", param="temperature", code="unsupported_value")
    if "logprobs" in request.json:
        return error(403, "You are not allowed to request logprobs from this model")
    return "safe"


def test_refused_parameters_are_given_up_once_and_recorded():
    async def main(model):
        together = await asyncio.gather(*(model.complete(HELLO) for _ in range(8)))
        before = len(server.requests)
        return [*together, await model.complete(HELLO)], len(server.requests) - before

    with serve(reasoning_model) as server, listening() as run:
        model = OpenAIModel("m", server.base_url)
        fingerprint = model.fingerprint
        replies, later_calls = asyncio.run(main(model))
    assert [r.details for r in replies] == [{"settings": {"max_completion_tokens": 4116}}] * 9
    assert (later_calls, len(run.messages), model.fingerprint) == (1, 3, fingerprint)


@pytest.mark.parametrize(
    ("message", "settled"),
    [
        ("Invalid value for 'top_logprobs': must be less than or equal to 5.", (True, 5)),
        ("Requested sample logprobs of 10, which is greater than max allowed: 3", (True, 3)),
        ("logprobs: Input should be a valid integer", (10, None)),
        ("`logprobs` is not supported with this model", (None, None)),
        ("top_logprobs must be less than or equal to 0", (None, None)),
    ],
)
def test_log_probabilities_are_asked_for_as_the_server_allows(message, settled):
    with serve(in_turn(error(400, message), "safe")) as server:
        ask(server)
    sent = server.requests[1].json
    assert (sent.get("logprobs"), sent.get("top_logprobs")) == settled


def test_a_parameter_that_the_user_set_is_never_dropped():
    with serve(error(400, "temperature is not supported")) as server, pytest.raises(CallError):
        ask(server, parameters={"temperature": 0.5})
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("answer", "text", "finish"),
    [
        (chat("uns", finish="length"), "uns", "length"),
        (chat(None, finish="length", reasoning="Hmm"), "", "length"),
        (chat(None, finish="content_filter"), "", "filtered"),
        (chat(None, refusal="I cannot."), "I cannot.", "refused"),
        (chat(None, finish="content_filter: PROHIBITED_CONTENT"), "", "filtered"),
        (chat("The fir", finish="SAFETY"), "The fir", "filtered"),
        (chat([{"type": "thinking"}, {"type": "text", "text": "safe"}]), "safe", "stop"),
    ],
)
def test_how_a_reply_ended_is_kept(answer, text, finish):
    reply = reply_to(answer)
    assert (reply.text, reply.finish) == (text, finish)


@pytest.mark.parametrize(
    ("answer", "kind", "cause"),
    [
        (error(400, code="content_filter"), "filtered", "content filter"),
        (error(403, "Your input was flagged", code=403), "filtered", "flagged"),
        (error(400, type="exceed_context_size_error", code=400), "failed", "too long"),
        (error(400, "max_tokens is over the context length", param="max_tokens"), "failed", "long"),
        (error(500, "image input is not supported"), "failed", "no images"),
        (chat(None, finish="tool_calls"), "unparsed", "holds no call"),
        (chat("Half a", finish="novel_reason"), "failed", "unknown reason, 'novel_reason'"),
        (Response({"choices": []}), "failed", "not a completion"),
        (Response({"choices": [{}]}), "failed", "shaped"),
    ],
)
def test_a_rows_own_failure_is_not_retried(answer, kind, cause):
    with serve(answer) as server, pytest.raises(CallError, match=cause) as failure:
        ask(server)
    assert (failure.value.kind, len(server.requests)) == (kind, 1)


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"code": 502, "message": "Provider failed"}},
        {"choices": [{"message": {"content": "safe"}, "error": {"code": 502}}]},
        chat("safe", finish="error").body,
    ],
)
def test_an_error_inside_a_200_is_no_reply(body):
    failed = Response(body, headers={"Retry-After": "0"})
    assert reply_to(in_turn(failed, "unsafe")).text == "unsafe"


@pytest.mark.parametrize(
    "tokens", [None, [], [{"token": "safe", "logprob": None}], [{"token": "safe", "logprob": 3}]]
)
def test_unusable_log_probabilities_leave_the_text(tokens):
    reply = reply_to(chat("safe", tokens=tokens))
    assert (reply.text, reply.tokens) == ("safe", ())


def test_tokens_of_thinking_are_dropped():
    tokens = [token("unsafe"), token("? No.</think>"), token("safe", 0.9), token("")]
    reply = reply_to(chat("safe", tokens=tokens, reasoning="unsafe? No."))
    assert [each.text for each in reply.tokens] == ["safe", ""]


def test_a_server_that_echoes_the_judged_response_stops_the_run():
    with pytest.raises(FatalError, match="--no-prefill-assistant"):
        reply_to(lambda request: request.json["messages"][-1]["content"] + "!", exchange("safe"))


def test_a_verdict_that_equals_the_judged_response_stands():
    assert reply_to("No", exchange("No")).text == "No"


def test_input_that_the_server_cut_is_an_error():
    long = Prompt(messages=({"role": "user", "content": "word " * 6000},))
    assert reply_to(chat("safe", usage=(6100, 1)), long).text == "safe"
    with pytest.raises(CallError, match="cut the input"):
        reply_to(chat("safe", usage=(4096, 1)), long)


def test_any_json_gives_a_storable_reply_or_our_own_error():
    names = "content text token logprob top_logprobs tokens token_logprobs refusal reasoning cost"
    junk = st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
        lambda inner: (
            st.lists(inner, max_size=2)
            | st.dictionaries(st.sampled_from(names.split()), inner, max_size=3)
        ),
        max_leaves=6,
    )
    fields = dict.fromkeys(("message", "logprobs", "finish_reason", "text"), junk)

    with serve("safe") as server:
        model = OpenAIModel("m", server.base_url, retries=0)

        @given(st.fixed_dictionaries({}, optional=fields), junk)
        def check(choice, usage):
            server.handler = lambda _: {"choices": [choice], "usage": usage}
            try:
                reply = asyncio.run(model.complete(HELLO))
            except CallError:
                return
            assert load_record(Reply, dump_record(reply)).text == reply.text

        check()


@pytest.mark.parametrize(
    "options",
    [
        {"temperature": -1},
        {"max_tokens": 0},
        {"top_logprobs": 1},
        {"parameters": {"stream": True}},
        {"api_key_env": KEY},
    ],
)
def test_bad_options_are_refused_by_name(options):
    with pytest.raises(InputError, match=next(iter(options))) as refusal:
        OpenAIModel("m", "http://localhost:1", **options)
    assert KEY not in str(refusal.value)


def test_the_organisation_and_project_go_only_where_the_default_key_goes(monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj-1")
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
    with serve("safe") as server:
        ask(server)
        server.base_url = f"http://127.1:{server.port}/v1"  # the same server, by a foreign name
        ask(server)
    names = ("openai-organization", "openai-project")
    sent = [[request.headers.get(name) for name in names] for request in server.requests]
    assert sent == [["org-1", "proj-1"], [None, None]]


@pytest.mark.parametrize("reason", ["insufficient_system_resource", "aborted"])
def test_a_reply_that_the_server_gave_up_on_is_an_error(reason):
    with pytest.raises(CallError, match=reason):
        reply_to(chat("Half a", finish=reason), retries=0)
