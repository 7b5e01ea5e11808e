"""Loads a checkpoint's parts on first use, on the best device, and lets them go again."""

import gc
import sys
import threading
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any, Literal, TypeAlias

from evalhawk_kernel import EvalhawkError, FatalError
from evalhawk_sdk import current_run, redact
from evalhawk_sdk.internal.records.codec import digest

from ._checkpoint import Checkpoint

Dtype: TypeAlias = Literal["auto", "float32", "bfloat16", "float16"]

_VERSION = 1  # raise it when a change in this package can change an answer


class Runtime:
    """A part that fails to load stops the run, since every row would fail alike."""

    def __init__(
        self, checkpoint: Checkpoint, *, device: str | None, dtype: Dtype, trust_remote_code: bool
    ) -> None:
        self.checkpoint = checkpoint
        self.fingerprint = digest("hf", _VERSION, checkpoint.identity, dtype, trust_remote_code)
        self.lock = threading.RLock()  # neither a model nor a tokenizer is thread-safe
        self._device, self._dtype, self._trusted = device, dtype, trust_remote_code
        self._parts: dict[str, Any] = {}
        self._loading_seconds = 0.0

    def clock(self) -> float:
        """Return seconds on a clock that stands still while a part loads."""
        return time.perf_counter() - self._loading_seconds

    def preprocessor(self, loader: str) -> Any:
        """Return the tokenizer or processor that the transformers class `loader` gives."""
        return self._part(loader, self._pretrained)

    def model(self, loader: str) -> Any:
        return self._part(loader, self._load_model)

    def release(self) -> None:
        with self.lock:
            if not self._parts:
                return
            self._parts.clear()
            gc.collect()
            if torch := sys.modules.get("torch"):
                torch.cuda.empty_cache()

    def _part(self, loader: str, load: Callable[[str], Any]) -> Any:
        with self.lock:
            if loader not in self._parts:
                started = time.perf_counter()
                try:
                    self._parts[loader] = load(loader)
                except EvalhawkError:
                    raise
                except Exception as error:
                    raise FatalError(self._explain(error)) from error
                self._loading_seconds += time.perf_counter() - started
            return self._parts[loader]

    def _pretrained(self, loader: str, **options: Any) -> Any:
        # Some releases export this class only beside torchvision, which it does not need.
        home = ".models.auto.image_processing_auto" if loader == "AutoImageProcessor" else ""
        return getattr(import_module(f"transformers{home}"), loader).from_pretrained(
            self.checkpoint.location,
            revision=self.checkpoint.commit or "main",
            trust_remote_code=self._trusted,
            **options,
        )

    def _load_model(self, loader: str) -> Any:
        import torch

        found = torch.accelerator.current_accelerator(check_available=True)
        device = torch.device(self._device or found or "cpu")
        torch.empty(1, device=device)  # fails now, rather than after a long download
        # Half precision is slow on most CPUs, and makes scores depend on the batch.
        dtype = "float32" if self._dtype == "auto" and device.type == "cpu" else self._dtype
        name = self.checkpoint.name
        current_run().inform(f"Loading {name} on {device}")
        model, report = self._pretrained(loader, dtype=dtype, output_loading_info=True)
        if missing := sorted(report["missing_keys"]):
            raise FatalError(
                f"{name} has no trained weights for {', '.join(missing[:3])}, so its answers "
                "would be random. Choose a model that was trained for this task."
            )
        return model.to(device).eval()

    def _explain(self, error: Exception) -> str:
        name = self.checkpoint.name
        if "trust_remote_code" in str(error) and not self._trusted:
            return (
                f"{name} comes with Python code of its own, which is not run unless you allow it. "
                "Read that code, then pass --judge-option trust_remote_code=true."
            )
        cause = redact(" ".join(str(error).split()))[:500]
        return (
            f"Cannot load {name} ({type(error).__name__}: {cause}). Check its files and the "
            "libraries it needs, and the options task, device and dtype."
        )


def context_length(model: Any) -> int:
    """Return the most tokens that the model has positions for."""
    positions = getattr(model.config.get_text_config(), "max_position_embeddings", None) or 0
    if positions <= 0:
        return sys.maxsize
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    reserved = getattr(table, "padding_idx", None)  # RoBERTa counts from the padding id onwards
    return positions if reserved is None else positions - reserved - 1


def used_settings(model: Any, commit: str | None) -> dict[str, str]:
    used = {"device": model.device.type, "dtype": str(model.dtype).removeprefix("torch.")}
    return used | ({"revision": commit} if commit else {})  # a local folder has none
