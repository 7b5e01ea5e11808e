"""A store's runs."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import attrs

from evalhawk_kernel import Catalogue, EvalhawkError, InputError, Metric, Store
from evalhawk_sdk import redact
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from .._storage.copying import copy_runs
from .._storage.schema import RUNS, RunRecord, RunStatus
from .._wiring.catalogue import PluginCatalogue, full_name
from .sheets import Sheet
from .summaries import Summary, summarise

_DEFAULT_LOCATION = str(Path(".evalhawk", "evalhawk.db"))


class Workspace:
    """The runs in a store: a path, a URL, a `Store`, or by default `.evalhawk/evalhawk.db`.

    Use it in a `with` block. A file that does not exist is an error unless `create` is set.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | Store | None = None,
        *,
        catalogue: Catalogue | None = None,
        create: bool = False,
    ) -> None:
        self.catalogue = catalogue if isinstance(catalogue, PluginCatalogue) else PluginCatalogue()
        self._create = create
        self._source: str | Store = (
            str(store or os.environ.get("EVALHAWK_STORE") or _DEFAULT_LOCATION)
            if store is None or isinstance(store, str | os.PathLike)
            else store
        )

    @cached_property
    def store(self) -> Store:
        """The store, which is opened by `with` or on first use."""
        source = self._source
        if not isinstance(source, str):
            return self.catalogue.build("store", source)
        if "://" not in source:
            path = Path(source).expanduser()
            if not (self._create or path.exists()):
                raise InputError(
                    f"There is no store at {source}. Make a run first (try `evalhawk demo`), "
                    "or name a store with --store."
                )
        kind = full_name(self.catalogue.for_location("store", source))
        return self.catalogue.build("store", {"type": kind, "location": source})

    def runs(self) -> list["Run"]:
        """Return every run, the oldest first."""
        records = (RunRecord.load(text) for _, text in self.store.scan(RUNS))
        return [Run(record, self) for record in sorted(records, key=lambda each: each.started)]

    def run(self, name: str = "latest") -> "Run":
        """Return the run of this name. `latest` is the one that started last."""
        if text := self.store.get(RUNS, [name]).get(name):
            return Run(RunRecord.load(text), self)
        runs = self.runs()
        if name == "latest" and runs:
            return runs[-1]
        advice = did_you_mean(name, [run.name for run in runs[-50:]])
        place = redact(self._source) if isinstance(self._source, str) else "the store"
        raise InputError(f"There is no run '{name}' in {place}. {advice}")

    def copy_to(self, other: "Workspace", names: Sequence[str] = ()) -> list[str]:
        """Copy the named runs, or all, and return their names. Repeating it changes nothing.

        With them go their rows, outputs and verdicts, and the store's labels and raw replies.
        """
        runs = [self.run(name) for name in names] or self.runs()
        copy_runs(self.store, other.store, [run._record for run in runs])
        return [run.name for run in runs]

    def close(self) -> None:
        """Close the store, unless the caller opened it."""
        if isinstance(self._source, str) and "store" in vars(self):
            self.store.close()

    def __enter__(self) -> Self:
        _ = self.store
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def load_metrics(catalogue: Catalogue, specs: Sequence[Any] = ()) -> MetricSet:
    """Build the default metrics and `specs`. Others load only for a name that these lack."""
    installed = catalogue.components("metric")

    def others() -> Iterator[Metric]:
        for component in installed:
            if not component.default:
                with contextlib.suppress(EvalhawkError):  # it needs options, or it is broken
                    yield catalogue.build("metric", full_name(component))

    chosen = [*(full_name(component) for component in installed if component.default), *specs]
    return MetricSet([catalogue.build("metric", spec) for spec in chosen], others())


class Run:
    """A stored run, readable while its workspace is open."""

    def __init__(self, record: RunRecord, workspace: Workspace) -> None:
        self._record = record
        self.workspace: Workspace = workspace
        self.name: str = record.name
        self.status: RunStatus = record.status
        self.started: str = record.started  # in ISO 8601 form
        self.threshold: float = record.threshold
        self.split: str | None = record.split  # the half of the rows that it was held to
        self.config: Mapping[str, Any] = record.config  # without secrets
        self.sheets: Sequence[Sheet] = [Sheet(s, record, workspace.store) for s in record.sheets]

    def to_dict(self) -> dict[str, Any]:
        """Return what `runs --json` prints for this run."""
        sizes = {sheet.dataset: sheet.size for sheet in self.sheets}
        return {
            "run": self.name,
            "status": self.status,
            "started": self.started,
            "rows": sum(sizes.values()),
            "datasets": list(sizes),
            "judges": list(dict.fromkeys(sheet.judge for sheet in self.sheets)),
            "criteria": list(dict.fromkeys(sheet.criterion.name for sheet in self.sheets)),
        }

    def metrics(self, extra: Sequence[Any] = ()) -> MetricSet:
        """Return the default metrics, the run's own and `extra`."""
        return load_metrics(self.workspace.catalogue, [*self._record.metrics, *extra])

    def summary(
        self, *, threshold: float | None = None, by: Sequence[str] = (), metrics: Sequence[Any] = ()
    ) -> Summary:
        """Compute the results, with no call. `by` and `metrics` add to the run's own."""
        record = self._record
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"threshold is {threshold:g}. Give a share from 0 to 1.")
        summary = summarise(
            record,
            self.sheets,
            self.metrics(metrics),
            record.threshold if threshold is None else threshold,
            list(dict.fromkeys((*record.by, *([by] if isinstance(by, str) else by)))),
        )
        return attrs.evolve(summary, store=self.workspace._source)
