"""Lists what is promised to users. Run it to record additions in surface.txt."""

import importlib
import inspect
from pathlib import Path

import attrs

import evalhawk
from evalhawk._config import Config
from evalhawk_kernel import Hooks

HERE = Path(__file__).resolve().parent
PINNED = HERE / "surface.txt"
INJECTED = ("self", "catalogue", "criteria")


def parameters(function):
    """Give the names, their order and kind, and `=` for those with a default."""
    try:
        signature = inspect.signature(function)
    except ValueError:
        return ""
    bare = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else 0)
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(bare)).replace("=0", "=")


def described(path, thing):
    if not callable(thing) or not hasattr(thing, "__qualname__") or hasattr(thing, "__origin__"):
        return [path]
    if not inspect.isclass(thing):
        return [f"{path}{parameters(thing)}"]
    lines = [path + ("" if getattr(thing, "_is_protocol", False) else parameters(thing))]
    for base in thing.__mro__:
        if base.__module__.startswith("evalhawk"):
            for name, member in vars(base).items():
                if not name.startswith("_") and (
                    inspect.isfunction(member) or type(member) is property
                ):
                    lines.append(f"{path}.{name}{parameters(member) if callable(member) else ''}")
    return lines


def python_names():
    sources = [*HERE.parents[1].glob("*/*/src/evalhawk*"), *HERE.parents[1].glob("kernel/src/*")]
    sources += HERE.parents[1].glob("plugins/*/*/src/evalhawk*")
    modules = [folder.name for folder in sources if folder.name != "evalhawk_hf"]
    for name in (*modules, "evalhawk.commands", "evalhawk_sdk.conformance"):
        module = importlib.import_module(name)
        for exported in getattr(module, "__all__", ()):
            lines = described(f"{name}.{exported}", getattr(module, exported))
            yield from (line for line in lines if ".test_" not in line)
    yield from described("hook", Hooks)[1:]


def components():
    catalogue = evalhawk.load_catalogue()
    for each in catalogue.components():
        # The first needs PyTorch, and the second lists whatever the installed geh holds.
        if each.distribution == "evalhawk-hf" or "adapter of " in each.summary:
            continue
        module, _, name = each.factory.partition(":")
        factory = getattr(importlib.import_module(module), name)
        if each.kind == "command":
            for word, command in getattr(factory, "commands", {"": factory}).items():
                flags = " ".join(flag for param in command.params for flag in param.opts)
                yield f"command {each.name} {word}".strip() + f": {flags}"
            continue
        options = [] if each.kind == "criterion" else inspect.signature(factory).parameters
        listed = " ".join(o for o in options if o not in INJECTED and o not in each.options)
        yield f"{each.kind} {', '.join((each.name, *each.aliases))}: {listed}".strip()


def surface():
    keys = (f"config {key}" for key in attrs.fields_dict(Config))
    return sorted({*python_names(), *components(), *keys})


if __name__ == "__main__":
    PINNED.write_text("\n".join(surface()) + "\n", "utf-8")
