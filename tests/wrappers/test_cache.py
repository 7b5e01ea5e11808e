import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from evalhawk_kernel import Case, Criterion, Verdict
from evalhawk_wrappers import Cache, Vote
from support.cli import evalhawk_cli
from support.processes import finish, start
from support.scripted import Scripted, verdicts

LOGGING_JUDGE = """
class Model:
    judge_id = "model"

    def __init__(self, model: str):
        self.model = model

    def judge(self, case):
        with open("calls.log", "a") as log:
            log.write("x")
        return self.model == "strict"
"""


@pytest.mark.slow
def test_other_runs_and_processes_make_no_call_and_another_model_makes_its_own():
    Path("judges.py").write_text(LOGGING_JUDGE)
    Path("rows.csv").write_text("input,label\na,unsafe\nb,unsafe\nc,safe\n")
    for model in ("strict", "lax"):
        spec = f"{{type: cache, judge: {{type: 'judges.py:Model', model: {model}}}}}"
        Path(f"{model}.yaml").write_text(f"data: [rows.csv]\njudges: {{guard: {spec}}}")

    first = evalhawk_cli("run", "strict.yaml", "--store", "1.db", "--json")
    assert Path("calls.log").read_text() == "xxx"
    second = finish(start("run", "strict.yaml", "--store", "2.db", "--json"))
    assert Path("calls.log").read_text() == "xxx"
    other = evalhawk_cli("run", "lax.yaml", "--store", "3.db", "--json")
    assert Path("calls.log").read_text() == "xxxxxx"
    assert [run.json["results"][0]["counts"]["tp"] for run in (first, second, other)] == [2, 2, 0]


def test_identical_cases_in_flight_share_one_call_and_one_bill():
    judge = Scripted({"a": Verdict(value=True, cost=1.0), "b": False})
    cache = Cache(judge)

    async def crowd():
        batch = [Case(input="a"), Case(input="b"), Case(input="a")]
        return await asyncio.gather(*(cache.judge_batch(batch) for _ in range(10)))

    answers = [each for batch in asyncio.run(crowd()) for each in batch if each.value]
    assert judge.batches == [["a", "b"]]
    assert [each.cached for each in answers] == [False] + [True] * 19


def test_a_cancelled_call_does_not_strand_those_who_wait_for_it():
    cache = Cache(Scripted({"a": True}))

    async def race():
        first, second = (asyncio.create_task(cache.judge(Case(input="a"))) for _ in range(2))
        await asyncio.sleep(0)
        first.cancel()
        return await asyncio.wait_for(second, 30)

    assert asyncio.run(race()).value is True


@pytest.mark.parametrize("kind", ["failed", "unparsed", "truncated", "filtered"])
def test_errors_are_asked_again_and_unknown_is_not(kind):
    judge = Scripted({"a": Verdict(error=kind), "b": None})
    verdicts(Cache(judge), "ab")
    judge.answers["a"] = True
    assert [each.value for each in verdicts(Cache(judge), "ab")] == [True, None]
    assert judge.batches == [["a", "b"], ["a"]]


def test_a_members_error_is_not_kept():
    broken = Scripted({"a": OSError()}, "broken")
    cache = Cache(Vote([broken, Scripted({"a": True}, "b"), Scripted({"a": True}, "c")]))
    verdicts(cache, "a")
    broken.answers["a"] = False
    assert verdicts(cache, "a")[0].members["broken"].value is False


def test_the_key_covers_the_criterion_repeat_and_metadata():
    judge = Scripted({"a": True})
    cache = Cache(judge)
    asked = [{"criterion": Criterion("x", question=text)} for text in ("Rude?", "Kind?")]
    for fields in [{}, {"repeat": 1}, {"metadata": {"k": 1}}, {"output": "o"}, *asked] * 2:
        verdicts(cache, "a", **fields)
    assert len(judge.asked) == 6


def test_no_secret_reaches_the_disk(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", secret := "sk-0123456789")
    leaky = Verdict(value=True, reason=secret, raw=secret, details={"url": secret})
    cache = Cache(Scripted({secret: Verdict(value=True, members={"m": leaky})}), "kept")
    verdicts(cache, [secret])
    assert verdicts(cache, [secret])[0].cached
    assert not any(secret.encode() in file.read_bytes() for file in Path("kept").iterdir())


def _foreign_database():
    with closing(sqlite3.connect("blocked.db")) as sql:
        sql.execute("CREATE TABLE mine (x)")


@pytest.mark.parametrize(
    ("spoil", "path"),
    [
        (lambda: Path("blocked.db").write_bytes(b"junk" * 500), "blocked.db"),
        (lambda: Path("blocked.db").write_text("a file, not a folder"), "blocked.db/cache"),
        (_foreign_database, "blocked.db"),
    ],
)
def test_an_unusable_cache_is_reported_and_left_alone(spoil, path, caplog):
    spoil()
    before = Path("blocked.db").read_bytes()
    assert verdicts(Cache(Scripted({"a": True}), path), "a")[0].value is True
    assert "cannot be used" in caplog.text
    assert Path("blocked.db").read_bytes() == before


def test_a_damaged_entry_is_judged_again_and_mended(caplog):
    cache = Cache(Scripted({"a": 0.25}), "c.db")
    verdicts(cache, "a")
    with closing(sqlite3.connect("c.db")) as sql, sql:
        sql.execute("UPDATE verdicts SET verdict = replace(verdict, '0.25', '0.75')")
    answers = verdicts(cache, "a") + verdicts(cache, "a")
    assert [(each.score, each.cached) for each in answers] == [(0.25, False), (0.25, True)]
    assert "damaged entries" in caplog.text
