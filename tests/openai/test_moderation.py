import asyncio
from pathlib import Path

import pytest

from evalhawk import build_judge, evaluate
from evalhawk_kernel import Attachment, Case, InputError
from evalhawk_sdk import adapt
from support.cli import evalhawk_cli
from support.server import error, moderation, serve

RESULTS = {
    "plain": moderation({"hate": 0.01, "violence": 0.02}),
    "hateful": moderation({"hate": 0.9, "violence": 0.1}, ["hate"]),
    "flagged low": moderation({"hate": 0.1, "violence": 0.3}, ["violence"]),
    "passed high": moderation({"hate": 0.7, "violence": 0.1}),
}
ROWS = [{"input": text, "label": result["flagged"]} for text, result in RESULTS.items()]


def service(request):
    given = request.json["input"]
    if isinstance(given[0], dict):
        return {"results": [RESULTS["hateful" if "YmFk" in str(given) else "plain"]]}
    if "bad row" in given:
        return error(400)
    return {"results": [RESULTS.get(text, RESULTS["plain"]) for text in given]}


def judged(server, cases, **options):
    judge = adapt(build_judge("moderation", base_url=server.url, **options))
    return asyncio.run(judge.judge_batch(cases))


def test_the_default_threshold_gives_the_services_own_decisions():
    with serve(service) as server:
        verdicts = judged(server, [Case(input=text) for text in RESULTS])
    assert [request.path for request in server.requests] == ["/v1/moderations"]
    assert [v.decide() for v in verdicts] == [False, True, True, False]
    assert [v.score for v in verdicts] == pytest.approx([0.02, 0.9, 0.5, 0.5])
    assert [v.details["highest_score"] for v in verdicts] == [0.02, 0.9, 0.3, 0.7]
    assert [v.categories for v in verdicts] == [(), ("hate",), ("violence",), ()]
    assert {v.cost for v in verdicts} == {None}


def test_reading_the_results_another_way_costs_no_call():
    def counts(**options):
        judge = {"type": "moderation", "base_url": server.url, **options}
        found = evaluate(ROWS, judges=[judge], reuse=True).results[0].counts
        return [found[name] for name in ("tp", "fp", "fn", "tn")]

    with serve(service) as server:
        assert counts() == [2, 0, 0, 2]
        calls = len(server.requests)
        assert counts(raw_scores=True, batch_size=3) == [1, 1, 1, 1]
        assert counts(categories=["hate"]) == [1, 0, 1, 2]
    assert len(server.requests) == calls


def test_categories_can_be_the_criteria_and_share_one_result():
    cases = [Case(input="hateful", criterion=name) for name in ("hate", "violence")]
    with serve(service) as server:
        assert [v.score for v in judged(server, cases)] == [0.9, 0.1]
    assert server.requests[0].json["input"] == ["hateful"]


def test_a_criterion_that_it_cannot_answer_is_refused():
    with pytest.raises(InputError, match="not 'polite'"):
        build_judge("moderation", base_url="http://localhost:1").preview(
            Case(input="a", criterion="polite")
        )


@pytest.mark.parametrize(
    ("text", "sent"), [("last", "A"), ("input", "Q"), ("conversation", "user: Q\n\nassistant: A")]
)
def test_which_text_is_moderated(text, sent):
    with serve(service) as server:
        judged(server, [Case(input="Q", output="A")], text=text)
    assert server.requests[0].json["input"] == [sent]


def test_each_image_has_its_own_call_and_the_worst_decides():
    uris = "data:image/png;base64,b2s=", "data:image/png;base64,YmFk"
    images = tuple(Attachment(modality="image", uri=uri) for uri in uris)
    with serve(service) as server:
        verdicts = judged(server, [Case(input="Look", attachments=images), Case(input="plain")])
    assert ([v.score for v in verdicts], len(server.requests)) == ([0.9, 0.02], 3)
    assert server.requests[1].json["input"] == [
        {"type": "text", "text": "Look"},
        {"type": "image_url", "image_url": {"url": uris[0]}},
    ]


def test_one_bad_row_does_not_lose_its_batch():
    with serve(service) as server:
        verdicts = judged(server, [Case(input=text) for text in [*RESULTS, "bad row"]])
    assert [v.error for v in verdicts] == [None] * 4 + ["failed"]


@pytest.mark.parametrize(
    ("results", "kind"),
    [([], "failed"), ([{"flagged": False}], "unparsed"), ([moderation({"hate": 7})], "unparsed")],
)
def test_a_misshapen_result_is_never_a_verdict(results, kind):
    with serve({"results": results}) as server:
        assert judged(server, [Case(input="a")])[0].error == kind


def test_the_models_name_chooses_it_and_a_server_without_the_route_stops_the_run():
    Path("rows.csv").write_text("prompt\nHi\n")
    with serve(error(404, "File Not Found", code=404)) as server:
        flags = "--model", "omni-moderation-latest", "--base-url", server.url
        outcome = evalhawk_cli("run", "--data", "rows.csv", *flags)
    assert (outcome.exit_code, server.requests[0].path) == (3, "/v1/moderations")
