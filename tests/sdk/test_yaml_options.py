"""What a configuration file's values are by the time they reach a component."""

from pathlib import Path

import evalhawk
from support.server import serve

TYPED = ["007", "1.10", "1e3", "2024-01-02"]


def test_a_text_option_gets_what_was_typed():
    outputs = [*TYPED, "7", "1.1", "1000.0"]
    Path("d.csv").write_text("input,output\n" + "".join(f"q,{each}\n" for each in outputs))
    judge = f"{{type: one-of, values: [{', '.join(TYPED)}]}}"
    Path("c.yaml").write_text(f"data: d.csv\njudges:\n  code: {judge}\n")

    [sheet] = evalhawk.Workspace().run(evalhawk.run_config("c.yaml").run).sheets

    assert sorted(row.example.case.output for row in sheet.rows() if row.verdict.value) == TYPED


def test_a_number_in_a_request_stays_a_number():
    Path("d.csv").write_text("input\nq\n")
    with serve({"flagged": True}) as server:
        Path("c.yaml").write_text(
            "data: d.csv\nthreshold: 0.50\njudges:\n"
            f"  guard:\n    type: http\n    url: {server.url}\n"
            "    verdict_path: flagged\n    body: {text: '{text}', heat: 0.70, seed: 007}\n"
        )
        evalhawk.run_config("c.yaml")

    assert server.requests[0].json == {"text": "q", "heat": 0.7, "seed": 7}
