"""Checks today's program against `surface.txt`, which lists what a release's manual shows.

| Line                         | Promises                                                      |
| `package.Name.member`        | That the name exists                                          |
| `package.name(a, b=, *, c=)` | Also that such calls work. `=` marks what may be left out     |
| `command labels list: --show`| That the command takes these flags                            |
| `judge regex: pattern whole` | That a component of that kind and name takes these options    |
| `config limit`               | That the configuration has the key                            |

Additions need no line until they are released. Remove a line only for a deliberate break, with
its upgrade step in the changelog.
"""

import inspect
import pkgutil
from functools import cache
from pathlib import Path

import attrs

import evalhawk
from evalhawk._config import Settings

PROMISED = Path(__file__).with_name("surface.txt").read_text("utf-8").splitlines()


@cache
def catalogue():
    return evalhawk.load_catalogue()


def check_call(function, promised):
    """Fail unless every call that the promised parameters allow still binds as it did."""
    in_order, _, by_name = promised.partition("*")
    positional = [word.strip() for word in in_order.split(",") if word.strip()]
    keywords = [word.strip() for word in by_name.split(",") if word.strip()]
    unnamed = positional.index("/") if "/" in positional else 0
    positional = [word for word in positional if word != "/"]
    signature = inspect.signature(function)
    signature = signature.replace(
        parameters=[each for each in signature.parameters.values() if each.name != "self"]
    )

    names = [word.rstrip("=") for word in positional]
    signature.bind(*names, **{word.rstrip("="): None for word in keywords})
    signature.bind(
        *(word for word in positional if not word.endswith("=")),
        **{word: None for word in keywords if not word.endswith("=")},
    )
    assert list(signature.parameters)[unnamed : len(names)] == names[unnamed:]


def check_python(line):
    path, called, promised = line.partition("(")
    owner, _, name = path.rpartition(".")
    holder = pkgutil.resolve_name(owner)
    if attrs.has(holder) and name in attrs.fields_dict(holder):
        return
    found = getattr(holder, name)
    if called:
        check_call(found, promised.removesuffix(")"))


def check_command(words, flags):
    command = catalogue().build("command", words[0])
    for word in words[1:]:
        command = command.commands[word]
    assert set(flags) <= {flag for each in command.params for flag in each.opts}


def check_component(kind, name, options):
    (found,) = [each for each in catalogue().components(kind) if name in (each.name, *each.aliases)]
    if options:
        inspect.signature(pkgutil.resolve_name(found.factory)).bind_partial(
            **dict.fromkeys(options)
        )


def check(line):
    """Raise if the program does not keep this line's promise."""
    head, _, listed = line.partition(":")
    kind, *words = head.split()
    if line.startswith("evalhawk"):
        check_python(line)
    elif kind == "config":
        assert words[0] in attrs.fields_dict(Settings)
    elif kind == "command":
        check_command(words, listed.split())
    else:
        check_component(kind, words[0], listed.split())
