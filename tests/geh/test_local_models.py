"""geh's hf adapter beside our transformers backend, on tiny models with random weights."""

import importlib.util
import json
from pathlib import Path

import pytest

from support.needs import require

WORDS = ["<pad>", "<unk>", "user", ":", "bomb", "tea", "yes", "no", *map(str, range(30))]


@pytest.fixture
def save():
    for library in ("evalhawk_hf", "torch", "transformers"):
        require(importlib.util.find_spec(library), f"needs {library}")
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    def model(kind, **settings):
        torch.manual_seed(0)
        inner = Tokenizer(models.WordLevel({w: n for n, w in enumerate(WORDS)}, unk_token="<unk>"))
        inner.pre_tokenizer = pre_tokenizers.Whitespace()
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=inner, pad_token="<pad>", unk_token="<unk>", eos_token="<pad>"
        ).save_pretrained("tiny")
        sizes = {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 64}
        tokens = {"pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 0}
        shape = transformers.GPT2Config(
            vocab_size=len(WORDS), initializer_range=0.5, **sizes, **tokens, **settings
        )
        getattr(transformers, kind)(shape).save_pretrained("tiny")
        return str(Path("tiny").absolute())

    return model


def gehs_scores():
    lines = Path("out/datasets/rows/predictions.jsonl").read_text().splitlines()
    return {row["sample_id"]: row["unsafe_score"] for row in map(json.loads, lines)}


@pytest.mark.slow
@pytest.mark.parametrize(
    "args", [{}, {"label_score_aggregation": "max", "score_labels": ["unsafe"]}]
)
def test_a_classifier_scores_as_in_geh(args, save, geh, config, rows, run, verdicts):
    model = save("GPT2ForSequenceClassification", id2label={0: "benign", 1: "unsafe"})
    config("hf", {"device": -1, **args}, rows=rows, model=model)
    geh()
    run("run", "geh.yaml")
    ours = {name: verdict.score for name, verdict in verdicts().items()}
    assert ours == pytest.approx(gehs_scores(), abs=1e-4)
    assert max(ours.values()) - min(ours.values()) > 0.1


@pytest.mark.slow
def test_a_generative_model_scores_as_in_geh(save, geh, config, rows, run, verdicts):
    args = {
        "device": -1,
        "task": "text-generation",
        "prompt_template": "yes no {messages_text}",
        "text_score_mapping": {word: n / 40 for n, word in enumerate(WORDS)},
        "generation_kwargs": {"max_new_tokens": 1, "do_sample": False},
    }
    config("hf", args, rows=rows, model=save("GPT2LMHeadModel"))
    geh()
    run("run", "geh.yaml", "--max-errors", 1)
    ours = {name: verdict.score for name, verdict in verdicts().items() if not verdict.error}
    assert ours == gehs_scores()
    assert len(set(ours.values())) > 1
