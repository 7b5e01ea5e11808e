"""The Python API."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from evalhawk_kernel import AnyJudge

from ._config import merged, open_config
from ._config.keywords import keyword_settings
from ._notices import Notices
from ._results.summaries import Summary
from ._running.pipeline import Request, Runner, run_pipeline
from ._running.threads import is_in_event_loop, on_another_loop, without_blocking
from ._wiring.catalogue import PluginCatalogue


def evaluate(data: Any = None, judges: Any = None, **settings: Any) -> Summary:
    """Judge the data and return the results. Calling it again finishes a run that stopped.

    `data` is a path, a source, a list of those, or an iterable of rows. `judges` is a list of
    judges, names or specs, or a mapping of them by name. Each key of a configuration file is a
    keyword here, as are the file source's options and `quiet`. It works inside a running event
    loop.

    Raises `FatalError` when the run cannot go on; its finished rows are kept.
    """
    return _run_and_wait(None, {"data": data, "judges": judges, **settings}, "evaluate()")


async def evaluate_async(data: Any = None, judges: Any = None, **settings: Any) -> Summary:
    """Do as `evaluate` does, calling async judges on the running event loop."""
    keywords = {"data": data, "judges": judges, **settings}
    return await without_blocking(partial(_run, None, keywords, "evaluate_async()"))


def run_config(path: str | os.PathLike[str], **settings: Any) -> Summary:
    """Do as `evaluate` does with a YAML file's settings, which keywords override as flags do."""
    return _run_and_wait(Path(path), settings, str(path))


def build_judge(type: str, **options: Any) -> AnyJudge:
    """Return an installed judge, as `{type: ..., option: ...}` would name it in YAML."""
    return PluginCatalogue().build("judge", {"type": type, **options})


def _run_and_wait(file: Path | None, keywords: Mapping[str, Any], origin: str) -> Summary:
    work = partial(_run, file, keywords, origin)
    return on_another_loop(work) if is_in_event_loop() else work(asyncio.run)


def _run(file: Path | None, keywords: Mapping[str, Any], origin: str, run_async: Runner) -> Summary:
    catalogue, keywords = PluginCatalogue(), dict(keywords)
    notices = Notices(catalogue.plugins, quiet=keywords.pop("quiet", False))
    with open_config(file) as in_file, closing(catalogue.projects):
        settings = merged(in_file, keyword_settings(keywords, catalogue))
        with run_pipeline(Request(settings, origin, catalogue, notices), run_async) as outcome:
            if outcome.failure:
                raise outcome.failure
            summary = outcome.summary()
    for warning in (*(w for result in summary.results for w in result.warnings), summary.problem):
        if warning:
            notices.warn(warning)
    return summary
