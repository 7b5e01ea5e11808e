"""The manual's pages and their fenced blocks, and how the examples in them are run."""

import re
import shlex
import sys
import types
from contextlib import redirect_stdout
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

from .cli import evalhawk_cli
from .needs import ROOT
from .project import write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_FENCE = re.compile(r'(<!-- not run -->\s*)?^```(\w*)(?: title="(.*?)")?\n(.*?)^```', re.M | re.S)


@dataclass
class Block:
    language: str
    title: str | None
    text: str
    line: int


def blocks(page):
    """Give a page's fenced blocks, less those that follow `<!-- not run -->`."""
    text = page.read_text("utf-8")
    return [
        Block(*match.group(2, 3, 4), line=text.count("\n", 0, match.start()) + 1)
        for match in _FENCE.finditer(text)
        if not match[1]
    ]


def is_runnable(block):
    return block.language == "console" or (block.language == "python" and not block.title)


def commands(block):
    """Yield each `$ evalhawk` line's arguments, and the lines of output shown under it."""
    for entry in re.split(r"(?m)^\$ ", block.text.replace("\\\n", ""))[1:]:
        line, *shown = entry.splitlines()
        if line.startswith("evalhawk "):
            yield line.removeprefix("evalhawk "), shown


def run_command(command, shown):
    outcome = evalhawk_cli(*shlex.split(command, comments=True))
    expected = re.search(r"# exits (\d+)$", command)
    assert outcome.exit_code == int(expected[1] if expected else 0), (command, outcome)
    printed = " ".join(f"{outcome.stdout} {outcome.stderr}".split())
    for line in shown:
        for part in line.split("..."):
            assert " ".join(part.split()) in printed, (command, outcome)


def run_python(block, namespace, check_output):
    with redirect_stdout(StringIO()) as printed:
        exec(compile(block.text, f"example at line {block.line}", "exec"), namespace)
    if check_output:
        for shown in re.findall(r"(?m)^\s*print\(.*\)  # (.*)", block.text):
            assert shown in printed.getvalue()


def run_examples(examples, monkeypatch, *, check_output=True):
    """Run a page's blocks in order, in the current folder.

    A block with `title="NAME"` is written to that file. Other `python` blocks are executed, in one
    namespace, and a comment after a `print` must be what it prints.

    In `console` blocks, each `$ evalhawk` line must exit with 0, or with N if it ends in
    `# exits N`. It must print each line shown under it, where `...` stands for any text.
    """
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    monkeypatch.syspath_prepend(Path.cwd())
    try:
        for block in examples:
            if block.title:
                write(block.title, block.text)
            elif block.language == "python":
                run_python(block, vars(module), check_output)
            elif block.language == "console":
                for command, shown in commands(block):
                    run_command(command, shown if check_output else [])
    finally:
        for name, loaded in list(sys.modules.items()):  # other pages have a judges.py too
            if str(vars(loaded).get("__file__")).startswith(str(Path.cwd())):
                del sys.modules[name]
