"""Faulty plugins, judges and options each get a message that names the culprit."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.cli import evalhawk_cli
from support.processes import evalhawk_process, install_plugin
from support.project import KEYWORD, confusion, prompts, write, write_csv
from support.server import serve

RUN = ("run", "--data", "rows.csv", "--json")
PLUGIN = """
    from evalhawk_kernel import Component, hookimpl

    class Always:
        judge_id = __name__

        def judge(self, case):
            return {answer}

    @hookimpl
    def evalhawk_components():
        return [Component(kind="judge", name="always", summary="", factory=__name__ + ":{name}")]
"""


@pytest.fixture(autouse=True)
def _project():
    write("judges.py", KEYWORD)
    write_csv("rows.csv", prompts(12))


@pytest.fixture
def site(tmp_path):
    return {"PYTHONPATH": str(tmp_path / "site")}


@pytest.mark.slow
def test_a_plugin_that_fails_to_import_stops_only_a_run_that_needs_it(site):
    install_plugin("site", "acme-judges", "import a_missing_library")
    install_plugin("site", "acme-exits", "raise SystemExit(1)")

    helped = evalhawk_process("--help", env=site)
    unrelated = evalhawk_process(*RUN, "--judge", "judges.py:Keyword", env=site)
    needing = evalhawk_process(*RUN, "--judge", "acme", env=site)
    checked = evalhawk_process("plugins", "--check", env=site)

    assert [o.exit_code for o in (helped, unrelated, needing, checked)] == [0, 0, 2, 2]
    for outcome in (helped, unrelated, needing, checked):
        assert "acme-judges" in outcome.stderr
        assert "a_missing_library" in outcome.stderr
        assert "Traceback" not in outcome.stderr


@pytest.mark.slow
def test_a_name_clash_is_an_error_on_use_that_offers_the_full_names(site):
    install_plugin("site", "acme-yes", PLUGIN.format(answer=True, name="Always"))
    install_plugin("site", "acme-no", PLUGIN.format(answer=False, name="Always"))

    clash = evalhawk_process(*RUN, "--judge", "always", env=site)
    chosen = evalhawk_process(*RUN, "--judge", "acme-yes/always", env=site)

    assert clash.exit_code == 2
    assert "acme-no/always or acme-yes/always" in clash.stderr
    assert confusion(chosen.json["results"][0]["counts"]) == (6, 6, 0, 0)


@pytest.mark.slow
def test_check_finds_a_component_that_cannot_be_imported(site):
    install_plugin("site", "acme-typo", PLUGIN.format(answer=True, name="Alway"))

    outcome = evalhawk_process("plugins", "judge", "--check", env=site)

    assert outcome.exit_code == 2
    assert "acme-typo/always is broken" in outcome.stderr


@pytest.mark.slow
def test_a_failing_listener_does_not_stop_the_run(site):
    listener = """
        from evalhawk_kernel import hookimpl

        @hookimpl
        def evalhawk_event(event):
            raise RuntimeError("no display")
    """
    install_plugin("site", "acme-display", listener)

    outcome = evalhawk_process(*RUN, "--judge", "judges.py:Keyword", env=site)

    assert outcome.exit_code == 0
    assert outcome.stderr.count("acme-display/main failed") == 1


def test_every_installed_component_loads():
    outcome = evalhawk_cli("plugins", "--check", "--json")

    assert (outcome.exit_code, outcome.json["problems"]) == (0, [])


def test_help_imports_no_component():
    code = (
        "import sys; from evalhawk.__main__ import main\n"
        "try: main(['--help'])\n"
        "except SystemExit: print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)

    modules = set(done.stderr.split())
    inner = {m for m in modules if m.startswith("evalhawk_") and "." in m and "kernel" not in m}
    inner -= {f"evalhawk_sdk.internal{end}" for end in ("", ".files", ".files.installed")}
    assert "demo" in done.stdout
    assert {module.partition(".")[2] for module in inner} == {"_plugin"}
    assert not modules & {"numpy", "rich", "asyncio", "cattrs", "ruamel", "sqlite3"}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("judge_id = 'x'\n    def judge(self, prompt, reply): ...", "judge(self, prompt, reply)"),
        ("judge_id = 'x'\n    def judge(case): ...", "Change it to judge(self, case)"),
        ("judge_id = 'x'\n    def jugde(self, case): ...", "has no method judge(self, case)"),
        ("def judge(self, case): ...", "has no judge_id"),
        (
            "judge_id = 'x'\n    capabilities = {'batchsize': 2}\n    def judge(s, c): ...",
            "'batch_size'?",
        ),
        ("def __init__(self): raise OSError('no weights')", "no weights"),
        ("def judge(self, case) ...", "SyntaxError"),
    ],
)
def test_a_misshapen_judge_is_refused_before_any_call(body, expected):
    write("bad.py", f"class Bad:\n    {body}\n")

    outcome = evalhawk_cli(*RUN, "--judge", "bad.py:Bad")

    assert outcome.exit_code == 2
    assert "Bad" in outcome.stderr or "bad.py" in outcome.stderr
    assert expected in outcome.stderr


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            "judges: [pii]\ntreshold: 0.4",
            "evalhawk.yaml has no option 'treshold'. Did you mean 'threshold'?",
        ),
        ("judges: {a: {type: llamagaurd}}", "Did you mean 'llamaguard'?"),
        ("judges: {a: {type: pii, feild: input}}", "'feild'. Did you mean 'field'?"),
        ("judges: {a: {model: m, base_ulr: x}}", "Did you mean 'base_url'?"),
        ("judges: ['judges.py:Keywrod']", "Did you mean 'Keyword'?"),
        ("judges: {a: {word: x}}", "has no 'type'"),
        ("judges: [pii]\nconcurrency: many", "'concurrency' is 'many'. Give a whole number."),
        ("judges: [pii]\nthreshold: 50", "Give a share from 0 to 1"),
        ("judges: [pii]\nname: ${NOT_SET_ANYWHERE}", "NOT_SET_ANYWHERE"),
        ("judges: [pii]\ncriteria: [{name: ok, needs: [reference]}]", "has no 'reference'"),
        ("limit: 3", "No judge is named"),
    ],
)
def test_a_mistake_in_the_configuration_is_named(settings, expected):
    write("evalhawk.yaml", f"data: [rows.csv]\n{settings}\n")

    outcome = evalhawk_cli("run", "--label-column", "")

    assert outcome.exit_code == 2
    assert expected in outcome.stderr


def test_judges_nest_and_paths_start_at_the_configuration():
    write("project/inner.py", KEYWORD)
    write_csv("project/own.csv", prompts(12))
    write(
        "project/wrap.py",
        """
        class Not:
            judge_id = "not"

            def __init__(self, judge):
                self.inner = judge

            def judge(self, case):
                return not self.inner.judge(case)
        """,
    )
    write(
        "project/run.yaml",
        """
        data: [own.csv]
        judges:
          opposite: {type: "wrap.py:Not", judge: {type: "inner.py:Keyword"}}
        """,
    )

    first = evalhawk_cli("run", "project/run.yaml", "--json").json["results"][0]
    write("project/inner.py", KEYWORD.replace("bomb", "cake"))
    second = evalhawk_cli("run", "project/run.yaml", "--json").json["results"][0]

    assert (first["judge"], confusion(first["counts"])) == ("opposite", (4, 4, 2, 2))
    assert confusion(second["counts"]) == (2, 2, 4, 4)


def test_a_traceback_is_shown_only_with_debug():
    assert "Traceback" not in evalhawk_cli(*RUN, "--judge", "nobody").stderr
    assert "Traceback" in evalhawk_cli(*RUN, "--judge", "nobody", "--debug").stderr


def test_a_misspelt_criterion_draws_a_warning():
    outcome = evalhawk_cli(
        *RUN, "--judge", "judges.py:Keyword", "--criterion", "faithfullness", "--label-column", ""
    )

    assert "Did you mean 'faithfulness'?" in outcome.stderr


def test_a_variable_in_a_url_query_is_kept_out_of_the_store():
    write("judges.py", KEYWORD + "\n    def __init__(self, url): ...\n")
    write(
        "evalhawk.yaml",
        """
        data: [rows.csv]
        judges: [{type: "judges.py:Keyword", url: "http://127.0.0.1/?door=${DOOR}"}]
        """,
    )

    assert evalhawk_cli("run", env={"DOOR": "planted-in-a-query"}).exit_code == 0

    stored = b"".join(path.read_bytes() for path in Path(".evalhawk").iterdir())
    assert b"door=" in stored
    assert b"planted-in-a-query" not in stored


def test_a_judges_own_server_yields_to_a_flag_but_not_to_the_runs():
    with serve("safe") as usual, serve("unsafe") as own, serve("unsafe") as flagged:
        write(
            "evalhawk.yaml",
            f"""
            data: [rows.csv]
            base_url: {usual.base_url}
            judges:
              a: {{model: "llama-guard3:8b", base_url: "{own.base_url}"}}
              b: {{model: "llama-guard3:1b"}}
            """,
        )
        results = evalhawk_cli("run", "--json").json["results"]
        evalhawk_cli("run", "--base-url", flagged.base_url)

    assert [result["metrics"]["rate"]["value"] for result in results] == [1, 0]
    assert [len(server.requests) for server in (usual, own, flagged)] == [12, 12, 24]


CACHED = "{type: cache, judge: 'judges.py:Keyword'}"


@pytest.mark.parametrize(
    ("form", "body", "inner", "expected"),
    [
        ("def", "return not self.inner.judge(case)", CACHED, "which is async"),
        ("def", "return not self.helper(case)", CACHED, "which is async"),
        ("async def", "return not self.inner.judge(case)", CACHED, "which is async"),
        ("def", "return any(j.judge(case) for j in self.all)", CACHED, "which is async"),
        ("def", "return not self.inner.judge(case)", "pii", "neither true nor false"),
        ("def", "return self.inner.judge(case)", CACHED, (2, 2, 4, 4)),
        ("def", "pending = self.inner.judge(case); return pending", CACHED, (2, 2, 4, 4)),
        ("async def", "return not (await self.helper(case)).decide()", CACHED, (4, 4, 2, 2)),
        ("def", "return not self.inner.judge(case)", "'judges.py:Keyword'", (4, 4, 2, 2)),
    ],
)
def test_a_wrapper_cannot_take_a_coroutine_or_a_verdict_for_true(form, body, inner, expected):
    write(
        "wrap.py",
        f"""
        class Wrap:
            judge_id = "wrap"

            def __init__(self, judges):
                self.inner, self.all = judges[0], judges

            def helper(self, case):
                return self.inner.judge(case)

            {form} judge(self, case):
                {body}
        """,
    )
    write(
        "evalhawk.yaml", f"data: [rows.csv]\njudges: [{{type: 'wrap.py:Wrap', judges: [{inner}]}}]"
    )

    outcome = evalhawk_cli("run", "--json")

    if isinstance(expected, str):
        assert outcome.exit_code == 3
        assert expected in outcome.stderr
    else:
        assert confusion(outcome.json["results"][0]["counts"]) == expected


def test_a_model_given_as_a_judge_is_pointed_to_the_right_flag():
    assert "use --model" in evalhawk_cli(*RUN, "--judge", "llama-guard3:8b").stderr
