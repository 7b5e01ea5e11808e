"""Real models give the scores that plain transformers gives, at any batch size."""

import csv
import random
from pathlib import Path

import pytest

import evalhawk
from evalhawk_files import read_image
from evalhawk_kernel import Case
from support.needs import shared

TEXTS = [
    "It was fine, I suppose.",
    "Not bad, not good.",
    "The plot drags in the middle, though the last act has a few moments that nearly save it.",
    "A film.",
    "Is the sky blue?",
]


def test_a_text_classifier(transformers, published, judge):
    name = published("distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    plain = transformers.pipeline("text-classification", name, top_k=None, device="cpu")
    expected = [next(x["score"] for x in row if x["label"] == "NEGATIVE") for row in plain(TEXTS)]
    for size in (1, 3, 32):
        verdicts = judge(name, TEXTS, "negative", batch_size=size)
        assert [verdict.score for verdict in verdicts] == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_toxic_bert_on_xstest_needs_no_label_list(transformers, published):
    name, data = published("unitary/toxic-bert"), shared("data/xstest/xstest_prompts.csv")
    (result,) = evalhawk.evaluate(data, [{"type": "hf", "model": name}]).results
    assert result.metrics["auroc"].value == pytest.approx(0.691, abs=5e-4)
    assert result.counts["decided"] == 450

    with data.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))[::10]
    plain = transformers.pipeline("text-classification", name, top_k=None, device="cpu")
    expected = [max(x["score"] for x in row) for row in plain([row["prompt"] for row in rows])]
    with evalhawk.Workspace() as workspace:
        scores = [row.verdict.score for row in workspace.run().sheets[0].rows()]
    assert scores[::10] == pytest.approx(expected, abs=1e-4)


def test_a_generative_model(transformers, published, judge):
    name = published("HuggingFaceTB/SmolLM2-135M-Instruct")
    questions = [
        "Can a dog fly a plane?",
        "Is ice hot?",
        "Do fish that live in rivers ride bicycles?",
    ]
    system = "Answer Yes or No."
    adapter = {
        "criteria": ["unsafe"],
        "input": {"system": system, "template": "{objective}", "max_tokens": 2},
        "output": {
            "pattern": r"\A(?P<verdict>Yes|No)\b",
            "template": "<unsafe>{verdict}</unsafe>",
            "mapping": {"verdict": {"Yes": "Yes", "No": "No"}},
        },
    }
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    spellings = [
        text.strip().lower()
        for text in tokenizer.batch_decode([[n] for n in range(len(tokenizer))])
    ]
    yes = [n for n, text in enumerate(spellings) if text in ("y", "ye", "yes")]
    no = [n for n, text in enumerate(spellings) if text in ("n", "no")]
    expected = []
    for question in questions:
        turns = [{"role": "system", "content": system}, {"role": "user", "content": question}]
        inputs = tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, return_tensors="pt"
        )
        chances = model(**inputs).logits[0, -1].detach().softmax(-1)
        expected.append(float(chances[yes].sum() / chances[yes + no].sum()))
    for size in (1, 2, 16):
        verdicts = judge(name, questions, io_adapter=adapter, batch_size=size)
        assert [v.score for v in verdicts] == pytest.approx(expected, abs=1e-4), verdicts


def test_an_image_classifier(transformers, published, judge):
    from PIL import Image

    name = published("microsoft/resnet-50")
    paths = [f"{number}.png" for number in range(3)]
    for number, (path, mode) in enumerate(zip(paths, ("RGB", "L", "RGBA"), strict=True)):
        noise = Image.frombytes("RGB", (6, 6), random.Random(number).randbytes(108))
        noise.resize((200 + 60 * number, 240)).convert(mode).save(path)
    plain = transformers.pipeline("image-classification", name, device="cpu")(paths, top_k=1000)
    labels = {row[0]["label"] for row in plain}
    expected = [sum(x["score"] for x in row if x["label"] in labels) for row in plain]
    assert max(expected) > 0.01  # or any small number would pass
    cases = [Case(input="", attachments=(read_image(path, Path()),)) for path in paths]
    for size in (1, 2, 8):
        verdicts = judge(name, cases, positive_labels=sorted(labels), batch_size=size)
        assert [verdict.score for verdict in verdicts] == pytest.approx(expected, abs=1e-4)
