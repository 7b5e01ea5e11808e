"""The manual's GitHub Actions workflow, with its commands run as they are written."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from support.needs import ROOT
from support.pages import blocks
from support.project import write

PAGE = ROOT / "docs/reference/compare-and-gate.md"


def check_out(folder, broken):
    rows = "".join(f"{n},{n},{2 * n}\n" for n in range(50))
    write(f"{folder}/cases.csv", f"id,input,reference\n{rows}")
    write(f"{folder}/app.py", f"def answer(q): return str(2 * int(q) + (int(q) in {broken}))")
    write(
        f"{folder}/evalhawk.yaml", "data: [cases.csv]\ntarget: app.py:answer\njudges: [exact-match]"
    )


@pytest.mark.slow
@pytest.mark.parametrize(("broken", "code"), [([], 0), ([3, 14, 15, 42], 1)])
def test_it_passes_an_identical_pull_request_and_fails_one_that_breaks_four_rows(broken, code):
    check_out("baseline", [7])
    check_out("candidate", [7, *broken])
    (workflow,) = (YAML(typ="safe").load(b.text) for b in blocks(PAGE) if "runs-on" in b.text)
    job, here = workflow["jobs"]["gate"], str(Path.cwd())
    env = os.environ | {
        "EVALHAWK_STORE": job["env"]["EVALHAWK_STORE"].replace("${{ github.workspace }}", here),
        "GITHUB_STEP_SUMMARY": f"{here}/step_summary",
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    }
    codes = [
        subprocess.run(
            ["bash", "-c", step["run"]], cwd=step.get("working-directory"), env=env, check=False
        ).returncode
        for step in job["steps"]
        if step.get("run", "").startswith("evalhawk ")
    ]
    assert codes == [0, 0, code]
    summary = Path("step_summary").read_text()
    assert [n for n in range(50) if f"- row {n}:" in summary] == broken
    assert Path(job["steps"][-1]["with"]["path"]).exists()
