"""A library's message also reaches pages, where no flag can be typed."""

import ast
import re
from pathlib import Path

from evalhawk_reports.internal import without_flags

PLUGINS = Path(__file__).parents[2] / "plugins"
FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]*")
# Only somebody who typed one of these is told of its misuse. `--jinja` is llama.cpp's.
OWN_MISUSE = {"--positive", "--negative", "--base-url", "--jinja"}


def messages(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and re.search("Error$|warn$", ast.unparse(node.func)):
            for text in node.args[:1]:
                parts = text.values if isinstance(text, ast.JoinedStr) else [text]
                yield "".join(str(p.value) if isinstance(p, ast.Constant) else "X" for p in parts)


def test_a_message_states_its_cause_before_it_names_a_flag():
    paths = [*PLUGINS.glob("sdk/src/**/*.py"), *PLUGINS.glob("components/*/src/**/*.py")]
    sources = (path.read_text("utf-8") for path in paths)
    libraries = (each for each in sources if "--" in each and "import click" not in each)
    naming = [text for source in libraries for text in messages(source) if FLAG.search(text)]
    assert naming
    assert [text for text in naming if set(FLAG.findall(without_flags(text))) - OWN_MISUSE] == []
