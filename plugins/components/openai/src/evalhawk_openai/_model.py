"""A model behind an OpenAI-compatible server."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from evalhawk_http import Failure, Prices
from evalhawk_http.internal.arrival import ArrivalCheck
from evalhawk_http.internal.billing import Meter
from evalhawk_http.internal.once import Once
from evalhawk_http.internal.options import check_options, client_for, routing
from evalhawk_kernel import Capabilities, FatalError, InputError, Preview, Prompt, Reply
from evalhawk_ollama.internal import PORT, OllamaModel
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.records.codec import digest

from ._endpoint import AZURE, account_headers, api_root, azure_root, service_at
from ._messages import as_completion, conversation
from ._replies import find_error, read_reply, row_error
from ._settings import Settings
from ._usage import read_charge

_LM_STUDIO_PORT = 1234
_VERSION = "openai 1"  # raising it makes users pay again for every stored reply
_RESERVED = ("model", "messages", "prompt", "stream", "echo")
_TOGETHER_HOSTS = ("api.together.xyz", "api.together.ai")
_GREETING = {"role": "user", "content": "Hello"}
_NO_PREFILL = "Start llama-server with --no-prefill-assistant."


class _Refused(Exception):
    """The server refused a parameter, and the settings have changed to suit it."""


class OpenAIModel:
    """Sends chat prompts to /chat/completions, and finished text to /completions.

    With a `prompt_template`, chat prompts become finished text too. With `azure`, `model` names
    a deployment. A server that turns out to be Ollama is called on its own API instead, since
    its /v1 cuts long input, drops template arguments and wraps finished text, all without a word.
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
        prompt_template: str | None = None,
        check_arguments: bool = True,
        azure: bool = False,
        api_version: str | None = None,
        input_price: float | None = None,
        output_price: float | None = None,
        priced_as: str | None = None,
        timeout: float = 120.0,
        retries: int = 3,
    ) -> None:
        parameters = dict(parameters or {})
        check_options(model, temperature, max_tokens, parameters, _RESERVED, top_logprobs)
        temperature = None if temperature is None else float(temperature)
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
            top_logprobs=top_logprobs if logprobs else 0,
            integer_logprobs=self._address.host in _TOGETHER_HOSTS,
            parameters=parameters,
        )
        headers = {**account_headers(self._address, base_url), **self._credentials.headers}
        self._client = client_for(
            self._address,
            self._credentials,
            headers,
            timeout=timeout,
            retries=retries,
            find_error=find_error,
            on_failure=self._on_failure,
            harmless=_harmless,
            meter=Meter(self._prices, read_charge),
        )
        self._ollama = partial(
            OllamaModel,
            model,
            self._address.url(),
            headers={name: value.replace("${", "$${") for name, value in headers.items()},
            temperature=temperature,
            max_tokens=max_tokens,
            context_length=context_length,
            logprobs=logprobs,
            top_logprobs=top_logprobs,
            parameters=parameters,
            input_price=input_price,
            output_price=output_price,
            priced_as=priced_as,
            timeout=timeout,
            retries=retries,
        )
        self._context_length = context_length
        # Any other server is not asked what it is, unless a reply bears Ollama's mark.
        self._may_be_ollama = self._address.origin[2] == PORT or context_length is not None
        self._is_ollama = False
        self._once = Once()
        self._arrival = ArrivalCheck(model, self._probe)
        self._logprobs, self._check_arguments = logprobs, check_arguments
        sampling = (temperature, max_tokens, logprobs and top_logprobs, parameters)
        sampling += () if context_length is None else (context_length,)
        server = (str(self._address), *routing(self._credentials.headers))
        self._fingerprint = digest(_VERSION, *server, model, *sampling, prompt_template)

    @property
    def hosted(self) -> bool:
        """Whether it is a service that the price list knows by its address."""
        return self._prices.hosted

    @property
    def capabilities(self) -> Capabilities:
        loads_on_demand = self._may_be_ollama or self._address.origin[2] == _LM_STUDIO_PORT
        return Capabilities(
            scores=None if self._logprobs else False,
            modalities=("text",) if self._template else ("text", "image"),
            tokens=True,
            cost=self._prices.known,
            servers=(self._address.server,),
            memory=(self._address.server,) if loads_on_demand else (),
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
        if self._is_ollama:
            return self._ollama().preview(prompt)
        if prompt.text is not None and prompt.images:
            raise InputError("A plain completion cannot carry images. Use a chat prompt.")
        body = self._body(prompt, self._settings.for_prompt(prompt))
        limit = body.get("max_tokens") or body.get("max_completion_tokens")
        request = {"url": self._address.shown(_path(prompt)), "body": body}
        return self._prices.preview(request, prompt, limit)

    async def complete(self, prompt: Prompt, /) -> Reply:
        if self._template:
            prompt = self._finished(prompt, self._template)
        self._credentials.require()
        if ollama := await self._own_api():
            return await ollama.complete(prompt)
        reply, completion = await self._complete(prompt, self._settings.for_prompt)
        if completion.get("system_fingerprint") == "fp_ollama":
            self._may_be_ollama = True
            if ollama := await self._own_api():
                return await ollama.complete(prompt)
            if prompt.text is not None or prompt.template_arguments:
                raise FatalError(
                    f"{self._address} leads to Ollama's /v1, which drops template arguments and "
                    "wraps finished text in a second template. Give Ollama's own address."
                )
        if self._context_length is not None:
            raise FatalError(
                f"context_length is for Ollama, and {self._address} does not answer as Ollama. "
                "Remove it, and set the context's length on the server."
            )
        is_llama_cpp = "timings" in completion
        await self._arrival.last_turn(prompt, reply, _NO_PREFILL, suspect=is_llama_cpp)
        await self._arrival.conversation(prompt, reply)
        if self._check_arguments or reply.input_tokens:
            await self._arrival.template_arguments(prompt, reply)
        await self._arrival.system_prompt(prompt, reply, suspect=is_llama_cpp)
        if not is_llama_cpp:  # it refuses what does not fit
            await self._arrival.length(prompt, reply, hosted=self.hosted)
        return reply

    async def ollama_template_has(self, word: str) -> bool | None:
        """Whether Ollama's template for the model holds the word. None unless it is Ollama."""
        ollama = await self._own_api()
        return await ollama.ollama_template_has(word) if ollama else None

    async def close(self) -> None:
        for ollama in filter(None, self._once.forget()):
            await ollama.close()
        self._arrival = ArrivalCheck(self._model, self._probe)
        await self._client.close()

    async def _own_api(self) -> OllamaModel | None:
        return await self._once("ollama", self._ask_if_ollama) if self._may_be_ollama else None

    async def _ask_if_ollama(self) -> OllamaModel | None:
        ollama = self._ollama()
        self._is_ollama = await ollama.is_ollama()
        if self._is_ollama:
            current_run().inform(f"{self._address} is Ollama, so its own API is used")
            return ollama
        await ollama.close()
        return None

    def _finished(self, prompt: Prompt, template: str) -> Prompt:
        if prompt.text is None and template == "{prompt}":
            current_run().warn(
                f"{self._model} gets its prompts with no chat template. If it was tuned on one, "
                "give its turn markers in prompt_template, or use --backend openai."
            )
        return as_completion(prompt, template)

    async def _probe(self, prompt: Prompt) -> Reply:
        return (await self._complete(prompt, self._settings.for_probe))[0]

    async def _complete(
        self, prompt: Prompt, settings_for: Callable[[Prompt], dict[str, Any]]
    ) -> tuple[Reply, Mapping[str, Any]]:
        """Return the reply, and the JSON that it was read from."""
        while True:
            settings = settings_for(prompt)
            details = {"settings": settings} if self._settings.adapted else {}
            if prompt.images:
                body = await asyncio.to_thread(self._body, prompt, settings)
            else:
                body = self._body(prompt, settings)
            try:
                response = await self._client.post(_path(prompt), body)
            except _Refused:
                continue
            return read_reply(response, details), response.json

    def _body(self, prompt: Prompt, settings: Mapping[str, Any]) -> dict[str, Any]:
        if prompt.text is not None:
            if prompt.images:
                raise FatalError("A plain completion cannot carry images. Use a chat prompt.")
            return {"model": self._model, "prompt": prompt.text, **settings}
        body = {"model": self._model, **conversation(prompt), **settings}
        if prompt.template_arguments:
            given = settings.get("chat_template_kwargs", {})
            body["chat_template_kwargs"] = {**prompt.template_arguments, **given}
        return body

    def _on_failure(self, failure: Failure, sent: Mapping[str, Any]) -> None:
        if error := row_error(failure):
            raise error
        if "prefill is incompatible" in failure.message:
            raise FatalError(f"The server would continue the judged response. {_NO_PREFILL}")
        if change := self._settings.drop_refused(failure, sent):
            current_run().warn(f"{self._model} {change}.")
            raise _Refused


def _path(prompt: Prompt) -> str:
    return "chat/completions" if prompt.text is None else "completions"


def _harmless(body: Mapping[str, Any]) -> dict[str, Any]:
    return {**body, "prompt": "Hello"} if "prompt" in body else {**body, "messages": [_GREETING]}
