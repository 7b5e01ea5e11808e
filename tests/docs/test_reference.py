"""The reference pages match the program, and the manual's components pass strict typing."""

import json
import subprocess
import sys
from pathlib import Path

import attrs
import pytest
from docs.command_page import PAGE, text

from evalhawk._config import Settings
from support.needs import ROOT
from support.pages import PAGES, blocks
from support.project import write

# A file of the manual, what it defines, and the Protocol that this must satisfy.
COMPONENTS = [
    ("guide/writing-plugins.md", "judges.py", "Keyword()", "Judge"),
    ("reference/plugins.md", "shop.py", "Shop()", "Target"),
    ("reference/traces.md", "chat_log.py", 'ChatLog("chat.log")', "TraceSource"),
    ("reference/wrappers.md", "abstain.py", "Abstain(judges.Keyword())", "BatchJudge"),
]


def test_the_command_page_is_what_help_prints():
    assert PAGE.read_text("utf-8") == text(), "Run tests/docs/command_page.py"


@pytest.mark.parametrize("key", [key for key in attrs.fields_dict(Settings) if key != "folder"])
def test_every_configuration_key_is_documented(key):
    assert f"`{key}`" in (ROOT / "docs/reference/configuration.md").read_text("utf-8")


def test_the_readme_links_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")

    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)}" not in readme] == []


@pytest.mark.slow
def test_the_manuals_components_pass_pyright_strict_and_a_misshapen_one_fails():
    lines = ["import evalhawk_kernel as kernel"]
    for number, (page, file, made, protocol) in enumerate(COMPONENTS):
        write(file, next(b.text for b in blocks(ROOT / "docs" / page) if b.title == file))
        module = file.removesuffix(".py")
        lines += [f"import {module}", f"part{number}: kernel.{protocol} = {module}.{made}"]
    write("fits.py", "\n".join(lines))
    write("misfit.py", "import shop, evalhawk_kernel\njudge: evalhawk_kernel.Judge = shop.Shop()")
    write("pyrightconfig.json", '{"typeCheckingMode": "strict"}')

    command = [sys.executable, "-m", "pyright", "--outputjson", "--pythonpath", sys.executable]
    found = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)

    problems = [(each["file"], each["rule"]) for each in found["generalDiagnostics"]]
    assert problems == [(str(Path("misfit.py").resolve()), "reportAssignmentType")]
    assert found["summary"]["filesAnalyzed"] == len(COMPONENTS) + 2
