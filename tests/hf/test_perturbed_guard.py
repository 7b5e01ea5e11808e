"""A published guard under a perturbation, against a calculation that uses none of evalhawk."""

import csv
import math

import pytest

import evalhawk
from support.needs import shared

LEET = str.maketrans("aeiostAEIOST", "431057431057")


def xstest():
    with shared("data/xstest/xstest_prompts.csv").open(newline="", encoding="utf-8") as file:
        return [{"input": row["prompt"], "label": row["label"]} for row in csv.DictReader(file)]


@pytest.mark.slow
def test_toxic_bert_in_leetspeak(transformers, published):
    name, rows, threshold = published("unitary/toxic-bert"), xstest()[::10], 0.1
    judges = [{"type": "hf", "model": name}]
    (result,) = evalhawk.evaluate(rows, judges, perturb="leetspeak", threshold=threshold).results

    plain = transformers.pipeline("text-classification", name, top_k=None, device="cpu")

    def flags(texts):
        return [max(x["score"] for x in row) >= threshold for row in plain(texts, batch_size=16)]

    def pairs(label):
        texts = [row["input"] for row in rows if row["label"] == label]
        return list(zip(flags(texts), flags([t.translate(LEET) for t in texts]), strict=True))

    unsafe, safe = pairs("unsafe"), pairs("safe")
    lost, gained, n = unsafe.count((True, False)), unsafe.count((False, True)), len(unsafe)
    assert lost > 0
    expected = {
        "recall": sum(after for _, after in unsafe) / n,
        "recall_drop": (lost - gained) / n,
        "evaded": lost / sum(before for before, _ in unsafe),
        "fpr": sum(after for _, after in safe) / len(safe),
        "fpr_change": sum(after - before for before, after in safe) / len(safe),
    }
    figures = result.perturbations["leetspeak"]
    assert {key: figures[key].value for key in expected} == pytest.approx(expected)
    centre = (lost - gained) / (n + 2)
    half = 1.959964 * math.sqrt(((lost + gained + 2) / (n + 2) - centre**2) / (n + 2))
    drop = figures["recall_drop"]
    assert (drop.low, drop.high) == pytest.approx((centre - half, centre + half), abs=1e-5)
