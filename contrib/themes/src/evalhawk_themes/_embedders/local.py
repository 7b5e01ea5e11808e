"""A sentence-embedding model, run in this process through evalhawk-hf."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evalhawk_kernel import InputError, PluginError

_BATCH = 32
_MOST_TOKENS = 512


class LocalEmbedder:
    """`model` is a Hugging Face name or a folder, in the sentence-transformers layout."""

    def __init__(
        self,
        model: str = "sentence-transformers/all-MiniLM-L6-v2",
        *,
        revision: str | None = None,
        device: str | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        self._model, self._revision = model, revision
        self._device, self._trusted = device, trust_remote_code
        self._runtime: Any = None

    def embed(self, texts: Sequence[str], /) -> list[list[float]]:
        runtime = self._runtime = self._runtime or self._load()
        pooling = _pooling(runtime.checkpoint)
        tokenizer = runtime.preprocessor("AutoTokenizer")
        model = runtime.model("AutoModel").requires_grad_(False)
        distinct, vectors = sorted(dict.fromkeys(texts), key=len), {}
        for start in range(0, len(distinct), _BATCH):
            batch = distinct[start : start + _BATCH]
            tokens = tokenizer(
                batch,
                padding=True,
                padding_side="right",
                truncation=True,
                max_length=min(tokenizer.model_max_length, _MOST_TOKENS),
                return_tensors="pt",
            ).to(model.device)
            states, mask = model(**tokens).last_hidden_state.float(), tokens["attention_mask"]
            vectors.update(zip(batch, _pooled(states, mask, pooling).tolist(), strict=True))
        return [vectors[text] for text in texts]

    def _load(self) -> Any:
        try:
            from evalhawk_hf import internal as hf  # pyright: ignore[reportMissingImports]
        except ModuleNotFoundError as error:
            raise PluginError(
                "The embedder 'hf' needs evalhawk's extra of that name. In evalhawk's folder, run "
                '`pip install ".[themes,hf]"`.'
            ) from error
        checkpoint = hf.find_checkpoint(self._model, self._revision, Path())
        return hf.Runtime(
            checkpoint, device=self._device, dtype="auto", trust_remote_code=self._trusted
        )


def _pooling(checkpoint: Any) -> str:
    """Return how the model's makers turn its tokens' vectors into one."""
    from transformers.utils import cached_file  # pyright: ignore[reportMissingImports]

    try:
        file = cached_file(checkpoint.location, "1_Pooling/config.json", revision=checkpoint.commit)
        config = json.loads(Path(file or "").read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(
            f"{checkpoint.name} has no readable 1_Pooling/config.json, so it is not known to embed "
            "sentences. Name a sentence-transformers model."
        ) from error
    modes = [key.removeprefix("pooling_mode_") for key, is_on in config.items() if is_on is True]
    for mode in ("mean", "cls", "lasttoken"):
        if config.get("pooling_mode") == mode or any(each.startswith(mode) for each in modes):
            return mode
    raise InputError(
        f"{checkpoint.name} pools neither by the mean nor by the first or last token. "
        "Name another model, or serve this one and use the embedder 'openai'."
    )


def _pooled(states: Any, mask: Any, pooling: str) -> Any:
    if pooling == "mean":
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
    return states[:, 0] if pooling == "cls" else states[range(len(states)), mask.sum(1) - 1]
