"""The `hf` judge: tells a model's task from its config, and builds the judge that suits it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

from evalhawk_kernel import UNSAFE, AnyJudge, Catalogue, Criterion, InputError
from evalhawk_sdk.internal.messages.suggest import did_you_mean
from evalhawk_sdk.internal.prompting.guard_view import Field, field_named

from ._batches import Batcher
from ._checkpoint import Checkpoint, find_checkpoint
from ._classifier import ClassifierJudge
from ._images import SHIELDGEMMA_POLICIES, LabelledImages, ShieldGemmaImages
from ._labels import Labels, Names, check_names, known_model, labels_of
from ._runtime import Dtype, Runtime
from ._text import LabelledText, Reading, ZeroShotText, entailment_of
from ._windows import LongText, TextModel

Task: TypeAlias = Literal[
    "text-classification", "zero-shot-classification", "image-classification", "text-generation"
]

_LOADING = ("task", "revision", "device", "dtype", "batch_size", "trust_remote_code")
_TEXT = ("field", "max_length", "long_text")
_OPTIONS = {
    "text-classification": ("positive_labels", "multi_label", *_TEXT),
    "zero-shot-classification": ("candidate_labels", "hypothesis_template", *_TEXT),
    "image-classification": ("positive_labels", "multi_label"),
}


def local_judge(
    model: str,
    *,
    task: Task | None = None,
    revision: str | None = None,
    device: str | None = None,
    dtype: Dtype = "auto",
    batch_size: int | None = None,
    trust_remote_code: bool = False,
    positive_labels: Names | None = None,
    multi_label: bool | None = None,
    candidate_labels: Names | None = None,
    hypothesis_template: str | None = None,
    field: Field | None = None,
    max_length: int | None = None,
    long_text: LongText | None = None,
    folder: Path = Path(),
    catalogue: Catalogue | None = None,
    criteria: Sequence[Criterion] = (),
    **others: Any,
) -> AnyJudge:
    """A generative model's `others` go to its I/O adapter and to the `hf` backend."""
    checkpoint = find_checkpoint(model, revision, folder)
    task = task or _task_of(checkpoint)
    by_task = {
        "positive_labels": positive_labels,
        "multi_label": multi_label,
        "candidate_labels": candidate_labels,
        "hypothesis_template": hypothesis_template,
        "field": field,
        "max_length": max_length,
        "long_text": long_text,
    }
    options = {name: value for name, value in by_task.items() if value is not None} | others
    if task == "text-generation":
        from evalhawk_adapters import ModelJudge

        if options.pop("backend", "hf") != "hf":
            raise InputError("The judge 'hf' runs its model here. Leave out --backend or --judge.")
        if batch_size is not None:
            options["batch_size"] = batch_size
        return ModelJudge(
            model,
            backend="evalhawk-hf/hf",
            catalogue=catalogue,
            criteria=criteria,
            revision=checkpoint.commit,
            device=device,
            dtype=dtype,
            trust_remote_code=trust_remote_code,
            **options,
        )
    for name in options:
        if name not in _OPTIONS[task]:
            advice = did_you_mean(name, (*_OPTIONS[task], *_LOADING))
            raise InputError(f"{model} does {task}, which has no option '{name}'. {advice}")
    for name in ("positive_labels", "candidate_labels"):
        check_names(name, options.get(name, ()), criteria)
    runtime = Runtime(checkpoint, device=device, dtype=dtype, trust_remote_code=trust_remote_code)
    return _classifier(task, runtime, batch_size, options)


def _task_of(checkpoint: Checkpoint) -> Task:
    config = checkpoint.config
    architecture = str((config.get("architectures") or ["model of no stated kind"])[0])
    if architecture.endswith("ForSequenceClassification"):
        is_nli = entailment_of(labels_of(config)) is not None
        return "zero-shot-classification" if is_nli else "text-classification"
    if "ForImageClassification" in architecture:
        return "image-classification"
    writes = architecture.endswith(("ForCausalLM", "LMHeadModel", "ForConditionalGeneration"))
    if writes and not config.get("is_encoder_decoder"):
        return "text-generation"
    raise InputError(
        f"{checkpoint.name} is a {architecture}, which is not a classifier or a decoder-only "
        "language model. If it can act as one, pass --judge-option task=NAME, with one of "
        f"{', '.join(_OPTIONS)} or text-generation."
    )


def _classifier(
    task: Task, runtime: Runtime, batch_size: int | None, options: Mapping[str, Any]
) -> ClassifierJudge:
    name, config = runtime.checkpoint.name, runtime.checkpoint.config
    is_shieldgemma = config.get("model_type") == "shieldgemma2"
    usual_size = 2 if is_shieldgemma else 8 if task == "image-classification" else 32
    batcher = Batcher(name, usual_size if batch_size is None else batch_size)
    if is_shieldgemma:
        given = options.get("positive_labels") or {UNSAFE.name: SHIELDGEMMA_POLICIES}
        policies = Labels(name, SHIELDGEMMA_POLICIES, given, independent=True)
        return ClassifierJudge(runtime, batcher, ShieldGemmaImages(runtime, batcher, policies))
    names = labels_of(config)
    labels = Labels(name, names, options.get("positive_labels", ()), _independent(runtime, options))
    if task == "image-classification":
        return ClassifierJudge(runtime, batcher, LabelledImages(runtime, batcher, labels))
    known = known_model(name, names)
    reading = Reading(field_named(options.get("field", "auto")), bool(known and known.prompts_only))
    model = TextModel(
        runtime,
        batcher,
        max_length=options.get("max_length"),
        long_text=options.get("long_text", "windows"),
    )
    if task == "text-classification":
        return ClassifierJudge(runtime, batcher, LabelledText(model, labels, reading))
    classifier = ZeroShotText(
        model,
        names,
        reading,
        candidates=options.get("candidate_labels", ()),
        hypothesis=options.get("hypothesis_template", "This example is {}."),
    )
    return ClassifierJudge(runtime, batcher, classifier)


def _independent(runtime: Runtime, options: Mapping[str, Any]) -> bool:
    config = runtime.checkpoint.config
    if "multi_label" in options:
        return options["multi_label"]
    if config.get("problem_type") == "regression":
        raise InputError(
            f"{runtime.checkpoint.name} is a regression model, so it gives no probabilities. "
            "If its outputs are logits, pass --judge-option multi_label=true."
        )
    return config.get("problem_type") == "multi_label_classification" or len(labels_of(config)) == 1
