"""The pytest plugin, as pytest itself finds and runs it."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.needs import ROOT
from support.pages import blocks
from support.project import write

pytestmark = pytest.mark.slow
STORES = """
import sys

import pytest


def test_a_suite_that_does_not_use_it_imports_nothing():
    assert "evalhawk_pytest" in sys.modules
    assert "evalhawk" not in sys.modules


@pytest.mark.parametrize("output", ["Paris", "paris"])
def test_each_test_starts_empty(evalhawk_store, assert_gate, output):
    import evalhawk

    assert not evalhawk_store.exists()
    rows = [{"input": "France", "output": output, "reference": output}]
    evalhawk.evaluate(rows, judges=["exact-match"], name="same")
    assert assert_gate("same", all_pass=True).run == "same"
    assert evalhawk_store.exists()


def test_a_configuration_s_own_store_is_left_alone(assert_gate):
    import evalhawk

    evalhawk.run_config("project/evalhawk.yaml", name="mine")
    assert_gate("mine", all_pass=True)
"""


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-q", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def test_the_manual_s_example_fails_as_shown():
    example, shown = blocks(ROOT / "docs/reference/pytest.md")
    write(example.title, example.text)
    printed = run_pytest()
    assert "1 failed" in printed
    for part in shown.text.replace("...", "\n").splitlines():
        assert part.strip() in printed


def test_each_test_has_its_own_store():
    write("test_stores.py", STORES)
    Path("project").mkdir()
    write("project/rows.csv", "input,output,reference\nFrance,Paris,Paris\n")
    write("project/evalhawk.yaml", "data: rows.csv\njudges: [exact-match]\nstore: real.db\n")
    assert "4 passed" in run_pytest()
    assert not Path("project/real.db").exists()
    assert not Path(".evalhawk").exists()
