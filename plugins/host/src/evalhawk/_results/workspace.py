"""A store's runs."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from evalhawk_kernel import Catalogue, InputError, Store
from evalhawk_sdk import redact
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from .._storage.copying import copy_runs
from .._storage.schema import RUNS, RunRecord, RunStatus
from .._wiring.catalogue import PluginCatalogue, full_name
from .sheets import Sheet
from .summaries import Summary, summarise

_DEFAULT_LOCATION = str(Path(".evalhawk", "evalhawk.db"))


class Workspace:
    """An open store: a path, a URL, a `Store`, or by default `.evalhawk/evalhawk.db`.

    Use it in a `with` block. A file that does not exist is an error unless `create` is set.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | Store | None = None,
        *,
        catalogue: Catalogue | None = None,
        create: bool = False,
    ) -> None:
        self._catalogue = catalogue if isinstance(catalogue, PluginCatalogue) else PluginCatalogue()
        self._is_ours = store is None or isinstance(store, str | os.PathLike)
        self._place = "the store"
        spec: Any = store
        if self._is_ours:
            location = str(store or os.environ.get("EVALHAWK_STORE") or _DEFAULT_LOCATION)
            self._place = redact(location)
            if not (create or "://" in location or Path(location).expanduser().exists()):
                raise InputError(
                    f"There is no store at {location}. Make a run first (try `evalhawk demo`), "
                    "or name a store with --store."
                )
            kind = full_name(self._catalogue.for_location("store", location))
            spec = {"type": kind, "location": location}
        self.store: Store = self._catalogue.build("store", spec)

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
        raise InputError(f"There is no run '{name}' in {self._place}. {advice}")

    def copy_to(self, other: "Workspace", names: Sequence[str] = ()) -> list[str]:
        """Copy the named runs, or all, and return their names. Repeating it changes nothing.

        With them go their rows, outputs and verdicts, and the store's labels and raw replies.
        """
        runs = [self.run(name) for name in names] or self.runs()
        copy_runs(self.store, other.store, [run._record for run in runs])
        return [run.name for run in runs]

    def close(self) -> None:
        if self._is_ours:
            self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Run:
    """A stored run, readable while its workspace is open."""

    def __init__(self, record: RunRecord, workspace: Workspace) -> None:
        self._record = record
        self._catalogue = workspace._catalogue
        self.name: str = record.name
        self.status: RunStatus = record.status
        self.started: str = record.started  # in ISO 8601 form
        self.threshold: float = record.threshold
        self.split: str | None = record.split  # the half of the rows that it was held to
        self.config: Mapping[str, Any] = record.config  # without secrets
        self.sheets: Sequence[Sheet] = [Sheet(s, record, workspace.store) for s in record.sheets]

    def summary(
        self, *, threshold: float | None = None, by: Sequence[str] = (), metrics: Sequence[Any] = ()
    ) -> Summary:
        """Compute the results, with no call. `by` and `metrics` add to the run's own."""
        record = self._record
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"threshold is {threshold:g}. Give a share from 0 to 1.")
        usual = [full_name(c) for c in self._catalogue.components("metric") if c.default]
        specs = (*usual, *record.metrics, *metrics)
        return summarise(
            record,
            self.sheets,
            [self._catalogue.build("metric", spec) for spec in specs],
            record.threshold if threshold is None else threshold,
            list(dict.fromkeys((*record.by, *([by] if isinstance(by, str) else by)))),
        )
