"""Writes docs/reference/python.md from the exports' signatures and docstrings. Run it as a script.

Signatures are read from the source, so the page is the same under every version of Python.
"""

import ast
import importlib
import inspect
import textwrap
from functools import cache
from pathlib import Path

import attrs

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs" / "reference" / "python.md"
FIRST = ("evalhawk", "evalhawk.commands", "evalhawk_analysis", "evalhawk_kernel", "evalhawk_sdk")
ONLY_RETURNED = ("Run", "Sheet", "AdaptedJudge")  # users never call their constructors
HEAD = """\
# Python reference

This page is generated from docstrings by `tests/docs/python_page.py`. It lists every public name.
Modules named `internal`, and those that start with `_`, may change in any release.
[Configuration](configuration.md#python) has a first example, and
[Concepts](../guide/concepts.md) defines the words.
"""


@cache
def modules():
    """Give the public modules. One that exports nothing is not imported, as it may need PyTorch."""
    names = []
    for folder in ("kernel", "plugins/*", "plugins/*/*", "contrib/*"):
        for source in ROOT.glob(f"{folder}/src"):
            for file in source.rglob("*.py"):
                parts = file.relative_to(source).with_suffix("").parts
                parts = parts[:-1] if file.name == "__init__.py" else parts
                hidden = any(part.startswith("_") or part == "internal" for part in parts)
                if not hidden and "__all__" in file.read_text("utf-8"):
                    names.append(".".join(parts))
    ordered = [name for name in FIRST if name in names] + sorted(set(names) - set(FIRST))
    return [importlib.import_module(name) for name in ordered]


def exports(module):
    found = {name: getattr(module, name) for name in sorted(module.__all__)}
    return {name: thing for name, thing in found.items() if not inspect.ismodule(thing)}


def is_defined(thing):
    """Tell a class or function of ours from a constant or a type alias."""
    is_code = inspect.isclass(thing) or inspect.isfunction(thing)
    return is_code and thing.__module__.startswith("evalhawk")


def definition(thing):
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def signature(node, name=None, indent=""):
    words = ast.unparse(node.args).removeprefix("self").removeprefix("cls").removeprefix(", ")
    returns = f" -> {ast.unparse(node.returns)}" if node.returns and not name else ""
    start = "async " * isinstance(node, ast.AsyncFunctionDef) + (name or node.name)
    if "property" in " ".join(map(ast.unparse, node.decorator_list)):
        return f"{indent}{node.name}: {returns.removeprefix(' -> ')}"
    line = f"{start}({words.removeprefix('/').removeprefix(', ')}){returns}"
    return textwrap.fill(line, 110, initial_indent=indent, subsequent_indent=f"{indent}    ")


def field(node):
    value = node.value
    if isinstance(value, ast.Call) and ast.unparse(value.func).endswith("field"):
        given = {each.arg: each.value for each in value.keywords}
        value = given.get("default") or ("factory" in given and ast.Constant(...))
    if isinstance(value, ast.Call) and ast.unparse(value.func).endswith("Factory"):
        value = ast.Constant(...)
    default = f" = {ast.unparse(value)}" if value else ""
    return f"    {node.target.id}: {ast.unparse(node.annotation)}{default}"


def members(cls):
    """Yield the public fields and methods of a class, and those that it inherits from our own."""
    seen = set()
    for base in filter(is_defined, cls.__mro__):
        for node in definition(base).body:
            is_method = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            if is_method or isinstance(node, ast.AnnAssign):
                name = node.name if is_method else node.target.id
                is_public = not name.startswith(("_", "test_")) or name in ("__init__", "__call__")
                if is_public and name not in seen:
                    seen.add(name)
                    yield name, node


def attributes(constructor):
    """Yield the public attributes that a constructor sets with an annotation."""
    for node in constructor.body if constructor else ():
        name = ast.unparse(node.target) if isinstance(node, ast.AnnAssign) else ""
        if name.startswith("self.") and not name.startswith("self._"):
            yield f"    {name.removeprefix('self.')}: {ast.unparse(node.annotation)}"


def class_lines(name, cls):
    found = dict(members(cls))
    made = found.pop("__init__", None)
    kind = "protocol" if getattr(cls, "_is_protocol", False) else "class"
    if issubclass(cls, Exception):
        yield f"exception {name}, a kind of {cls.__base__.__name__}"
    elif attrs.has(cls) and not made:
        yield f"record {name}"
    elif made and name not in ONLY_RETURNED:
        yield signature(made, f"class {name}")
    else:
        yield f"{kind} {name}"
    yield from attributes(made)
    for node in found.values():
        if isinstance(node, ast.AnnAssign):
            yield field(node)
        else:
            yield signature(node, indent="    ")
            if doc := ast.get_docstring(node):
                yield textwrap.indent(doc, " " * 8)


def assignment(name, module):
    for file in sorted(Path(module.__file__).parent.rglob("*.py")):
        for node in ast.parse(file.read_text("utf-8")).body:
            is_assignment = isinstance(node, ast.Assign | ast.AnnAssign)
            if is_assignment and ast.unparse(node).replace(":", " ").split()[0] == name:
                return textwrap.fill(ast.unparse(node), 110, subsequent_indent="    ")
    return name


def declaration(name, thing, module):
    if not is_defined(thing):
        return assignment(name, module)
    if inspect.isclass(thing):
        return "\n".join(class_lines(name, thing))
    return signature(definition(thing))


def docstring(thing):
    return (ast.get_docstring(definition(thing)) or "") if is_defined(thing) else ""


def text():
    index = ", ".join(f"[`{m.__name__}`](#{m.__name__.replace('.', '')})" for m in modules())
    parts = [HEAD, textwrap.fill(f"Modules: {index}.", 120) + "\n"]
    for module in modules():
        parts.append(f"## {module.__name__}\n")
        for name, thing in exports(module).items():
            block = f"```text\n{declaration(name, thing, module)}\n```"
            parts.append("\n\n".join([f"### `{name}`", block, docstring(thing)]).strip() + "\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(text(), "utf-8")
