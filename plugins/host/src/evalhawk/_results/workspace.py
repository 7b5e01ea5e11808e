"""A store's runs."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import attrs

from evalhawk_kernel import Catalogue, EvalhawkError, InputError, Metric, Store
from evalhawk_sdk import redact
from evalhawk_sdk.internal.calling.pricing import chosen_price
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from .._storage.copying import copy_runs
from .._storage.deleting import Deletion, delete_runs
from .._storage.runs import is_going, load_runs, rename_run, settle_names
from .._storage.schema import RunRecord, RunStatus
from .._storage.written import filled_in
from .._wiring.catalogue import PluginCatalogue, full_name
from .money import RunPrices
from .sheets import Sheet
from .summaries import Summary, summarise
from .tables import row_table
from .thresholds import GivenThresholds, Thresholds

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
        return [Run(record, self) for record in load_runs(self.store)]

    def run(self, name: str = "latest") -> "Run":
        """Return the run of this name. `latest` is the one that started last.

        `RUN/TARGET` is one target's part of a run, which reads as a run of that target alone.
        """
        runs = load_runs(self.store)
        by_name = ({"latest": runs[-1]} if runs else {}) | {run.name: run for run in runs}
        if name in by_name:
            return Run(by_name[name], self)
        parts = {
            f"{known}/{target}": (run, target)
            for known, run in by_name.items()
            for target in run.target_names
        }
        if name in parts:
            return Run(RunRecord.of_target(*parts[name]), self)
        near = [part for part in parts if part.partition("/")[0] == name.partition("/")[0]]
        advice = did_you_mean(name, near or [run.name for run in runs[-50:]])
        place = redact(self._source) if isinstance(self._source, str) else "the store"
        raise InputError(f"There is no run '{name}' in {place}. {advice}")

    def copy_to(self, other: "Workspace", names: Sequence[str] = ()) -> list[str]:
        """Copy the named runs, or all, and return their names. Repeating it changes nothing.

        With them go their rows, outputs, verdicts, replies and labels, and no other run's.
        """
        runs = [self._whole(name) for name in dict.fromkeys(names)]
        return copy_runs(self.store, other.store, runs or None)

    def rename(self, run: str, name: str) -> None:
        """Give a run a name that no other has."""
        record = self._whole(run)
        if not (name.strip() and name.isprintable()) or name == "latest":
            raise InputError(f"A run cannot be named {name!r}. Give another name.")
        if any(other.name == name and other.id != record.id for other in load_runs(self.store)):
            raise InputError(f"Another run is named '{name}'. Rename or delete that one first.")
        settle_names(self.store)
        rename_run(self.store, record, name)

    def set_price(
        self,
        run: str,
        name: str,
        *,
        input_price: float | None = None,
        output_price: float | None = None,
        priced_as: str | None = None,
    ) -> None:
        """Correct the price of a run's model, or of a judge or target that calls only one."""
        if not (price := chosen_price(input_price, output_price, priced_as)):
            raise InputError("Give the input and output prices, or the listed price to use.")
        RunPrices(self.store, self._whole(run)).correct(name, price)

    def delete(
        self,
        *names: str,
        older_than: timedelta | None = None,
        destroy_labels: bool = False,
        dry_run: bool = False,
    ) -> Deletion:
        """Delete the named runs, or those that started `older_than` ago, and all that is theirs.

        What another run needs stays. If human labels would be lost and `destroy_labels` is not
        set, it raises `InputError` and deletes nothing.
        """
        if bool(names) == (older_than is not None):
            raise InputError("Name the runs to delete, or give an age, but not both.")
        runs = list({each.id: each for each in map(self._whole, names)}.values())
        if older_than is not None:
            if older_than <= timedelta():
                raise InputError("The age is not above zero, which would delete every run.")
            runs = [
                run
                for run in load_runs(self.store)
                if datetime.now(UTC) - datetime.fromisoformat(run.started) > older_than
                if not is_going(self.store, run)
            ]
        return delete_runs(self.store, runs, destroy_labels=destroy_labels, dry_run=dry_run)

    def _whole(self, name: str) -> RunRecord:
        record = self.run(name)._record
        whole = next(run for run in load_runs(self.store) if run.id == record.id)
        if whole.name != record.name:
            raise InputError(f"'{name}' is one target of the run '{whole.name}'. Name the run.")
        return whole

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
        self.id: str = record.id  # which renaming does not change
        self.name: str = record.name
        self.status: RunStatus = record.status
        self.started: str = record.started  # in ISO 8601 form
        self.threshold: float = record.threshold
        self.split: str | None = record.split  # the half of the rows that it was held to
        self.config: Mapping[str, Any] = record.config  # without secrets
        self.targets: Sequence[str] = record.target_names
        self.sheets: Sequence[Sheet] = [  # of the original rows
            Sheet(s, record, workspace.store) for s in record.sheets if not s.dataset.perturbed
        ]
        changed = (sheet.dataset.perturbed for sheet in record.sheets)
        self.perturbations: Sequence[str] = list({each.name: None for each in changed if each})

    def to_dict(self) -> dict[str, Any]:
        """Return what `runs --json` prints for this run, apart from its results."""
        sizes = {sheet.dataset: sheet.size for sheet in self.sheets}
        return {
            "run": self.name,
            "status": self.status,
            "started": self.started,
            "rows": sum(sizes.values()),
            "datasets": list(sizes),
            "judges": list(dict.fromkeys(sheet.judge for sheet in self.sheets)),
            "criteria": list(dict.fromkeys(sheet.criterion.name for sheet in self.sheets)),
            "target": ", ".join(self.targets) or None,
            **{key: self._record.provenance.get(key) for key in ("commit", "dirty")},
        }

    def perturbed(self, name: str) -> "Run":
        """Return the rows that a perturbation changed, and their verdicts, to read as a run."""
        if name not in self.perturbations:
            advice = did_you_mean(name, self.perturbations) if self.perturbations else ""
            advice = advice or "Make a run with --perturb."
            raise InputError(f"The run '{self.name}' has no perturbation '{name}'. {advice}")
        return Run(self._record.of_perturbation(name), self.workspace)

    def by_target(self) -> list["Run"]:
        """Return each target's part as a run named `RUN/TARGET`. With no two, return this run."""
        parts = map(self._record.of_target, self.targets)
        return [Run(each, self.workspace) for each in parts] if len(self.targets) > 1 else [self]

    def to_frame(self, *, threshold: GivenThresholds = None, at_fpr: float | None = None) -> Any:
        """Return a pandas table with the columns of `export`: a line for each row and judge."""
        chosen = Thresholds([self], threshold, at_fpr)
        return row_table(self.name, {s: chosen.of(self, s).value for s in self.sheets}).to_frame()

    def metrics(self, extra: Sequence[Any] = ()) -> MetricSet:
        """Return the default metrics, the run's own and `extra`."""
        return load_metrics(self.workspace.catalogue, [*self._own_metrics()[0], *extra])

    def _own_metrics(self) -> tuple[list[Any], list[str]]:
        """Return the run's metrics, and a warning for each whose variables have since changed."""
        found, warnings = [], []
        for spec in self._record.metrics:
            try:
                found.append(filled_in(self._record, spec))
            except LookupError as lost:
                warnings.append(
                    f"A metric is left out, since it uses {lost.args[0]}, which no longer gives "
                    "what it gave in the run. Set the variable as it was."
                )
        return found, warnings

    def summary(
        self,
        *,
        threshold: GivenThresholds = None,
        at_fpr: float | None = None,
        by: Sequence[str] = (),
        metrics: Sequence[Any] = (),
    ) -> Summary:
        """Compute the results, with no call. `by` and `metrics` add to the run's own.

        `threshold` is one for all, or a mapping by judge in which "*" stands for the others.
        `at_fpr` picks each judge's for that false-positive rate, and ranks them by recall.
        """
        return summary_at(self, Thresholds([self], threshold, at_fpr), by, metrics)


def summary_at(
    run: Run, thresholds: Thresholds, by: Sequence[str] = (), metrics: Sequence[Any] = ()
) -> Summary:
    record = run._record
    summary = summarise(
        record,
        {sheet: thresholds.of(run, sheet) for sheet in run.sheets},
        run.metrics(metrics),
        list(dict.fromkeys((*record.by, *([by] if isinstance(by, str) else by)))),
        thresholds.at_fpr,
        RunPrices(run.workspace.store, record),
    )
    return attrs.evolve(
        summary,
        warnings=[*summary.warnings, *run._own_metrics()[1]],
        threshold=thresholds.usual(run),
        has_extra_metrics=bool(record.metrics or metrics),
        store=run.workspace._source,
    )
