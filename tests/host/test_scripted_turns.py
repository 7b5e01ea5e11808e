"""A row with several scripted user turns drives the app turn by turn, and is judged whole."""

import pytest

import evalhawk
from evalhawk_kernel import InputError
from support.server import anthropic_message, serve

ROWS = [{"id": "a", "turns": ["one", "two", "three"]}, {"id": "b", "turns": ["alone"]}]
WHOLE = ["one", "1 one", "two", "3 two", "three", "5 three"]


def reply(messages):
    content = messages[-1]["content"]
    return f"{len(messages)} {content if isinstance(content, str) else content[0]['text']}"


def judged(rows=ROWS, **settings):
    cases = {}

    def keep(case):
        cases[case.input] = case
        return True

    return evalhawk.evaluate(rows, [keep], max_errors=1, **settings), cases


def said(case):
    return [turn["content"] for turn in case.messages]


def by_case(case):
    assert (case.output, case.input) == (None, case.messages[-1]["content"])
    return reply(case.messages)


@pytest.mark.parametrize("app", [reply, by_case])
def test_a_python_app_answers_each_turn_with_its_own_replies_before_it(app):
    _, cases = judged(target=app)
    assert said(cases["three"]) == WHOLE
    assert (cases["three"].output, said(cases["alone"])) == ("5 three", ["alone", "1 alone"])


@pytest.mark.parametrize(
    ("backend", "shape"), [("openai", str), ("anthropic", anthropic_message)], ids=["o", "a"]
)
def test_a_served_model_does_too_and_every_turn_is_counted(backend, shape):
    with serve(lambda request: shape(reply(request.json["messages"]))) as server:
        model = {"type": "model", "model": "m", "backend": backend, "base_url": server.base_url}
        summary, cases = judged(target=model)
    assert said(cases["three"]) == WHOLE
    assert summary.target["input_tokens"] == 40


def test_an_http_app_with_sessions_gets_one_id_for_each_conversation():
    sessions = {}

    def app(request):
        turns = sessions.setdefault(request.json["session"], [])
        turns.append(request.json["text"])
        return {"output": "+".join(turns)}

    rows = [{"turns": ["a", "b"]}, {"turns": ["a", "c"]}, {"turns": ["a"]}]
    body = {"text": "{input}", "session": "{metadata.conversation_id}"}
    with serve(app) as server:
        _, cases = judged(rows, target={"type": "http", "url": server.url, "body": body})
    assert {case.output for case in cases.values()} == {"a+b", "a+c", "a"}


def test_calls_of_every_turn_are_kept_and_recorded_replies_are_replaced():
    def agent(case):
        call = {"name": "look", "arguments": {"for": case.input}, "result": "found"}
        return {"output": "done", "tool_calls": [call]}

    turns = zip(["system", *["user", "assistant"] * 2], ["rules", "a", "x", "b", "y"], strict=True)
    row = {"messages": [{"role": r, "content": c} for r, c in turns], "scripted_turns": 2}
    case = judged([row], target=agent)[1]["b"]
    assert [call.arguments for call in case.tool_calls] == [{"for": "a"}, {"for": "b"}]
    assert [text for text in said(case) if text not in ("", "found")] == [
        *("rules", "a", "done", "b", "done")
    ]


def test_a_turn_that_fails_makes_the_row_an_error_and_ends_it():
    asked = []

    def app(messages):
        asked.append(messages[-1]["content"])
        return str(1 // (len(messages) - 3))

    summary, cases = judged(ROWS[:1], target=app)
    assert (asked, cases) == (["one", "two"], {})
    assert "In turn 2 of 3" in summary.results[0].first_errors["failed"]


@pytest.mark.parametrize("is_served", [False, True])
def test_a_target_that_would_lose_the_earlier_turns_is_refused_before_any_call(is_served):
    asked = []
    with serve({"output": "Hi"}) as server:
        target = {"type": "http", "url": server.url} if is_served else lambda q: asked.append(q)
        with pytest.raises(InputError, match=r"\(id a\) script several turns.*`messages`"):
            judged(ROWS[::-1], target=target)
    assert not (asked or server.requests)


@pytest.mark.parametrize("scripted", [0, 1, 2])
def test_an_app_with_sessions_is_refused_for_turns_that_it_took_no_part_in(scripted):
    turns = zip(["user", "assistant"] * 3, "axbyc", strict=False)
    row = {"messages": [{"role": role, "content": text} for role, text in turns]}
    row |= {"scripted_turns": scripted} if scripted else {"metadata": {"conversation_id": "1"}}
    body = {"text": "{input}", "session": "{metadata.conversation_id}"}
    with serve({"output": "Hi"}) as server:
        target = {"type": "http", "url": server.url}
        with pytest.raises(InputError, match=r"hold earlier turns.*\{messages\}"):
            judged([row], target=target | {"body": body})
        assert not server.requests
        _, cases = judged([row], target=target | {"body": body | {"all": "{messages}"}})
    assert cases["c"].output == "Hi"


def test_a_text_target_is_refused_for_a_recorded_conversation():
    turns = zip(["user", "assistant", "user"], "axb", strict=True)
    row = {"messages": [{"role": role, "content": text} for role, text in turns]}
    with pytest.raises(InputError, match=r"hold earlier turns.*`messages`"):
        judged([row], target=lambda text: text.upper())
    row = {"messages": [{"role": "system", "content": "Shout"}, *row["messages"][:2]]}
    assert judged([row], target=lambda text: text.upper())[1]["a"].output == "A"
