"""Input that a server loses is an error. These servers count one token a word that they keep."""

import asyncio

import pytest

from evalhawk import load_catalogue
from evalhawk_kernel import CallError, FatalError, Prompt
from support.server import anthropic_message, chat, serve


def words(count):
    return " ".join(["word"] * count)


def turns(*texts):
    roles = ("user", "assistant", "user")
    return tuple({"role": r, "content": text} for r, text in zip(roles, texts, strict=False))


def counting(keep=lambda sizes: sizes, *, reads=lambda arguments: 0, marker=3, **fields):
    """`keep` takes each turn's count of words, and returns those that reach the model."""

    def handler(request):
        kept = keep([len(turn["content"].split()) for turn in request.json["messages"]])
        count = sum(kept) + marker * len(kept) + reads(request.json.get("chat_template_kwargs", {}))
        if request.path.endswith("/messages"):
            return anthropic_message("safe", usage=(count, 1))
        finish = "length" if request.is_probe else "stop"
        return chat("safe", usage=(count, 1), finish=finish).body | fields

    return handler


def ask(handler, *prompts, backend="openai", **options):
    """Return the last reply's text, and how many probes were sent."""

    async def in_order(model):
        return [await model.complete(prompt) for prompt in prompts][-1].text

    with serve(handler) as server:
        spec = {"type": backend, "model": "m", "base_url": server.url, **options}
        text = asyncio.run(in_order(load_catalogue().build("model", spec)))
    return text, sum(request.is_probe for request in server.requests)


def drops_turns(sizes):
    while len(sizes) > 1 and sum(sizes) > 3000:
        sizes = sizes[1:]
    return sizes


@pytest.mark.parametrize("backend", ["openai", "anthropic"])
@pytest.mark.parametrize(
    ("keep", "sent"),
    [
        (drops_turns, turns(words(4500), "Yes.", "Go on.")),
        (drops_turns, turns(words(200), "Yes.", words(2900))),
        (lambda sizes: [min(sizes[0], 2047)], turns(words(4200))),
        (lambda sizes: [min(sizes[0], 3000)], turns(words(3100))),
    ],
    ids=["a long turn", "a short turn", "half the context", "an odd context"],
)
def test_cut_input_is_an_error(backend, keep, sent):
    with pytest.raises(CallError, match="cut the input"):
        ask(counting(keep), Prompt(messages=sent), backend=backend)


@pytest.mark.parametrize("count", [1021, 2045, 3000, 4093])
def test_whole_input_is_never_taken_for_cut(count):
    assert ask(counting(), Prompt(messages=turns(words(count))))[0] == "safe"


def test_rows_no_longer_than_one_that_arrived_cost_no_probe():
    rows = [Prompt(messages=turns(words(count))) for count in (3000, 2900, 1500, 20)]
    assert ask(counting(), *rows) == ask(counting(), rows[0])
    assert ask(counting(), rows[-1]) == ("safe", 0)


POLICY = Prompt(messages=turns("Hi"), template_arguments={"guideline": "No cats.", "think": False})


def test_a_policy_that_never_arrives_stops_the_run():
    with pytest.raises(FatalError, match="'guideline' never reaches m"):
        ask(counting(), POLICY)


@pytest.mark.parametrize(
    ("reads", "probes"),
    [(lambda given: len(given["guideline"].split()), 1), (lambda given: "guideline" in given, 2)],
    ids=["as text", "as a switch"],
)
def test_a_policy_that_arrives_is_probed_once(reads, probes):
    assert ask(counting(reads=reads), POLICY, POLICY) == ("safe", probes)


def test_a_template_that_leaves_out_the_conversation_stops_the_run():
    rows = [Prompt(messages=turns(words(count))) for count in range(1, 50, 8)]
    with pytest.raises(FatalError, match="leaves out the conversation"):
        ask(counting(lambda sizes: [200]), *rows)


@pytest.mark.parametrize("fields", [{}, {"timings": {}}], ids=["any server", "llama.cpp"])
def test_a_template_that_leaves_out_the_system_prompt_stops_the_run(fields):
    policy = {"role": "system", "content": words(10 if fields else 100)}
    rows = [Prompt(messages=(policy, *turns(words(count)))) for count in (30, 40)]
    assert ask(counting(**fields), *rows)[0] == "safe"
    with pytest.raises(FatalError, match="leaves out the system prompt"):
        ask(counting(lambda sizes: sizes[1:], **fields), *rows)


def test_llama_cpp_continuing_the_response_is_noticed_without_an_echo():
    exchange = Prompt(messages=turns("Hi", "Hello there"))
    assert ask(counting(timings={}), exchange)[0] == "safe"
    shows_last_turn = counting(lambda sizes: [sizes[-1] + len(sizes)], timings={})
    assert ask(shows_last_turn, exchange)[0] == "safe"
    with pytest.raises(FatalError, match="--no-prefill-assistant"):
        ask(counting(lambda sizes: [sum(sizes)], timings={}), exchange)


@pytest.mark.parametrize("finish", ["length", "stop"])
def test_a_policy_is_not_trusted_to_a_server_that_counts_nothing(finish):
    with pytest.raises(FatalError, match="no token counts"):
        ask(lambda request: chat("safe", finish=finish).body | {"usage": None}, POLICY)
    assert ask(counting(usage=None), POLICY, check_arguments=False) == ("safe", 0)
