"""What geh's four served adapters share: a key, one JSON request a row, and a stored reply."""

import asyncio
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import attrs

from evalhawk_http import Address, Client, Prices, Service
from evalhawk_http.internal.billing import Meter, usage_fields
from evalhawk_http.internal.replies import Finish, finish_of, model_of
from evalhawk_kernel import (
    UNSAFE,
    CallError,
    Capabilities,
    Case,
    InputError,
    Preview,
    Prompt,
    Reply,
    Verdict,
)
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.calling.ask import reply_once
from evalhawk_sdk.internal.messages.secrets import is_secret_parameter
from evalhawk_sdk.internal.records.codec import digest

from ._predictions import token_counts
from ._scores import read_reply
from ._templates import check_criterion, check_template, images_of, with_shown

_VERSION = 2  # raise it whenever the same options would send or read anything else
_KEY = "the key"  # a temporary header name, which `auth_header` then replaces
_CONNECTION_OPTIONS = frozenset({
    "api_key", "api_key_env", "auth_header", "auth_prefix", "base_url", "endpoint", "headers",
    "input_price", "output_price", "require_api_key", "retries", "root_url", "timeout", "url",
})  # fmt: skip
_ROW_TEMPLATES = ("prompt_template", "user_prompt_template", "payload_template")


@attrs.define(kw_only=True, eq=False, repr=False, slots=False)
class Endpoint:
    """A subclass says where to call, what to send and how to read. Options are geh's `args`."""

    model: str | None = None
    headers: Mapping[str, str] | None = None
    api_key: str | None = None
    api_key_env: str | None = None
    auth_header: str = "Authorization"
    auth_prefix: str = "Bearer"
    require_api_key: bool | None = None
    input_price: float | None = None
    output_price: float | None = None
    timeout: float = 30.0
    retries: int = 8

    paces_itself: ClassVar[bool] = True
    _SERVICE: ClassVar[Service] = Service()
    _MODALITIES: ClassVar[tuple[str, ...]] = ("text", "image")
    _COUNTS_TOKENS: ClassVar[bool] = True

    def _url(self) -> str:
        raise NotImplementedError

    def _body(self, case: Case) -> Any:
        raise NotImplementedError

    def _read(self, body: Any) -> Verdict:
        raise NotImplementedError

    def _own_headers(self) -> Mapping[str, str]:
        return {}

    def __attrs_post_init__(self) -> None:
        options = attrs.asdict(self, recurse=False)
        for name in (*_ROW_TEMPLATES, "system_prompt", "extra_payload"):
            check_template(name, options.get(name), must_send_row=name in _ROW_TEMPLATES)
        self._templates = [options.get(name) for name in _ROW_TEMPLATES]
        self._address = Address(self._url())
        self._prices = Prices(self._address, self.model or "", self.input_price, self.output_price)
        self._connect()
        shaping = {key: value for key, value in options.items() if key not in _CONNECTION_OPTIONS}
        self.judge_id: str = self.model or "http"
        self.fingerprint: str = digest(_VERSION, type(self).__name__, self._server, shaping)
        self.capabilities: Capabilities = Capabilities(
            scores=True,
            modalities=self._MODALITIES,
            categories=True,
            tokens=self._COUNTS_TOKENS,
            cost=self._prices.known,
            criteria=(UNSAFE,),
            servers=(self._address.server,),
        )

    def _connect(self) -> None:
        key, variable = self.api_key, self.api_key_env
        if key and variable:
            key, variable = (None, variable) if os.environ.get(variable) else (key, None)
        given = {name.lower(): value for name, value in (self.headers or {}).items()}
        if self.auth_header.lower() in given:
            key = variable = None
        elif self.require_api_key and not (key or variable):
            variable = self._SERVICE.key_variable or None
        service = attrs.evolve(self._SERVICE, header=_KEY)
        found = service.credentials(self._address, key, variable, given)
        headers, secrets = {**self._own_headers(), **found.headers}, list(found.secrets)
        if token := headers.pop(_KEY, None):
            headers.setdefault(self.auth_header.lower(), f"{self.auth_prefix} {token}".strip())
            secrets.append(token)
        self._credentials = found
        self._client = Client(
            self._address,
            headers=headers,
            secrets=secrets,
            timeout=self.timeout,
            retries=self.retries,
            harmless=self._probe_body,
            key_remedy=found.remedy,
            meter=Meter(self._prices, lambda body, at: at.charge(*token_counts(body.get("usage")))),
        )
        # A header may choose the model, so it counts unless it is a credential.
        routing_headers = {
            name: value
            for name, value in headers.items()
            if name != self.auth_header.lower() and not is_secret_parameter(name)
        }
        self._server = digest("geh endpoint", str(self._address), routing_headers)

    def _probe_body(self, failed: Any) -> Any:
        try:
            return self._body(Case(input="Hello", metadata=self._latest_metadata))
        except CallError:
            return failed

    def _warn_unused(self, by: str, *names: str) -> None:
        """Say which options have no effect, since another takes their place."""
        fields = attrs.fields_dict(type(self))
        if given := [name for name in names if getattr(self, name) != fields[name].default]:
            current_run().warn(f"With {by}, {', '.join(given)} has no effect, here as in geh.")

    def preview(self, case: Case, /) -> Sequence[Preview]:
        check_criterion(case)
        try:
            body = self._body(case)
        except CallError as error:
            raise InputError(str(error)) from error
        request = {"url": str(self._address), "body": body}
        if not self._COUNTS_TOKENS:
            return [Preview(request=request)]
        words = json.dumps(self._body(attrs.evolve(case, attachments=())))
        limit = body.get("max_tokens") or body.get("max_completion_tokens")
        prompt = Prompt(text=words, images=tuple(images_of(case)))
        return [self._prices.preview(request, prompt, limit if type(limit) is int else None)]

    async def judge(self, case: Case, /) -> Verdict:
        check_criterion(case)
        self._latest_metadata = case.metadata
        body = await asyncio.to_thread(self._body, case) if case.attachments else self._body(case)
        # The whole reply is stored under this key, so reading it by another path needs no call.
        key = digest(self._server, Prompt(text=json.dumps(body)), case.repeat)
        reply = await reply_once(key, lambda: self._post(body), source=self._server)
        verdict = read_reply(reply, lambda text: self._read(json.loads(text)))
        return with_shown(verdict, case, self._templates)

    async def _post(self, body: Any) -> Reply:
        if self.require_api_key is not False:
            self._credentials.require()
        response = await self._client.post("", body)
        fields = response.json if isinstance(response.json, dict) else {}
        return Reply(
            text=json.dumps(response.json, ensure_ascii=False),
            finish=_finish(fields),
            model=model_of(fields),
            latency=response.latency,
            **usage_fields(response.charge),
        )

    async def close(self) -> None:
        await self._client.close()


def _finish(fields: Mapping[str, Any]) -> Finish:
    choices = fields.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices else None
    reason = choice.get("finish_reason") if isinstance(choice, dict) else fields.get("stop_reason")
    return finish_of(reason, has_calls=True)  # the reply's path may lead into a call
