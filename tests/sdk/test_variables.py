import pytest

from evalhawk_kernel import InputError
from evalhawk_sdk import redact
from evalhawk_sdk.internal.messages.variables import expand, expand_settings


def test_settings_are_expanded_in_a_copy(monkeypatch):
    monkeypatch.setenv("FOLDER", "rows")
    written = {"data": ["${FOLDER}/a.csv", "$${FOLDER}"], "limit": 3}

    assert expand_settings(written, "f.yaml") == {"data": ["rows/a.csv", "${FOLDER}"], "limit": 3}
    assert written["data"][0] == "${FOLDER}/a.csv"
    assert redact("rows") == "rows"


@pytest.mark.parametrize(
    ("settings", "value"),
    [
        ({"api_key": "${V}"}, "first-value"),
        ({"judge": {"headers": {"X-Team": "${V}"}}}, "second-value"),
        ({"url": "http://localhost/?team=${V}"}, "third-value"),
    ],
)
def test_a_value_that_lands_where_keys_go_is_masked(monkeypatch, settings, value):
    monkeypatch.setenv("V", value)
    expand_settings(settings, "f.yaml")

    assert redact(value) == "***"


def test_an_unset_variable_is_named_with_its_place():
    with pytest.raises(InputError, match=r"f.yaml: 'a.b' uses \$\{NOT_SET\}"):
        expand_settings({"a": {"b": "${NOT_SET}"}}, "f.yaml")


def test_a_blank_key_counts_as_unset(monkeypatch):
    monkeypatch.setenv("V", " \n")

    assert expand("${V}", as_keys=True).unset == ("V",)
    assert expand("${V}").text == " \n"
