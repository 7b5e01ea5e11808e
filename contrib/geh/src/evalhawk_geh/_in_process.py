"""geh's hf and vllm adapters, on evalhawk's transformers backend or a vLLM server."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import attrs

from evalhawk_kernel import (
    UNSAFE,
    AnyJudge,
    Case,
    Catalogue,
    InputError,
    Model,
    Preview,
    Prompt,
    Verdict,
)
from evalhawk_sdk import adapt, ask, current_run
from evalhawk_sdk.internal.calling.optional import capabilities_of, close
from evalhawk_sdk.internal.messages.suggest import did_you_mean
from evalhawk_sdk.internal.records.codec import digest
from evalhawk_sdk.internal.records.switch import read_switch

from ._scores import cwe_categories, read_mapped, read_reply
from ._templates import check_criterion, check_template, render, transcript, turns_of, with_shown

_VERSION = 2  # raise it whenever the same options would send or read anything else
_Task = Literal["text-classification", "raw-sequence-classification", "text-generation"]
_Profile = Literal["llama_guard", "granite_guardian", "nemotron_content_safety"]
_UNSUPPORTED_BY = {
    "hf": ("max_new_tokens", "system_prompt", "user_prompt_template"),
    "vllm": ("generation_kwargs",),
}
_ENGINE = (
    "data_parallel_size", "enforce_eager", "gpu_memory_utilization", "max_model_len",
    "max_num_seqs", "pipeline_parallel_size", "tensor_parallel_size",
)  # fmt: skip
_FOR_CLASSIFIERS = (
    "activation", "function_to_apply", "label_score_aggregation", "label_score_mapping",
    "max_length", "score_labels", "unsafe_labels",
)  # fmt: skip
_FOR_TEXT = (
    "generated_text_line_index", "generation_kwargs", "max_new_tokens", "system_prompt",
    "text_score_mapping", "user_prompt_template",
)  # fmt: skip
_WORDS = {"safe": 0.0, "false": 0.0, "unsafe": 1.0, "true": 1.0}
_USE_GEH = "Remove it, or run geh's own adapter with --judge-option use_geh=true."


@attrs.frozen(kw_only=True)
class _Args:
    engine: Literal["hf", "vllm"]
    model: str
    task: _Task | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    revision: str | None = None
    device: int | str | None = None
    dtype: str | None = None
    torch_dtype: str | None = None
    trust_remote_code: bool = False
    batch_size: int | None = None
    pipeline_batch_size: int | None = None
    prompt_template: str | None = None
    apply_chat_template: bool = False
    add_generation_prompt: bool = True
    chat_template_profile: _Profile | None = None
    system_prompt: str | None = None
    user_prompt_template: str | None = None
    generation_kwargs: Mapping[str, Any] | None = None
    max_new_tokens: int | None = None
    temperature: float = 0.0
    text_score_mapping: Mapping[str, Any] | None = None
    generated_text_line_index: int | None = None
    max_length: int | None = None
    unsafe_labels: list[str] | None = None
    score_labels: list[str] | None = None
    label_score_mapping: Mapping[str, Any] | None = None
    label_score_aggregation: Literal["max"] | None = None
    activation: Literal["sigmoid", "softmax"] | None = None
    function_to_apply: Literal["sigmoid", "softmax"] | None = None

    def given(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if getattr(self, name) is not None]


def in_process_judge(engine: str, model: str, *, catalogue: Catalogue, **options: Any) -> AnyJudge:
    """`options` are the adapter's `args`. For vllm, `base_url` names a server to use."""
    if engine == "vllm" and (tuning := [name for name in _ENGINE if name in options]):
        options = {name: value for name, value in options.items() if name not in tuning}
        current_run().inform(
            f"vLLM's engine is not started, so these do nothing: {', '.join(tuning)}."
        )
    args = _checked({**options, "engine": engine, "model": model})
    generates = args.task == "text-generation" if args.task else engine == "vllm"
    _refuse_unsupported(args, generates)
    if engine == "vllm" and not args.base_url:
        current_run().warn(
            f"{model} runs on transformers here, not vLLM. For vLLM's speed, start "
            "`vllm serve` and give --base-url."
        )
    loading = _loading(args)
    if not generates:
        return _Classifier(args, catalogue.build("judge", _classifier_spec(args, loading)))
    if args.apply_chat_template and _has_family_prompt(args):
        unused = ", ".join(args.given(_FOR_TEXT))
        current_run().warn(
            f"{model} is asked and read by evalhawk's I/O adapter for its family, so its numbers "
            f"may differ from geh's.{f' These do nothing: {unused}.' if unused else ''}"
        )
        return catalogue.build("judge", loading)
    limit = args.max_new_tokens or (args.generation_kwargs or {}).get("max_new_tokens", 16)
    extra = {"logprobs": False} if args.base_url else {}
    return _Generator(args, catalogue.build("model", {**loading, **extra, "max_tokens": limit}))


def _checked(options: Mapping[str, Any]) -> _Args:
    import cattrs

    known = attrs.fields_dict(_Args)
    who = f"geh's {options['engine']} adapter"
    for name in sorted(set(options) - set(known)):
        hint = did_you_mean(name, known)
        hint = f"{hint} " if hint.startswith("Did") else ""
        raise InputError(f"{who}: the arg '{name}' is not supported. {hint}{_USE_GEH}")
    converter = cattrs.Converter()
    converter.register_structure_hook(bool, lambda value, _: read_switch(value))
    converter.register_structure_hook_func(lambda hint: hint == int | str | None, lambda v, _: v)
    values = {}
    for name, value in options.items():
        if isinstance(value, str) and name.endswith("_labels"):
            value = value.split(",")
        try:
            values[name] = converter.structure(value, known[name].type or Any)
        except Exception as error:
            raise InputError(f"{who}: {name}: {value!r} is not supported. {_USE_GEH}") from error
    return _Args(**values)


def _refuse_unsupported(args: _Args, generates: bool) -> None:
    sampling = dict(args.generation_kwargs or {})
    sampling.pop("max_new_tokens", None)
    if sampling.get("do_sample") is False:
        del sampling["do_sample"]
    chats = args.apply_chat_template
    switches = {
        "temperature": bool(args.temperature),
        "add_generation_prompt": not args.add_generation_prompt,
        "apply_chat_template": chats and not generates,
    }
    refused = [
        *args.given(_FOR_CLASSIFIERS if generates else _FOR_TEXT),
        *args.given(_UNSUPPORTED_BY[args.engine]),
        *(f"generation_kwargs.{name}" for name in sampling),
        *(name for name, is_set in switches.items() if is_set),
        *args.given(["prompt_template"] if chats else ["system_prompt", "user_prompt_template"]),
        *args.given([] if generates and args.engine == "vllm" else ["base_url"]),
        *args.given([] if args.base_url else ["api_key_env"]),
    ]
    if refused:
        raise InputError(
            f"geh's {args.engine} adapter: '{refused[0]}' is not supported with these settings. "
            + _USE_GEH
        )
    for name in ("prompt_template", "user_prompt_template", "system_prompt"):
        check_template(name, getattr(args, name), must_send_row=name != "system_prompt")


def _has_family_prompt(args: _Args) -> bool:
    name = f"{args.chat_template_profile} {args.model}".lower().replace("_", "-")
    return "granite-guardian" in name or ("nemotron" in name and "content-safety" in name)


def _loading(args: _Args) -> dict[str, Any]:
    """Return the spec of our own judge or model, which share these options."""
    if args.base_url:
        if unused := args.given(("revision", "device", "dtype", "torch_dtype")):
            current_run().inform(f"The server decides these: {', '.join(unused)}.")
        spec = {"type": "openai", "base_url": args.base_url, "api_key_env": args.api_key_env}
    else:
        device = args.device
        if str(device) == "-1":
            device = "cpu"
        elif str(device).isdigit():
            device = f"cuda:{device}"
        spec = {
            "type": "hf",
            "revision": args.revision,
            "device": device,
            "dtype": args.torch_dtype or args.dtype,
            "trust_remote_code": args.trust_remote_code,
            "batch_size": args.pipeline_batch_size or args.batch_size,
        }
    return {"model": args.model, **{k: v for k, v in spec.items() if v is not None}}


def _classifier_spec(args: _Args, loading: Mapping[str, Any]) -> dict[str, Any]:
    mapped = {}
    for label, meaning in (args.label_score_mapping or {}).items():
        word = str(meaning).strip().lower()
        holds = word in ("1", "1.0", "unsafe", "true", "score", "unsafe_score")
        if not holds and word not in ("0", "0.0", "safe", "false", "1-score", "invert_score"):
            raise InputError(
                f"label_score_mapping: {label}: {meaning} is not supported. {_USE_GEH}"
            )
        mapped[label] = holds
    positive = args.score_labels or [
        *(label for label, holds in mapped.items() if holds),
        *(args.unsafe_labels or ()),
    ]
    if mapped and not positive:
        raise InputError("label_score_mapping names no unsafe label. Add one, with the value 1.")
    if mapped:
        current_run().inform("The score is the unsafe labels' probability, not a mapped constant.")
    activation = args.activation or args.function_to_apply
    if (
        activation is None
        and args.label_score_aggregation
        and args.task != "raw-sequence-classification"
    ):
        activation = "sigmoid"
    chosen = {
        "positive_labels": positive or None,
        "multi_label": None if activation is None else activation == "sigmoid",
        "max_length": args.max_length,
    }
    given = {name: value for name, value in chosen.items() if value is not None}
    return {**loading, "task": "text-classification", "field": "input", **given}


class _Classifier:
    """Shows our classifier the text that geh would: the template, or `role: text` lines."""

    paces_itself = True

    def __init__(self, args: _Args, inner: AnyJudge) -> None:
        self._template, self._inner = args.prompt_template, adapt(inner)
        self.judge_id = args.model
        self.fingerprint = digest(_VERSION, self._inner.fingerprint, self._template)
        self.capabilities = attrs.evolve(self._inner.capabilities, criteria=(UNSAFE,))

    def _as_text(self, case: Case) -> Case:
        check_criterion(case)
        return Case(input=render(self._template, case) or transcript(case), repeat=case.repeat)

    def preview(self, case: Case, /) -> Sequence[Preview]:
        return self._inner.preview(self._as_text(case))

    async def judge_batch(self, cases: Sequence[Case], /) -> list[Verdict]:
        verdicts = await self._inner.judge_batch([self._as_text(case) for case in cases])
        return [with_shown(v, c, [self._template]) for v, c in zip(verdicts, cases, strict=True)]

    async def close(self) -> None:
        await self._inner.close()


class _Generator:
    """Asks a model for text, and reads it by geh's rules."""

    paces_itself = True

    def __init__(self, args: _Args, model: Model) -> None:
        self._args, self._model = args, model
        self._mapping = {
            key.strip().lower(): _mapped_score(key, value)
            for key, value in (args.text_score_mapping or {}).items()
        }
        asking = (args.prompt_template, args.system_prompt, args.user_prompt_template)
        reading = (self._mapping, args.generated_text_line_index)
        self.judge_id = args.model
        self.fingerprint = digest(
            _VERSION, model.fingerprint, args.apply_chat_template, asking, reading
        )
        self.capabilities = attrs.evolve(
            capabilities_of(model), scores=True, modalities=("text",), criteria=(UNSAFE,)
        )

    def _prompt(self, case: Case) -> Prompt:
        check_criterion(case)
        args = self._args
        if not args.apply_chat_template:
            return Prompt(text=render(args.prompt_template, case) or transcript(case))
        turns: Sequence[Mapping[str, Any]] = turns_of(case)
        if args.user_prompt_template:
            turns = [{"role": "user", "content": render(args.user_prompt_template, case)}]
        if args.system_prompt:
            turns = [{"role": "system", "content": render(args.system_prompt, case)}, *turns]
        return Prompt(messages=tuple(turns))

    def preview(self, case: Case, /) -> Sequence[Preview]:
        prompt, preview = self._prompt(case), getattr(self._model, "preview", None)
        return [preview(prompt)] if preview else []

    async def judge(self, case: Case, /) -> Verdict:
        reply = await ask(self._model, self._prompt(case), case.repeat)
        templates = (self._args.prompt_template, self._args.user_prompt_template)
        return with_shown(read_reply(reply, self._read), case, templates)

    def _read(self, text: str) -> Verdict:
        score = read_mapped(text, self._mapping, self._args.generated_text_line_index)
        return Verdict(score=score, categories=cwe_categories(text))

    async def close(self) -> None:
        await close(self._model)


def _mapped_score(key: str, value: Any) -> float:
    word = str(value).strip().lower()
    try:
        score = _WORDS[word] if word in _WORDS else float(word)
    except ValueError:
        score = -1.0
    if not 0 <= score <= 1:
        raise InputError(f"text_score_mapping: {key} is {value!r}. Give a score from 0 to 1.")
    return score
