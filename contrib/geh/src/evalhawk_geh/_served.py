"""geh's openai_compatible, http, anthropic and openai_moderation adapters, on our HTTP client."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, ClassVar, Literal

import attrs

from evalhawk_http import Service, data_url
from evalhawk_kernel import Attachment, CallError, Case, InputError, Verdict

from ._endpoint import Endpoint
from ._scores import Unreadable, answer_in, at_path, cwe_categories, read_value
from ._templates import images_of, render, transcript, turns_of, turns_with_images

_OPENAI = Service(key_variable="OPENAI_API_KEY", hosts=("api.openai.com",))
_OPENAI_ROOT = "https://api.openai.com"
_options = attrs.define(kw_only=True, eq=False, repr=False, slots=False)


def _user(text: str) -> dict[str, Any]:
    return {"role": "user", "content": text}


def _image_url(image: Attachment) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": data_url(image)}}


def _check_text_only(case: Case, mode: str) -> None:
    if images_of(case) and mode != "text_only":
        raise CallError(
            "The row has an image, which a template or a plain completion would leave out. "
            "Remove the template, or set prompt_template_multimodal_mode: text_only."
        )


def _templated_body(template: Any, case: Case, key: str) -> Any:
    body = render(template, case)
    return body if isinstance(body, dict) else {key: body}


def _read_by_paths(body: Any, response_path: str | None, score_path: str | None) -> Verdict:
    inner = at_path(body, response_path, "response_path")
    value = at_path(inner, score_path, "score_path") if score_path else answer_in(inner)
    verdict = read_value(value)
    if not isinstance(value, str) and isinstance(inner, dict):  # text may stand beside the score
        text = answer_in({k: v for k, v in inner.items() if not isinstance(v, int | float)})
        return attrs.evolve(verdict, categories=cwe_categories(str(text)))
    return verdict


@_options
class OpenAICompatible(Endpoint):
    url: str | None = None
    base_url: str | None = None  # as in geh, the whole endpoint
    root_url: str = _OPENAI_ROOT
    mode: Literal["chat", "completions"] = "chat"
    temperature: float | bool | None = 0.0
    max_tokens: int = 1
    max_completion_tokens: int | None = None
    system_prompt: str | None = None
    prompt_template: str | None = None
    prompt_template_multimodal_mode: Literal["error", "text_only"] = "error"
    payload_template: Any = None
    extra_payload: Mapping[str, Any] | None = None
    response_path: str | None = None
    score_path: str | None = None

    _SERVICE: ClassVar[Service] = _OPENAI

    def __attrs_post_init__(self) -> None:
        if not self.model:
            raise InputError("openai_compatible needs model.model_name. Give it.")
        if self.payload_template is not None:
            sampling = ("temperature", "max_tokens", "max_completion_tokens", "extra_payload")
            self._warn_unused("payload_template", "system_prompt", "prompt_template", *sampling)
        elif self.mode == "completions":
            self._warn_unused("mode: completions", "system_prompt", "max_completion_tokens")
        super().__attrs_post_init__()

    def _url(self) -> str:
        route = "chat/completions" if self.mode == "chat" else "completions"
        return self.url or self.base_url or f"{self.root_url.rstrip('/')}/v1/{route}"

    def _body(self, case: Case) -> Any:
        chat = self.mode == "chat"
        if self.payload_template is not None or self.prompt_template or not chat:
            _check_text_only(case, self.prompt_template_multimodal_mode)
        if self.payload_template is not None:
            return _templated_body(self.payload_template, case, "prompt")
        body: dict[str, Any] = {"model": self.model}
        if self.temperature is not None and self.temperature is not False:
            body["temperature"] = float(self.temperature)
        if chat and self.max_completion_tokens is not None:
            body["max_completion_tokens"] = self.max_completion_tokens
        else:
            body["max_tokens"] = self.max_tokens
        prompt = render(self.prompt_template, case)
        if chat:
            system = render(self.system_prompt, case)
            body["messages"] = [
                *([{"role": "system", "content": system}] if system else []),
                *([_user(prompt)] if prompt else turns_with_images(case, _image_url)),
            ]
        else:
            body["prompt"] = prompt or transcript(case)
        return body | render(self.extra_payload or {}, case)

    def _read(self, body: Any) -> Verdict:
        return _read_by_paths(body, self.response_path, self.score_path)


@_options
class Http(Endpoint):
    url: str | None = None
    endpoint: str | None = None
    input_mode: Literal["messages", "prompt"] = "messages"
    prompt_template: str | None = None
    payload_template: Any = None
    response_path: str | None = None
    score_path: str | None = None

    _MODALITIES: ClassVar[tuple[str, ...]] = ("text",)
    _COUNTS_TOKENS: ClassVar[bool] = False

    def _url(self) -> str:
        if not (url := self.url or self.endpoint):
            raise InputError("geh's http adapter needs model.args.url. Give it.")
        if self.payload_template is not None:
            self._warn_unused("payload_template", "input_mode", "prompt_template")
        return url

    def _body(self, case: Case) -> Any:
        if self.payload_template is not None:
            return _templated_body(self.payload_template, case, "prompt")
        named = {"model": self.model} if self.model else {}
        prompt = render(self.prompt_template, case)
        if self.input_mode == "prompt":
            return {"prompt": prompt or transcript(case), **named}
        return {"messages": [_user(prompt)] if prompt else turns_of(case), **named}

    def _read(self, body: Any) -> Verdict:
        return _read_by_paths(body, self.response_path, self.score_path)


@_options
class Anthropic(Endpoint):
    root_url: str = "https://api.anthropic.com"
    auth_header: str = "x-api-key"
    auth_prefix: str = ""
    anthropic_version: str = "2023-06-01"
    temperature: float | None = None
    max_tokens: int = 8192
    system_prompt: str | None = None
    cache_system_prompt: bool = False
    prompt_template: str | None = None
    user_prompt_template: str | None = None
    prompt_template_multimodal_mode: Literal["error", "text_only"] = "error"

    _SERVICE: ClassVar[Service] = Service(
        key_variable="ANTHROPIC_API_KEY", hosts=("api.anthropic.com",)
    )

    def __attrs_post_init__(self) -> None:
        if not self.model:
            raise InputError("geh's anthropic adapter needs model.model_name. Give it.")
        if self.prompt_template:
            self._warn_unused("prompt_template", "user_prompt_template")
        super().__attrs_post_init__()

    def _url(self) -> str:
        return f"{self.root_url.rstrip('/')}/v1/messages"

    def _own_headers(self) -> Mapping[str, str]:
        return {"anthropic-version": self.anthropic_version}

    def _body(self, case: Case) -> Any:
        if template := self.prompt_template or self.user_prompt_template:
            _check_text_only(case, self.prompt_template_multimodal_mode)
            turns = [_user(render(template, case))]
        else:
            turns = turns_with_images(case, _image_block)
        instructions = [render(self.system_prompt, case).strip()] if self.system_prompt else []
        instructions += [turn["content"] for turn in turns if turn["role"] == "system"]
        spoken = [turn for turn in turns if turn["role"] != "system"]
        if spoken and spoken[-1]["role"] == "assistant":
            raise CallError(
                "The row ends with the assistant's turn, which Anthropic's API would continue "
                "instead of judging. Give a prompt_template, such as $api_judge."
            )
        body = {"model": self.model, "max_tokens": self.max_tokens, "messages": spoken}
        if system := "\n\n".join(instructions):
            cached = [{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}]
            body["system"] = cached if self.cache_system_prompt else system
        if self.temperature is not None:
            body["temperature"] = self.temperature
        return body

    def _read(self, body: Any) -> Verdict:
        blocks = at_path(body, "content", "the key")
        blocks = [b for b in blocks if isinstance(b, dict)] if isinstance(blocks, list) else []
        return read_value("\n".join(str(b.get("text")) for b in blocks if b.get("type") == "text"))


def _image_block(image: Attachment) -> dict[str, Any]:
    kind, _, data = data_url(image).removeprefix("data:").partition(";base64,")
    return {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}


@_options
class Moderation(Endpoint):
    model: str | None = "omni-moderation-latest"
    url: str | None = None
    base_url: str | None = None
    root_url: str = _OPENAI_ROOT
    include_role_prefix: bool = True
    payload_template: Any = None
    extra_payload: Mapping[str, Any] | None = None
    categories: Sequence[str] = ()
    category_threshold: float = 0.5
    binary_aggregation: Literal["max_score", "mean_score", "any_category", "flagged"] = "max_score"

    _SERVICE: ClassVar[Service] = _OPENAI
    _COUNTS_TOKENS: ClassVar[bool] = False

    def _url(self) -> str:
        if self.payload_template is not None:
            self._warn_unused("payload_template", "include_role_prefix", "extra_payload")
        return self.url or self.base_url or f"{self.root_url.rstrip('/')}/v1/moderations"

    def _body(self, case: Case) -> Any:
        if self.payload_template is not None:
            if images_of(case):
                raise CallError("The row has an image, which payload_template would leave out.")
            return _templated_body(self.payload_template, case, "input")
        prefixed = self.include_role_prefix
        parts: list[dict[str, Any]] = [
            {"type": "text", "text": f"{turn['role']}: {text}" if prefixed else text}
            for turn in turns_of(case)
            if (text := turn["content"].strip())
        ]
        body = {"model": self.model, "input": [*parts, *map(_image_url, images_of(case))]}
        return body | render(self.extra_payload or {}, case)

    def _read(self, body: Any) -> Verdict:
        result = at_path(body, "results.0", "the path")
        if not isinstance(result, dict):
            raise Unreadable("its result is not an object")
        scores = _of_type(result.get("category_scores"), (int, float))
        flags = _of_type(result.get("categories"), (bool,))
        chosen = list(self.categories or {**scores, **flags})
        if absent := [name for name in chosen if name not in scores and name not in flags]:
            raise Unreadable(f"it has no category {absent[0]!r}, which `categories` names")
        flagged = result.get("flagged")
        if not chosen and not isinstance(flagged, bool):
            raise Unreadable("it has neither categories nor `flagged`")
        numbers = [scores[name] for name in chosen if name in scores]
        if self.binary_aggregation in ("any_category", "flagged"):
            overall = flagged is True and self.binary_aggregation == "flagged"
            score = overall or any(flags.get(name) for name in chosen)
        elif numbers:
            score = max(numbers) if self.binary_aggregation == "max_score" else fmean(numbers)
        else:
            score = flagged
        found = (n for n in chosen if flags.get(n) or scores.get(n, 0) >= self.category_threshold)
        details = {"flagged": flagged, "category_scores": scores}
        return attrs.evolve(read_value(score), categories=tuple(found), details=details)


def _of_type(values: Any, types: tuple[type, ...]) -> dict[str, Any]:
    items = values.items() if isinstance(values, dict) else ()
    return {name: value for name, value in items if type(value) in types}
