"""The Python API."""

import asyncio
import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from evalhawk_kernel import AnyJudge, Example
from evalhawk_sdk.internal.calling.context import running

from ._config import make_config, merged, open_config
from ._config.keywords import keyword_settings
from ._notices import Notices
from ._results.summaries import BrokenRunError, Summary
from ._running.pipeline import Request, Runner, run_pipeline
from ._running.pipeline import dry_run as forecast_of
from ._running.screening import screened_sources
from ._running.threads import is_in_event_loop, on_another_loop, without_blocking
from ._wiring.catalogue import PluginCatalogue


def evaluate(data: Any = None, judges: Any = None, **settings: Any) -> Summary:
    """Judge the data and return the results. Calling it again finishes a run that stopped.

    `data` is a path, a source, a list of those, or an iterable of rows. `judges` is a list of
    judges, names or specs, or a mapping of them by name. Each key of a configuration file is a
    keyword here, as are the file source's options and `quiet`. It works inside a running event
    loop.

    Raises `BrokenRunError`, which holds the `summary`, when more rows are errors than `max_errors`
    allows, and `FatalError` when the run cannot go on. Either way its finished rows are kept.
    """
    return _run_and_wait(None, {"data": data, "judges": judges, **settings}, "evaluate()")


async def evaluate_async(data: Any = None, judges: Any = None, **settings: Any) -> Summary:
    """Do as `evaluate` does, calling async judges on the running event loop."""
    keywords = {"data": data, "judges": judges, **settings}
    return await without_blocking(partial(_run, None, keywords, "evaluate_async()"))


def run_config(path: str | os.PathLike[str], **settings: Any) -> Summary:
    """Do as `evaluate` does with a YAML file's settings, which keywords override as flags do."""
    return _run_and_wait(Path(path), settings, str(path))


def dry_run(
    data: Any = None,
    judges: Any = None,
    *,
    config: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Return what `run --dry-run --json` prints: the first request, the calls and the cost.

    It takes the arguments of `evaluate`, over those of a YAML file if `config` names one. Nothing
    is called or stored.
    """
    given = {key: value for key, value in (("data", data), ("judges", judges)) if value is not None}
    file = None if config is None else Path(config)
    with _request(file, given | settings, str(config or "dry_run()")) as request:
        return forecast_of(request)


def read_data(data: Any, **settings: Any) -> list[Example]:
    """Return the rows as a run would read them, which is what the `data` command shows.

    It takes `criteria` and the data options of `evaluate`.
    """
    with _request(None, {"data": data, **settings}, "read_data()") as asked, running(asked.notices):
        config = make_config(asked.settings, asked.catalogue, asked.origin)
        return [row for _, rows in screened_sources(config, asked.catalogue) for row in rows]


def build_judge(type: str, **options: Any) -> AnyJudge:
    """Return an installed judge, as `{type: ..., option: ...}` would name it in YAML."""
    return PluginCatalogue().build("judge", {"type": type, **options})


def _run_and_wait(file: Path | None, keywords: Mapping[str, Any], origin: str) -> Summary:
    work = partial(_run, file, keywords, origin)
    return on_another_loop(work) if is_in_event_loop() else work(asyncio.run)


@contextmanager
def _request(file: Path | None, keywords: Mapping[str, Any], origin: str) -> Iterator[Request]:
    catalogue, keywords = PluginCatalogue(), dict(keywords)
    notices = Notices(catalogue.plugins, quiet=keywords.pop("quiet", False))
    with open_config(file) as in_file, closing(catalogue.projects):
        settings = merged(in_file, keyword_settings(keywords, catalogue))
        yield Request(settings, origin, catalogue, notices)


def _run(file: Path | None, keywords: Mapping[str, Any], origin: str, run_async: Runner) -> Summary:
    with _request(file, keywords, origin) as request, run_pipeline(request, run_async) as outcome:
        if outcome.failure:
            raise outcome.failure
        summary = outcome.summary()
    for warning in (warning for result in summary.results for warning in result.warnings):
        request.notices.warn(warning)
    if summary.problem:
        raise BrokenRunError(summary)
    return summary
