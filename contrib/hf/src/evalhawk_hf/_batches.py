"""Runs a model over inputs in batches of like length, which shrink when memory runs out."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from evalhawk_kernel import CallError, InputError
from evalhawk_sdk import current_run

_Input = TypeVar("_Input")
_Output = TypeVar("_Output")

_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "not enough memory")


class Batcher:
    def __init__(self, name: str, size: int) -> None:
        if size < 1:
            raise InputError(f"batch_size is {size}. Make it 1 or more.")
        self.size = size
        self.stopping = threading.Event()  # set from another thread, to end the work early
        self._name = name
        # A limit on padded length, not on rows, so that one long row does not slow the short ones.
        self._token_limit = math.inf

    def run(
        self,
        forward: Callable[[list[_Input]], Sequence[_Output]],
        inputs: Sequence[_Input],
        lengths: Sequence[int],
    ) -> Iterator[tuple[int, _Output | CallError]]:
        """Yield each input's index with its output, or with the error that it gives alone."""
        waiting = deque(sorted(range(len(inputs)), key=lambda index: -lengths[index]))
        while waiting:
            longest = lengths[waiting[0]]
            batch = [waiting.popleft()]
            while (
                waiting
                and len(batch) < self.size
                and (len(batch) + 1) * longest <= self._token_limit
                and 2 * lengths[waiting[0]] >= longest  # or most of its row would be padding
            ):
                batch.append(waiting.popleft())
            outputs = self._attempt(forward, [inputs[index] for index in batch])
            if outputs is None:
                self._token_limit = len(batch) // 2 * longest
                current_run().warn(f"{self._name} ran out of memory, so its batches were halved.")
                waiting.extendleft(reversed(batch))
            else:
                yield from zip(batch, outputs, strict=True)

    def _attempt(
        self, forward: Callable[[list[_Input]], Sequence[_Output]], batch: list[_Input]
    ) -> list[_Output | CallError] | None:
        """Return None when the batch must be smaller."""
        import torch

        if self.stopping.is_set():
            raise CallError("The run stopped.")
        try:
            with torch.inference_mode():
                return list(forward(batch))
        except (CallError, MemoryError, RuntimeError, ValueError, IndexError) as error:
            full = isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
                words in str(error) for words in _OUT_OF_MEMORY
            )
            cause = str(error) if isinstance(error, CallError) else f"{self._name} failed: {error}"
        # Only here is the traceback gone, and with it the failed attempt's tensors.
        if full:
            torch.cuda.empty_cache()
            cause = f"{self._name} ran out of memory on this row alone. Try dtype=bfloat16."
        if len(batch) == 1:
            return [CallError(cause[:500])]
        if full:
            return None
        return [output for each in batch for output in self._attempt(forward, [each]) or ()]


def padded(rows: Sequence[Sequence[int]], filler: int, *, left: bool, device: Any) -> Any:
    import torch

    width = max(map(len, rows))
    gaps = ([filler] * (width - len(row)) for row in rows)
    filled = [[*gap, *row] if left else [*row, *gap] for row, gap in zip(rows, gaps, strict=True)]
    return torch.tensor(filled, dtype=torch.long, device=device)
