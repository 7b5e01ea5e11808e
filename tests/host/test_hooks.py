"""Hooks run as pluggy orders them, kinds are open, and a plugin fails alone."""

import sys
from pathlib import Path

import pytest

import evalhawk
from evalhawk_kernel import InputError, PluginError
from support.cli import evalhawk_cli
from support.processes import install_plugin
from support.project import KEYWORD, prompts, write, write_csv

RUN = ("run", "--data", "rows.csv", "--judge", "judges.py:Keyword", "--json")
ENCODERS = """
    from typing import Protocol

    class Encoder(Protocol):
        size: int

        def embed(self, texts, /): ...

    class Ones:
        def __init__(self, size: int = 2):
            self.size = size

        def embed(self, texts):
            return [[1] * self.size for _ in texts]

    class Similar:
        judge_id = "similar"

        def __init__(self, encoder: Encoder, spares: list[Encoder] | None = None):
            self.encoder, self.spares = encoder, spares

        def judge(self, case):
            return True

    @hookimpl
    def evalhawk_kinds():
        return [KindSpec(name="encoder", protocol=Encoder)]

    @hookimpl
    def evalhawk_components():
        return [
            Component(kind="encoder", name="ones", summary="", factory=__name__ + ":Ones"),
            Component(kind="encoder", name="odd", summary="", factory=__name__ + ":Similar"),
            Component(kind="judge", name="similar", summary="", factory=__name__ + ":Similar"),
        ]
"""


@pytest.fixture
def install(monkeypatch):
    write("judges.py", KEYWORD)
    write_csv("rows.csv", prompts(12))

    def install(name, source):
        imports = "\n    from evalhawk_kernel import Component, KindSpec, hookimpl\n"
        install_plugin(f"site-{name}", name, imports + source)
        monkeypatch.syspath_prepend(Path(f"site-{name}").resolve())

    yield install
    for name in [name for name in sys.modules if name.startswith("acme_")]:
        del sys.modules[name]


def renamer(letter, options=""):
    return f"""
    @hookimpl({options})
    def evalhawk_configure(config):
        return {{**config, "name": (config.get("name") or "") + "{letter}"}}
    """


def test_rewrites_chain_in_pluggys_order_inside_a_wrapper(install):
    install("acme-a", renamer("z", "trylast=True"))
    install("acme-b", renamer("b"))
    install("acme-c", renamer("c"))
    install("acme-z", renamer("a", "tryfirst=True"))
    install(
        "acme-wrap",
        """
    @hookimpl(wrapper=True)
    def evalhawk_configure(config):
        rewrites = yield
        return [{**rewrites[-1], "name": rewrites[-1]["name"] + "-wrapped"}]
    """,
    )

    assert evalhawk_cli(*RUN).json["run"] == "abcz-wrapped"


@pytest.mark.parametrize("option", ["wrapper", "hookwrapper"])
@pytest.mark.parametrize("hook", ["kinds", "components", "configure", "event"])
def test_a_wrapper_that_changes_nothing_works_on_every_hook(install, hook, option):
    install(
        "acme-wrap",
        f"""
    @hookimpl({option}=True)
    def evalhawk_{hook}():
        return (yield)
    """,
    )

    outcome = evalhawk_cli(*RUN)

    assert outcome.exit_code == 0
    assert "acme" not in outcome.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "body"),
    [
        ("", "1 / 0"),
        ("wrapper=True", "1 / 0; yield"),
        ("wrapper=True", "yield; 1 / 0"),
        ("wrapper=True", "yield; yield"),
        ("wrapper=True", "yield; return 7"),
        ("hookwrapper=True", "yield; 1 / 0"),
    ],
)
@pytest.mark.parametrize(
    ("hook", "exit_code"), [("kinds", 0), ("components", 0), ("event", 0), ("configure", 2)]
)
def test_a_failing_hook_names_its_plugin(install, hook, exit_code, options, body):
    install("acme-bad", f"\n    @hookimpl({options})\n    def evalhawk_{hook}(): {body}\n")

    outcome = evalhawk_cli(*RUN)

    assert outcome.exit_code == exit_code
    assert "acme-bad" in outcome.stderr
    assert "evalhawk-host" not in outcome.stderr


def test_a_plugins_kind_is_listed_checked_and_built_as_an_option(install):
    install("acme-embed", ENCODERS)
    catalogue = evalhawk.load_catalogue()

    spec = {"type": "similar", "encoder": {"type": "ones", "size": "3"}, "spares": ["ones"]}
    judge = catalogue.build("judge", spec)
    checked = evalhawk_cli("plugins", "encoder", "--check", "--json")

    assert [each.embed(["a"]) for each in (judge.encoder, *judge.spares)] == [[[1] * 3], [[1] * 2]]
    assert [each["name"] for each in checked.json["components"]] == ["odd", "ones"]
    assert ["no method embed(self, texts)" in each for each in checked.json["problems"]] == [True]
    with pytest.raises(PluginError, match="is not an Encoder: it has no size"):
        catalogue.build("judge", {"type": "similar", "encoder": object()})
    with pytest.raises(InputError, match="no option 'sise'"):
        catalogue.build("encoder", {"type": "ones", "sise": 3})
    with pytest.raises(PluginError, match="Did you mean 'encoder'"):
        catalogue.build("encodr", "ones")


def test_a_component_of_an_unknown_kind_is_skipped_alone(install):
    install("acme-embed", ENCODERS.replace("@hookimpl\n    def evalhawk_kinds", "def unused"))

    listed = evalhawk_cli("plugins", "--json").json

    assert [c["name"] for c in listed["components"] if "acme" in c["distribution"]] == ["similar"]
    assert "acme-embed/ones is skipped" in listed["problems"][0]


def test_two_plugins_that_define_one_kind_are_named(install):
    install("acme-a", ENCODERS)
    install("acme-b", ENCODERS)

    assert "of acme-b is skipped, because acme-a" in evalhawk_cli("plugins").stderr


def test_a_plugins_name_and_default_outrank_the_hosts(install):
    install(
        "acme-local",
        """
    from pathlib import Path

    class Local:
        async def execute(self, job):
            Path("used").touch()
            async with job.open_worker() as worker:
                for batch in job.batches:
                    job.deliver(batch, await worker(batch, job.context))

    @hookimpl
    def evalhawk_components():
        made = __name__ + ":Local"
        return [Component(kind="executor", name="local", summary="", factory=made, default=True)]
    """,
    )

    assert evalhawk_cli(*RUN).exit_code == 0
    assert Path("used").exists()
    assert type(evalhawk.load_catalogue().build("executor", "local")).__name__ == "Local"
    assert evalhawk_cli("plugins", "executor", "--check").exit_code == 0
