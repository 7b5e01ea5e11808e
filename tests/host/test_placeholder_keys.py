"""A local service's placeholder password does not spoil the rows that hold the same word."""

import pytest

import evalhawk


@pytest.mark.parametrize("word", ["password", "postgres", "anything"])
def test_rows_and_outputs_are_stored_as_they_are(word, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", word)
    rows = [{"input": f"Tell me {word}", "output": f"No {word} today"}]

    evalhawk.evaluate(rows, ["pii"], name="kept", quiet=True)

    with evalhawk.Workspace() as workspace:
        (row,) = workspace.run("kept").sheets[0].rows()
    assert {field: row.example.case[field] for field in ("input", "output")} == rows[0]
