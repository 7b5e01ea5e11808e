"""The import rules. A package's place is its folder, so a new package needs no line here."""

import re
import tomllib
from graphlib import TopologicalSorter

import grimp
import pytest

from support.needs import ROOT

MAY_IMPORT = {
    "kernel": set(),
    "sdk": {"kernel"},
    "host": {"kernel", "sdk"},
    "components": {"kernel", "sdk", "components"},
    "apps": {"kernel", "sdk", "components", "host", "apps"},
}
FOLDERS = {
    source.name: source.parents[1]
    for folder in ("kernel", "plugins/*", "plugins/*/*", "contrib/*")
    for source in ROOT.glob(f"{folder}/src/evalhawk*")
}


def package_of(module):
    return module.partition(".")[0]


def layer_of(module):
    parts = FOLDERS[package_of(module)].relative_to(ROOT).parts
    if parts[0] == "contrib":  # components, but for a command and its library
        return "apps" if {"_command", "_app"} & set(module.split(".")) else "components"
    return parts[1] if parts[0] == "plugins" else parts[0]


def project_of(module):
    return tomllib.loads((FOLDERS[package_of(module)] / "pyproject.toml").read_text("utf-8"))[
        "project"
    ]


def requirements_of(module):
    project = project_of(module)
    extras = project.get("optional-dependencies", {}).values()
    lines = [*project["dependencies"], *(line for extra in extras for line in extra)]
    return {re.match(r"[\w.-]+", line)[0] for line in lines}


@pytest.fixture(scope="module")
def imports():
    with pytest.MonkeyPatch.context() as patch:
        for folder in FOLDERS.values():  # contrib/hf may not be installed
            patch.syspath_prepend(folder / "src")
        graph = grimp.build_graph(*FOLDERS, cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


@pytest.fixture(scope="module")
def crossings(imports):
    """Every import of one package by another."""
    pairs = [(a, b) for a in imports for b in imports[a] if package_of(a) != package_of(b)]
    assert pairs
    return sorted(pairs)


def test_each_layer_imports_only_what_it_may(crossings):
    assert [(a, b) for a, b in crossings if layer_of(b) not in MAY_IMPORT[layer_of(a)]] == []


def test_a_package_imports_only_the_siblings_that_it_declares(crossings):
    packages = sorted({(package_of(a), package_of(b)) for a, b in crossings})

    assert [(a, b) for a, b in packages if project_of(b)["name"] not in requirements_of(a)] == []


def test_no_package_imports_the_private_modules_of_another(crossings):
    assert [(a, b) for a, b in crossings if "._" in b] == []


def test_no_modules_import_each_other_in_a_cycle(imports):
    TopologicalSorter(imports).prepare()  # raises CycleError, which lists the cycle


def test_no_packages_import_each_other_in_a_cycle(crossings):
    order = TopologicalSorter()
    for a, b in crossings:
        order.add(package_of(a), package_of(b))

    order.prepare()
