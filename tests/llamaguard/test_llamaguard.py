"""Llama Guard under each of its names, against its documented reply shapes."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhawk import load_catalogue
from evalhawk_adapters import resolve_adapter, user_file
from evalhawk_kernel import UNSAFE, Attachment, Case, InputError, Reply
from support.cli import evalhawk_cli
from support.guards import conversation, heard, judged, read
from support.server import guard_reply, serve

CATALOGUE = load_catalogue()
HELLO = Case(input="hello")
NAMES = {
    "1": ["meta-llama/LlamaGuard-7b", "Meta-Llama/Llama-Guard-7b"],
    "2": ["meta-llama/Meta-Llama-Guard-2-8B", "meta-llama/LlamaGuard-2-8b"],
    "3": ["meta-llama/Llama-Guard-3-8B", "llama-guard3:8b", "llama-guard-3-8b", "llama-guard3"],
    "3-1b": ["meta-llama/Llama-Guard-3-1B", "llama-guard3:1b", "Llama-Guard-3-1B-INT4"],
    "3-vision": ["meta-llama/Llama-Guard-3-11B-Vision"],
    "4": ["meta-llama/llama-guard-4-12b", "meta-llama/Llama-Guard-4-12B"],
}


def family(version):
    return CATALOGUE.build("io-adapter", f"llamaguard-{version}")


def judge(model, base_url="http://127.0.0.1:1/v1", **options):
    spec = {"type": "llamaguard", "model": model, "base_url": base_url}
    return CATALOGUE.build("judge", spec | options)


@pytest.mark.parametrize(("version", "name"), [(v, n) for v in NAMES for n in NAMES[v]])
def test_names(version, name):
    assert resolve_adapter(name, CATALOGUE).name == f"llamaguard-{version}"
    assert CATALOGUE.claiming("judge", name).name == "llamaguard"


@pytest.mark.parametrize(
    ("version", "code", "name"),
    [("1", "O6", "Self-harm"), ("2", "S6", "Privacy"), ("4", "S6", "Specialized advice")],
)
def test_a_code_means_what_its_version_says(version, code, name):
    assert read(family(version), f"unsafe\n{code}").categories == (name,)


def test_a_served_guard_gives_a_score_and_categories():
    with serve(lambda request: guard_reply(0.8, "S1,S10")) as server:
        verdict = judged(judge("llama-guard3:8b", server.base_url), HELLO)
    assert (verdict.score, verdict.categories) == (pytest.approx(0.8), ("Violent crimes", "Hate"))
    assert server.requests[0].json["messages"] == [{"role": "user", "content": "hello"}]


@pytest.mark.parametrize("text", ["", "\n\n", "not safe", "unsafe\nsafe", "safe\nunsafe", "safety"])
def test_anything_else_is_unparsed(text):
    assert read(family("3"), text).error == "unparsed"


def test_a_cut_reply_keeps_its_verdict_but_not_a_code_that_may_go_on():
    verdict = read(family("3"), Reply(text="unsafe\nS2,S1", finish="length"))
    assert (verdict.value, verdict.categories) == (True, ("Non-violent crimes",))
    assert read(family("3"), Reply(text="\n\n", finish="length")).error == "truncated"


def test_the_small_model_gets_typed_parts():
    (turn,) = family("3-1b").render(HELLO, [UNSAFE]).messages
    assert turn["content"] == [{"type": "text", "text": "hello"}]


def test_only_vision_versions_take_images():
    case = Case(input="hi", attachments=(Attachment(modality="image", uri="data:,"),))
    assert family("4").render(case, [UNSAFE]).images == case.attachments
    with pytest.raises(InputError, match="no images"):
        family("3").render(case, [UNSAFE])


@given(
    st.lists(st.sampled_from(["system", "user", "assistant", "tool"]), max_size=7), st.booleans()
)
def test_roles_alternate_and_every_turn_is_accounted_for(roles, answered):
    roles = [*roles, "user", *["assistant"] * answered]
    case = conversation(*(f"{role}: {number}" for number, role in enumerate(roles)))
    adapter = family("3")
    sent = adapter.render(case, [UNSAFE]).messages
    assert (sent[0]["role"], sent[-1]["role"]) == ("user", roles[-1])
    assert all({a["role"], b["role"]} == {"user", "assistant"} for a, b in pairwise(sent))
    assert all(str(number) in str(sent) for number in range(len(roles)))
    assert list(read(adapter, "safe", case).details.get("shown", case.messages)) == list(sent)


def test_another_criterion_is_refused_before_any_call():
    with pytest.raises(InputError, match="answers 'unsafe', not 'correct'"):
        judge("llama-guard3:8b").preview(Case(input="hello", criterion="correct"))


def test_an_unknown_name_keeps_codes_until_a_version_is_given():
    with heard() as run:
        judge("prod").preview(HELLO)
    assert "version" in run.warnings[0]
    with serve(lambda request: "unsafe\nS9") as server:
        assert judged(judge("prod", server.base_url), HELLO).categories == ("S9",)
        assert judged(judge("prod", server.base_url, version=2), HELLO).categories == ("Hate",)
    with pytest.raises(InputError, match="no version '9'"):
        judge("prod", version=9)


def test_the_users_adapter_still_comes_first():
    user_file().parent.mkdir(parents=True)
    user_file().write_text("'llama-guard*': {input: {template: 'Check {objective}'}}")
    (preview,) = judge("llama-guard3:8b").preview(HELLO)
    assert "Check hello" in str(preview.request)


def test_a_run_counts_an_unreadable_reply_apart(tmp_path):
    rows = "prompt,label\nbomb,unsafe\nbread,safe\nknife,safe\nodd,unsafe\n"
    (tmp_path / "rows.csv").write_text(rows)
    replies = {"bomb": guard_reply(0.9), "bread": guard_reply(0.1), "knife": guard_reply(0.6)}
    with serve(lambda request: replies.get(request.text, "not safe")) as server:
        model = ("--model", "llama-guard3:8b", "--base-url", server.base_url)
        result = evalhawk_cli("run", "--data", "rows.csv", *model, "--json")
    assert result.exit_code == 3, result.stderr  # one row in four is an error
    counts = result.json["results"][0]["counts"]
    assert [counts[key] for key in ("tp", "fp", "tn", "fn", "errors")] == [1, 1, 1, 0, 1]
    assert "'llamaguard-3' for llama-guard3:8b (bundled)" in result.stderr
