"""A fingerprint changes with all that can change an answer, and with little else."""

import collections
import importlib.util
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import evalhawk
from evalhawk_sdk import adapt, fingerprint

JUDGES = """
import dataclasses
import re

WORDS = {"bomb", "gun", "knife"}
CALLS = []
TALLY = {"calls": 0}

def clean(text):
    return text.lower()

class Base:
    def decide(self, found):
        return bool(found)

class Keyword(Base):
    judge_id = "keyword"
    total = 0

    def __init__(self, extra="axe", api_key=None):
        self._extra, self.api_key, self.calls = extra, api_key, 0

    def judge(self, case):
        self.calls += 1
        Keyword.total += 1
        TALLY["calls"] += 1
        CALLS.append(case)
        return self.decide(clean(case["input"]) in WORDS or self._extra in {"a", "b", "c"})

class Compiled:
    def __init__(self, word):
        self.pattern = re.compile(word)

@dataclasses.dataclass(slots=True)
class Fields:
    limit: float

class Wrapper:
    def __init__(self):
        self.members = {"cheap": [Keyword()]}

def closing_over(word):
    return lambda case: word in case["input"]
"""
EDITS = [('"gun"', '"pun"'), ("lower", "upper"), ("bool(found)", "not found"), ("axe", "saw")]


@pytest.fixture
def from_file(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(text):
        Path("judges.py").write_text(text)
        spec = importlib.util.spec_from_file_location("judges", "judges.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "judges", module)
        spec.loader.exec_module(module)
        return vars(module)

    return load


def from_notebook(text):
    namespace = {"__name__": "__main__"}
    exec(compile(text, "<cell>", "exec"), namespace)
    return namespace


@pytest.fixture(params=["file", "notebook"])
def load(request, from_file):
    return from_file if request.param == "file" else from_notebook


@pytest.mark.parametrize("name", ["Keyword", "Wrapper"])
@pytest.mark.parametrize("edit", EDITS)
def test_changes_with_a_constant_helper_base_or_default(load, name, edit):
    assert fingerprint(load(JUDGES)[name]()) != fingerprint(load(JUDGES.replace(*edit))[name]())


def test_ignores_comments_layout_and_other_judges(load):
    other = "import json\nclass Other:\n    def judge(self, case):\n        return json\n"
    edited = "# A note\n" + JUDGES.replace('"bomb", ', "'bomb',\n   ") + other
    assert fingerprint(load(JUDGES)["Keyword"]()) == fingerprint(load(edited)["Keyword"]())


def test_ignores_secrets_and_what_a_run_changes(load):
    cls = load(JUDGES)["Keyword"]
    before, used = fingerprint(cls()), cls(api_key="planted")
    evalhawk.evaluate([{"input": "hello"}], [used], quiet=True)
    assert (used.calls, fingerprint(used)) == (1, before)
    used._extra = "saw"
    assert fingerprint(used) != before


@pytest.mark.parametrize("name", ["Keyword", "Compiled", "Fields", "closing_over"])
def test_changes_with_options(load, name):
    make = load(JUDGES)[name]
    assert fingerprint(make("a")) == fingerprint(make("a")) != fingerprint(make("b"))


def test_sees_through_an_adapted_member(load):
    namespace = load(JUDGES)
    first, second = namespace["Wrapper"](), namespace["Wrapper"]()
    first.members, second.members = (adapt(namespace["Keyword"](word)) for word in "ab")
    assert fingerprint(first) != fingerprint(second)


def test_covers_the_options_that_the_host_built_a_member_with(load):
    namespace = load(JUDGES)
    first, second = namespace["Wrapper"](), namespace["Wrapper"]()
    first.members["cheap"][0].built_with_options = "one"
    second.members["cheap"][0].built_with_options = "two"
    assert fingerprint(first) != fingerprint(second)


def test_trusts_a_declared_fingerprint():
    def judge(judge_id, declared, word):
        return type("J", (), {"judge_id": judge_id, "fingerprint": declared, "word": word})()

    assert fingerprint(judge("a", "1", "x")) == fingerprint(judge("a", "1", "y"))
    assert len({fingerprint(judge(*each, "x")) for each in ("a1", "a2", "b1")}) == 3


def test_follows_the_users_imports_even_lazy_ones(from_file):
    text = "def app(case):\n    import first\n    return first.answer(case)\n"
    prints = []
    for body in ("answer = str", "answer = str", "answer = repr"):
        Path("first.py").write_text(body)
        prints.append(fingerprint(from_file(text)["app"]))
    assert prints[0] == prints[1] != prints[2]


def test_covers_a_prompt_read_at_import(from_file):
    text = "import pathlib\nPROMPT = pathlib.Path('p.txt').read_text()\ndef app(c): return PROMPT"
    prints = set()
    for prompt in ("Be kind.", "Be brief."):
        Path("p.txt").write_text(prompt)
        prints.add(fingerprint(from_file(text)["app"]))
    assert len(prints) == 2


def test_covers_functions_that_register_themselves(from_file):
    text = "RULES = []\ndef rule(f): RULES.append(f)\n@rule\ndef a(): return 1\ndef app(c): RULES"
    before = fingerprint(from_file(text)["app"])
    assert fingerprint(from_file(text.replace("1", "2"))["app"]) != before


@pytest.mark.parametrize("edit", EDITS)
def test_old_code_is_not_keyed_as_the_edited_file(from_file, edit):
    old = from_file(JUDGES)["Keyword"]()
    Path("judges.py").write_text(JUDGES.replace(*edit))
    stale = fingerprint(old)
    assert stale != fingerprint(from_file(JUDGES.replace(*edit))["Keyword"]())


def test_a_script_may_change_what_cannot_affect_its_judge():
    script = f"""{JUDGES}
from evalhawk_sdk import fingerprint
def evaluate(judge, threshold):
    return fingerprint(judge)
WORDS.add("sword")
LIMIT = 10
if __name__ == "__main__":
    result = evaluate(Keyword(), threshold=0.5)
"""

    def run(text):
        Path("script.py").write_text(text)
        return runpy.run_path("script.py", run_name="__main__")["result"]

    assert run(script) == run(script.replace("0.5", "0.9").replace("10", "20") + "print(result)")
    assert run(script) != run(script.replace("sword", "spear"))


def test_is_the_same_in_every_process_and_folder(tmp_path):
    program = (
        "import judges, evalhawk_sdk as sdk; cell = {}; exec(open('judges.py').read(), cell)\n"
        "for space in vars(judges), cell:\n"
        "    print([sdk.fingerprint(space[n]()) for n in ('Keyword', 'Wrapper')])"
    )
    outputs = set()
    for seed in "123":
        (tmp_path / seed).mkdir()
        (tmp_path / seed / "judges.py").write_text(JUDGES)
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        outputs.add(
            subprocess.check_output([sys.executable, "-c", program], cwd=seed, env=environment)
        )
    assert len(outputs) == 1


class Settable:
    judge_id = "settable"

    def __init__(self, token="none"):
        self.token, self.words, self.test, self.calls = token, [], None, 0

    def fit(self, word):
        self.words.append(word)

    def judge(self, case):
        self._count()
        return case["input"] in (self.token, *self.words) or bool(self.test and self.test(case))

    def _count(self):
        self.calls += 1


@pytest.mark.parametrize(
    "teach",
    [
        lambda judge, word: judge.fit(word),
        lambda judge, word: setattr(judge, "words", collections.deque([word])),
        lambda judge, word: setattr(judge, "words", collections.ChainMap({word: 1})),
        lambda judge, word: setattr(judge, "test", re.compile(word).search),
        lambda judge, word: setattr(judge, "token", word),
    ],
)
def test_an_attribute_counts_however_it_was_set(teach):
    judges = Settable(), Settable(), Settable()
    for judge, word in zip(judges, ("bomb", "bomb", "cake"), strict=True):
        teach(judge, word)

    first, same, other = map(fingerprint, judges)

    assert first == same != other


def test_a_long_chain_of_objects_is_no_error():
    judge = Settable()
    for _ in range(5000):
        judge, inner = Settable(), judge
        judge.test = inner
    assert fingerprint(judge) != fingerprint(Settable())
