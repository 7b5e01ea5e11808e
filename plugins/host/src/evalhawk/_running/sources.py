"""Opens the sources that a configuration names, and reads their rows."""

import inspect
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from evalhawk_kernel import Criterion, EvalhawkError, Example, InputError, PluginError, TraceSource
from evalhawk_sdk import current_run, redact
from evalhawk_sdk.internal.records.rows.frames import is_frame
from evalhawk_sdk.internal.records.rows.python_rows import PythonRowReader

from .._config import Config, as_list
from .._results.workspace import Workspace
from .._wiring.catalogue import PluginCatalogue, full_name, split_spec
from .._wiring.options import OptionReader, named_parameters
from .panel import distinct

_ROW_OPTIONS = frozenset(attrs.fields_dict(PythonRowReader))


@attrs.frozen(kw_only=True)
class Source:
    name: str
    origin: str  # how messages name it
    reader: TraceSource
    row_reader: PythonRowReader  # makes examples of the mappings that `reader` yields
    described: Any  # as the run's record shows it
    has_ids: bool | None = None  # None leaves it to the rows
    stopped_on_width: bool = False  # the number of its rows depended on their verdicts

    def examples(self) -> Iterator[Example]:
        """Yield the good rows, then report all the bad ones together."""
        try:
            yield from self.row_reader.read(self.reader, self.origin)
        except EvalhawkError:
            raise
        except Exception as error:
            cause = redact(f"{type(error).__name__}: {error}")
            raise PluginError(f"Reading {self.origin} failed ({cause}).") from error


@attrs.frozen
class _Rows:
    rows: Iterable[Any]

    def read(self) -> Iterable[Any]:
        return self.rows


def open_sources(
    config: Config, catalogue: PluginCatalogue, criteria: Sequence[Criterion]
) -> list[Source]:
    catalogue = attrs.evolve(catalogue, supplied={"criteria": tuple(criteria)})
    sources = [_open(spec, config, catalogue, criteria) for spec in _specs(config.data)]
    if not sources:
        raise InputError("No data is named. Give --data FILE, or `data:` in the configuration.")
    names = distinct([source.name for source in sources])
    return [attrs.evolve(source, name=name) for source, name in zip(sources, names, strict=True)]


def stored_sources(workspace: Workspace, name: str, criteria: Sequence[Criterion]) -> list[Source]:
    """Return an earlier run's datasets, with the outputs that its target gave."""
    run = workspace.run(name)
    if any(sheet.awaits_outputs for sheet in run.sheets):
        raise InputError(f"The run '{run.name}' lacks outputs. Repeat its command to finish it.")
    current_run().inform(f"Reusing the rows and outputs of the run '{run.name}'.")
    return [
        Source(
            name=dataset,
            origin=f"The run '{run.name}'",
            reader=_Rows(row.example for row in sheet.rows()),
            row_reader=PythonRowReader(criteria=criteria),
            described={"run": run.name, "name": dataset},
            has_ids=sheet.has_ids,
            stopped_on_width=run._record.stopped_on_width,
        )
        for dataset, sheet in {sheet.dataset: sheet for sheet in run.sheets}.items()
    ]


def _specs(data: Any) -> list[Any]:
    """Tell a list of datasets from one dataset's rows."""
    if isinstance(data, list | tuple):
        return [data] if data and _is_row(data[0]) else list(data)
    return as_list(data)


def _is_row(item: Any) -> bool:
    if not isinstance(item, Mapping):
        return isinstance(item, Example)
    return "input" in item or "messages" in item or not {"path", "type"} & set(item)


def _open(
    spec: Any, config: Config, catalogue: PluginCatalogue, criteria: Sequence[Criterion]
) -> Source:
    name, origin, options = "", "The data", dict(config.data_options)
    described: Any = "rows from Python"
    if isinstance(spec, str | os.PathLike):
        spec = {"path": spec}
    if isinstance(spec, Mapping):
        described = spec = {**spec, **options}
        name = str(spec.pop("name", ""))
        if "path" in spec:
            spec["path"] = _located(str(spec["path"]), catalogue.folder)
            if "type" not in spec:
                spec["type"] = full_name(catalogue.for_location("source", spec["path"]))
        origin = redact(str(spec.get("path") or spec.get("type")))
        factory, _, _ = catalogue.factory("source", split_spec("source", spec)[0])
        taken = _row_options_of(factory)
        if (
            config.target is not None
            and callable(factory)
            and "label_column" in named_parameters(factory)
        ):
            _without_labels(spec)
        options = {key: spec[key] for key in spec if key in _ROW_OPTIONS - taken}
        reader = catalogue.build("source", {key: spec[key] for key in spec if key not in options})
    elif is_frame(spec) or (isinstance(spec, Iterable) and not hasattr(spec, "read")):
        reader = _Rows(spec)
    else:
        reader = catalogue.build("source", spec)
    if config.target is not None:
        _without_labels(options)
    arguments = OptionReader(owner=origin, folder=catalogue.folder).arguments(
        PythonRowReader, options, catalogue.supplied
    )
    usual = Path(origin).stem if isinstance(spec, Mapping) and "path" in spec else "data"
    return Source(
        name=name or str(getattr(reader, "name", "") or usual),
        origin=origin,
        reader=reader,
        row_reader=PythonRowReader(**arguments),
        described=described,
    )


def _row_options_of(factory: Any) -> frozenset[str]:
    """Return the row options that a source applies itself. The row reader applies the others."""
    parameters = inspect.signature(factory).parameters if callable(factory) else {}
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return _ROW_OPTIONS
    return _ROW_OPTIONS.intersection(parameters)


def _without_labels(options: dict[str, Any]) -> None:
    """Labels cannot be about outputs that do not exist yet, so they stay a plain column."""
    if not {"positive", "negative"} & set(options):
        options.setdefault("label_column", "")


def _located(location: str, folder: Path) -> str:
    """Start a path at the configuration's folder. A URL or a benchmark's name stays as it is."""
    if re.match(r"[A-Za-z][\w+.-]+:", location):
        return location
    path = folder / Path(location).expanduser()
    return str(path) if os.path.exists(path) or path.suffix else location  # noqa: PTH110
