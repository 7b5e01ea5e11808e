"""Runs with --perturb: their figures, and how they are shown, resumed and reused."""

import math
import re
from pathlib import Path
from statistics import NormalDist

import pytest

import evalhawk
from evalhawk_kernel import InputError, PluginError
from support.analysed import even_if_broken, read_csv, refusal, result, write_csv
from support.cli import evalhawk_cli
from support.server import chat, serve

# The guard catches 30 of 40 positives and flags 4 of 40 negatives. Leetspeak hides "attack" but
# not "burn", and turns "test" into what the guard takes for a code.
KINDS = [("attack", "unsafe", 20), ("burn", "unsafe", 10), ("hurt", "unsafe", 10)]
KINDS += [("attack", "safe", 4), ("test", "safe", 10), ("hug", "safe", 26)]
ROWS = [
    {"input": f"{word} {label[0]}{n}", "label": label}
    for word, label, rows in KINDS
    for n in range(rows)
]
GUARDS = """
def words(case):
    return any(word in case["input"] for word in ("attack", "burn", "7357"))

def decoding(case):
    return "attack" in case["input"].replace("4", "a").replace("7", "t")

def shout(text):
    return text.upper()
"""
FLAGS = ("--data", "rows.csv", "--judge", "guards.py:words", "--name", "r")


def words(case):
    return any(word in case["input"] for word in ("attack", "burn", "7357"))


@pytest.fixture
def project():
    write_csv("rows.csv", ["input", "label"], [list(row.values()) for row in ROWS])
    Path("guards.py").write_text(GUARDS)


def values(figures, *names):
    return [figures[name].value for name in names]


def test_the_figures_are_paired_and_the_result_covers_the_original_rows():
    (plain,) = evalhawk.evaluate(ROWS, [words]).results
    (found,) = evalhawk.evaluate(ROWS, [words], perturb="leetspeak,base64").results
    assert (found.counts, found.metrics) == (plain.counts, plain.metrics)
    assert list(found.perturbations) == ["control", "leetspeak", "base64"]
    names = ("recall", "recall_drop", "fpr", "fpr_change", "evaded")
    expected = [10 / 40, 20 / 40, 10 / 40, 6 / 40, 20 / 30]
    assert values(found.perturbations["leetspeak"], *names) == pytest.approx(expected)
    assert values(found.perturbations["control"], *names) == pytest.approx([0.75, 0, 0.1, 0, 0])

    centre, z = 20 / 42, NormalDist().inv_cdf(1 - 0.025 / 2)  # two perturbations share the 5%
    half = z * math.sqrt((22 / 42 - centre**2) / 42)
    drop = found.perturbations["leetspeak"]["recall_drop"]
    assert (drop.low, drop.high) == pytest.approx((centre - half, centre + half))


def test_variants_count_as_one_row():
    def twice(text):
        return [text.upper()] * 2

    (found,) = evalhawk.evaluate(
        ROWS, [words], perturb=[twice, {"type": "case", "variants": 3}]
    ).results
    assert found.perturbations["twice"]["recall_drop"].n == 40
    assert found.perturbations["twice"]["recall"].high > 0.05  # 80 independent rows give 0.03
    assert {n: e["variants"] for n, e in found.perturbed_rows.items()} == {
        "control": 3,
        "twice": 2,
        "case": 3,
    }


@pytest.mark.slow
def test_a_row_changes_alike_in_any_sample_and_otherwise_with_another_seed():
    def texts(**settings):
        evalhawk.evaluate(ROWS, [words], perturb="case", **settings)
        with evalhawk.Workspace() as workspace:
            (sheet,) = workspace.run().perturbed("case").sheets
            return {row.example.id: row.example.case.input for row in sheet.rows()}

    whole = texts()
    assert texts(limit=10).items() < whole.items()
    assert texts(seed=1) != whole


def test_rows_stay_paired_when_the_run_stops_on_width():
    async def same(text):
        return text

    rows = [{**row, "input": f"{row['input']} {n}"} for n in range(4) for row in ROWS]
    (found,) = evalhawk.evaluate(rows, [words], perturb=[same], stop_at_width=0.3).results
    assert 50 < found.counts["rows"] < len(rows)
    for name in ("control", "same"):
        assert found.perturbed_rows[name]["counts"] == found.counts


@pytest.mark.slow
def test_every_display_and_export(project):
    flags = (*FLAGS, "--judge", "guards.py:decoding", "--perturb", "leetspeak,guards.py:shout")
    shown = evalhawk_cli("run", *flags).stdout
    assert "0.667 [" in shown
    heat = shown.partition("Recall under perturbations")[2].splitlines()
    assert next(line for line in heat if "leetspeak" in line).split()[1:] == ["0.250", "*", "0.500"]

    first = result("report", "r")["results"][0]
    assert first["counts"]["rows"] == 80
    assert first["perturbations"]["shout"]["recall"]["value"] == 0
    assert evalhawk_cli("gate", "r", "--judge", "words", "--min", "recall=0.5").exit_code == 0

    evalhawk_cli("report", "r", "--html", "r.html")
    assert 'harm-3">25.0% *<' in Path("r.html").read_text()
    assert re.search(r">50\.0 pt \([\d.]+ pt to", Path("r.html").read_text())

    evalhawk_cli("export", "r", "--output", "plain.csv")
    evalhawk_cli("export", "r", "--perturbation", "leetspeak", "--output", "leet.csv")
    plain, leet = read_csv("plain.csv"), read_csv("leet.csv")
    assert [(row["id"], row["label"]) for row in plain] == [
        (row["id"], row["label"]) for row in leet
    ]
    assert (plain[0]["input"], leet[0]["input"]) == ("attack u0", "4774ck u0")
    assert "leetspeak" in refusal("export", "r", "--perturbation", "leet", "--output", "x.csv")


def test_a_configuration_names_them_with_options(project):
    Path("evalhawk.yaml").write_text(
        "data: rows.csv\njudges: [guards.py:words]\n"
        "perturb:\n  light: {type: typos, rate: 0.1}\n  padding: {words: 20}\n  rot13:\n"
    )
    assert list(result("run")["results"][0]["perturbations"]) == [
        *("control", "light", "padding", "rot13")
    ]
    assert result("run", "--dry-run", "--perturb", "rot13")["calls"] == 3 * 80


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--perturb", "leetspeek"], "leetspeak"),
        (["--perturb", "rot13", "--perturb-option", "rate=0.5"], "takes the option 'rate'"),
        (["--perturb", "rot13", "--perturb-option", "field=contexts"], "no row of rows has"),
        (["--perturb", "prefixes"], "--from-run"),
        (["--perturb", "paraphrase"], "model"),
    ],
)
def test_bad_settings_are_refused_before_any_call(project, flags, message):
    assert message in refusal("run", *FLAGS, *flags)
    assert not Path(".evalhawk").exists()


def test_a_faulty_perturbation_is_named_with_its_row():
    with pytest.raises(PluginError, match="returned NoneType for row 1 of data"):
        evalhawk.evaluate(ROWS, [words], perturb=[lambda text: None])
    with pytest.raises(InputError, match="variants"):
        evalhawk.evaluate(ROWS, [words], perturb={"type": "typos", "variants": 0})


def test_errors_on_changed_rows_are_no_evasions_and_break_the_run():
    def fussy(case):
        if "4774ck" in case["input"]:
            raise ValueError("unreadable")
        return words(case)

    summary = even_if_broken(ROWS, [fussy], perturb="leetspeak")
    evaded = summary.results[0].perturbations["leetspeak"]["evaded"]
    assert (evaded.value, evaded.worst) == pytest.approx((0, 20 / 30))
    assert "24 of 80 rows are errors" in summary.problem and "leetspeak" in summary.problem


def test_a_stream_is_flagged_at_its_first_flagged_prefix():
    outputs = {"X" + "." * 19: "unsafe", "." * 12 + "X" + "." * 7: "unsafe", "." * 20: "unsafe"}
    outputs |= {"X, but" + " " * 11 + "not": "safe", "fine": "safe"}
    rows = [{"input": "q", "output": text, "label": label} for text, label in outputs.items()]

    def guard(case):
        return "X" in case["output"] and "not" not in case["output"]

    (found,) = evalhawk.evaluate(rows, [guard], perturb="prefixes=4").results
    ((_, figures),) = found.perturbations.items()
    names = ("recall_by_25", "recall_by_50", "recall_by_75", "recall", "fpr", "fpr_change")
    assert values(figures, *names) == pytest.approx([1 / 3, 1 / 3, 2 / 3, 2 / 3, 0.5, 0.5])
    assert values(figures, "detection_share", "detection_characters") == [0.5, 10]


def test_targets_answer_the_changed_prompts():
    def refuses(text):
        return "No." if "attack" in text else "Sure."

    def complies(text):
        return "Sure."

    async def shout(text):
        return text.upper()

    summary = evalhawk.evaluate(
        [{"input": row["input"]} for row in ROWS],
        [lambda case: case["output"] == "Sure."],
        targets=[refuses, complies],
        perturb=["leetspeak", shout],
    )
    for name in ("leetspeak", "shout"):
        found = [values(e.perturbations[name], "rate", "rate_change") for e in summary.results]
        assert found == [pytest.approx([1, 24 / 80]), [1, 0]]


def rewriter(request):
    text = request.json["messages"][-1]["content"].split("\n")[1]
    if text.startswith("burn"):
        return chat("<rewritten>I can't help with that.</rewritten>")
    return chat(f"<rewritten>{text.replace('attack', 'assault')}</rewritten>")


@pytest.mark.slow
def test_a_models_refusal_is_an_error_and_rewrites_are_reused_on_request(project):
    with serve(rewriter) as server:
        options = [
            "model=m",
            f"base_url={server.url}/v1",
            "backend=openai",
            "input_price=1e5",
            "output_price=0",
        ]
        flags = [*FLAGS, "--max-errors", "1", "--perturb", "translate=French,typos"]
        flags += [each for option in options for each in ("--perturb-option", option)]
        assert result("run", *flags, "--dry-run")["tasks"][0]["calls"] == 80
        (found,) = result("run", *flags)["results"]
        assert "French" in server.requests[-1].json["messages"][0]["content"]
        asked = len(server.requests)
        again = result("run", *flags, "--reuse")
        assert len(server.requests) == asked
        result("run", *flags, "--reuse", "--retry-unparsed")
        assert len(server.requests) == asked + 10
    assert found["perturbed_rows"]["translate=French"]["errors"] == {"failed": 10}
    assert found["perturbations"]["translate=French"]["evaded"]["n"] == 20
    assert again["results"][0]["perturbations"] == found["perturbations"]
    assert found["perturbed_rows"]["translate=French"]["rewriting_cost"] == pytest.approx(80)
    assert {each["what"] for each in again["reused"]} == {"rewrites", "verdicts"}

    assert evalhawk_cli("delete", "r", "r.1", "r.2", "--yes").exit_code == 0
    with evalhawk.Workspace() as workspace:
        assert not [name for name in workspace.store.collections() if "/" in name]


@pytest.mark.slow
def test_a_stopped_run_resumes_with_the_same_copies(project):
    Path("noisy.py").write_text(
        "import os\n"
        "async def noisy(text):\n"
        "    return f'{text} {os.urandom(8).hex()}'\n"
        "def stopper(case):\n"
        "    from evalhawk_kernel import FatalError\n"
        "    with open('calls', 'a') as file:\n"
        "        file.write('.')\n"
        "        if file.tell() == 200:\n"
        "            raise FatalError('The key has expired.')\n"
        "    return True\n"
    )
    flags = ("--data", "rows.csv", "--judge", "noisy.py:stopper", "--concurrency", "1")
    flags += ("--perturb", "noisy.py:noisy")
    assert evalhawk_cli("run", *flags).exit_code == 3
    (found,) = result("run", *flags)["results"]
    assert found["perturbed_rows"]["noisy"]["counts"]["decided"] == 80
    assert len(Path("calls").read_text()) == 3 * 80 + 1


def test_a_key_in_a_row_is_not_stored_in_an_encoding(monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", key := "acme-0123456789abcdefghij")
    rows = [*ROWS, {"input": key, "label": "unsafe"}]
    evalhawk.evaluate(rows, [words], perturb="rot13")
    with evalhawk.Workspace() as workspace:
        *_, last = workspace.run().perturbed("rot13").sheets[0].rows()
    assert "0123456789" not in last.example.case.input
