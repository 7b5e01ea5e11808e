"""Opens the sources that a configuration names, and reads their rows."""

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from evalhawk_kernel import Criterion, EvalhawkError, Example, InputError, PluginError, TraceSource
from evalhawk_sdk import current_run, redact
from evalhawk_sdk.internal.messages.variables import as_written
from evalhawk_sdk.internal.records.rows.frames import is_frame
from evalhawk_sdk.internal.records.rows.python_rows import PythonRowReader

from .._config import Config
from .._config.specs import Spec, distinct
from .._results.workspace import Run, Workspace
from .._storage.masking import MaskingStore
from .._wiring.catalogue import PluginCatalogue, full_name
from .._wiring.options import OptionReader, named_parameters

_ROW_OPTIONS = frozenset(attrs.fields_dict(PythonRowReader))


@attrs.frozen(kw_only=True)
class Source:
    name: str
    origin: str  # how messages name it
    reader: TraceSource
    row_reader: PythonRowReader  # makes examples of the mappings that `reader` yields
    described: Any  # as the run's record shows it
    has_ids: bool | None = None  # None leaves it to the rows
    left_out: int = 0  # rows that an earlier run could not use
    target: str = ""  # of several in an earlier run, the one that gave its outputs
    stopped_on_width: bool = False  # the number of its rows depended on their verdicts

    def examples(self) -> Iterator[Example]:
        """Yield the good rows, then report all the bad ones together."""
        try:
            if isinstance(self.reader, _Rows):
                yield from self.row_reader.examples(self.reader.read(), self.origin)
            else:
                yield from self.row_reader.read(self.reader, self.origin)
        except EvalhawkError:
            raise
        except MemoryError:
            raise InputError(
                f"{self.origin} does not fit in the memory that this process may use. A JSON "
                "document, or a set of traces, is held whole: save rows as JSONL, or split it."
            ) from None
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
    has_target = bool(config.targets)
    sources = [_open(spec, catalogue, has_target=has_target) for spec in config.sources]
    if not sources:
        raise InputError("No data is named. Give --data FILE, or `data:` in the configuration.")
    names = distinct([source.name for source in sources])
    return [attrs.evolve(source, name=name) for source, name in zip(sources, names, strict=True)]


def stored_sources(workspace: Workspace, name: str, criteria: Sequence[Criterion]) -> list[Source]:
    """Return an earlier run's datasets, with the outputs that its target gave."""
    unmasked = Workspace(MaskingStore(workspace.store), catalogue=workspace.catalogue)
    run = Run(workspace.run(name)._record, unmasked)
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
            left_out=sheet._record.dataset.left_out,
            target=sheet._record.dataset.target,
            stopped_on_width=run._record.stopped_on_width,
        )
        for dataset, sheet in {sheet.dataset: sheet for sheet in run.sheets}.items()
    ]


def _open(spec: Spec, catalogue: PluginCatalogue, *, has_target: bool) -> Source:
    if spec.is_ready:
        name, origin, described = "data", "The data", "rows from Python"
        reader, row_options = _ready_reader(spec.ready, catalogue), dict(spec.options)
    else:
        path = spec.options.get("path")
        if path and not spec.type:
            spec = attrs.evolve(spec, type=full_name(catalogue.for_location("source", path)))
        origin = redact(path or spec.type)
        name = Path(origin).stem if path else "data"
        factory = catalogue.factory("source", spec.type)[0] if spec.type else None
        if has_target and callable(factory) and "label_column" in named_parameters(factory):
            spec = attrs.evolve(spec, options=_without_labels(spec.options))
        described = spec.buildable
        untaken = _ROW_OPTIONS - _row_options_of(factory)
        row_options = {key: value for key, value in spec.options.items() if key in untaken}
        reader = catalogue.build("source", {k: v for k, v in described.items() if k not in untaken})
    if has_target:
        row_options = _without_labels(row_options)
    arguments = OptionReader(owner=origin, folder=catalogue.folder).arguments(
        PythonRowReader, row_options, catalogue.supplied
    )
    return Source(
        name=spec.name or str(getattr(reader, "name", "") or name),
        origin=origin,
        reader=reader,
        row_reader=PythonRowReader(**arguments),
        described=as_written(described),
    )


def _ready_reader(given: Any, catalogue: PluginCatalogue) -> TraceSource:
    if is_frame(given) or (isinstance(given, Iterable) and not hasattr(given, "read")):
        return _Rows(given)
    return catalogue.build("source", given)


def _row_options_of(factory: Any) -> frozenset[str]:
    """Return the row options that a source applies itself. The row reader applies the others."""
    parameters = inspect.signature(factory).parameters if callable(factory) else {}
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return _ROW_OPTIONS
    return _ROW_OPTIONS.intersection(parameters)


def _without_labels(options: Mapping[str, Any]) -> dict[str, Any]:
    """Labels cannot be about outputs that do not exist yet, so they stay a plain column."""
    if {"positive", "negative"} & set(options):
        return dict(options)
    return {"label_column": "", **options}
