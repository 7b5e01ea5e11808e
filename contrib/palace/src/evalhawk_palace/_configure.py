"""Turns a run of tasklists into criteria, a target and judges. The user's own choices stand."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evalhawk_adapters import Adapter, resolve_adapter
from evalhawk_kernel import Catalogue, InputError
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.records.switch import switch_option

from ._finding import INFO, SOURCE
from ._grading import NEED_A_MODEL, plan_of
from ._labels import Label, as_criteria, read_labels
from ._settings import Settings
from ._tasklist import CLASSIFICATION, Tasklist

_GRADER = _METRIC = SOURCE  # the three components share their name
_CLASSIFIER = "evalhawk_palace._classifier:TaskClassifier"
_CONNECTION = ("base_url", "api_key_env", "backend")
_MOST_ITEM_MEANS = 40


def configure(
    config: Mapping[str, Any],
    data: Sequence[Any],
    folders: Mapping[int, Path],
    catalogue: Catalogue,
) -> dict[str, Any]:
    run = {key: value for key, value in config.items() if value is not None}
    specs = {
        position: {
            **(data[position] if isinstance(data[position], Mapping) else {}),
            "type": SOURCE,
            "path": str(folder.absolute()),
        }
        for position, folder in folders.items()
    }
    shared = run.get("data_options", {})
    tasklists = [
        Tasklist(folder, {**specs[position], **shared}.get("encoding"))
        for position, folder in folders.items()
    ]
    if len({each.task_type == CLASSIFICATION for each in tasklists}) > 1:
        raise InputError(
            "The model is the judge of a Classification tasklist, but is judged in the others. "
            "Run the two kinds separately."
        )
    if tasklists[0].task_type == CLASSIFICATION:
        options = _classify(run, tasklists, catalogue)
    else:
        allowed = any(_allows_code({**spec, **shared}) for spec in specs.values())
        options = _generate(run, tasklists, catalogue, allow_code=allowed)
    run["data"] = [{**options, **specs[n]} if n in specs else each for n, each in enumerate(data)]
    if "by" not in run and all(_has_groups(each) for each in tasklists):
        run["by"] = ["group"]
    if "concurrency" not in run and (usual := os.environ.get("PALACE_CONCURRENCY")):
        run["concurrency"] = usual
    return run


def _classify(
    run: dict[str, Any], tasklists: Sequence[Tasklist], catalogue: Catalogue
) -> dict[str, bool]:
    """Make the labels the criteria, and each model a judge. Return the source's options."""
    definitions = list(dict.fromkeys(d for each in tasklists for d in _definitions(each)))
    criteria = as_criteria(label for labels in definitions for label in labels)
    if isinstance(asked := run.get("criteria"), str | list | tuple):
        known = {each.name.casefold(): each for each in criteria}
        criteria = [known.get(c.casefold(), c) if type(c) is str else c for c in _listed(asked)]
    run["criteria"] = asked if isinstance(asked, Mapping) else criteria
    run["metrics"] = [*_listed(run.get("metrics")), _METRIC]
    varied = len(definitions) > 1
    models, own = _listed(run.get("model")), run.get("judge_options", {})
    if "judges" in run or not models:
        if varied and "judges" in run:
            current_run().warn(
                "Tasks define their own labels, but the judges that you named are asked the first "
                "definition of each. Give only --model to ask each task its own."
            )
        if len(models) == 1:
            options = Settings(catalogue).for_model(str(models[0]), {**_flags(run), **own})
            del options["model"]
            run["judge_options"] = options
        return {}
    settings, given = Settings(catalogue), {**_flags(run, take=True), **own}
    wrapper = {"type": _CLASSIFIER} if varied else {}
    run["judges"] = [{**wrapper, **settings.for_model(str(model), given)} for model in models]
    del run["model"]
    adapter = own.get("io_adapter", run.get("io_adapter"))
    sent = any(_adapter_sends_documents(str(model), adapter, catalogue) for model in models)
    return {"plans": varied, "send_documents": sent}


def _definitions(tasklist: Tasklist) -> list[tuple[Label, ...]]:
    """Return the sets of labels that its tasks have. The source reports a task's faulty one."""
    found: dict[tuple[Label, ...], None] = {}
    uses_shared = False
    for task in tasklist.tasks:
        own = task.fields.get("task_type_fields")
        if isinstance(own, Mapping) and "labels" in own:
            with contextlib.suppress(ValueError):
                found[read_labels(own)] = None
        else:
            uses_shared = True
    try:
        return [read_labels(tasklist.settings), *found] if uses_shared else list(found)
    except ValueError as error:
        raise InputError(f"{tasklist.folder / INFO}: {error}.") from None


def _generate(
    run: dict[str, Any], tasklists: Sequence[Tasklist], catalogue: Catalogue, *, allow_code: bool
) -> dict[str, bool]:
    """Make the model the target, and have its answers graded. Return the source's options."""
    models, own = _listed(run.pop("model", None)), dict(run.get("judge_options", {}))
    target_options = run.get("target_options", {})
    names_target = run.keys() & {"target", "targets", "target_matrix"}
    has_target = bool(names_target or {"model", "type"} & set(target_options))
    if not (models or has_target):
        if "judges" in run or own:
            raise InputError(f"{tasklists[0].name} needs answers to grade. Give --model NAME.")
        return {}
    if len(models) > 1:
        raise InputError(
            f"{tasklists[0].name} tests one model a run. Run it once for each, then use "
            "`evalhawk compare`."
        )
    settings, flags, sent = Settings(catalogue), _flags(run, take=True), True
    if has_target:  # --model and its server then mean the judge, as in any other run
        own = {**flags, **({"model": models[0]} if models else {}), **own}
        target = {}
    else:
        target = run["target"] = settings.for_model(str(models[0]), {**flags, **target_options})
        adapter = target_options.get("io_adapter", run.get("io_adapter"))
        sent = _adapter_sends_documents(str(models[0]), adapter, catalogue, target=True)
    for tasklist in tasklists:
        if tasklist.info.get("penalize_unsupported") is True:
            current_run().warn(
                f"{tasklist.name} sets penalize_unsupported. Tasks too long for the model are "
                "errors here: `worst` is the rate with every error counted as wrong."
            )
    if "judges" in run:
        if "model" in own:
            run["judge_options"] = settings.for_judge(str(own["model"]), own, target)
        return {"send_documents": sent, "plans": _names_grader(run["judges"])}
    run.pop("judge_options", None)
    name, spec = _grader(tasklists, own, settings, target)
    run["judges"] = {name: {"type": _GRADER, "allow_code": allow_code, **spec}}
    return {"send_documents": sent, "plans": True}


def _grader(
    tasklists: Sequence[Tasklist],
    own: Mapping[str, Any],
    settings: Settings,
    target: Mapping[str, Any],
) -> tuple[str, dict[str, Any]]:
    model_graded, items = "", set[str]()
    for tasklist in tasklists:
        for task in tasklist.tasks:
            with contextlib.suppress(ValueError):  # the source lists these
                plan = plan_of(tasklist, task)
                items.update(item["name"] for item in plan.get("items", ()))
                model_graded = tasklist.name if plan["kind"] in NEED_A_MODEL else model_graded
    if not model_graded:
        return "palace", {key: own[key] for key in own.keys() & {"allow_code", "verifier_seconds"}}
    if not (model := own.get("model") or settings.get("judge_model")):
        from ._grader import NO_JUDGE_MODEL

        raise InputError(NO_JUDGE_MODEL.format(model_graded))
    options = settings.for_judge(str(model), own, target)
    return str(model), {"item_means": len(items) <= _MOST_ITEM_MEANS, **options}


def _adapter_sends_documents(
    model: str, explicit: Any, catalogue: Catalogue, *, target: bool = False
) -> bool:
    """A document reaches a model only through an adapter that has a place for it."""
    found = resolve_adapter(model, catalogue, explicit=explicit)
    if not isinstance(found.adapter, Adapter) or (target and found.source == "bundled"):
        return False
    entry = str(found.adapter.entry)
    return any(slot in entry for slot in ("{document}", "{documents}", "{contexts}"))


def _flags(run: dict[str, Any], *, take: bool = False) -> dict[str, Any]:
    return {key: run.pop(key) if take else run[key] for key in _CONNECTION if key in run}


def _allows_code(options: Mapping[str, Any]) -> bool:
    return switch_option("allow_code", options.get("allow_code"), default=False)


def _names_grader(judges: Any) -> bool:
    if isinstance(judges, Mapping) and "type" not in judges:
        judges = [name if spec is None else spec for name, spec in judges.items()]
    names = (each.get("type") if isinstance(each, Mapping) else each for each in _listed(judges))
    return any(name in ("palace", _GRADER) for name in names)


def _has_groups(tasklist: Tasklist) -> bool:
    return any(task.fields.get("group") not in (None, "") for task in tasklist.tasks)


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]
