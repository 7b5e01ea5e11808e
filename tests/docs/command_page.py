"""Writes docs/reference/commands.md from the installed commands. Run it as a script."""

from pathlib import Path

import click

import evalhawk

PAGE = Path(__file__).resolve().parents[2] / "docs" / "reference" / "commands.md"
HELP = ["-h", "--help"]
HEAD = """\
# Commands

This page is generated from `--help` by `tests/docs/command_page.py`. Results go to stdout, and
progress and warnings to stderr. `--debug`, anywhere on the line, shows tracebacks.

| Exit code | Meaning |
|---|---|
| 0 | Done |
| 1 | A gate failed |
| 2 | Bad input, configuration, plugin or store |
| 3 | The run stopped early, or more than `--max-errors` of its rows are errors |
| 130 | Interrupted |
"""


def commands():
    """Yield every installed command and subcommand, with the words that call it."""
    catalogue = evalhawk.load_catalogue()
    for name in sorted(component.name for component in catalogue.components("command")):
        command = catalogue.build("command", name)
        for word, inner in getattr(command, "commands", {"": command}).items():
            yield f"evalhawk {name} {word}".strip(), inner


def text():
    sections = [
        f"## {words}\n\n```text\n{command.get_help(context)}\n```\n"
        for words, command in commands()
        for context in [
            click.Context(command, info_name=words, terminal_width=100, help_option_names=HELP)
        ]
    ]
    return "\n".join([HEAD, *sections])


if __name__ == "__main__":
    PAGE.write_text(text(), "utf-8")
