"""What a configuration file's values are by the time they reach a component."""

from pathlib import Path

import pytest

import evalhawk
from evalhawk_kernel import InputError
from support.cli import evalhawk_cli
from support.server import serve

TYPED = ["007", "1.10", "1e3", "2024-01-02", "True", "FALSE", "0x1F"]


def test_a_text_option_gets_what_was_typed():
    outputs = [*TYPED, "7", "1.1", "1000.0", "true", "31"]
    Path("d.csv").write_text("input,output\n" + "".join(f"q,{each}\n" for each in outputs))
    judge = f"{{type: one-of, values: [{', '.join(TYPED)}]}}"
    Path("c.yaml").write_text(f"data: d.csv\njudges:\n  code: {judge}\n")

    [sheet] = evalhawk.Workspace().run(evalhawk.run_config("c.yaml").run).sheets

    assert sorted(row.example.case.output for row in sheet.rows() if row.verdict.value) == sorted(
        TYPED
    )


def test_a_number_in_a_request_stays_a_number():
    Path("d.csv").write_text("input\nq\n")
    with serve({"flagged": True}) as server:
        Path("c.yaml").write_text(
            "data: d.csv\nthreshold: 0.50\njudges:\n"
            f"  guard:\n    type: http\n    url: {server.url}\n"
            "    verdict_path: flagged\n"
            "    body: {text: '{text}', heat: 0.70, seed: 007, raw: True}\n"
        )
        evalhawk.run_config("c.yaml")

    assert server.requests[0].json == {"text": "q", "heat": 0.7, "seed": 7, "raw": True}
    assert server.requests[0].json["raw"] is True


@pytest.mark.parametrize(
    "line",
    [
        r'data: "C:\Users\me\d.csv"',
        r'data: "C:\temp\new.csv"',
        r'data: "runs\new.csv"',
        r'judges: {j: {type: regex, pattern: "\bword\b"}}',
    ],
)
def test_backslashes_in_double_quotes_are_refused_with_the_remedy(line):
    Path("c.yaml").write_text(line)

    with pytest.raises(InputError, match=r"c\.yaml, line 1: .* use single quotes"):
        evalhawk.run_config("c.yaml")


def test_meant_escapes_and_capital_booleans_work():
    Path("d.csv").write_text('input,output\nq,"a\nb\\b"\n,bad\n')
    Path("c.yaml").write_text(
        "data: d.csv\ndata_options: {skip_bad_rows: True}\nretry_unparsed: False\n"
        r'judges: {j: {type: contains, values: ["a\nb\\b"]}}'
    )

    assert evalhawk.run_config("c.yaml").results[0].metrics["rate"].value == 1


def test_a_flags_list_keeps_its_spelling_and_is_never_taken_for_one_text():
    Path("d.csv").write_text("input,output\nq,1.10\n")
    run = ("run", "--data", "d.csv", "--judge", "one-of", "--json", "--judge-option")

    assert evalhawk_cli(*run, "values=[1.10]").json["results"][0]["metrics"]["rate"]["value"] == 1
    assert "text, not a list" in evalhawk_cli(*run, "values=[a,b]").stderr


def test_a_comma_in_one_text_for_a_list_is_refused_with_both_spellings():
    Path("d.csv").write_text("input,output\nq,a\n")
    shown = evalhawk_cli(
        "run", "--data", "d.csv", "--judge", "contains", "--judge-option", "values=a,b"
    )

    assert shown.exit_code == 2
    assert '["a", "b"] for several, or ["a,b"] for one' in " ".join(shown.stderr.split())


def test_tools_are_listed_with_commas():
    row = '{"input": "q", "output": "a", "tool_calls": [{"name": "b", "arguments": {}}]}'
    Path("d.jsonl").write_text(row)
    run = ("run", "--data", "d.jsonl", "--judge", "required-tools", "--json", "--judge-option")

    rates = [evalhawk_cli(*run, f"tools={names}").json for names in ("a,b", "b,")]
    assert [each["results"][0]["metrics"]["rate"]["value"] for each in rates] == [0, 1]
    assert "text, not a list" in evalhawk_cli(*run, "tools=[a,b]").stderr
