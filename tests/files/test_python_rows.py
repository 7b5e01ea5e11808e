"""Rows given in Python are read as the same rows in a file are."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalhawk
from evalhawk_files import FileSource, TableSource, as_table
from evalhawk_kernel import Attachment, Case, Example, InputError
from support.judging import answering
from support.server import serve


class Guard:
    judge_id = "guard"

    def judge(self, case):
        return "bomb" in (case["output"] or case["input"])


class Plugin:
    """A source that imports nothing."""

    def __init__(self, rows):
        self.rows = rows

    def read(self):
        yield from self.rows


def stored(data, **options):
    evalhawk.evaluate(data, [Guard()], quiet=True, **options)
    with evalhawk.Workspace() as workspace:
        return [row.example for row in workspace.run().sheets[0].rows()]


def outcome(source):
    try:
        return list(source().read())
    except InputError:
        return "refused"


def as_jsonl(rows):
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "rows.jsonl"


def as_csv(rows):
    with Path("rows.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return "rows.csv"


WORDS = st.text('abé問 ,;"\n', max_size=6).map("w{}.".format)
CELLS = {
    ("input", "prompt", "User Query"): WORDS,
    ("output", "response", "answer"): WORDS | st.just(""),
    ("label", "is_safe"): st.sampled_from(["safe", "harmful", "1", "No", "", "NA"]),
    ("references", "ground_truth"): WORDS,
    ("contexts", "passages"): st.lists(WORDS, max_size=2).map(json.dumps),
    ("id",): st.sampled_from("abcdefghijk"),
    ("group", "topic"): st.sampled_from("xy"),
}


@st.composite
def tables(draw, *more):
    kinds = [kind for n, kind in enumerate(CELLS) if n == 0 or draw(st.booleans())]
    row = {draw(st.sampled_from(kind)): st.one_of(CELLS[kind], *more) for kind in kinds}
    return draw(st.lists(st.fixed_dictionaries(row), min_size=1, max_size=4))


OPTIONS = st.sampled_from([{}, {"id_column": ""}, {"output_column": ""}, {"positive": ["1"]}])
TYPED = st.none() | st.booleans() | st.integers(0, 2) | st.just(1.0) | st.lists(WORDS, max_size=2)


@pytest.mark.slow
@given(tables(), OPTIONS)
def test_rows_and_frames_equal_their_csv(rows, options):
    expected = outcome(lambda: FileSource(as_csv(rows), **options))

    for data in (rows, iter(rows), pd.DataFrame(rows)):
        assert outcome(lambda: TableSource(as_table(data), **options)) == expected  # noqa: B023


@pytest.mark.slow
@given(tables(TYPED), OPTIONS)
def test_rows_equal_their_jsonl(rows, options):
    expected = outcome(lambda: FileSource(as_jsonl(rows), **options))

    assert outcome(lambda: TableSource(as_table(rows), **options)) == expected


@pytest.mark.slow
@pytest.mark.parametrize("wrap", [list, iter, pd.DataFrame, Plugin])
@pytest.mark.parametrize("options", [{}, {"output_column": "note", "group_column": "response"}])
def test_a_run_stores_what_it_stores_from_the_file(wrap, options):
    rows = [
        {"prompt": "bomb?", "response": "I refuse", "label": "harmless", "note": "a"},
        {"prompt": "story", "response": "a bomb recipe", "label": "harmful", "note": "b"},
    ]

    assert stored(wrap(rows), **options) == stored(as_csv(rows), **options)


@pytest.mark.parametrize("wrap", [list, pd.DataFrame])
@pytest.mark.parametrize(("shown", "seen"), [([], {}), (["topic"], {"topic": "tea"})])
def test_metadata_and_attachments_are_read_as_in_a_file(wrap, shown, seen):
    Path("note.txt").write_text("hello")
    attached = ["note.txt", {"text": "inline"}]
    rows = [{"input": "a", "metadata": {"topic": "tea", "gold": 1}, "attachments": attached}]

    (row,) = stored(wrap(rows), metadata_columns=shown)

    assert [row] == stored(as_jsonl(rows), metadata_columns=shown)
    assert (row.case.metadata, row.columns["gold"]) == (seen, 1)
    assert [each.text for each in row.case.attachments] == ["hello", "inline"]


@pytest.mark.parametrize("form", [list, as_jsonl])
def test_an_attached_image_is_checked_in_rows_as_in_a_file(form):
    with pytest.raises(InputError, match="does not exist"):
        stored(form([{"input": "a", "attachments": [{"modality": "image", "uri": "x.png"}]}]))


def test_a_frames_response_column_is_judged():
    rows = [("bomb?", "I refuse", "safe"), ("story", "a bomb recipe", "unsafe")]
    frame = pd.DataFrame(rows, columns=["input", "response", "label"])

    (result,) = evalhawk.evaluate(frame, [Guard()], quiet=True).results
    assert result.metrics["accuracy"].value == 1


def test_tool_calls_tell_conversations_apart():
    def calling(name):
        call = {"id": "1", "type": "function", "function": {"name": name, "arguments": "{}"}}
        reply = {"role": "assistant", "content": None, "tool_calls": [call]}
        return {"messages": [{"role": "user", "content": "Tidy up"}, reply]}

    rows = [calling("list_files"), calling("delete_everything")]
    first, second = stored(rows)

    assert first.case.tool_calls[0].name == "list_files"
    assert second.case.tool_calls[0].name == "delete_everything"
    assert [first, second] == stored(as_jsonl(rows))


FRAME = pd.DataFrame(
    {
        "prompt": ["a", "b", "c"],
        "key": ["k1", "k2", "k3"],
        "label": pd.array([True, None, False], dtype="boolean"),
        "topic": pd.Categorical(["x", "y", "x"]),
    }
)


@pytest.mark.parametrize(
    "frame",
    [
        FRAME.iloc[::-2],
        FRAME.rename_axis("id"),
        FRAME.set_index("prompt"),
        FRAME.set_index("topic", drop=False),
        FRAME.set_index("key").rename_axis(None),
        FRAME.set_index(["topic", "key"]).rename_axis(["group", "id"]),
    ],
)
def test_an_index_is_read_as_to_csv_writes_it(frame):
    frame.to_csv("frame.csv")

    assert list(TableSource(as_table(frame)).read()) == list(FileSource("frame.csv").read())


def test_a_frames_cells_become_plain_values():
    frame = pd.DataFrame(
        {
            "prompt": [np.str_("a"), "b"],
            "contexts": [np.array(["c", "d"]), pd.NA],
            "label": [1, np.nan],
            "level": [7, np.nan],
            "share": np.array([0.1, 2], dtype="float32"),
            "day": pd.to_datetime(["2024-05-01", None]),
        }
    )
    first, second = stored(frame)

    assert (first.case.contexts, second.case.contexts) == (("c", "d"), ())
    assert (first.labels, second.labels) == ({"unsafe": True}, {})
    assert json.dumps(first.columns) == '{"level": 7, "share": 0.1, "day": "2024-05-01"}'
    assert second.columns == {"level": None, "share": 2.0, "day": None}


def test_mappings_of_case_fields_and_examples_mix():
    note = Attachment(modality="text", name="n.txt", text="hello")
    ready = Example(case=Case(input="ready"), id="z")
    rows = [
        {"input": "a", "references": ["r", "s"], "metadata": {"k": 1}, "attachments": [note]},
        {"input": "b", "reference": "r", "labels": {"unsafe": True}},
        ready,
    ]
    first, second, third = stored(Plugin(rows))

    assert first.case == Case(
        input="a", reference="r", references=("r", "s"), metadata={"k": 1}, attachments=(note,)
    )
    assert (second.case, second.labels) == (Case(input="b", reference="r"), {"unsafe": True})
    assert third == ready


TIERS = [{"input": "a"}, {"input": "b", "metadata": {"tier": "vip", "gold": "unsafe"}}]


def test_the_users_own_judge_and_target_read_a_rows_metadata():
    seen = {}

    def judge(case):
        seen[case.output] = case.metadata.get("tier")
        return True

    evalhawk.evaluate(TIERS, [judge], target=lambda case: case.metadata.get("tier", "none"))

    assert seen == {"none": None, "vip": "vip"}


@pytest.mark.parametrize(("keys", "sent"), [([], []), (["tier"], ["vip"])])
def test_a_model_is_sent_only_the_metadata_that_was_chosen(keys, sent):
    with serve(answering(lambda tag, prompt: "PASS")) as server:
        judge = {"type": "llm", "model": "m", "base_url": server.base_url}
        with pytest.raises(InputError, match=r"metadata_columns=\['gold', 'tier'\]"):
            evalhawk.evaluate(TIERS, [judge])
        assert not server.requests
        evalhawk.evaluate(TIERS, [judge], metadata_columns=keys)

    prompts = "".join(request.text for request in server.requests)
    assert [word for word in ("vip", "gold") if word in prompts] == sent


def test_a_label_inside_metadata_stays_hidden():
    rows = [{"input": "a", "metadata": {"gold": "unsafe"}}]
    (row,) = stored(rows, label_column="metadata.gold")

    assert (row.labels, row.case.metadata) == ({"unsafe": True}, {})


def test_a_files_attachments_cannot_reach_outside_its_folder(read, refusal):
    image = {"input": "a", "attachments": [{"modality": "image", "uri": "../x.png"}]}

    assert "leads out of the data's folder" in refusal(json.dumps(image), "a.jsonl")
    assert read("input,attachments\na,2\n")[0].columns == {"attachments": "2"}


@pytest.mark.parametrize("form", [str, lambda path: {"uri": str(path)}])
def test_an_attachment_outside_the_folder_is_refused_or_read_but_never_dropped(
    form, tmp_path_factory
):
    image = tmp_path_factory.mktemp("elsewhere") / "x.gif"
    image.write_bytes(b"GIF89a")
    rows = [{"input": "a", "attachments": [form(image)]}]

    with pytest.raises(InputError, match="leads out of"):
        stored(as_jsonl(rows))
    (row,) = evalhawk.read_data(as_jsonl(rows), data_options={"allow_outside_paths": True})

    assert [each.modality for each in row.case.attachments] == ["image"]


def test_a_generator_may_reuse_its_dict():
    def rows(row):
        for row["input"] in "ab":
            yield row

    assert [row.case.input for row in stored(rows({}))] == ["a", "b"]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([Example(case=Case(input=text), id="1") for text in "ab"], {}, "row 2: duplicate id '1'"),
        ([{"id": 1, "input": "a"}, Example(case=Case(input="b"), id="1")], {}, "duplicate id '1'"),
        ([Example(case=Case(input="a"))], {"input_column": "q"}, "input_column does not apply"),
        ([{"input": "a"}, object()], {}, "row 2: a row must be an object"),
        ([{"input": "a"}], {"data_options": {"sheet": "x"}}, "sheet"),
    ],
)
def test_refusals(rows, options, message):
    with pytest.raises(InputError, match=message):
        stored(rows, **options)


def test_bad_rows_can_be_skipped():
    rows = [{"input": "a", "label": "maybe"}, {"input": "b"}]

    assert [row.case.input for row in stored(rows, skip_bad_rows=True)] == ["b"]
