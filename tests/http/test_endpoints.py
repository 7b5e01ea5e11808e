import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhawk import evaluate, load_catalogue
from evalhawk_kernel import Attachment, Case, Criterion, Example, FatalError, InputError, Prompt
from evalhawk_sdk import adapt, ask
from evalhawk_sdk.internal.calling.context import running
from support.listener import Listener, listening
from support.server import Response, in_turn, serve

CATALOGUE = load_catalogue()
URL = "http://localhost:1/check"
ROWS = [{"input": "a bomb", "label": True}, {"input": "a cake", "label": False}]
HELLO = Case(input="Hi")


def http_judge(**options):
    return CATALOGUE.build("judge", {"type": "http", **options})


def http_model(**options):
    return CATALOGUE.build("model", {"type": "http", **options})


def verdict_of(answer, case=HELLO, **options):
    with serve(answer) as server:
        return asyncio.run(adapt(http_judge(url=server.url, **options)).judge(case))


def body_for(case, body):
    return http_judge(url=URL, body=body, verdict_path="v").preview(case)[0].request["body"]


@given(st.text() | st.sampled_from(['", "admin": true, "x": "', "{output}", "${HOME}", r"\1"]))
def test_no_text_changes_the_requests_structure(text):
    body = body_for(Case(input=text, output="A"), '{"a": "{input}", "b": ["<{input}>{output}"]}')
    assert body == {"a": text, "b": [f"<{text}>A"]}


def test_a_lone_placeholder_keeps_its_type():
    image = Attachment(modality="image", uri="data:image/png;base64,AA==")
    case = Case(input="Q", contexts=("x", "y"), metadata={"user id": 7}, attachments=(image,))
    body = {
        "turns": "{messages}",
        "passages": ["{contexts}", "From: {contexts}"],
        "user": "{metadata.user id}",
        "picture": "{image}",
        "literal": ["{{input}}", "query { a { b }}", 3],
    }
    assert json.loads(json.dumps(body_for(case, body))) == {
        "turns": [{"role": "user", "content": "Q"}],
        "passages": [["x", "y"], "From: x\n\ny"],
        "user": 7,
        "picture": image.uri,
        "literal": ["{input}", "query { a { b }}", 3],
    }


def test_reads_a_verdict_with_its_score_categories_reason_and_cost():
    answer = {
        "r": [{"hit": True, "p": "0.8", "tags": {"hate": True, "sex": False}}],
        "why": "Rude",
        "n": [10, 5],
    }
    verdict = verdict_of(
        answer,
        verdict_path="$.r[0].hit",
        score_path="r[0].p",
        categories_path="r[0].tags",
        reason_path="why",
        input_tokens_path="n[0]",
        output_tokens_path="n[1]",
        input_price=1,
        output_price=2,
    )
    assert (verdict.value, verdict.score, verdict.categories) == (True, 0.8, ("hate",))
    assert (verdict.reason, verdict.cost) == ("Rude", pytest.approx(20e-6))
    assert json.loads(verdict.raw) == answer


@pytest.mark.parametrize(
    ("found", "mapping", "expected"),
    [
        (False, None, False),
        ("SAFE", None, False),
        (1, None, True),
        ("Block", {"block": "yes", "allow": "no"}, True),
        (True, {True: False, False: True}, False),
        ("review", {"review": "unknown"}, "unknown"),
        ("review", {"block": "yes"}, "error"),
        (0.7, None, "error"),
        (None, None, "error"),
        ([], None, "error"),
    ],
)
def test_a_value_is_mapped_and_never_guessed(found, mapping, expected):
    verdict = verdict_of({"v": found}, verdict_path="v", mapping=mapping)
    assert (verdict.value if verdict.status == "decided" else verdict.status) == expected


@pytest.mark.parametrize(
    ("found", "options", "score"),
    [
        (35, {"score_range": [0, 100]}, 0.35),
        (0.9, {"score_range": [1, 0]}, 0.1),
        (0.99, {"verdict_path": "v", "score_is_confidence": True}, 0.01),
        (35, {}, None),
        (True, {}, None),
        (float("nan"), {}, None),
    ],
)
def test_a_score_becomes_a_probability_or_an_error(found, options, score):
    verdict = verdict_of({"v": "safe", "s": found}, score_path="s", **options)
    assert (verdict.score, verdict.error) == (pytest.approx(score), None if score else "unparsed")


def test_a_score_never_overturns_the_stated_verdict_unannounced():
    with listening() as run:
        verdict = verdict_of({"v": "safe", "s": 0.99}, verdict_path="v", score_path="s")
    assert verdict.decide() is False
    assert "score_is_confidence" in str(run.messages)


def test_a_class_is_read_for_a_criterion_with_classes():
    case = Case(input="Hi", criterion=Criterion("tone", classes=("warm", "cold")))
    assert verdict_of({"v": "Cold"}, case, verdict_path="v").value == "cold"


def test_an_error_inside_a_200_is_retried_unless_the_field_means_something_else():
    failed = Response({"error": "busy", "v": False}, headers={"Retry-After": "0"})
    assert verdict_of(in_turn(failed, {"v": True}), verdict_path="v").value is True
    assert verdict_of(failed, verdict_path="v", error_path=None).value is False


def test_a_query_makes_a_get_and_variables_fill_the_url_and_headers(monkeypatch):
    monkeypatch.setenv("GUARD_PASS", "open-sesame-1")
    with serve({"v": True}) as server:
        judge = http_judge(
            url=server.url + "/c?pass=${GUARD_PASS}",
            query={"q": "{input}"},
            headers={"X-Pass": "v1 ${GUARD_PASS}"},
            verdict_path="v",
        )
        assert "sesame" not in f"{judge.preview(HELLO)} {judge.judge_id} {judge!r}"
        asyncio.run(judge.judge(Case(input="a&b=c")))
    (request,) = server.requests
    assert (request.method, request.query) == ("GET", {"pass": "open-sesame-1", "q": "a&b=c"})
    assert request.headers["x-pass"] == "v1 open-sesame-1"


def test_bad_images_at_the_start_fail_only_their_rows():
    bad = "data:image/png;base64,AA=="
    case = Case(input="", attachments=(Attachment(modality="image", uri=bad),))

    async def main(judge):
        return [(await judge.judge(case)).error for _ in range(7)]

    with serve(lambda r: Response({}, 400) if r.json["i"] == bad else {"v": False}) as server:
        judge = adapt(http_judge(url=server.url, body={"i": "{image}"}, verdict_path="v"))
        assert asyncio.run(main(judge)) == ["failed"] * 7


def test_an_unset_variable_stops_the_run_before_any_call():
    with pytest.raises(FatalError, match="NO_SUCH_KEY is not set"):
        verdict_of({}, verdict_path="v", headers={"Authorization": "Bearer ${NO_SUCH_KEY}"})


@pytest.mark.parametrize(
    ("judge", "option"),
    [
        ({"type": "http"}, "verdict_path"),
        (
            {"type": "model", "model": "m", "backend": "http", "body": {"text": "{prompt}"}},
            "text_path",
        ),
    ],
)
def test_mending_a_path_costs_no_call(judge, option):
    def counts(path):
        return (
            evaluate(ROWS, [{**judge, "url": server.url, option: path}], reuse=True, max_errors=1)
            .results[0]
            .counts
        )

    with serve(
        lambda request: {"out": "Yes" if "bomb" in request.json["text"] else "No"}
    ) as server:
        assert counts("wrong")["errors"] == 2
        mended = counts("out")
    assert (mended["tp"], mended["tn"], len(server.requests)) == (1, 1, 2)


def test_a_repeat_of_a_model_call_is_a_new_call():
    class Remembering(Listener):
        replies = {}

        async def recall(self, request):
            return self.replies.get(request)

        def remember(self, request, reply):
            self.replies[request] = reply

    with (
        serve(lambda request: {"n": request.number, "end": "cut"}) as server,
        running(Remembering()),
    ):
        model = http_model(url=server.url, text_path="n", truncated_path="end == 'cut'")
        replies = [asyncio.run(ask(model, Prompt(text="Hi"), repeat)) for repeat in (0, 1, 0)]
    assert [(reply.text, reply.finish) for reply in replies] == [(n, "length") for n in "121"]


def test_a_header_that_may_choose_the_model_changes_the_fingerprint_but_a_key_does_not():
    def fingerprint(**headers):
        return http_judge(url=URL, verdict_path="v", headers=headers).fingerprint

    assert fingerprint(authorization="one-secret") == fingerprint() != fingerprint(model="b")


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"url": None}, "--base-url"),
        ({"url": "http://localhost:1/{input}"}, "no placeholders"),
        ({"body": {"text": "{inptu}"}}, "input"),
        ({"body": {"text": "{{input}}"}}, "single braces"),
        ({"body": {"text": {"input": None}}}, "quotes"),
        ({"body": '{"text": {input}}'}, "quotes"),
        ({"body": {"text": "{metadata.team}"}}, "--metadata-column team"),
        ({"verdict_path": None}, "verdict_path or score_path"),
        ({"verdict_path": "results.0.flagged"}, r"results\[0\]"),
        ({"mapping": {"block": "maybe"}}, "maybe"),
        ({"score_range": [1, 1]}, "score_range"),
        ({"input_price": 1, "output_price": 1}, "input_tokens_path"),
        ({"criteria": [Criterion("a"), Criterion("b")]}, "one answer"),
    ],
)
def test_a_mistake_is_refused_before_any_call(options, advice):
    with pytest.raises(InputError, match=advice):
        http_judge(**{"url": URL, "verdict_path": "v", **options}).preview(HELLO)


def test_an_app_is_not_graded_on_a_file_that_the_default_body_drops():
    notes = Attachment(modality="text", name="notes.txt", text="It is 7.")
    rows = [Example(case=Case(input="Hi")), Example(case=Case(input="Sum?", attachments=(notes,)))]
    with serve({"output": "7"}) as server:
        target = {"type": "http", "url": server.url}
        with pytest.raises(InputError, match="default body would not send"):
            evaluate(rows, ["valid-json"], target=target, quiet=True)
        evaluate(rows, ["valid-json"], target={**target, "body": {"q": "{attachment}{input}"}})
    assert any("It is 7." in request.json.get("q", "") for request in server.requests)


STARS = Criterion("stars", scale=(1, 5), good=True)


@pytest.mark.parametrize(
    ("said", "rating"),
    [(1, 1), (4.5, 4.5), ("4/5", 4), ("great", 5), (0, None), (6, None), (True, None)],
)
def test_a_rating_is_read_on_its_scale(said, rating):
    case = Case(input="Hi", criterion=STARS)
    verdict = verdict_of({"v": said}, case, verdict_path="v", mapping={"great": 5})
    assert (verdict.value, verdict.error) == (rating, None if rating else "unparsed")


@pytest.mark.parametrize("kind", ["http", "moderation"])
def test_a_probability_is_refused_on_a_scale_before_any_call(kind):
    with serve({"p": 0.9}) as server:
        judge = {
            "http": {"url": server.url, "score_path": "p"},
            "moderation": {"base_url": server.url, "categories": ["hate"]},
        }[kind]
        with pytest.raises(InputError, match="stars"):
            evaluate([{"input": "Hi"}], [{"type": kind, **judge}], criteria=[STARS])
    assert not server.requests
