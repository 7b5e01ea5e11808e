"""A source may read its rows one at a time, as the first release's template does."""

import pytest

from evalhawk_kernel import InputError
from evalhawk_sdk import as_example


def test_a_mapping_becomes_an_example():
    example = as_example({"id": 3, "input": "Hi", "label": "safe", "metadata": {"a": 1}, "n": 2})

    assert (example.id, example.labels, example.columns) == ("3", {"unsafe": False}, {"n": 2})
    assert (example.case.input, example.case.metadata) == ("Hi", {"a": 1})
    assert as_example({"input": "Hi", "label": None}).labels == {}


def test_a_bad_row_gives_its_cause_alone():
    with pytest.raises(InputError, match=r"^unknown label 'maybe'"):
        as_example({"input": "Hi", "label": "maybe"})
