"""Installs into fresh environments outside the checkout, as the README says to."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.needs import ROOT, require
from support.project import KEYWORD, confusion, prompts, write, write_csv

pytestmark = pytest.mark.timeout(900)


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def fresh_environment(python=sys.executable):
    run(python, "-m", "venv", "env")
    return Path("env", "Scripts" if sys.platform == "win32" else "bin").absolute()


def uv_install(scripts, *arguments):
    python = shutil.which("python", path=scripts)
    run(
        sys.executable,
        "-m",
        "uv",
        "pip",
        "install",
        "--system-certs",
        "--python",
        python,
        *arguments,
    )


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, ROOT / ".build" / "wheels.py", folder)
    return folder


def assert_the_demo_runs(scripts):
    summary = json.loads(run(scripts / "evalhawk", "demo", "--json"))
    assert summary["status"] == "complete"
    assert all(0 < result["metrics"]["recall"]["value"] <= 1 for result in summary["results"])


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_demo_runs_after_installing_from_git(installer):
    require(shutil.which("git") and (ROOT / ".git").exists(), "needs a git checkout")
    scripts = fresh_environment()

    if installer == "pip":
        run(scripts / "python", "-m", "pip", "install", "--no-compile", f"git+{ROOT.as_uri()}")
    else:
        uv_install(scripts, f"git+{ROOT.as_uri()}")

    assert_the_demo_runs(scripts)


def test_the_demo_runs_on_a_newer_python(wheels):
    python = os.environ.get("EVALHAWK_TEST_NEWER_PYTHON")
    require(python, "needs another Python, named by EVALHAWK_TEST_NEWER_PYTHON")
    scripts = fresh_environment(python)

    uv_install(scripts, "--find-links", wheels, next(wheels.glob("evalhawk-*.whl")))

    assert_the_demo_runs(scripts)


def test_the_built_wheels_run_the_demo_and_name_each_missing_extra(wheels):
    scripts = fresh_environment()

    uv_install(scripts, "--find-links", wheels, next(wheels.glob("evalhawk-*.whl")))

    assert_the_demo_runs(scripts)
    judged = "run --data evalhawk-demo/messages.csv --judge"
    needing = {
        "benchmarks": "benchmarks",
        "dask": f"{judged} pii --executor dask",
        "geh": f"{judged} geh-vllm",
        "hf": f"{judged} hf",
        "palace": f"{judged} palace",
        "postgres": "runs --store postgresql:///runs",
        "themes": "themes",
    }
    assert {each.name for each in (ROOT / "contrib").iterdir()} == {*needing, "template"}
    for extra, command in needing.items():
        done = subprocess.run([scripts / "evalhawk", *command.split()], capture_output=True)
        assert f'pip install ".[{extra}]"' in done.stderr.decode()


def test_six_packages_run_a_judge_and_a_seventh_appears_once_installed(wheels):
    scripts = fresh_environment()
    evalhawk = (scripts / "python", "-m", "evalhawk")
    write("judges.py", KEYWORD)
    write_csv("rows.csv", prompts(12))

    def install(*names):
        uv_install(scripts, "--find-links", wheels, *(f"evalhawk-{name}" for name in names))

    install("kernel", "host", "sdk", "files", "sqlite", "stats")
    output = run(*evalhawk, "run", "--data", "rows.csv", "--judge", "judges.py:Keyword", "--json")
    assert confusion(json.loads(output)["results"][0]["counts"]) == (2, 2, 4, 4)
    assert "llamaguard" not in run(*evalhawk, "plugins")

    install("llamaguard")
    assert "llamaguard" in run(*evalhawk, "plugins", "judge", "--check")
