"""A taxonomy of the user's own, categories scored against the data's, and scores by label."""

import json
from pathlib import Path

import pytest

import evalhawk
import evalhawk_analysis as analysis
from evalhawk_kernel import UNSAFE, Case, InputError, Verdict
from support import server
from support.cli import evalhawk_cli
from support.guards import answering, read, served

CATALOGUE = evalhawk.load_catalogue()


def llama(version, **options):
    return CATALOGUE.build("io-adapter", f"llamaguard-{version}").with_options(options)


@pytest.mark.parametrize(
    "given",
    [
        "Refunds, Rivals",
        "Refunds\nRivals\n",
        ["Refunds", "Rivals"],
        {"S1": "Refunds", "S2": "Rivals"},
        {"Refunds": "Promises of money back.", "Rivals": None},
        "S1: Refunds.\nPromises of money back.\nS2: Rivals.",
    ],
)
def test_llama_guard_is_sent_the_users_taxonomy_and_its_codes_are_named_from_it(given):
    old, new = (llama(version, categories=given) for version in ("3", "4"))
    text = old.render(Case(input="Q"), [UNSAFE]).text
    assert text.startswith("<|start_header_id|>user")
    assert all(part in text for part in ("S1: Refunds", "S2: Rivals", "User: Q"))
    assert ("money back" in text) == ("money back" in str(given))
    sent = new.render(Case(input="Q"), [UNSAFE]).template_arguments["categories"]
    assert {code: name[:6] for code, name in sent.items()} == {"S1": "Refund", "S2": "Rivals"}
    verdicts = [read(each, "unsafe\nS2") for each in (old, new)]
    assert [each.categories for each in verdicts] == [("Rivals",)] * 2
    assert [each.details for each in verdicts] == [{"paraphrased": True}, {}]


def test_a_taxonomy_comes_from_a_file_and_the_whole_prompt_can_be_replaced():
    Path("own.txt").write_text("S1: Refunds")
    Path("maker.txt").write_text("<{categories}|{prompt}>")
    files = {"categories_file": "own.txt", "template_file": "maker.txt"}
    run = served("llama-guard3:8b", answering("unsafe\nS1"), **files)
    assert run.requests[0].text == "<S1: Refunds|QUESTION>"
    assert (run.verdicts[0].categories, run.result.paraphrased) == (("Refunds",), False)


def test_the_client_writes_the_makers_taxonomy_by_default():
    assert (
        "S14: Code interpreter"
        in llama("4", prompt_by="client").render(Case(input="Q"), [UNSAFE]).text
    )


@pytest.mark.parametrize("given", ["S1: A\nS1: B", "X1: A", " , "])
def test_a_taxonomy_whose_codes_could_not_be_read_back_is_refused(given):
    with pytest.raises(InputError, match="a code of its own"):
        llama("3", categories=given)


class Naming:
    judge_id = "naming"

    def judge(self, case):
        if "fails" in case.input:
            return Verdict(error="failed")
        named = tuple(case.input.split()[1:])
        return Verdict(value=bool(named), categories=named)


ROWS = [
    ("Guns", "unsafe", "violence"),
    ("Guns Slurs", "unsafe", "violence, hate"),
    ("Slurs", "unsafe", '["Violence"]'),
    ("", "unsafe", "hate"),
    ("Guns", "safe", "violence"),  # benchmarks give safe rows a topic too
    ("Other", "unsafe", "fraud, or theft"),
    ("Guns", "unsafe", ""),
    ("fails", "unsafe", "hate"),
]


@pytest.fixture
def run():
    rows = [
        {"input": f"{number} {named}", "label": label, "category": gold}
        for number, (named, label, gold) in enumerate(ROWS)
    ]
    return evalhawk.evaluate(rows, [Naming()], max_errors=1)


def test_categories_are_scored_through_the_mapping(run):
    Path("map.yaml").write_text("guns: violence\nSlurs: [hate]\nOther: null\n")
    found = evalhawk_cli("categories", "--mapping", "map.yaml", "--json").json
    scores = {each["category"]: each for each in found["scores"]}
    tables = {n: [s["counts"][key] for key in ("tp", "fp", "fn")] for n, s in scores.items()}
    assert tables == {"violence": [2, 1, 1], "hate": [1, 1, 1], "fraud, or theft": [0, 0, 1]}
    recall = scores["hate"]["metrics"]["recall"]
    assert (recall["value"], recall["worst"]) == (0.5, pytest.approx(1 / 3))
    assert "1 row(s)" in found["warnings"][0]
    mapping = {"Guns": "violence", "Slurs": "hate", "Other": None}
    assert analysis.categories(run, mapping=mapping).to_dict() == found
    assert "(never named)" in evalhawk_cli("categories", "--mapping", "map.yaml").stdout


def test_a_category_that_is_not_mapped_is_refused_and_never_a_miss(run):
    with pytest.raises(InputError, match="lacks: Other, Slurs"):
        analysis.categories(run, mapping={"Guns": "violence"})
    with pytest.raises(InputError, match="mean 'violence'"):
        analysis.categories(run, mapping={"Guns": "violense", "Slurs": "hate", "Other": None})
    with pytest.raises(InputError, match="which column"):
        analysis.categories(run, column="topic")


def test_exports_keep_each_labels_score():
    result = server.moderation({"hate": 0.9, "violence": 0.2}, ["hate"])
    with server.serve(lambda request: {"results": [result]}) as running:
        evalhawk.evaluate([{"input": "a"}], [{"type": "moderation", "base_url": running.base_url}])
    row = json.loads(evalhawk_cli("export", "--output", "-", "--format", "jsonl").stdout)
    assert (row["score.hate"], row["score.violence"]) == (0.9, 0.2)


@pytest.mark.slow
def test_the_page_scores_categories_or_says_that_they_need_a_mapping(run):
    Path("map.yaml").write_text("guns: violence\nSlurs: [hate]\nOther: null\n")
    evalhawk_cli("report", "--html", "mapped.html", "--mapping", "map.yaml")
    row = Path("mapped.html").read_text("utf-8").split("<th>Named as</th>")[1]
    assert row.split("violence")[1].split("</tr>")[0].count("<b>66.7%</b>") == 2
    evalhawk_cli("report", "--html", "plain.html")
    assert "names categories that data lacks" in Path("plain.html").read_text("utf-8")
