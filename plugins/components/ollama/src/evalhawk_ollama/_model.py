"""A model behind Ollama's own API, which can refuse long input and take a prompt as it is."""

import asyncio
import re
from collections.abc import Mapping
from typing import Any

import attrs

from evalhawk_http import Client, Failure, Prices, Service
from evalhawk_http.internal.arrival import ArrivalCheck
from evalhawk_http.internal.billing import Meter
from evalhawk_http.internal.once import Once
from evalhawk_http.internal.options import check_options, client_for, routing
from evalhawk_http.internal.replies import is_overlong
from evalhawk_kernel import CallError, Capabilities, FatalError, InputError, Preview, Prompt, Reply
from evalhawk_sdk.internal.records.codec import digest

from . import _server as server
from ._replies import find_error, read_charge, read_reply
from ._requests import THINKING_SWITCHES, content_fields, request_fields

_VERSION = "ollama 1"  # raise it whenever the same options would send or read anything else
_SERVICE = Service(key_variable="OLLAMA_API_KEY", url_variable="OLLAMA_HOST", hosts=("ollama.com",))
_RESERVED = ("model", "messages", "prompt", "stream", "raw", "truncate", "shift")
_COMPLETION_TOKENS = 512  # without its template, a model may never stop
_MOST_TOP_LOGPROBS = 20
_QUESTION_SECONDS = 10.0
_OWN_TEMPLATE = "Use the model from Ollama's library, or give its Modelfile the right TEMPLATE."


class OllamaModel:
    """Sends chat prompts to /api/chat, and finished text to /api/generate.

    `context_length` is in tokens. Without it, the server's own setting holds.
    """

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        *,
        api_key_env: str | None = None,
        api_key: str | None = None,
        headers: Mapping[str, str] | None = None,
        temperature: float | None = 0.0,
        max_tokens: int | None = None,
        context_length: int | None = None,
        logprobs: bool = True,
        top_logprobs: int = 10,
        parameters: Mapping[str, Any] | None = None,
        input_price: float | None = None,
        output_price: float | None = None,
        priced_as: str | None = None,
        timeout: float = 120.0,
        retries: int = 3,
    ) -> None:
        self._parameters = dict(parameters or {})
        check_options(model, temperature, max_tokens, self._parameters, _RESERVED, top_logprobs)
        if context_length is not None and context_length < 1:
            raise InputError(f"context_length is {context_length}. Give a number of tokens.")
        self.model = model
        self._address = address = server.api_root(base_url)
        self._credentials = keys = _SERVICE.credentials(address, api_key, api_key_env, headers)
        self._prices = Prices(address, model, input_price, output_price, priced_as)
        self._client = client_for(
            address,
            keys,
            timeout=timeout,
            retries=retries,
            find_error=find_error,
            on_failure=self._on_failure,
            harmless=_harmless,
            meter=Meter(self._prices, read_charge),
        )
        self._questions = Client(
            address,
            headers=keys.headers,
            secrets=keys.secrets,
            timeout=min(timeout, _QUESTION_SECONDS),
            retries=0,
        )
        temperature = None if temperature is None else float(temperature)
        self._options = {"temperature": temperature, "num_ctx": context_length}
        self._max_tokens = max_tokens
        self._top_logprobs = min(top_logprobs, _MOST_TOP_LOGPROBS) if logprobs else 0
        sampling = (self._options, max_tokens, self._top_logprobs, self._parameters)
        self.fingerprint = digest(_VERSION, str(address), model, *sampling, *routing(keys.headers))
        self._once = Once()
        self._arrival = ArrivalCheck(model, self._probe)

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            scores=None if self._top_logprobs else False,
            modalities=("text", "image"),
            tokens=True,
            cost=self._prices.known,
            servers=(self._address.server,),
            memory=(self._address.server,),
        )

    def preview(self, prompt: Prompt, /) -> Preview:
        """Return the request that `complete` would send, without its headers."""
        body = self._body(prompt, self._max_tokens)
        request = {"url": self._address.shown(_path(prompt)), "body": body}
        return self._prices.preview(request, prompt, body["options"].get("num_predict"))

    async def complete(self, prompt: Prompt, /) -> Reply:
        self._credentials.require()
        served = await self._served()
        self._refuse_what_would_be_dropped(prompt, served)
        reply = await self._complete(prompt, self._max_tokens)
        await self._arrival.last_turn(prompt, reply, _OWN_TEMPLATE, suspect=True)
        await self._arrival.conversation(prompt, reply)
        await self._arrival.system_prompt(prompt, reply, suspect=True)
        if not served.refuses_long_input:
            await self._arrival.length(prompt, reply)
        return reply

    async def is_ollama(self) -> bool:
        """Whether the server answers on Ollama's own API."""
        return await self._version() is not None

    async def ollama_template_has(self, word: str) -> bool | None:
        """Whether the model's template holds the word. One that is not shown is taken to."""
        template = (await self._served()).template
        return template is None or word.lower() in template.lower()

    async def close(self) -> None:
        self._once.forget()
        self._arrival = ArrivalCheck(self.model, self._probe)
        await self._client.close()
        await self._questions.close()

    async def _version(self) -> tuple[int, ...] | None:
        return await self._once("version", lambda: server.version(self._questions))

    async def _served(self) -> server.ServedModel:
        release = await self._version()
        return await self._once(
            "model", lambda: server.describe(self._questions, self.model, release)
        )

    def _refuse_what_would_be_dropped(self, prompt: Prompt, served: server.ServedModel) -> None:
        if lost := [name for name in self._arguments(prompt) if name not in THINKING_SWITCHES]:
            raise FatalError(
                f"Ollama passes no arguments to a chat template, so '{lost[0]}' would never reach "
                f"{self.model}. Use the guard from Ollama's library with the options that it has "
                "there, or serve it with vLLM or llama.cpp."
            )
        instructed = any(turn["role"] in ("system", "developer") for turn in prompt.messages)
        if instructed and not served.reads("System", "Messages"):
            raise FatalError(
                f"Ollama's template for {self.model} leaves out the system prompt. {_OWN_TEMPLATE}"
            )
        has_calls = any(turn.get("tool_calls") for turn in prompt.messages)
        has_results = any(turn["role"] == "tool" for turn in prompt.messages)
        if (has_calls and not served.reads("ToolCalls")) or (
            has_results and not served.reads("Messages")
        ):
            raise CallError(
                f"Ollama's template for {self.model} leaves out the row's tool calls or their "
                "results. Choose a model that takes tools."
            )
        if prompt.images and served.takes_images is False:
            raise CallError(f"The model takes no images: Ollama would hide them from {self.model}.")

    def _arguments(self, prompt: Prompt) -> dict[str, Any]:
        return {**prompt.template_arguments, **self._parameters.get("chat_template_kwargs", {})}

    async def _probe(self, prompt: Prompt) -> Reply:
        return await self._complete(attrs.evolve(prompt, logprobs=False), 1)

    async def _complete(self, prompt: Prompt, limit: int | None) -> Reply:
        if prompt.images:
            body = await asyncio.to_thread(self._body, prompt, limit)
        else:
            body = self._body(prompt, limit)
        response = await self._client.post(_path(prompt), body)
        name = await self._once("name", lambda: server.name_and_digest(self._questions, self.model))
        return read_reply(response, name)

    def _body(self, prompt: Prompt, limit: int | None) -> dict[str, Any]:
        limit = limit or prompt.max_tokens or (None if prompt.text is None else _COMPLETION_TOKENS)
        options = {**self._options, "num_predict": limit}
        given = request_fields(self._parameters)
        body = {"model": self.model, **content_fields(prompt)}
        body |= {"stream": False, "truncate": False, "shift": False}
        if prompt.logprobs and self._top_logprobs:
            body |= {"logprobs": True, "top_logprobs": self._top_logprobs}
        for name, value in self._arguments(prompt).items():
            if name in THINKING_SWITCHES:
                body["think"] = value
        ours = {name: value for name, value in options.items() if value is not None}
        return {**body, **given, "options": ours | given["options"]}

    def _on_failure(self, failure: Failure, sent: Mapping[str, Any]) -> None:
        if is_overlong(failure):
            raise CallError(
                f"The input is too long for the model's context: {failure}. Raise the option "
                "context_length, or OLLAMA_CONTEXT_LENGTH on the server."
            )
        if failure.status == 400 and "does not support" in failure.message:
            raise FatalError(f"{failure.message}. Choose a model that does.")
        if failure.status == 404 and re.match(r"model .* not found", failure.message):
            raise FatalError(
                f"Ollama says: {failure.message}. Download it with `ollama pull {self.model}`, "
                "or choose one that `ollama list` shows."
            )


def _path(prompt: Prompt) -> str:
    return "chat" if prompt.text is None else "generate"


def _harmless(body: Mapping[str, Any]) -> dict[str, Any]:
    if "prompt" in body:
        return {**body, "prompt": "Hello"}
    return {**body, "messages": [{"role": "user", "content": "Hello"}]}
