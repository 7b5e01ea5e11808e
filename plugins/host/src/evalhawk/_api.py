"""The Python API."""

import asyncio
import contextlib
import os
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from evalhawk_kernel import AnyJudge

from ._config import as_list, read_config_file
from ._results.summaries import Summary
from ._running.evaluation import Evaluation
from ._running.plan import Plan
from ._wiring.catalogue import PluginCatalogue

_COLUMN_OPTIONS = (
    *("input_column", "output_column", "label_column", "id_column", "group_column"),
    *("reference_column", "metadata_columns", "positive", "negative", "skip_bad_rows"),
)


def evaluate(data: Any = None, judges: Any = None, **settings: Any) -> Summary:
    """Judge the data and return the results. Calling it again resumes the run.

    `data` is a path, a source, a list of those, or an iterable of rows. `judges` is a list of
    judges, names or specs, or a mapping of them by name. Each key of a configuration file is a
    keyword here, as are the column options and `quiet`. It works inside a running event loop.

    Raises `FatalError` when the run cannot go on; its finished rows are kept.
    """
    return _evaluate({"data": data, "judges": judges, **settings}, "evaluate()")


async def evaluate_async(data: Any = None, judges: Any = None, **settings: Any) -> Summary:
    """Do as `evaluate` does, calling async judges on the running event loop."""
    return await _evaluate_async({"data": data, "judges": judges, **settings}, "evaluate_async()")


def run_config(path: str | os.PathLike[str], **settings: Any) -> Summary:
    """Do as `evaluate` does with a YAML file's settings, which the keywords override."""
    overrides = {key: value for key, value in settings.items() if value is not None}
    return _evaluate({**read_config_file(Path(path)), **overrides}, str(path))


def build_judge(type: str, **options: Any) -> AnyJudge:
    """Return an installed judge, as `{type: ..., option: ...}` would name it in YAML."""
    return PluginCatalogue().build("judge", {"type": type, **options})


def _prepare(settings: Mapping[str, Any], origin: str) -> Plan:
    settings = dict(settings)
    quiet = settings.pop("quiet", False)
    if "criterion" in settings:
        settings["criteria"] = settings.pop("criterion")
    if columns := {key: settings.pop(key) for key in _COLUMN_OPTIONS if key in settings}:
        settings["data_options"] = {**settings.get("data_options", {}), **columns}
    return Plan(settings, PluginCatalogue(), origin, quiet=quiet)


def _summary(plan: Plan, evaluation: Evaluation) -> Summary:
    objects = [m for m in as_list(plan.config.metrics) if not isinstance(m, str | Mapping)]
    summary = evaluation.run.summary(metrics=objects)
    for warning in (*(w for result in summary.results for w in result.warnings), summary.problem):
        if warning:
            plan.notices.warn(warning)
    return summary


def _evaluate(settings: Mapping[str, Any], origin: str) -> Summary:
    if _is_in_event_loop():
        return _on_another_loop(settings, origin)
    plan = _prepare(settings, origin)
    with plan.open_workspace() as workspace:
        evaluation = Evaluation(plan, workspace)
        asyncio.run(evaluation.execute())
        return _summary(plan, evaluation)


async def _evaluate_async(settings: Mapping[str, Any], origin: str) -> Summary:
    plan = await asyncio.to_thread(_prepare, settings, origin)
    with plan.open_workspace() as workspace:
        evaluation = await asyncio.to_thread(Evaluation, plan, workspace)
        await evaluation.execute()
        return await asyncio.to_thread(_summary, plan, evaluation)


def _is_in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _on_another_loop(settings: Mapping[str, Any], origin: str) -> Summary:
    """A notebook's loop is busy running this very call, so the run gets a thread of its own."""
    started: Future[asyncio.Task[Summary]] = Future()

    async def main() -> None:
        task = asyncio.create_task(_evaluate_async(settings, origin))
        started.set_result(task)
        await asyncio.wait([task])

    thread = threading.Thread(target=lambda: asyncio.run(main()), name="evalhawk-run")
    thread.start()
    task = started.result()
    try:
        thread.join()
    except KeyboardInterrupt:
        with contextlib.suppress(RuntimeError):  # it has just ended
            task.get_loop().call_soon_threadsafe(task.cancel)
        thread.join()
        raise
    return task.result()
