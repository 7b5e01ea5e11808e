"""Opens the sources that a configuration names, and reads their rows."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from evalhawk_kernel import Criterion, EvalhawkError, Example, InputError, PluginError, TraceSource
from evalhawk_sdk import current_run, redact
from evalhawk_sdk.internal.records.rows import as_example

from .._config import Config, as_list
from .._results.workspace import Workspace
from .._wiring.catalogue import PluginCatalogue, full_name, split_spec
from .._wiring.options import named_parameters
from .panel import distinct

_MOST_LISTED = 20


@attrs.frozen(kw_only=True)
class Source:
    name: str
    origin: str  # how messages name it
    reader: TraceSource
    criteria: Sequence[Criterion]
    described: Any  # as the run's record shows it
    has_ids: bool | None = None  # None leaves it to the rows
    stopped_on_width: bool = False  # the number of its rows depended on their verdicts

    def examples(self) -> Iterator[Example]:
        """Yield the good rows, then report all the bad ones together."""
        faults: list[str] = []
        try:
            for number, row in enumerate(self.reader.read(), 1):
                try:
                    yield row if type(row) is Example else as_example(row, self.criteria)
                except InputError as error:
                    faults.append(f"  row {number}: {error}")
        except EvalhawkError:
            raise
        except Exception as error:
            cause = redact(f"{type(error).__name__}: {error}")
            raise PluginError(f"Reading {self.origin} failed ({cause}).") from error
        if faults:
            listed = "\n".join(faults[:_MOST_LISTED])
            raise InputError(f"{self.origin} has {len(faults)} bad row(s):\n{listed}")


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
            criteria=criteria,
            described={"run": run.name, "name": dataset},
            has_ids=sheet.has_ids,
            stopped_on_width=run._record.stopped_on_width,
        )
        for dataset, sheet in {sheet.dataset: sheet for sheet in run.sheets}.items()
    ]


def _specs(data: Any) -> list[Any]:
    """Tell a list of datasets from one dataset's rows."""
    if hasattr(data, "to_dict") and hasattr(data, "columns"):  # a pandas DataFrame
        return [_Rows(data.to_dict("records"))]
    if isinstance(data, list | tuple):
        return [_Rows(data)] if data and _is_row(data[0]) else list(data)
    if isinstance(data, Iterable) and not isinstance(data, str | Mapping):
        return [data if hasattr(data, "read") else _Rows(data)]
    return as_list(data)


def _is_row(item: Any) -> bool:
    if not isinstance(item, Mapping):
        return isinstance(item, Example)
    return "input" in item or "messages" in item or not {"path", "type"} & set(item)


def _open(
    spec: Any, config: Config, catalogue: PluginCatalogue, criteria: Sequence[Criterion]
) -> Source:
    name, origin, shared = "", "", config.data_options
    if isinstance(spec, str | os.PathLike):
        spec = {"path": spec}
    if isinstance(spec, Mapping):
        spec = {**spec, **shared}
        name = str(spec.pop("name", ""))
        if "path" in spec:
            spec["path"] = _located(str(spec["path"]), catalogue.folder)
            if "type" not in spec:
                spec["type"] = full_name(catalogue.for_location("source", spec["path"]))
        if config.target is not None and not {"positive", "negative"} & set(spec):
            # Labels cannot be about outputs that do not exist yet, so they stay a plain column.
            factory, _, _ = catalogue.factory("source", split_spec("source", spec)[0])
            if callable(factory) and "label_column" in named_parameters(factory):
                spec.setdefault("label_column", "")
        origin = redact(str(spec.get("path") or spec.get("type")))
    elif unused := sorted(set(shared) - {"skip_bad_rows"}):
        raise InputError(
            f"Rows passed from Python take no {unused[0]}. Give them the keys 'input', 'output' "
            "and 'label', or pass a file."
        )
    reader = catalogue.build("source", spec)
    usual = Path(origin).stem if isinstance(spec, Mapping) and "path" in spec else "data"
    name = name or str(getattr(reader, "name", "") or usual)
    described = spec if isinstance(spec, Mapping) else "rows from Python"
    origin = origin or "The data"
    return Source(name=name, origin=origin, reader=reader, criteria=criteria, described=described)


def _located(location: str, folder: Path) -> str:
    """Start a path at the configuration's folder. A URL or a benchmark's name stays as it is."""
    if re.match(r"[A-Za-z][\w+.-]+:", location):
        return location
    path = folder / Path(location).expanduser()
    return str(path) if os.path.exists(path) or path.suffix else location  # noqa: PTH110
