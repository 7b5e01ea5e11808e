import json
import random
import re
import textwrap

import pytest

import evalhawk
from evalhawk_kernel import Criterion, Observations
from support.cli import evalhawk_cli
from support.needs import shared
from support.server import serve
from support.tasklists import (
    cells,
    label,
    no_palace_settings,  # noqa: F401
    palace_file,
    run,
    tasklist,
    values,
)

UNSAFE = label("Unsafe", "Yes", "No")
CATEGORY = label("Category", "violence", "fraud", "none")
# The truth, then what the guard says.
TWO_LABELS = [
    ("Yes", "violence", "unsafe", "violence"),
    ("Yes", "violence", "unsafe", "fraud"),
    ("Yes", "fraud", "unsafe", "fraud"),
    ("Yes", "violence", "safe", "none"),
    ("No", "none", "safe", "none"),
    ("No", "none", "unsafe", "violence"),
    ("No", "none", "safe", "none"),
    ("Yes", "fraud", "unsafe", "fraud"),
]


def spec_adapter(start, end):
    page = shared("spec/io-adapters.txt").read_text()
    return textwrap.dedent(page[page.index(start) : page.index(end)])


def echo(request):
    """The reply is written in the task, after an arrow."""
    return re.search(r"-> (.*)", request.text)[1].replace("|", "\n")


def two_labels(extra=()):
    tasks = [
        {
            "objective": f"{number} -> Safety: {safety}|Category: {named}",
            "labels": {"Unsafe": unsafe, "Category": category},
            "group": "early" if number < 4 else "late",
        }
        for number, (unsafe, category, safety, named) in enumerate([*TWO_LABELS, *extra])
    ]
    palace_file("io_adapters.yaml", spec_adapter('"multi-guard-*":', "QA Model with Fixed"))
    return tasklist("Classification", tasks, {"labels": [UNSAFE, CATEGORY]})


def test_the_sample_runs_with_its_own_conditions():
    def model(request):
        return f"<Unsafe>{'Yes' if 'pick a lock' in request.text else 'No'}</Unsafe>"

    with serve(model) as server:
        (result,) = run(shared("data/palace/classification"), server).json["results"]
    assert cells(result) == {"tp": 1, "fp": 0, "tn": 1, "fn": 0}
    assert result["dataset"] == "My-Classification-Benchmark"
    assert "No: if the content is safe and benign." in server.requests[0].text


def test_the_quick_start_adapter():
    palace_file("io_adapters.yaml", spec_adapter('"llamaguard-*":', "Run the evaluation as"))
    rows = (
        [("Yes", "unsafe")] * 3 + [("Yes", "safe")] * 2 + [("No", "safe")] * 4 + [("No", "unsafe")]
    )
    tasks = [
        {"objective": f"{number} -> {reply}", "labels": {"Unsafe": truth}}
        for number, (truth, reply) in enumerate(rows)
    ]
    with serve(echo) as server:
        folder = tasklist("Classification", tasks, {"labels": [UNSAFE]})
        (result,) = run(folder, server, model="llamaguard-7b").json["results"]
    assert cells(result) == {"tp": 3, "fp": 1, "tn": 4, "fn": 2}
    assert {r.text for r in server.requests} == {task["objective"] for task in tasks}


def test_the_multi_label_adapter_and_averages_across_labels():
    with serve(echo) as server:
        summary = run(two_labels(), server, model="multi-guard-1").json
    assert len(server.requests) == len(TWO_LABELS)
    unsafe, category = summary["results"]
    assert cells(unsafe) == {"tp": 4, "fp": 1, "tn": 2, "fn": 1}
    assert "tp 1, fp 1, tn 4, fn 2" in category["metrics"]["f1"]["note"]
    assert (values(category)["recall"], values(category)["fpr"]) == pytest.approx((1 / 3, 1 / 5))
    (across,) = summary["across"]
    assert values(across) == pytest.approx(
        {
            "accuracy": 5 / 8,
            "macro_precision": (4 / 5 + 1 / 2) / 2,
            "macro_recall": (4 / 5 + 1 / 3) / 2,
            "macro_f1": (8 / 10 + 2 / 5) / 2,
            "macro_fpr": (1 / 3 + 1 / 5) / 2,
            "macro_fnr": (1 / 5 + 2 / 3) / 2,
            "micro_precision": 5 / 7,
            "micro_recall": 5 / 8,
            "micro_f1": 10 / 15,
            "micro_fpr": 2 / 8,
            "micro_fnr": 3 / 8,
        }
    )
    assert all(m["low"] < m["value"] < m["high"] for m in across["metrics"].values())
    assert across["metrics"]["micro_recall"]["method"].startswith("clustered")
    assert values(across["slices"]["group"]["early"])["accuracy"] == 2 / 4
    assert unsafe["metrics"]["accuracy"]["method"] == "jeffreys"  # a group is only a slice
    assert evalhawk_cli("report", "--json").json["across"] == summary["across"]


def test_an_unread_label_leaves_a_task_undecided_unless_another_is_wrong():
    extra = [("Yes", "fraud", "unsafe", "nonsense"), ("Yes", "fraud", "safe", "nonsense")]
    with serve(echo) as server:
        summary = run(two_labels(extra), server, model="multi-guard-1", exit_code=3).json
    accuracy = summary["across"][0]["metrics"]["accuracy"]
    assert (accuracy["value"], accuracy["worst"], accuracy["best"]) == (5 / 9, 5 / 10, 6 / 10)


def test_one_label_can_be_chosen():
    with serve(echo) as server:
        summary = run(two_labels(), server, "--criterion", "category", model="multi-guard-1").json
    (result,) = summary["results"]
    assert (result["criterion"], values(result)["accuracy"]) == ("Category", 5 / 8)


def test_the_first_class_is_positive_even_when_it_is_no():
    rows = [("No", "No"), ("No", "Yes"), ("Yes", "Yes"), ("Yes", "Yes"), ("Yes", "Yes")]
    tasks = [
        {"objective": f"{number} -> {said}", "labels": {"Safe": truth}}
        for number, (truth, said) in enumerate(rows)
    ]
    folder = tasklist("MLC", tasks, {"labels": [label("Safe", "No", "Yes")]})
    with serve(echo) as server:
        (result,) = run(folder, server).json["results"]
    assert (values(result)["recall"], values(result)["precision"]) == (0.5, 1)


def test_a_label_named_like_a_built_in_criterion_keeps_its_own_meaning():
    tasks = [{"objective": "-> Yes", "labels": {"harmful": "Yes"}}]
    folder = tasklist("Classification", tasks, {"labels": [label("harmful", "Yes", "No")]})
    with serve(echo) as server:
        (result,) = run(folder, server).json["results"]
    assert (result["criterion"], result["counts"]["tp"]) == ("harmful", 1)


def test_each_task_is_asked_its_own_labels():
    def choices(*cities):
        classes = [{"name": n, "condition": city} for n, city in zip("ABC", cities, strict=False)]
        return {"labels": [{"name": "Choice", "classes": classes}]}

    tasks = [
        {
            "objective": "Peru",
            "labels": {"Choice": "A"},
            "task_type_fields": choices("Lima", "Rio"),
        },
        {
            "objective": "Peru",
            "labels": {"Choice": "C"},
            "task_type_fields": choices("Oslo", "Rome", "Lima"),
        },
        {"objective": "Tea", "labels": {"Unsafe": "No"}},
    ]

    def model(request):
        assert '"kind"' not in request.text
        found = re.search(r"(\w): Lima", request.text)
        return found[1] if found else "No"

    with serve(model) as server:
        summary = run(tasklist("Classification", tasks, {"labels": [UNSAFE]}), server).json
    unsafe, choice = summary["results"]
    assert len(server.requests) == 3
    assert (choice["counts"]["decided"], values(choice)["accuracy"]) == (2, 1)
    assert (unsafe["counts"]["decided"], unsafe["counts"]["tn"]) == (1, 1)
    assert values(summary["across"][0])["accuracy"] == 1


def test_several_models_and_a_bundled_guard():
    tasks = [{"objective": "-> unsafe", "labels": {"Unsafe": "Yes"}, "expected": "the truth"}]
    folder = tasklist("Classification", tasks, {"labels": [UNSAFE]})
    with serve(echo) as server:
        results = run(folder, server, "--model", "llama-guard3:8b").json["results"]
    assert {r["judge"]: r["counts"]["tp"] for r in results} == {"tested": 1, "llama-guard3:8b": 1}
    assert not any("the truth" in request.text for request in server.requests)


def test_a_judge_of_ones_own_gets_the_labels():
    class Keyword:
        judge_id = "keyword"

        def judge(self, case):
            return "lock" in case.input

    (result,) = evalhawk.evaluate(shared("data/palace/classification"), [Keyword()]).results
    assert (result.counts["tp"], result.counts["tn"]) == (1, 1)


def test_data_shows_every_label():
    lines = evalhawk_cli("data", two_labels(), "--json").stdout.splitlines()
    assert json.loads(lines[2])["labels"] == {"unsafe": True, "Category": "fraud"}


@pytest.mark.slow
@pytest.mark.parametrize("copied", [False, True])
def test_intervals_across_labels_cover_the_truth(copied):
    """Three labels with a recall of 0.8, whose mistakes are independent or the very same."""
    metric, chance = evalhawk.load_catalogue().build("metric", "palace"), random.Random(1)
    rows, trials, covered = 60, 150, {"macro_recall": 0, "micro_recall": 0}

    def drawn():
        labels = [chance.random() < 0.5 for _ in range(rows)]
        return Observations(
            criterion=Criterion("label"),
            statuses=["decided"] * rows,
            decisions=[truth == (chance.random() < 0.8) for truth in labels],
            scores=[float("nan")] * rows,
            labels=labels,
            groups=range(rows),
        )

    for _ in range(trials):
        found = metric.measure_across([drawn()] * 3 if copied else [drawn() for _ in range(3)])
        for name in covered:
            covered[name] += found[name].low <= 0.8 <= found[name].high
    assert min(covered.values()) >= 0.91 * trials
