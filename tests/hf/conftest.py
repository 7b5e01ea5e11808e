import asyncio
import importlib.util

import pytest

from evalhawk import load_catalogue
from evalhawk_kernel import Case
from evalhawk_sdk import adapt
from support.needs import require


@pytest.fixture(scope="session", autouse=True)
def transformers():
    for library in ("evalhawk_hf", "torch", "transformers"):
        require(importlib.util.find_spec(library), f"needs {library}")
    import torch
    import transformers

    torch.set_num_threads(1)  # test workers share the cores
    return transformers


@pytest.fixture(scope="session")
def published(transformers):
    """Return a model's name once its weights are in the cache."""
    from huggingface_hub import hf_hub_download

    def fetch(name):
        try:
            # By name, as evalhawk does: a mirror may serve a model's files but not their list.
            for file in ("config.json", "model.safetensors"):
                hf_hub_download(name, file)
        except OSError as error:
            require(False, f"needs {name} from Hugging Face ({type(error).__name__})")
        return name

    return fetch


@pytest.fixture
def build():
    return lambda model, **options: load_catalogue().build(
        "judge", {"type": "hf", "model": str(model), **options}
    )


@pytest.fixture
def judge(build):
    """Return the verdicts on texts or cases."""

    def run(model, rows, criterion="unsafe", **options):
        cases = [Case(input=r, criterion=criterion) if isinstance(r, str) else r for r in rows]
        return asyncio.run(adapt(build(model, **options)).judge_batch(cases))

    return run


@pytest.fixture(scope="session")
def words():
    return [f"w{number}" for number in range(40)]


@pytest.fixture(scope="session")
def tokenizer(transformers, words):
    """Make a word-level tokenizer that opens each text with <s>."""
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    def make(**options):
        special = ["<pad>", "<s>", "</s>", "<unk>"]
        vocabulary = {word: number for number, word in enumerate([*special, "yes", "no", *words])}
        inner = Tokenizer(models.WordLevel(vocabulary, unk_token="<unk>"))
        inner.pre_tokenizer = pre_tokenizers.Whitespace()
        inner.post_processor = processors.TemplateProcessing(
            single="<s> $A", pair="<s> $A </s> $B", special_tokens=[("<s>", 1), ("</s>", 2)]
        )
        names = dict(
            zip(("pad_token", "bos_token", "eos_token", "unk_token"), special, strict=True)
        )
        return transformers.PreTrainedTokenizerFast(tokenizer_object=inner, **names, **options)

    return make


@pytest.fixture
def classifier(transformers, tokenizer):
    """Save a tiny classifier with random weights. It reads 20 tokens at once."""
    import torch

    def save(labels, name="tiny", kind="RobertaForSequenceClassification", seed=0, **settings):
        torch.manual_seed(seed)
        config = transformers.RobertaConfig(
            vocab_size=46,
            hidden_size=16,
            intermediate_size=16,
            num_hidden_layers=1,
            num_attention_heads=2,
            max_position_embeddings=21,
            initializer_range=0.4,
            pad_token_id=0,
            id2label=dict(enumerate(labels)),
            label2id={label: number for number, label in enumerate(labels)},
            **settings,
        )
        getattr(transformers, kind)(config).save_pretrained(name)
        tokenizer().save_pretrained(name)
        return name

    return save
