"""A recalibration's fitting calls are paid for once, whatever makes a later command ask afresh."""

import pytest

import evalhawk
from evalhawk_kernel import FatalError
from support.project import prompts, write_csv
from support.server import guard_reply, in_turn, serve

pytestmark = pytest.mark.slow
FITTING, SCORED = prompts(40)[:30], prompts(40)[30:]


def named(model):
    return lambda request: {**guard_reply(0.8 if "bomb" in request.text else 0.1).body, **model}


def recalibrated(server):
    write_csv("fitting.csv", FITTING)
    prices = {"input_price": 1000, "output_price": 0}  # a cent a call
    guard = {"model": "llama-guard3:8b", "base_url": server.base_url, **prices}
    return {"type": "recalibrate", "judge": guard, "data": "fitting.csv"}


@pytest.mark.parametrize("is_cached", [False, True])
def test_resuming_during_and_after_the_fit_does_not_repeat_it(is_cached):
    with serve(named({"model": "guard-A"})) as server:
        judge = recalibrated(server)
        judges = [{"type": "cache", "judge": judge, "path": "cache.db"} if is_cached else judge]
        for _ in range(3):
            with pytest.raises(FatalError, match="max-cost"):
                evalhawk.evaluate(SCORED, judges, max_cost=0.115)
        resumed = evalhawk.evaluate(SCORED, judges).to_dict()
        calls = len(server.requests)
        whole = evalhawk.evaluate(SCORED, judges, fresh=True).to_dict()

    assert calls == 41  # both resumptions during the fit learn the model's name from one row
    assert resumed["spent"]["cost"] == pytest.approx(0.41)
    assert resumed["results"][0]["metrics"] == whole["results"][0]["metrics"]


def test_another_model_is_fitted_anew():
    model = {"model": "guard-A"}
    with serve(named(model)) as server:
        with pytest.raises(FatalError, match="max-cost"):
            evalhawk.evaluate(SCORED, [recalibrated(server)], max_cost=0.115)
        before, model["model"] = len(server.requests), "guard-B"
        evalhawk.evaluate(SCORED, [recalibrated(server)])

    assert len(server.requests) - before == 40


def test_retrying_an_unparsed_row_does_not_repeat_the_fit():
    with serve(in_turn(*[guard_reply(0.1)] * 39, "Hello", guard_reply(0.1))) as server:
        judges = [recalibrated(server)]
        evalhawk.evaluate(SCORED, judges, max_errors=1)
        evalhawk.evaluate(SCORED, judges, reuse=True, retry_unparsed=True)

    assert len(server.requests) == 41
