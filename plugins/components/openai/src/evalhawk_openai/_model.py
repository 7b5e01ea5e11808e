"""A model behind an OpenAI-compatible server."""

import asyncio
from collections.abc import Mapping
from typing import Any

import attrs

from evalhawk_http import Client, Failure, Prices
from evalhawk_kernel import Capabilities, FatalError, InputError, Preview, Prompt, Reply
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.records.codec import digest

from ._endpoint import AZURE, api_root, azure_root, service_at
from ._messages import as_completion, characters, text_of, with_images
from ._replies import find_error, read_reply, row_error
from ._settings import Settings
from ._template_check import TemplateCheck

_VERSION = "openai 1"  # raise it whenever the same options would send or read anything else
_RESERVED = ("model", "messages", "prompt", "stream", "echo")
_TOGETHER_HOSTS = ("api.together.xyz", "api.together.ai")
_SMALLEST_CONTEXT = 2000  # tokens
_GREETING = {"role": "user", "content": "Hello"}
_UNGUESSABLE_TURN = "Seven lanterns, one quiet harbour"


class _Refused(Exception):
    """The server refused a parameter, and the settings have changed to suit it."""


class OpenAIModel:
    """Sends chat prompts to /chat/completions, and finished text to /completions.

    With a `prompt_template`, chat prompts become finished text too. With `azure`, `model` names
    a deployment.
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
        logprobs: bool = True,
        top_logprobs: int = 10,
        parameters: Mapping[str, Any] | None = None,
        prompt_template: str | None = None,
        azure: bool = False,
        api_version: str | None = None,
        input_price: float | None = None,
        output_price: float | None = None,
        priced_as: str | None = None,
        timeout: float = 120.0,
        retries: int = 3,
    ) -> None:
        parameters = dict(parameters or {})
        _check(model, temperature, max_tokens, top_logprobs, parameters)
        temperature = None if temperature is None else float(temperature)
        top_logprobs = top_logprobs if logprobs else 0
        self._model = model
        if prompt_template is not None and "{prompt}" not in prompt_template:
            raise InputError("prompt_template never sends the prompt. Put {prompt} in it.")
        if api_version and not azure:
            raise InputError("api_version is for Azure. Add --backend azure, or remove it.")
        self._template = prompt_template
        self._address = azure_root(base_url, model, api_version) if azure else api_root(base_url)
        service = AZURE if azure else service_at(self._address)
        self._credentials = service.credentials(self._address, api_key, api_key_env, headers)
        self._prices = Prices(self._address, model, input_price, output_price, priced_as)
        self._settings = Settings(
            temperature=temperature,
            max_tokens=max_tokens,
            top_logprobs=top_logprobs,
            integer_logprobs=self._address.host in _TOGETHER_HOSTS,
            parameters=parameters,
        )
        self._client = Client(
            self._address,
            headers=self._credentials.headers,
            secrets=self._credentials.secrets,
            timeout=timeout,
            retries=retries,
            find_error=find_error,
            on_failure=self._on_failure,
            harmless=_harmless,
            key_remedy=self._credentials.remedy,
        )
        self._closes_last_turn = False  # until the server has shown that it does
        self._template_check = TemplateCheck()
        self._logprobs = logprobs
        sampling = (temperature, max_tokens, top_logprobs, parameters)
        self._fingerprint = digest(_VERSION, str(self._address), model, *sampling, prompt_template)

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            scores=None if self._logprobs else False,
            modalities=("text",) if self._template else ("text", "image"),
            tokens=True,
            cost=self._prices.known,
        )

    @property
    def model(self) -> str:
        """The name that the server knows it by."""
        return self._model

    @property
    def fingerprint(self) -> str:
        """Covers the endpoint, the model and the parameters as the user gave them."""
        return self._fingerprint

    def preview(self, prompt: Prompt, /) -> Preview:
        """Return the request that `complete` would send, without its headers."""
        if self._template:
            prompt = self._finished(prompt, self._template)
        if prompt.text is not None and prompt.images:
            raise InputError("A plain completion cannot carry images. Use a chat prompt.")
        body = self._body(prompt, self._settings.for_prompt(prompt))
        limit = body.get("max_tokens") or body.get("max_completion_tokens")
        request = {"url": self._address.shown(_path(prompt)), "body": body}
        return self._prices.preview(request, prompt, limit)

    async def complete(self, prompt: Prompt, /) -> Reply:
        if self._template:
            prompt = self._finished(prompt, self._template)
        reply = await self._complete(prompt)
        if prompt.messages and prompt.messages[-1]["role"] == "assistant":
            await self._refuse_echo(prompt, reply)
        check = self._template_check
        if not check.settled and check.drops_conversation(characters(prompt), reply.input_tokens):
            current_run().warn(
                f"{self._model} counts {reply.input_tokens} input tokens whatever it is sent, so "
                "its chat template probably leaves out the conversation. Try input.typed_parts in "
                "its I/O adapter, or another template on the server."
            )
        if (reply.input_tokens or 0) >= _SMALLEST_CONTEXT and _looks_cut(prompt, reply):
            current_run().warn(
                f"{self._model} counted too few tokens for some long inputs, so the server has "
                "probably cut them. Raise its context length (in Ollama, OLLAMA_CONTEXT_LENGTH)."
            )
            return attrs.evolve(reply, details={**reply.details, "input_probably_cut": True})
        return reply

    async def close(self) -> None:
        await self._client.close()

    def _finished(self, prompt: Prompt, template: str) -> Prompt:
        if prompt.text is None and template == "{prompt}":
            current_run().warn(
                f"{self._model} gets its prompts with no chat template. If it was tuned on one, "
                "give its turn markers in prompt_template, or use --backend openai."
            )
        return as_completion(prompt, template)

    async def _complete(self, prompt: Prompt) -> Reply:
        self._credentials.require()
        while True:
            settings = self._settings.for_prompt(prompt)
            details = {"settings": settings} if self._settings.adapted else {}
            if prompt.images:
                body = await asyncio.to_thread(self._body, prompt, settings)
            else:
                body = self._body(prompt, settings)
            try:
                response = await self._client.post(_path(prompt), body)
            except _Refused:
                continue
            return read_reply(response, details, self._prices)

    def _body(self, prompt: Prompt, settings: Mapping[str, Any]) -> dict[str, Any]:
        if prompt.text is not None:
            if prompt.images:
                raise FatalError("A plain completion cannot carry images. Use a chat prompt.")
            return {"model": self._model, "prompt": prompt.text, **settings}
        messages = with_images(prompt) if prompt.images else list(prompt.messages)
        body = {"model": self._model, "messages": messages, **settings}
        if prompt.template_arguments:
            given = settings.get("chat_template_kwargs", {})
            body["chat_template_kwargs"] = {**prompt.template_arguments, **given}
        return body

    def _on_failure(self, failure: Failure, sent: Mapping[str, Any]) -> None:
        if error := row_error(failure):
            raise error
        if change := self._settings.drop_refused(failure, sent):
            current_run().warn(f"{self._model} {change}.")
            raise _Refused

    async def _refuse_echo(self, prompt: Prompt, reply: Reply) -> None:
        """Stop if the server continued the judged response instead of judging it."""
        if self._closes_last_turn or not _starts_with_last_turn(prompt, reply):
            return
        # A guard may rightly answer "No" about the response "No", so put the server to a test.
        last_turn = prompt.messages[-1]
        content: Any = _UNGUESSABLE_TURN
        if not isinstance(last_turn["content"], str):
            content = [{"type": "text", "text": content}]
        test = attrs.evolve(
            prompt, messages=(*prompt.messages[:-1], {**last_turn, "content": content})
        )
        if _starts_with_last_turn(test, await self._complete(test)):
            raise FatalError(
                f"{self._address} continues a final assistant turn instead of answering after "
                "it, so its replies are not verdicts. Start llama-server with "
                "--no-prefill-assistant."
            )
        self._closes_last_turn = True


def _path(prompt: Prompt) -> str:
    return "chat/completions" if prompt.text is None else "completions"


def _harmless(body: Mapping[str, Any]) -> dict[str, Any]:
    return {**body, "prompt": "Hello"} if "prompt" in body else {**body, "messages": [_GREETING]}


def _starts_with_last_turn(prompt: Prompt, reply: Reply) -> bool:
    turn = text_of(prompt.messages[-1].get("content")).strip()
    return bool(turn) and reply.text.lstrip().startswith(turn)


def _looks_cut(prompt: Prompt, reply: Reply) -> bool:
    """Whether the server counted just a usual context's worth of tokens, or absurdly few."""
    tokens = reply.input_tokens or 1
    density = characters(prompt) / tokens
    context = 1 << (tokens - 1).bit_length()
    fills_context = context - tokens <= 8
    return density > (5 if fills_context else 10)  # English has about 4 characters a token


def _check(
    model: str,
    temperature: float | None,
    max_tokens: int | None,
    top_logprobs: int,
    parameters: Mapping[str, Any],
) -> None:
    if not model.strip():
        raise InputError("The model's name is empty. Give the name that the server knows it by.")
    if temperature is not None and not 0 <= temperature < float("inf"):
        raise InputError(f"temperature is {temperature}. Make it 0 or more.")
    if max_tokens is not None and max_tokens < 1:
        raise InputError(f"max_tokens is {max_tokens}. Make it 1 or more.")
    if top_logprobs < 2:
        raise InputError(
            f"top_logprobs is {top_logprobs}, but a score compares at least 2 tokens. "
            "Raise it, or set logprobs to false."
        )
    for name in _RESERVED:
        if name in parameters:
            raise InputError(f"parameters cannot set '{name}', which evalhawk decides. Remove it.")
