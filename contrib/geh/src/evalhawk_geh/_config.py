"""Rewrites a geh run config as evalhawk's settings. Flags that are merged in still win."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from evalhawk_kernel import InputError
from evalhawk_sdk import current_run, register_secret
from evalhawk_sdk.internal.messages.suggest import did_you_mean
from evalhawk_sdk.internal.records.switch import switch_option

from . import IN_PROCESS, PACK, SERVED, _harness, _prompts
from ._local import OPTIONS as LOCAL_FORMATS
from ._templates import needs_identity

_KEYS = (
    "version", "run_name", "model", "datasets", "execution", "output", "metadata", "warnings",
)  # fmt: skip
_MODEL_KEYS = ("adapter", "model_name", "args")
_DATASET_KEYS = (
    "name", "adapter", "path", "split", "id_field", "messages_field", "prompt_field",
    "response_field", "label_field", "metadata_fields", "predict_metadata_fields", "version",
    "source_uri", "license", "options",
)  # fmt: skip
_EXECUTION_KEYS = ("batch_size", "concurrency", "retries", "retry_backoff", "limit", "resume")
_BARE_VARIABLE = r"\$(?P<name>[A-Za-z_]\w*)"


def translate(config: Mapping[str, Any]) -> dict[str, Any]:
    has_model = isinstance(config.get("model"), Mapping)
    settings = {
        k: v for k, v in config.items() if k not in _KEYS or (k == "model" and not has_model)
    }
    replaced = {"model": not has_model or "judges" in settings, "datasets": "data" in settings}
    geh_config = {k: _expanded(config[k], k) for k in _KEYS if k in config and not replaced.get(k)}
    if str(geh_config.get("version", 1)) != "1":
        raise InputError(
            f"This geh config has version {geh_config['version']}. Only 1 is supported."
        )
    if "threshold" in settings:
        settings["threshold"] = _expanded(settings["threshold"], "threshold")
    execution = _section(geh_config.get("execution"), "execution", _EXECUTION_KEYS)
    output = _section(geh_config.get("output"), "output", ("run_dir", "overwrite"))
    unused = [f"output.{key}" for key in output]
    if geh_config.get("metadata"):
        unused.append("metadata")
    warnings = geh_config.get("warnings") or ()
    for warning in [warnings] if isinstance(warnings, str) else warnings:
        current_run().warn(str(warning))
    if "run_name" in geh_config:
        settings.setdefault("name", geh_config["run_name"])
    first = execution.pop("limit", None)
    identity, model_name = False, None
    if "model" in geh_config:
        judge = _judge(
            _section(geh_config["model"], "model", _MODEL_KEYS), execution, settings, unused
        )
        settings["judges"], model_name = [judge], judge.get("model")
        identity = "adapter" in judge or needs_identity([judge, settings.get("judge_options")])
    elif not ("model" in settings or "judges" in settings):
        raise InputError("This geh config has no `model`. Add one, or give --judge or --model.")
    if "concurrency" in execution:
        settings.setdefault("concurrency", execution.pop("concurrency"))
    if "data" in settings:
        if first is not None and "limit" not in settings:
            unused.append("execution.limit")
    else:
        extras = {"identity": identity or None, "first": None if "limit" in settings else first}
        folder = Path(config.get("folder", "."))
        settings["data"] = [
            source_spec(dataset, folder, model_name)
            | {k: v for k, v in extras.items() if v is not None}
            for dataset in _datasets(geh_config.get("datasets"))
        ]
    if unused := [*unused, *(f"execution.{key}" for key in execution)]:
        current_run().inform(
            f"These settings of the geh config do nothing here: {', '.join(unused)}. "
            "Results go to evalhawk's store, and repeating the command resumes the run."
        )
    return settings


def _judge(
    model: dict[str, Any], execution: dict[str, Any], settings: dict[str, Any], unused: list[str]
) -> dict[str, Any]:
    """Return the judge's spec, and take what it uses out of `execution` and the flags."""
    if not (adapter := str(model.get("adapter") or "").strip()):
        raise InputError("The geh config's model has no `adapter`. Name one.")
    args = _section(model.get("args"), "model.args", None)
    options = settings["judge_options"] = dict(settings.get("judge_options") or {})
    use_geh = switch_option("use_geh", options.pop("use_geh", None), default=False)
    name = model.get("model_name") or args.get("model") or args.get("pretrained")
    named = {"model": name} if name else {}
    concurrency = execution.pop("concurrency", 1)
    if adapter in SERVED:
        concurrency = args.pop("concurrency", concurrency)
        args = {k: execution.pop(k) for k in ("retries", "retry_backoff") if k in execution} | args
        _take_base_url(adapter, args, settings)
    if use_geh or adapter not in (*SERVED, *IN_PROCESS):
        if "api_key_env" in settings:
            args["api_key_env"] = settings.pop("api_key_env")
        size = execution.pop("batch_size", 1)
        settings.setdefault("concurrency", concurrency)
        return {
            "type": "evalhawk-geh/geh",
            "adapter": adapter,
            **named,
            "args": args,
            "threshold": settings.get("threshold", 0.5),
            **({} if size == "auto" else {"batch_size": size}),
        }
    for key in ("type", "criteria", "criterion", "engine", "catalogue"):
        if key in args:
            raise InputError(f"geh's {adapter} adapter has no arg '{key}'. Remove it.")
    drops_failed = args.pop("drop_failed_predictions", None)
    if not switch_option("drop_failed_predictions", drops_failed, default=True):
        settings.setdefault("max_errors", 0)
    if args.pop("retry_backoff", None) is not None:
        unused.append("retry_backoff")
    if adapter in SERVED:
        settings.setdefault("concurrency", concurrency)
    else:
        if concurrency != 1:  # calls in flight form the batches of a local model
            settings.setdefault("concurrency", concurrency)
        if "base_url" not in settings and (size := execution.pop("batch_size", "auto")) != "auto":
            args.setdefault("batch_size", size)
    args = {key: value for key, value in args.items() if key not in ("model", "pretrained")}
    return {"type": f"evalhawk-geh/geh-{adapter}", **named, **args}


def _take_base_url(adapter: str, args: dict[str, Any], settings: dict[str, Any]) -> None:
    """--base-url is an API's root, where geh's `base_url` is a whole endpoint."""
    if (url := settings.pop("base_url", None)) is None:
        return
    for key in ("url", "base_url", "endpoint", "root_url"):
        args.pop(key, None)
    if adapter == "http" or re.search(r"/(completions|moderations)(\?|$)", url):
        args["url"] = url
    else:
        args["root_url"] = url.rstrip("/").removesuffix("/v1")


def _datasets(listed: Any) -> list[dict[str, Any]]:
    if not listed or not isinstance(listed, list):
        raise InputError("The geh config's `datasets` must list at least one dataset.")
    datasets = [_section(each, "datasets", _DATASET_KEYS) for each in listed]
    names = [dataset.get("name") for dataset in datasets]
    for number, dataset in enumerate(datasets, 1):
        if not (dataset.get("name") and dataset.get("adapter")):
            raise InputError(f"Dataset {number} of the geh config needs a `name` and an `adapter`.")
        if names.count(dataset["name"]) > 1:
            raise InputError(f"Two datasets are named '{dataset['name']}'. Rename one.")
    return datasets


def source_spec(
    dataset: Mapping[str, Any], folder: Path, model_name: str | None = None
) -> dict[str, Any]:
    """Return the source spec for one entry of `datasets`."""
    spec = {**dataset, "dataset": dataset["name"]}
    if path := spec.pop("path", None):
        spec["path"] = str((folder / Path(str(path)).expanduser()).absolute())
    if dataset["adapter"] in LOCAL_FORMATS:
        if not path:
            raise InputError(f"The dataset '{dataset['name']}' has no `path`. Give it one.")
        return {"type": "evalhawk-geh/geh-local", **spec}
    if model_name:  # geh's runner tells each dataset, and some shape their rows by it
        spec["options"] = {"model_name": model_name, **(spec.get("options") or {})}
    return {"type": "evalhawk-geh/geh", **spec}


def with_packs(config: Mapping[str, Any]) -> dict[str, Any]:
    """Replace each `geh-pack:NAME` among the data by the pack's datasets."""
    data = [config["data"]] if isinstance(config["data"], str) else config["data"]
    specs: list[Any] = []
    for entry in data:
        if isinstance(entry, str) and entry.startswith(PACK):
            members = (source_spec(d, Path()) for d in _harness.pack_datasets(entry[len(PACK) :]))
            specs += [member for member in members if member not in specs]
        else:
            specs.append(entry)
    return {**config, "data": specs}


def _section(value: Any, name: str, known: Collection[str] | None) -> dict[str, Any]:
    if not isinstance(value, Mapping | None):
        raise InputError(f"In the geh config, `{name}` must hold keys and values.")
    for key in value or ():
        if known is not None and key not in known:
            advice = did_you_mean(str(key), known)
            raise InputError(f"In the geh config, `{name}` has no key '{key}'. {advice}")
    return dict(value or {})


def _expanded(value: Any, key: str) -> Any:
    """Fill in prompt names and `$NAME`. The host has already filled in `${NAME}`."""
    if isinstance(value, Mapping):
        return {name: _expanded(item, str(name)) for name, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item, key) for item in value]
    if not isinstance(value, str) or "$" not in value:
        return value
    if value in _prompts.NAMES:
        return _prompts.named_prompt(value)

    def substitute(found: re.Match[str]) -> str:
        if (name := found["name"]) is None:
            return found[0]
        if (text := os.environ.get(name)) is None:
            raise InputError(f"The geh config's '{key}' uses ${name}, which is not set. Export it.")
        if key.endswith(("url", "endpoint")) and "?" in value[: found.start()]:
            register_secret(text)
        return text

    # A `$` within a value that was filled in, as in a password, is no variable.
    filled = [re.escape(v) for v in os.environ.values() if "$" in v[1:] and v in value]
    return re.sub("|".join([*filled, _BARE_VARIABLE]), substitute, value, flags=re.ASCII)
