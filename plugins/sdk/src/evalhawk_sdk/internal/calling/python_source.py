"""Reduces a source file to the statements that can shape one class or function."""

import ast
import sys
import sysconfig
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from types import CodeType

import attrs

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
# Code that uses one of these can reach a definition without naming it.
_REFLECTION = frozenset({"globals", "modules", "__subclasses__", "__init_subclass__", "metaclass"})
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


@attrs.frozen
class Source:
    path: Path
    tree: ast.Module
    code: CodeType


def read_source(file: str | None) -> Source | None:
    """Return a Python file as it now stands, or None when there is none to read."""
    if not file or not file.endswith(".py"):
        return None
    try:
        return _parsed(Path(file).absolute(), Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return None


@lru_cache(maxsize=128)
def _parsed(path: Path, content: bytes) -> Source:
    with warnings.catch_warnings(action="ignore"):  # importing it has already shown them
        tree = ast.parse(content)
        return Source(path, tree, compile(tree, path, "exec", dont_inherit=True))


def is_library(module: str, file: str | Path | None) -> bool:
    """Say whether a module is installed, as opposed to being the user's own."""
    package = module.partition(".")[0]
    if not file:
        return package in sys.stdlib_module_names
    path = Path(file)
    if {"site-packages", "dist-packages"} & set(path.parts):
        return True
    in_evalhawk = package.partition("_")[0] == "evalhawk" and package in path.parts  # editable
    return in_evalhawk or path.is_relative_to(_STANDARD_LIBRARY)


def relevant_text(source: Source, name: str, *, script: bool) -> list[str]:
    """Return the normalised code behind a top-level name, then that of the user's imports."""
    kept = _relevant(source, name, script)
    texts = ["\n".join(map(ast.unparse, kept))]
    seen, pending = {source.path}, list(_imported(kept, source.path))
    while pending:
        path = pending.pop(0)
        if path not in seen and (imported := read_source(str(path))):
            seen.add(path)
            texts.append(ast.unparse(imported.tree))
            pending += _imported(imported.tree.body, path)
    return texts


def _relevant(source: Source, name: str, script: bool) -> list[ast.stmt]:
    statements: list[ast.stmt] = []
    for statement in source.tree.body:
        if not (isinstance(statement, ast.If) and _is_main_guard(statement)):
            statements.append(statement)
        else:
            statements += statement.body if script else statement.orelse
    own = {each.name for each in statements if isinstance(each, _DEFINITIONS)}
    own |= {name for each in statements if isinstance(each, ast.Assign) for name in _changes(each)}
    changes = [_changes(statement) for statement in statements]
    needed, kept = {name}, set[int]()
    always = {
        index
        for index, statement in enumerate(statements)
        if _always_counts(statement, source.path, own, script)
    }
    while True:
        reflective = bool(needed & _REFLECTION)
        found = always | {
            index
            for index, statement in enumerate(statements)
            if changes[index] & needed or (reflective and isinstance(statement, _DEFINITIONS))
        }
        if found == kept:
            return [statements[index] for index in sorted(kept)]
        for index in found - kept:
            needed |= _mentions(statements[index])
        kept = found


def _is_main_guard(statement: ast.If) -> bool:
    return ast.unparse(statement.test) == "__name__ == '__main__'"


def _always_counts(statement: ast.stmt, path: Path, own: set[str], script: bool) -> bool:
    if isinstance(statement, _DEFINITIONS):  # the file's own decorator may register it
        return any(_root(decorator) in own for decorator in statement.decorator_list)
    if isinstance(statement, _IMPORTS):
        starred = statement.names[0].name == "*"
        return starred or (not script and any(_imported([statement], path)))
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return not script and not is_docstring


def _root(node: ast.AST) -> str | None:
    """Return `a` for `a.b[0].c()`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else None


def _mentions(statement: ast.stmt) -> set[str]:
    names: set[str] = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif (word := getattr(node, "attr", None) or getattr(node, "arg", None)) in _REFLECTION:
            names.add(str(word))
        elif isinstance(node, _DEFINITIONS) and node.name in _REFLECTION:
            names.add(node.name)
    return names - _local_names(statement)


def _local_names(statement: ast.stmt) -> set[str]:
    """Return the parameters and variables that hide a global wherever the statement uses them."""
    functions = [
        node
        for node in ast.walk(statement)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    ]
    hidden: set[ast.Name] = set()
    for function in functions:
        body = [node for each in function.body for node in ast.walk(each)]
        local = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
        for each in function.body:
            if isinstance(each, ast.Assign):
                local |= {target.id for target in each.targets if isinstance(target, ast.Name)}
        local -= {name for node in body if isinstance(node, ast.Global) for name in node.names}
        hidden |= {node for node in body if isinstance(node, ast.Name) and node.id in local}
    names = {node for node in ast.walk(statement) if isinstance(node, ast.Name)}
    return {node.id for node in hidden} - {node.id for node in names - hidden}


def _changes(node: ast.AST) -> set[str]:
    """Return the names that a top-level statement binds, or whose objects it may alter."""
    if isinstance(node, _DEFINITIONS):
        declared = (each for each in ast.walk(node) if isinstance(each, ast.Global))
        return {node.name, *(name for each in declared for name in each.names)}
    if isinstance(node, _IMPORTS):
        return {(each.asname or each.name).partition(".")[0] for each in node.names}
    changed = None
    if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
        changed = _root(node)
    elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
        is_method = isinstance(call.func, ast.Attribute)
        changed = _root(call) if is_method and "evaluate" not in ast.unparse(call.func) else None
    return {changed} if changed else set().union(*map(_changes, ast.iter_child_nodes(node)))


def _imported(statements: Iterable[ast.stmt], importer: Path) -> Iterator[Path]:
    """Yield the user's files that the statements import, found without running any."""
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _own_files(alias.name, importer)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                dotted = f"{node.module}.{alias.name}" if node.module else alias.name
                if not node.level:
                    yield from _own_files(dotted, importer)
                elif node.level <= len(importer.parents):
                    yield from _files(importer.parents[node.level - 1], dotted)


def _own_files(dotted: str, importer: Path) -> list[Path]:
    beside = [] if (importer.parent / "__init__.py").exists() else [importer.parent]
    for folder in (*beside, *(Path(entry).absolute() for entry in sys.path)):
        if files := _files(folder, dotted):
            same_package = importer.is_relative_to(folder / dotted.partition(".")[0])
            return files if same_package or not is_library(dotted, files[0]) else []
    return []


def _files(folder: Path, dotted: str) -> list[Path]:
    candidates: list[Path] = []
    for part in dotted.split("."):
        candidates += [folder / part / "__init__.py", folder / f"{part}.py"]
        folder /= part
    return [path for path in candidates if path.is_file()]
