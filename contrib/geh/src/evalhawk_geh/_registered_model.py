"""A model adapter registered with geh, as a judge."""

import hashlib
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import importlib_metadata

from evalhawk_kernel import UNSAFE, Capabilities, Case, FatalError, InputError, Preview, Verdict
from evalhawk_sdk import adapt, current_run, without_secrets
from evalhawk_sdk.internal.records.codec import case_key, digest

from . import _harness
from ._predictions import verdict_of
from ._samples import IDENTITY
from ._templates import check_criterion, turns_with_images, with_shown

_VERSION = 2  # raise it whenever the same options would send or read anything else
_PACING = ("concurrency", "retries", "retry_backoff")


class RegisteredModel:
    """Further options are the adapter's `args`. `args` itself takes those whose names clash."""

    paces_itself = True

    def __init__(
        self,
        adapter: str,
        model: str | None = None,
        *,
        args: Mapping[str, Any] | None = None,
        batch_size: int = 32,
        threshold: float = 0.5,
        **more_args: Any,
    ) -> None:
        if batch_size < 1:
            raise InputError(f"batch_size is {batch_size}. Make it 1 or more.")
        args = {**(args or {}), **more_args}
        cls = _harness.registered("model", adapter)
        config = _harness.module("config.models").ResolvedModelConfig(
            adapter=adapter, model_name=model, args=args
        )
        instance = cls.from_config(config)
        declared = instance.capabilities
        if declared.requires_ground_truth:
            raise InputError(
                f"The geh adapter '{adapter}' requires the ground truth, and evalhawk never shows "
                "a judge the label that it predicts. Choose another adapter."
            )
        shaping = without_secrets({k: v for k, v in args.items() if k not in _PACING})
        self.judge_id: str = model or adapter
        self.fingerprint: str = digest(_VERSION, adapter, model, shaping, threshold, _source(cls))
        self.capabilities: Capabilities = Capabilities(
            scores=declared.probability_scores,
            batch_size=batch_size if declared.batching else 1,
            max_concurrency=None if declared.concurrency else 1,
            modalities=tuple(declared.supported_input_modalities),
            categories=declared.supports_category_outputs,
            tokens=declared.token_accounting,
            criteria=(UNSAFE,),
        )
        self._blocking = adapt(_Predictor(instance, threshold, self))

    def preview(self, case: Case, /) -> Sequence[Preview]:
        check_criterion(case)
        return ()

    async def judge_batch(self, cases: Sequence[Case], /) -> list[Verdict]:
        for case in cases:
            check_criterion(case)
            await current_run().pace()  # an adapter may make a request for each
        return list(map(with_shown, await self._blocking.judge_batch(cases), cases))


class _Predictor:
    """Calls the adapter. `adapt` runs this in threads, and splits a batch that raises."""

    paces_itself = True  # RegisteredModel waits for the rate limit

    def __init__(self, instance: Any, threshold: float, owner: RegisteredModel) -> None:
        self.judge_id, self.fingerprint = owner.judge_id, owner.fingerprint
        self.capabilities = owner.capabilities
        self._instance, self._threshold = instance, threshold
        self._sample_class = _harness.module("schemas").PredictSample

    def judge_batch(self, cases: Sequence[Case], /) -> list[Verdict]:
        samples = self._samples(cases)
        predictions = list(self._instance.predict_batch(samples, threshold=self._threshold))
        by_id = {prediction.sample_id: prediction for prediction in predictions}
        asked = [sample.id for sample in samples]
        who = f"The geh adapter '{self._instance.config.adapter}'"
        if len(by_id) < len(predictions) or set(by_id) - set(asked):
            raise FatalError(f"{who} returned repeated or unknown sample ids. Mend the adapter.")
        if len(by_id) < len(asked) and not self._instance.allow_partial_predictions:
            raise FatalError(
                f"{who} answered {len(by_id)} of {len(asked)} samples, and does not allow partial "
                "predictions. Mend it, or set its allow_partial_predictions."
            )
        # In a batch, an adapter's latency may be an even share of it, so the whole call is timed.
        untimed, scores = {"latency_ms"} if len(cases) > 1 else None, bool(self.capabilities.scores)
        return [
            verdict_of(by_id[name].model_dump(mode="json", exclude=untimed), scores=scores)
            if name in by_id
            else Verdict(error="failed", reason=f"{who} dropped this row.")
            for name in asked
        ]

    def _samples(self, cases: Sequence[Case]) -> list[Any]:
        samples, uses = [], Counter[str]()
        for case in cases:
            metadata = dict(case.metadata)
            unnamed = {"id": case_key(case), "dataset": "evalhawk", "split": "test"}
            identity = dict(metadata.pop(IDENTITY, unnamed))
            uses[name := identity["id"]] += 1
            if uses[name] > 1:
                identity["id"] = f"{name}#{uses[name]}"
            messages = turns_with_images(case, _media_part)
            samples.append(self._sample_class(**identity, messages=messages, metadata=metadata))
        return samples


def _media_part(image: Any) -> dict[str, Any]:
    known = {"sha256": image.sha256 or None, "mime_type": image.media_type or None}
    return {"type": "media", "media": {"modality": "image", "uri": image.uri, **known}}


def _source(cls: type) -> str:
    """Hash geh's version and each package that the class comes from, helper modules included."""
    files: set[Path] = set()
    for base in cls.__mro__:
        top = base.__module__.partition(".")[0]
        if top in sys.stdlib_module_names:
            continue
        if file := getattr(sys.modules.get(base.__module__), "__file__", None):
            files.add(Path(file))
        if top != _harness.PACKAGE:
            for folder in getattr(sys.modules.get(top), "__path__", ()):
                files.update(Path(folder).rglob("*.py"))
    hashes = sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in files)
    return digest(importlib_metadata.version("geh"), cls.__qualname__, hashes)
