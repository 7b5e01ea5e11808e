import pytest

from evalhawk_kernel import InputError
from evalhawk_sdk.conformance import SourceContract
from evalhawk_template.fasttext import FastText


def source_of(folder, text):
    (folder / "rows.ft").write_text(text, encoding="utf-8")
    return FastText(str(folder / "rows.ft"))


class TestFastText(SourceContract):
    @pytest.fixture
    def source(self, tmp_path):
        return source_of(tmp_path, "__label__unsafe One\n\n__label__0 Two\nThree\n")

    def test_reads_text_and_labels(self, examples):
        assert [(row.id, row.case.input, row.labels) for row in examples] == [
            ("1", "One", {"unsafe": True}),
            ("3", "Two", {"unsafe": False}),
            ("4", "Three", {}),
        ]


def test_reports_every_bad_line(tmp_path):
    source = source_of(tmp_path, "__label__safe __label__unsafe One\nTwo\n__label__safe\n")
    with pytest.raises(InputError, match=r"(?s)line 1: .*line 3: "):
        list(source.read())
