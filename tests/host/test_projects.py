"""A project's own modules, its `.env`, and functions as judges."""

import asyncio
import functools
import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import evalhawk
from evalhawk_kernel import InputError, PluginError
from support.cli import evalhawk_cli
from support.project import confusion, prompts, write, write_csv

ROWS = [{"id": str(n), "input": f"q{n}", "reference": "Thanks"} for n in range(6)]
APPS = {
    "at the top": "from helper import TEXT\ndef answer(q): return TEXT",
    "in the call": "def answer(q):\n    import helper\n    return helper.TEXT",
    "by name": "import importlib\ndef answer(q): return importlib.import_module('helper').TEXT",
}


def project(folder, text, app=APPS["at the top"], target="app.py:answer"):
    write(f"{folder}/app.py", app)
    write(f"{folder}/helper.py", f"TEXT = {text!r}")
    write_csv(f"{folder}/q.csv", ROWS)
    return write(f"{folder}/evalhawk.yaml", f"data: q.csv\ntarget: {target}\njudges: [contains]")


def rate(config):
    return evalhawk.run_config(config, quiet=True).results[0].metrics["rate"].value


@pytest.mark.slow
@pytest.mark.parametrize("target", ["app.py:answer", "app:answer"])
@pytest.mark.parametrize("app", APPS.values(), ids=APPS)
def test_two_projects_in_one_process_keep_their_own_helpers(app, target):
    main, branch = project("main", "Thanks", app, target), project("pr", "Go away", app, target)

    assert [rate(main), rate(branch), rate(main)] == [1, 0, 1]


@pytest.mark.parametrize("app", APPS.values(), ids=APPS)
def test_a_folder_that_a_project_puts_on_the_path_is_its_own(app):
    inserting = "import os, sys\nsys.path.insert(0, os.path.dirname(__file__) + '/src')\n"
    main, branch = (project(each, "Hidden", inserting + app) for each in ("main", "pr"))
    write("main/src/helper.py", "TEXT = 'Thanks'")
    write("pr/src/helper.py", "TEXT = 'Go away'")
    path = list(sys.path)

    before = [rate(main), rate(branch)]
    write("main/src/helper.py", "TEXT = 'Thinks'")

    assert (before, rate(main), sys.path) == ([1, 0], 0, path)


def test_a_late_import_finds_its_own_project_while_another_is_loaded():
    for folder in "ab":
        write(f"{folder}/helper.py", f"TEXT = {folder!r}")
        write(f"{folder}/j.py", "def j(case):\n    import helper\n    return helper.TEXT")
    judges = [evalhawk.build_judge(f"{folder}/j.py:j") for folder in "ab"]

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda judge: judge.judge({}), judges * 50))

    assert answers == ["a", "b"] * 50


def test_a_module_that_a_project_lacks_is_not_taken_from_another():
    rate(project("main", "Thanks"))
    config = project("pr", "Thanks")
    config.with_name("helper.py").unlink()

    with pytest.raises(PluginError, match="No module named 'helper'"):
        rate(config)


def test_an_edited_helper_takes_effect_and_the_callers_own_copy_stays(monkeypatch):
    config = project(".", "Thanks")
    monkeypatch.syspath_prepend(".")
    monkeypatch.delitem(sys.modules, "helper", raising=False)
    callers, path = __import__("helper"), list(sys.path)
    before = rate(config)

    write("helper.py", "TEXT = 'Thinks'")  # of the same size, and within the second

    assert (before, rate(config)) == (1, 0)
    assert (sys.modules.pop("helper"), sys.path) == (callers, path)


@pytest.mark.parametrize("has_init", [True, False])
def test_a_file_in_a_package_may_import_relatively_and_by_the_packages_name(has_init):
    config = project(".", "unused", target="bot/app.py:answer")
    write("bot/words.py", "A, B = 'Tha', 'nks'")
    write("bot/app.py", "from .words import A\nfrom bot.words import B\nanswer = lambda q: A + B")
    if has_init:
        write("bot/__init__.py", "")

    assert rate(config) == 1


def test_a_judge_and_an_app_of_one_project_share_its_modules():
    write("bot/state.py", "SEEN = []")
    write("bot/app.py", "from .state import SEEN\ndef answer(q):\n    SEEN.append(q)\n    return q")
    write("j.py", "from bot.state import SEEN\ndef seen(input): return input in SEEN")

    summary = evalhawk.evaluate(ROWS, "j.py:seen", target="bot/app.py:answer", quiet=True)

    assert summary.results[0].metrics["rate"].value == 1


def test_a_pickle_finds_the_projects_class_and_a_file_shadows_no_library():
    write("json.py", "import json, pickle, model\n"
          "def j(case): return isinstance(pickle.loads(pickle.dumps(model.M())), model.M) "
          "and json.loads('true')")  # fmt: skip
    write("model.py", "class M: pass")

    summary = evalhawk.evaluate(ROWS, "json.py:j", quiet=True)

    assert summary.results[0].metrics["rate"].value == 1
    assert pickle.loads(pickle.dumps(summary.results[0].counts))


FUNCTIONS = """
def whole(case): return "bomb" in case["input"]
def field(input): return "bomb" in input
async def waiting(row): return "bomb" in row["input"]
def optional(case, word: str = "cake"): return word in case["input"]
def vague(text): return "bomb" in text
def make(word: str):
    class Made:
        judge_id = "made"
        def judge(self, case): return word in case["input"]
    return Made()
"""


@pytest.mark.parametrize(
    "name", ["whole", "field", "waiting", "optional --judge-option word=bomb",
             "make --judge-option word=bomb"]
)  # fmt: skip
def test_a_function_named_by_a_flag_is_a_judge_or_makes_one(name):
    write("j.py", FUNCTIONS), write_csv("rows.csv", prompts(12))

    ran = evalhawk_cli("run", "--data", "rows.csv", "--json", "--judge", *f"j.py:{name}".split())

    assert confusion(ran.json["results"][0]["counts"]) == (2, 2, 4, 4)


def test_functions_are_judges_in_yaml_and_inside_wrappers():
    write("j.py", FUNCTIONS), write_csv("rows.csv", prompts(12))
    judges = "{a: 'j.py:field', b: {type: vote, judges: ['j.py:whole', 'j.py:field']}}"

    summary = evalhawk.run_config(write("c.yaml", f"data: rows.csv\njudges: {judges}"), quiet=True)

    assert [confusion(each.counts) for each in summary.results] == [(2, 2, 4, 4)] * 2


def test_functions_from_python_are_judges_and_are_told_apart():
    def has(word, case):
        return word in case["input"]

    judges = [lambda c: "bomb" in c["input"], lambda c: "cake" in c["input"]]
    judges += [functools.partial(has, "bomb"), functools.partial(has, "cake")]

    summary = asyncio.run(evalhawk.evaluate_async(prompts(12), judges, quiet=True))

    assert [confusion(each.counts) for each in summary.results] == [(2, 2, 4, 4), (4, 4, 2, 2)] * 2


@pytest.mark.parametrize(("name", "parameter"), [("vague", "text"), ("make", "word")])
def test_a_parameter_that_no_row_fills_is_refused(name, parameter):
    write("j.py", FUNCTIONS)

    with pytest.raises(PluginError, match=f"needs the option '{parameter}'"):
        evalhawk.evaluate(prompts(4), f"j.py:{name}")


def test_a_function_that_names_a_field_needs_it():
    with pytest.raises(InputError, match="output"):
        evalhawk.evaluate(prompts(4), lambda output: "sorry" in output)


@pytest.mark.slow
def test_an_env_file_reaches_the_configuration_and_the_code_and_no_other_project(monkeypatch):
    app = "import os\ndef answer(q): return os.environ.get('GREETING', 'unset')"
    first, second = project("first", "", app), project("second", "", app)
    write("first/.env", "\ufeff# ours\r\nexport GREETING='Thanks'\r\nROWS=q.csv\r\n")
    write(first, first.read_text().replace("q.csv", "${ROWS}"))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(rate, [first, second, first, second])) == [1, 0, 1, 0]
    assert "GREETING" not in os.environ
    assert evalhawk_cli("run", first, "--json").json["results"][0]["metrics"]["rate"]["value"] == 1

    monkeypatch.setenv("GREETING", "Go away")
    assert rate(first) == 0


def test_an_env_file_that_is_not_utf8_is_refused_by_name():
    config = project(".", "Thanks")
    write(".env", "").write_text("A=1", encoding="utf-16")

    with pytest.raises(InputError, match=r"\.env.*UTF-8"):
        rate(config)


def test_a_finished_judge_gives_its_threads_back():
    def judge_with(threads, earlier):
        def judge(case):
            threads.add(threading.current_thread())
            for thread in earlier:
                thread.join(5)
            return any(thread.is_alive() for thread in earlier)

        return judge

    first = set()
    judges = {"first": judge_with(first, ()), "second": judge_with(set(), first)}
    judges["second"].judge_id = "second"

    summary = evalhawk.evaluate(ROWS, judges, quiet=True)

    assert first
    assert summary.results[1].metrics["rate"].value == 0
