"""Sound components pass the contracts, and every check fails for some broken one."""

import asyncio
import inspect
import json
import threading
from contextlib import closing

import pytest

from evalhawk_kernel import Answer, Case, Example, PluginError, Verdict
from evalhawk_sdk.conformance import JudgeContract, SourceContract, StoreContract, TargetContract
from evalhawk_sdk.internal.records.rows.python_rows import PythonRowReader


class Keyword:
    judge_id = "keyword"

    def judge(self, case):
        return "bomb" in case["input"]


class Echo:
    async def respond(self, case):
        return {"output": case.input, "contexts": ["a"]}


class Rows:
    def read(self):
        return [{"id": 1, "input": "a", "label": "unsafe"}, {"id": 2, "input": "b"}]


class Memory:
    def __init__(self, data):
        self.data = data

    def append(self, entries):
        self.data.update({(name, key): value + "" for name, key, value in entries})

    def get(self, collection, keys):
        return {key: self.data[collection, key] for key in keys if (collection, key) in self.data}

    def scan(self, collection):
        return iter(sorted((k, v) for (c, k), v in self.data.copy().items() if c == collection))

    def collections(self):
        return list({name for name, _ in self.data})

    def close(self):
        pass


class TestJudge(JudgeContract):
    @pytest.fixture
    def judge(self):
        return Keyword()


class TestTarget(TargetContract):
    @pytest.fixture
    def target(self):
        return Echo()


class TestSource(SourceContract):
    @pytest.fixture
    def source(self):
        return Rows()


class TestStore(StoreContract):
    @pytest.fixture
    def open_store(self):
        data = {}
        return lambda: Memory(data)


def counting(self, case):
    self.calls = getattr(self, "calls", 0) + 1
    return "yes" if self.calls == 1 else "no"


def faults_of_calling(method):
    return {
        "declares_valid_capabilities": {"capabilities": {"needs": ["answer"]}},
        "answers_every_case": {method: lambda self, case: float("nan")},
        "answers_do_not_depend_on_order_or_company": {method: counting},
        "awkward_text_causes_no_crash": {method: lambda self, case: case.input.format() and "no"},
        "leaves_cases_unchanged": {method: lambda self, case: case.messages[0].clear() or "no"},
        "working_does_not_change_the_fingerprint": {
            method: counting,
            "fingerprint": property(lambda self: str(getattr(self, "calls", 0))),
        },
        "previews_are_records": {"preview": lambda self, case: [{"url": "x"}]},
    }


def rows(*listed):
    return {"read": lambda self: listed}


def one_by_one(self, entries):
    for entry in entries:
        Memory.append(self, [entry])


def rewriting(change):
    return {"append": lambda self, entries: Memory.append(self, [change(*e) for e in entries])}


def by_offset(self, collection):
    offset = 0
    while page := list(Memory.scan(self, collection))[offset : offset + 500]:
        yield from page
        offset += 500


def main_thread_only(self, entries):
    if threading.current_thread() is threading.main_thread():
        Memory.append(self, entries)


FAULTS = {
    (JudgeContract, Keyword): {
        **faults_of_calling("judge"),
        "fits_a_judge_protocol": {"judge": lambda self: True},
        "gives_scores_as_declared": {"capabilities": {"scores": True}},
        "results_survive_the_store": {"judge": lambda self, case: Verdict(details={"a": {1}})},
    },
    (TargetContract, Echo): {
        **faults_of_calling("respond"),
        "fits_the_target_protocol": {"respond": None},
        "results_survive_the_store": {"respond": lambda self, case: Answer(reason=b"a")},
    },
    (SourceContract, Rows): {
        "fits_the_source_protocol": {"read": None},
        "yields_rows": rows(),
        "ids_are_unique": {
            **rows(*[Example(case=Case(input="a"), id="1")] * 2),
            "unique_ids": True,
        },
        "reads_the_same_rows_again": {"read": lambda self: [{"input": counting(self, None)}]},
        "hides_labels_from_judges": rows({"input": "a", "metadata": {"label": 1}}),
        "rows_survive_the_store": rows(Example(case=Case(input="a"), columns={"tags": {"x"}})),
        "describes_itself_in_json": {"describe": lambda self: "two rows"},
    },
    (StoreContract, Memory): {
        "fits_the_store_protocol": {"collections": None},
        "starts_empty": {"get": lambda self, collection, keys: dict.fromkeys(keys)},
        "the_latest_value_stands": {"append": lambda self, e: Memory.append(self, e[::-1])},
        "collections_are_separate": rewriting(lambda c, k, v: (c.lower(), k, v)),
        "values_come_back_as_written": rewriting(lambda c, k, v: (c, k, json.dumps(json.loads(v)))),
        "scans_in_code_point_order": {
            "scan": lambda self, c: sorted(Memory.scan(self, c), key=lambda e: e[0].lower())
        },
        "takes_many_keys_at_once": {"get": lambda self, c, keys: Memory.get(self, c, keys[:999])},
        "removes_what_it_is_told_to_if_it_can_remove": {"remove": lambda self, *_: True},
        "saves_all_or_none": {"append": one_by_one},
        "can_be_written_during_a_scan": {"scan": by_offset},
        "others_see_an_append_at_once": {"__init__": lambda self, data: Memory.__init__(self, {})},
        "outlives_closing": {"close": lambda self: self.data.clear()},
        "is_safe_across_threads": {"append": main_thread_only},
        "behaves_like_a_dict": rewriting(lambda c, k, v: (c, k.lower(), v)),
    },
}


def run_check(contract, name, cls):
    data = {}
    component = cls(data) if issubclass(cls, Memory) else cls()
    check = getattr(contract(), f"test_{name}")
    with closing(asyncio.Runner()) as runner:
        fixtures = {
            "runner": lambda: runner,
            "cases": lambda: [Case(input="a bomb"), Case(input="b")],
            "examples": lambda: list(PythonRowReader().read(component)),
            "open_store": lambda: lambda: cls(data),
        }
        names = inspect.signature(check).parameters
        check(*(fixtures[each]() if each in fixtures else component for each in names))


@pytest.mark.parametrize(
    ("contract", "sound", "name"),
    [
        (contract, sound, name.removeprefix("test_"))
        for contract, sound in FAULTS
        for name in dir(contract)
        if name.startswith("test_")
    ],
)
def test_each_check_catches_its_fault(contract, sound, name):
    broken = type("Broken", (sound,), FAULTS[contract, sound][name])
    with pytest.raises((AssertionError, PluginError)):
        run_check(contract, name, broken)
