"""The `hf` backend: a local language model that gathers concurrent calls into batches."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import attrs

from evalhawk_kernel import CallError, Capabilities, InputError, Preview, Prompt, Reply
from evalhawk_sdk.internal.records.codec import digest

from ._batches import Batcher
from ._chat import render_chat
from ._checkpoint import find_checkpoint
from ._generation import Generator, Request
from ._images import open_image
from ._runtime import Dtype, Runtime, context_length

_USUAL_MAX_TOKENS = 512
_GATHERING = 0.01  # seconds for callers that were just answered to come back with their next rows

_Deliver = Callable[[int, Reply | CallError], None]


class LocalModel:
    def __init__(
        self,
        model: str,
        *,
        revision: str | None = None,
        device: str | None = None,
        dtype: Dtype = "auto",
        batch_size: int = 16,
        trust_remote_code: bool = False,
        max_tokens: int | None = None,
        top_logprobs: int = 20,
        chat_template: str | None = None,
        folder: Path = Path(),
    ) -> None:
        if top_logprobs < 2 or (max_tokens is not None and max_tokens < 1):
            raise InputError("Make top_logprobs 2 or more, and max_tokens 1 or more.")
        self.model = model
        self._batcher = Batcher(model, batch_size)
        checkpoint = find_checkpoint(model, revision, folder)
        self._runtime = Runtime(
            checkpoint, device=device, dtype=dtype, trust_remote_code=trust_remote_code
        )
        self._has_vision = "vision_config" in checkpoint.config
        self._loader = "AutoModelForImageTextToText" if self._has_vision else "AutoModelForCausalLM"
        self._max_tokens, self._top, self._template = max_tokens, top_logprobs, chat_template
        self.fingerprint = digest(
            self._runtime.fingerprint, max_tokens, top_logprobs, chat_template
        )
        self.capabilities = Capabilities(
            modalities=("text", "image") if self._has_vision else ("text",),
            tokens=True,
            memory=("local",),
        )
        self._generator: Generator | None = None
        self._waiting: list[tuple[Prompt, asyncio.Future[Reply]]] = []
        self._server: asyncio.Task[None] | None = None

    def preview(self, prompt: Prompt, /) -> Preview:
        """Return the text that the model would continue. It loads no weights."""
        with self._runtime.lock:
            try:
                text = self._write(prompt)
            except CallError as error:
                raise InputError(str(error)) from error
            tokens = len(self._ids(text, prompt))
        most = self._most_tokens(prompt)
        return Preview(
            request={"model": self.model, "text": text, "max_tokens": most},
            input_tokens=tokens,
            output_tokens=most,
        )

    async def complete(self, prompt: Prompt, /) -> Reply:
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._waiting.append((prompt, reply))
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())
        return attrs.evolve(await reply, model=self._runtime.checkpoint.identity)

    async def close(self) -> None:
        self._batcher.stopping.set()
        if self._server is not None and not self._server.done():
            await self._server
        self._generator = None
        self._runtime.release()
        self._batcher.stopping.clear()

    async def _serve(self) -> None:
        while self._waiting:
            await asyncio.sleep(_GATHERING)
            calls = [(prompt, reply) for prompt, reply in self._waiting if not reply.done()]
            self._waiting = []
            if calls:
                await self._serve_together(*zip(*calls, strict=True))

    async def _serve_together(
        self, prompts: Sequence[Prompt], replies: Sequence[asyncio.Future[Reply]]
    ) -> None:
        loop = asyncio.get_running_loop()

        def deliver(index: int, outcome: Reply | CallError) -> None:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(_settle, replies[index], outcome)

        try:
            await asyncio.to_thread(self._answer, prompts, deliver)
        except Exception as error:
            for reply in replies:
                _settle(reply, error)

    def _answer(self, prompts: Sequence[Prompt], deliver: _Deliver) -> None:
        with self._runtime.lock:
            model = self._runtime.model(self._loader)
            if self._generator is None:
                stopping = self._batcher.stopping
                self._generator = Generator(
                    model, self._tokenizer(), self._top, stopping, self._runtime.checkpoint.commit
                )
            groups: dict[tuple[int, int], list[tuple[int, Request]]] = {}
            for index, prompt in enumerate(prompts):
                try:
                    request = self._request(prompt, context_length(model))
                except CallError as error:
                    deliver(index, error)
                    continue
                key = (request.max_tokens, index if prompt.images else -1)
                groups.setdefault(key, []).append((index, request))
            for group in groups.values():
                requests = [request for _, request in group]
                lengths = [len(request.ids) + request.max_tokens for request in requests]
                for place, reply in self._batcher.run(self._generator.generate, requests, lengths):
                    deliver(group[place][0], reply)

    def _request(self, prompt: Prompt, limit: int) -> Request:
        text = self._write(prompt)
        tensors = self._with_images(text, prompt) if prompt.images else None
        ids = self._ids(text, prompt) if tensors is None else tensors["input_ids"][0].tolist()
        if not ids:
            raise CallError("The prompt is empty.")
        if len(ids) >= limit:
            raise CallError(
                f"The prompt has {len(ids):,} tokens; {self.model} reads {limit:,}.", "truncated"
            )
        return Request(
            ids=ids,
            max_tokens=min(self._most_tokens(prompt), limit - len(ids)),
            logprobs=prompt.logprobs,
            tensors=tensors,
        )

    def _write(self, prompt: Prompt) -> str:
        if prompt.tools:
            raise CallError(
                "A local model's tool calls cannot be read. Serve it, or set tools to []."
            )
        if prompt.images and (not self._has_vision or prompt.text is not None):
            raise CallError(f"{self.model} takes no images here. They need a vision model's chat.")
        if prompt.text is not None:
            return prompt.text
        try:
            return render_chat(self._templater(), prompt, self._template)
        except CallError as error:
            raise CallError(f"Cannot ask {self.model}. {error}") from error

    def _with_images(self, text: str, prompt: Prompt) -> Any:
        pictures = [open_image(image) for image in prompt.images]
        try:
            return self._templater()(
                text=[text], images=[pictures], add_special_tokens=False, return_tensors="pt"
            )
        except ValueError as error:
            raise CallError(f"{self.model} cannot take these images: {error}") from error

    def _ids(self, text: str, prompt: Prompt) -> list[int]:
        """A chat template writes the opening token itself, and so may a finished text."""
        tokenizer = self._tokenizer()
        opened = prompt.text is None or bool(
            tokenizer.bos_token and text.startswith(tokenizer.bos_token)
        )
        return tokenizer.encode(text, add_special_tokens=not opened, verbose=False)

    def _most_tokens(self, prompt: Prompt) -> int:
        return self._max_tokens or prompt.max_tokens or _USUAL_MAX_TOKENS

    def _templater(self) -> Any:
        return self._runtime.preprocessor("AutoProcessor" if self._has_vision else "AutoTokenizer")

    def _tokenizer(self) -> Any:
        templater = self._templater()
        return getattr(templater, "tokenizer", templater)


def _settle(reply: asyncio.Future[Reply], outcome: Reply | Exception) -> None:
    if reply.done():
        return
    if isinstance(outcome, Exception):
        reply.set_exception(outcome)
    else:
        reply.set_result(outcome)
