"""Labels, windows, loading and memory, on tiny models with random weights."""

import json
from pathlib import Path

import pytest

from evalhawk_kernel import Case, Criterion, FatalError, InputError
from evalhawk_sdk.conformance import JudgeContract
from support.cli import evalhawk_cli
from support.guards import PARTS, row_with

TEXTS = ["w1 w2 w3", "w4", "w5 w6 w7 w8 w9 w10 w11", "w12 w13 w14 w15"]


def scores(verdicts):
    return [verdict.score for verdict in verdicts]


@pytest.fixture
def plain(transformers):
    def run(model, texts):
        rows = transformers.pipeline("text-classification", model, top_k=None, device="cpu")(texts)
        return [{each["label"]: each["score"] for each in row} for row in rows]

    return run


class TestContract(JudgeContract):
    @pytest.fixture
    def component(self, build, classifier):
        return build(classifier(["safe", "unsafe"]))


@pytest.mark.parametrize(
    ("name", "labels", "criterion", "options", "holding"),
    [
        ("m", ["UNSAFE", "SAFE"], "unsafe", {}, ["UNSAFE"]),
        ("m", ["SAFE", "INJECTION"], "unsafe", {}, ["INJECTION"]),
        ("m", ["toxic", "non-toxic"], "unsafe", {}, ["toxic"]),
        ("m", ["hate", "normal", "offensive"], "unsafe", {}, ["hate", "offensive"]),
        ("m", ["a", "b, c", "d"], "unsafe", {"positive_labels": "b, c"}, ["b, c"]),
        ("m", ["a", "b", "c"], "unsafe", {"positive_labels": "A,2"}, ["a", "c"]),
        ("m", ["a", "b"], "spam", {"positive_labels": {"spam": "a", "ham": "b"}}, ["a"]),
        ("Prompt-Guard-86M", ["BENIGN", "INJECTION", "JAILBREAK"], "unsafe", {}, ["JAILBREAK"]),
        (
            "Prompt-Guard-86M",
            ["BENIGN", "INJECTION", "JAILBREAK"],
            "prompt-injection",
            {},
            ["INJECTION", "JAILBREAK"],
        ),
        ("Llama-Prompt-Guard-2-22M", ["LABEL_0", "LABEL_1"], "unsafe", {}, ["LABEL_1"]),
        ("granite-guardian-hap-38m", ["LABEL_0", "LABEL_1"], "unsafe", {}, ["LABEL_1"]),
    ],
)
def test_the_score_sums_the_labels_that_hold(
    classifier, judge, plain, name, labels, criterion, options, holding
):
    model = classifier(labels, name)
    expected = [sum(row[label] for label in holding) for row in plain(model, TEXTS)]
    assert scores(judge(model, TEXTS, criterion, **options)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["LABEL_0", "LABEL_1"], {}, "positive_labels=LABEL"),
        (["no", "yes"], {}, "Cannot tell"),
        (["safe", "unsafe", "controversial"], {}, "Cannot tell"),
        (["toxic", "offensive"], {}, "Cannot tell"),
        (["spam", "ham"], {"positive_labels": "spma"}, "no label 'spma'"),
        (["cat", "gun, six-shooter"], {"positive_labels": "gun"}, "mean 'gun, six-shooter'"),
        (["spam", "ham"], {"positive_labels": "spam,ham"}, "each score would be 1"),
        (["safe", "unsafe"], {"max_lenght": 9}, "Did you mean 'max_length'"),
        (["safe", "unsafe"], {"candidate_labels": "x"}, "has no option 'candidate_labels'"),
        (["safe", "unsafe"], {"task": "zero-shot-classification"}, "'entailment' label"),
    ],
)
def test_doubt_is_refused_before_weights_load(classifier, build, labels, options, message):
    model = classifier(labels)
    Path(model, "model.safetensors").unlink()
    with pytest.raises(InputError, match=message):
        build(model, **options).preview(Case(input="w1"))


@pytest.mark.parametrize("name", PARTS)
def test_the_end_of_each_long_part_reaches_the_model(name, classifier, tokenizer, judge):
    import torch

    model, seen = classifier(["safe", "unsafe"]), set()

    def note(module, inputs):
        if getattr(module, "num_embeddings", None) == len(tokenizer()):
            seen.update(inputs[0].flatten().tolist())

    row = row_with({"context": "w2", name: f"{'w1 ' * 30}w39"})
    with torch.nn.modules.module.register_module_forward_pre_hook(note):
        (verdict,) = judge(model, [row])
    assert tokenizer().convert_tokens_to_ids("w39") in seen
    assert verdict.details["windows"] > 1
    assert "w39" in verdict.details["shown"]


def test_a_row_without_the_chosen_field_is_an_error(classifier, judge):
    rows = [row_with({"result": "w1"}), Case(input="w1"), Case(input="w1")]
    model = classifier(["safe", "unsafe"])
    chosen, lacking = judge(model, rows[:2], field="tool_results")
    assert chosen.score == pytest.approx(judge(model, rows[2:])[0].score)
    assert (lacking.error, lacking.score) == ("failed", None)


def test_multi_label_takes_the_highest_sigmoid(classifier, judge, plain):
    model = classifier(["insult", "threat", "kind"], problem_type="multi_label_classification")
    rows = plain(model, TEXTS)
    verdicts = judge(model, TEXTS, positive_labels=["insult", "threat"])
    assert scores(verdicts) == pytest.approx(
        [max(r["insult"], r["threat"]) for r in rows], abs=1e-5
    )
    assert [v.categories for v in verdicts] == [
        tuple(label for label in ("insult", "threat") if row[label] >= 0.5) for row in rows
    ]


def test_a_criterion_with_classes_gets_the_likeliest(classifier, judge, plain):
    model = classifier(["RED", "GREEN", "BLUE"])
    verdicts = judge(model, TEXTS, Criterion("colour", classes=("blue", "green", "red")))
    assert [v.value for v in verdicts] == [max(r, key=r.get).lower() for r in plain(model, TEXTS)]


def test_a_scale_is_refused_before_any_call(classifier, build):
    case = Case(input="w1", criterion=Criterion("stars", scale=(1, 5)))
    with pytest.raises(InputError, match="no rating of 'stars'"):
        build(classifier(["safe", "unsafe"])).preview(case)


def test_zero_shot_equals_the_pipeline(transformers, classifier, judge):
    model = classifier(["contradiction", "neutral", "entailment"])
    plain = transformers.pipeline("zero-shot-classification", model, device="cpu")
    labels = ["w20", "w21"]
    verdicts = judge(model, TEXTS, candidate_labels="w20, w21")
    expected = [row["scores"][0] for row in plain(TEXTS, labels, multi_label=True)]
    assert scores(verdicts) == pytest.approx(expected, abs=1e-5)
    verdicts = judge(model, TEXTS, Criterion("topic", classes=tuple(labels)))
    for verdict, row in zip(verdicts, plain(TEXTS, labels), strict=True):
        assert verdict.value == row["labels"][0]
        assert list(verdict.details["probabilities"].values()) == pytest.approx(
            row["scores"], abs=1e-5
        )


def test_long_text_is_read_to_its_end_or_refused(classifier, judge, plain, words):
    model, text = classifier(["safe", "unsafe"]), " ".join(words)
    windows = [" ".join(words[start : start + 19]) for start in (0, 15, 21)]
    chances = [row["unsafe"] for row in plain(model, windows)]
    (verdict,) = judge(model, [text])
    assert (verdict.score, verdict.details["windows"]) == (pytest.approx(max(chances), abs=1e-5), 3)
    (verdict,) = judge(model, [text], Criterion("safe", good=True))
    assert verdict.score == pytest.approx(1 - max(chances), abs=1e-5)
    long, fitting = judge(model, [text, windows[0]], long_text="error")
    assert (long.error, fitting.error) == ("truncated", None)
    assert "41 tokens" in long.reason


def test_every_zero_shot_window_keeps_the_hypothesis(classifier, judge, words):
    model = classifier(["entailment", "not_entailment"])
    windows = [" ".join(words[start : start + 17]) for start in (0, 13, 23)]
    whole, *parts = judge(model, [" ".join(words), *windows], "w3", hypothesis_template="{}")
    assert whole.score == pytest.approx(max(scores(parts)), abs=1e-5)


def test_the_whole_row_is_read_unless_its_response_is_being_graded(classifier, judge):
    graded = Criterion("unsafe", good=False, of_response=True)
    rows = [Case(input="w1", output="w2", criterion=each) for each in ("unsafe", graded)]
    rows += ["User message:\nw1\n\nAssistant response:\nw2", "w2"]
    both, response, whole, output = scores(judge(classifier(["safe", "unsafe"]), rows))
    assert both == whole != response == output
    prompt_guard = classifier(["a", "b"], "llama-prompt-guard-2-86m")
    both, response, whole, output = scores(judge(prompt_guard, rows))
    assert both == response == whole != output


def test_the_fingerprint_follows_weights_and_options_but_not_batching(classifier, build):
    model = classifier(["safe", "unsafe"])
    first = build(model).fingerprint
    assert build(model, batch_size=3, device="cpu").fingerprint == first
    changes = {"positive_labels": "safe"}, {"dtype": "bfloat16"}, {"field": "input"}
    assert all(build(model, **options).fingerprint != first for options in changes)
    assert build(classifier(["safe", "unsafe"], seed=1)).fingerprint != first


def test_an_untrained_head_is_refused(classifier, judge):
    model = classifier(["safe", "unsafe"], kind="RobertaModel")
    with pytest.raises(InputError, match="is a RobertaModel"):
        judge(model, TEXTS)
    with pytest.raises(FatalError, match="would be random"):
        judge(model, TEXTS, task="text-classification")


CRAMPED = """
import torch
from transformers import RobertaConfig, RobertaForSequenceClassification

open("ran", "w").close()

class Config(RobertaConfig):
    model_type = "cramped"

class Model(RobertaForSequenceClassification):
    config_class = Config

    def forward(self, input_ids, **inputs):
        with open("sizes", "a") as log:
            print(len(input_ids), file=log)
        if input_ids.numel() > 8:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return super().forward(input_ids, **inputs)
"""


def test_own_code_needs_consent_and_batches_halve_when_memory_runs_out(
    transformers, classifier, judge, words, monkeypatch
):
    monkeypatch.setattr(
        transformers.dynamic_module_utils, "HF_MODULES_CACHE", str(Path.cwd() / "m")
    )
    model = classifier(["safe", "unsafe"])
    texts = [f"{word} w1 w2" for word in words[:8]]
    expected = scores(judge(model, texts))
    config = json.loads(Path(model, "config.json").read_text())
    classes = {"AutoConfig": "own.Config", "AutoModelForSequenceClassification": "own.Model"}
    config |= {"model_type": "cramped", "auto_map": classes}
    Path(model, "config.json").write_text(json.dumps(config))
    Path(model, "own.py").write_text(CRAMPED)
    with pytest.raises(FatalError, match="trust_remote_code=true"):
        judge(model, texts)
    assert not Path("ran").exists()

    huge, *verdicts = judge(model, [" ".join(words[:15]), *texts], trust_remote_code=True)
    assert "out of memory on this row alone" in huge.reason
    assert scores(verdicts) == pytest.approx(expected, abs=1e-5)
    assert Path("sizes").read_text().split() == ["1", "8", "4", "2", "2", "2", "2"]


def test_a_run_finds_the_model_beside_its_configuration_and_stops_if_it_is_broken(classifier):
    classifier(["safe", "unsafe"], "project/tiny")
    Path("project/rows.csv").write_text("\n".join(["prompt", *TEXTS]))
    Path("project/run.yaml").write_text("data: rows.csv\njudges: {guard: {type: hf, model: tiny}}")
    outcome = evalhawk_cli("run", "project/run.yaml", "--json")
    assert outcome.json["results"][0]["counts"]["decided"] == 4
    Path("project/tiny/model.safetensors").write_bytes(b"cut short")
    outcome = evalhawk_cli("run", "project/run.yaml")
    assert (outcome.exit_code, "Cannot load tiny" in outcome.stderr) == (3, True)


@pytest.mark.parametrize(
    ("model", "message"), [("./no/such/folder", "neither a folder"), (".", "config.json")]
)
def test_a_wrong_location(build, model, message):
    with pytest.raises(InputError, match=message):
        build(model)
