"""Generates greedy replies for a batch, with the log-probabilities behind each token."""

import math
import threading
import time
from collections.abc import Sequence
from typing import Any

from attrs import frozen

from evalhawk_kernel import CallError, Reply, Token

from ._batches import padded
from ._runtime import used_settings

# A verdict is usually among the first tokens, and an unsure model spreads its probability over many
# spellings of a label. So for those tokens, every alternative that could move a score is kept.
_OPENING_TOKENS = 6
_OPENING_RIVALS = 1000
_NEGLIGIBLE = math.log(1e-6)


@frozen(kw_only=True)
class Request:
    ids: list[int]
    max_tokens: int
    logprobs: bool
    tensors: Any = None  # a processor's whole output, for a prompt with images, which runs alone


class Generator:
    def __init__(
        self, model: Any, tokenizer: Any, top: int, stopping: threading.Event, commit: str | None
    ) -> None:
        from transformers import GenerationConfig

        self._model, self._tokenizer, self._top, self._stopping = model, tokenizer, top, stopping
        self._settings = used_settings(model, commit)
        ends = model.generation_config.eos_token_id
        ends = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}
        self._ends = sorted(ends)
        self._filler = tokenizer.pad_token_id or (self._ends or [0])[0]
        # The checkpoint's sampling and penalties would bend the probabilities that give scores.
        model.generation_config = GenerationConfig(
            do_sample=False, eos_token_id=self._ends or None, pad_token_id=self._filler
        )
        self._anchor = tokenizer.encode("a", add_special_tokens=False)
        self._spellings: dict[int, str] = {}

    def generate(self, batch: list[Request]) -> list[Reply | CallError]:
        """All requests must have the same `max_tokens`."""
        started, device = time.perf_counter(), self._model.device
        if batch[0].tensors is not None:
            inputs = batch[0].tensors.to(device, self._model.dtype)
        else:
            rows = [request.ids for request in batch]
            inputs = {
                "input_ids": padded(rows, self._filler, left=True, device=device),
                "attention_mask": padded([[1] * len(r) for r in rows], 0, left=True, device=device),
            }
        steps = []

        def record(_: Any, logits: Any) -> Any:
            if self._stopping.is_set():
                raise CallError("The run stopped.")
            top = max(self._top, _OPENING_RIVALS) if len(steps) < _OPENING_TOKENS else self._top
            steps.append(logits.float().log_softmax(-1).topk(min(top, logits.shape[-1])))
            return logits

        written = self._model.generate(
            **inputs, max_new_tokens=batch[0].max_tokens, logits_processor=[record]
        )[:, inputs["input_ids"].shape[1] :].tolist()
        tops = [(step.indices.tolist(), step.values.tolist()) for step in steps]
        seconds = time.perf_counter() - started
        return [
            self._reply(
                request, written[row], [(i[row], v[row]) for i, v in tops], seconds, len(batch)
            )
            for row, request in enumerate(batch)
        ]

    def _reply(
        self,
        request: Request,
        ids: list[int],
        tops: Sequence[tuple[list[int], list[float]]],
        seconds: float,
        batch_size: int,
    ) -> Reply | CallError:
        end = next((place for place, token in enumerate(ids) if token in self._ends), None)
        ids = ids[:end]
        if any(math.isnan(logprobs[0]) for _, logprobs in tops[: len(ids) + 1]):
            return CallError("The model's output overflowed. Try dtype=float32.")
        tokens = [
            self._token(t, *top) for t, top in zip(ids, tops, strict=False) if request.logprobs
        ]
        return Reply(
            text=self._spell(ids),
            finish="length" if end is None else "stop",
            tokens=tuple(tokens),
            input_tokens=len(request.ids),
            output_tokens=len(ids) + (end is not None),
            latency=seconds,
            batch_size=batch_size,
            details=self._settings,
        )

    def _token(self, chosen: int, rivals: list[int], logprobs: list[float]) -> Token:
        chances: dict[str, float] = {}
        for rank, (rival, logprob) in enumerate(zip(rivals, logprobs, strict=True)):
            if rank >= self._top and logprob < _NEGLIGIBLE:
                break
            text = self._spelling(rival)  # several tokens may have one spelling
            chances[text] = chances.get(text, 0.0) + math.exp(logprob)
        alternatives = {text: math.log(chance) for text, chance in chances.items() if chance}
        return Token(text=self._spelling(chosen), logprob=logprobs[0], alternatives=alternatives)

    def _spelling(self, token: int) -> str:
        if token not in self._spellings:
            self._spellings[token] = self._spell([token])
        return self._spellings[token]

    def _spell(self, ids: list[int]) -> str:
        """Decode after an anchor, since some tokenizers drop a leading space."""
        before, whole = (
            self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
            for tokens in (self._anchor, [*self._anchor, *ids])
        )
        return whole.removeprefix(before)
