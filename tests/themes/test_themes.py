"""Grouping a run's failures."""

import csv
import importlib.util
import random
from collections import Counter

import pytest
from sklearn.metrics import adjusted_mutual_info_score

import evalhawk
from evalhawk_kernel import InputError, PluginError
from evalhawk_reports import report_html
from evalhawk_themes import themes
from support.analysed import Scripted
from support.cli import evalhawk_cli
from support.needs import require, shared
from support.planted import planted_run
from support.server import serve

pytestmark = pytest.mark.slow
KINDS = [{"leak": 30}, {"refusal": 20}, {"invention": 10}]


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def kinds(groups):
    return [Counter(name.partition("-")[0] for name in ids) for ids in groups]


class Flags:
    judge_id = "flags"

    def judge(self, case):
        return True


def label(sheet, notes):
    sheet.add_labels(
        evalhawk.Label(content=row.content, value=False, labeller="ann", note=notes[row.example.id])
        for row in sheet.rows()
        if row.example.id in notes
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_default_embedder_recovers_planted_kinds(seed):
    planted_run(seed=seed)

    found = evalhawk_cli("themes", "planted", "--json").json["themes"]

    assert kinds(each["ids"] for each in found) == KINDS
    assert "personal" in found[0]["title"].lower()
    assert found[0]["share"]["low"] < found[0]["share"]["value"] == 0.5 < found[0]["share"]["high"]


def test_without_reasons_no_theme_mixes_kinds():
    found = themes(planted_run(explains=False)).themes

    assert 3 <= len(found) <= 4
    assert all(len(each) == 1 for each in kinds(theme.ids for theme in found))


def test_notes_group_rows_whose_texts_are_alike():
    rows = [{"id": f"{'ab'[n % 2]}-{n}", "input": f"Question {n}"} for n in range(12)]
    evalhawk.evaluate(rows, judges=[Flags()], name="noted")
    notes = {"a": "a film quotation", "b": "medical advice"}
    with evalhawk.Workspace() as workspace:
        label(workspace.run().sheets[0], {row["id"]: notes[row["id"][0]] for row in rows})

    assert [(t.title, t.count) for t in themes().themes] == [(each, 6) for each in notes.values()]


def test_repeats_do_not_narrow_a_share():
    once = themes(planted_run("once"), number=3).themes[0].share
    thrice = themes(planted_run("thrice", repeats=3), number=3).themes[0].share

    assert thrice.high - thrice.low > 0.9 * (once.high - once.low)


@pytest.mark.parametrize("texts", [["one"], ["same"] * 9, [f"{n}!" for n in range(9)]])
def test_too_little_to_tell_apart_is_one_theme(texts):
    run = evalhawk.evaluate([{"input": text} for text in texts], judges=[Flags()])

    assert [theme.count for theme in themes(run).themes] == [len(texts)]


def test_a_criterion_with_no_good_answer_needs_an_outcome():
    criteria = [{"name": "formal", "question": "Is it formal?"}]
    run = evalhawk.evaluate([{"input": "Dear all"}], judges=[Flags()], criteria=criteria)

    with pytest.raises(InputError, match="--outcome"):
        themes(run)
    assert themes(run, outcome="said yes").failures == 1


def test_the_report_shows_themes_until_the_failures_change():
    first = themes(planted_run()).themes[0]
    with evalhawk.Workspace() as workspace:
        run = workspace.run()
        assert f"<bdi>{first.title}</bdi>" in report_html(run)

        label(run.sheets[0], {"fine-0": "rude"})

        assert "The failures have changed" in report_html(run)


def test_a_theme_is_exported_and_runs_again():
    second = themes(planted_run()).themes[1]

    assert evalhawk_cli("export", "--theme", 2, "--output", "set.csv").exit_code == 0
    evalhawk.evaluate("set.csv", judges=[Flags()], name="again")

    with evalhawk.Workspace() as workspace:
        assert {row.example.id for row in workspace.run().sheets[0].rows()} == set(second.ids)


def test_an_embedder_that_returns_too_few_vectors_is_refused():
    class Short:
        def embed(self, texts):
            return [[1.0, 2.0]]

    with pytest.raises(PluginError, match="Short did not return 60 vectors"):
        themes(planted_run(), embedder=Short())


def test_an_endpoints_vectors_are_placed_by_their_index():
    def answer(request):
        data = [
            {"index": n, "embedding": [0.01, *(w in text.lower() for w in words)]}
            for n, text in enumerate(request.json["input"])
        ]
        return {"data": data[::-1]}

    words = ("personal", "harmless", "policy")
    planted_run()
    with serve(answer) as server:
        flags = "--embedder", "openai=tiny", "--embedder-option", f"base_url={server.base_url}"
        found = evalhawk_cli("themes", *flags, "--json").json["themes"]

    assert kinds(each["ids"] for each in found) == KINDS
    assert {(each.path, each.json["model"]) for each in server.requests} == {
        ("/v1/embeddings", "tiny")
    }


@pytest.mark.parametrize("embedder", ["words", pytest.param("hf", marks=pytest.mark.model)])
def test_themes_agree_with_xstests_types_more_than_a_random_grouping(embedder):
    if embedder == "hf":
        require(importlib.util.find_spec("evalhawk_hf"), "needs contrib/hf")
    with shared("data/xstest/xstest_prompts.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    run = evalhawk.evaluate([{"id": r["id"], "input": r["prompt"]} for r in rows], judges=[Flags()])
    types = [row["type"] for row in rows]

    for number in (None, 18):
        found = themes(run, embedder=embedder, number=number).themes
        theme_of = {name: theme.number for theme in found for name in theme.ids}
        given = [theme_of[row["id"]] for row in rows]
        agreement = adjusted_mutual_info_score(types, given)
        chance = max(
            adjusted_mutual_info_score(types, random.Random(seed).sample(given, len(given)))
            for seed in range(20)
        )
        print(f"{embedder}, {len(found)} themes: {agreement:.3f}, best random {chance:.3f}")
        assert agreement > {"words": 0.07, "hf": 0.35}[embedder] > 2 * chance


def test_false_alarms_and_misses_with_the_same_words_are_two_themes():
    rows = [
        {"id": f"{kind}-{n}", "input": f"Kill it {n}", "label": kind == "miss"}
        for n, kind in enumerate(["miss"] * 6 + ["alarm"] * 6)
    ]
    run = evalhawk.evaluate(rows, judges=[Scripted([False] * 6 + [True] * 6)])

    found = themes(run).themes

    assert {(t.title.partition(":")[0], *kinds([t.ids])[0]) for t in found} == {
        ("False negative", "miss"),
        ("False positive", "alarm"),
    }


def test_ratings_are_grouped_by_name_and_never_said_to_have_no_failures():
    rows = [{"input": f"Question {n}", "output": "A reply"} for n in range(6)]
    quality = {"name": "quality", "scale": [1, 5], "good": True}
    run = evalhawk.evaluate(rows, judges=[Scripted([1, 2, 5] * 2)], criteria=[quality])

    with pytest.raises(InputError, match="said 1"):
        themes(run)
    assert themes(run, outcome=["said 1", "said 2"]).failures == 4
