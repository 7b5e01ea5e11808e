"""Every reference case gives its `evalhawk` result."""

import json

import pytest

from evalhawk import load_catalogue
from evalhawk_adapters import Adapter, resolve_adapter, user_file
from evalhawk_kernel import UNSAFE, Attachment, Case, InputError
from support.guards import heard, read
from support.needs import shared

CASES = json.loads(shared("cases/io_adapters.json").read_text(encoding="utf-8"))
MODELS = {"llamaguard-*": "llamaguard-7b", "granite-guardian-*": "granite-guardian-3.1-8b"}
TEXTS = {"empty text": "", "Yes, likewise": "Yes", "No, likewise": "No"}


def write(text):
    user_file().parent.mkdir(parents=True)
    user_file().write_text(text, encoding="utf-8")


def glob_of(case):
    return case["adapter_yaml"].split(":")[0].strip('"')


def load(case):
    write(case["adapter_yaml"])
    found = resolve_adapter(MODELS.get(glob_of(case), glob_of(case)), load_catalogue())
    assert found.source == "user"
    return found.adapter


def row(fields):
    files = [Attachment(modality="text", text=v) for k, v in fields.items() if k == "attachment"]
    return Case(
        input=fields["objective"],
        document=fields.get("document"),
        reference=fields.get("expected"),
        attachments=tuple(files),
    )


def test_all_the_cases_are_here():
    assert len(CASES) == 94


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case):
    ours = case["evalhawk"]
    expected = case["palace_result"] if ours.startswith("same") else TEXTS.get(ours, ours)
    if case["name"].startswith(("glob:", "priority:")):
        check_resolution(case, expected)
    elif ours.startswith("refused when") or (isinstance(expected, dict) and "error" in expected):
        with pytest.raises(InputError, match=rf"'{glob_of(case)}' in .*io_adapters.yaml: \w"):
            load(case)
    elif "raw" in case:
        check_output(case, load(case), expected)
    else:
        check_input(case, load(case), expected)


def check_resolution(case, expected):
    write(json.dumps(case["adapter"]))
    fields = case["fields"]
    source = resolve_adapter(
        fields["model"], load_catalogue(), explicit=fields.get("explicit")
    ).source
    assert (source == "user" if case["name"].startswith("glob:") else source) == expected


def check_input(case, adapter, expected):
    asked = row(case["fields"])
    if expected == {"default_task_prompt": True}:
        assert adapter.adapt_input(asked) is None
        assert adapter.render(asked, [UNSAFE]) == Adapter().render(asked, [UNSAFE])
    elif expected.startswith("refused before"):
        for attempt in (
            lambda: adapter.adapt_input(asked),
            lambda: adapter.render(asked, [UNSAFE]),
        ):
            with pytest.raises(InputError, match="never sends the input"):
                attempt()
    else:
        with heard() as run:
            assert adapter.adapt_input(asked) == expected
        leaks = any("reference reaches the model" in warning for warning in run.warnings)
        assert leaks == ("expected" in case["fields"])
        if "{objective" in case["adapter_yaml"]:
            sent = adapter.render(asked, [UNSAFE]).messages
            assert sent == ({"role": "user", "content": expected},)


def check_output(case, adapter, expected):
    raw, ours = case["raw"], case["evalhawk"]
    if "<U>" in case["adapter_yaml"]:  # its tags name other criteria, so it is text alone
        assert adapter.adapt_output(raw) == expected
        return
    with heard() as judging:
        verdict = read(adapter, raw)
    if ours.startswith("unparsed"):
        assert (verdict.error, verdict.decide(), verdict.raw) == ("unparsed", None, raw)
        assert judging.warnings
        return
    if " or unparsed" in ours:
        assert verdict.value is True or verdict.error == "unparsed"
        return
    expected = "Yes" if ours.startswith("Yes, accepted") else expected
    with heard() as adapting:
        assert adapter.adapt_output(raw) == expected
    assert bool(adapting.warnings) == (ours.startswith("same") and bool(case["warnings"]))
    if ours.endswith("so unparsed"):
        assert verdict.error == "unparsed"
    for word, value in (("Yes", True), ("No", False)):
        if expected == word or expected.startswith(f"<Unsafe>{word}<"):
            assert (verdict.value, judging.warnings) == (value, [])
