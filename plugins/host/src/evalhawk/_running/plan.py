"""All that a run will do, checked before anything is called or stored."""

from collections.abc import Mapping
from typing import Any

import attrs

from evalhawk_kernel import Case, Executor, InputError, Preview
from evalhawk_sdk import without_secrets
from evalhawk_sdk.internal.calling.context import running

from .._config import Config, as_list, make_config
from .._notices import Notices
from .._results.workspace import Workspace
from .._storage.schema import DatasetRecord, SheetRecord
from .._wiring.catalogue import PluginCatalogue, full_name
from .app import choose_app, unanswered
from .panel import Panellist, choose_panel
from .screening import Screening, needs_of
from .snapshots import Dataset, read_dataset
from .sources import Source, open_sources, stored_sources

_FROM_THE_APP = ("output", "contexts")
_STAND_IN = "(the target's output)"


class Plan:
    def __init__(
        self,
        settings: Mapping[str, Any],
        catalogue: PluginCatalogue,
        origin: str,
        *,
        quiet: bool = False,
    ) -> None:
        self.notices = Notices(catalogue.plugins, quiet=quiet)
        for plugin in catalogue.plugins.broken:
            self.notices.warn(str(plugin))
        with running(self.notices):
            self.config = config = make_config(settings, catalogue, origin)
            self.catalogue = catalogue = attrs.evolve(catalogue, folder=config.folder)
            self.app = None if config.from_run else choose_app(config, catalogue)
            self.panel = choose_panel(config, catalogue)
            self.needs = needs_of(self.panel)
            for metric in as_list(config.metrics):
                catalogue.build("metric", metric)
            self.executor = self._choose_executor()
            self._check_prices()
            criteria = list(dict.fromkeys(c for each in self.panel for c in each.criteria))
            if config.from_run is None:
                self.datasets = [self._read(s) for s in open_sources(config, catalogue, criteria)]
            else:
                with Workspace(config.store, catalogue=catalogue) as workspace:
                    sources = stored_sources(workspace, config.from_run, criteria)
                    self.datasets = [self._read(source) for source in sources]

    def _choose_executor(self) -> Executor:
        spec = self.config.executor
        if spec is None:
            spec = full_name(self.catalogue.default("executor", "make calls"))
        return self.catalogue.build("executor", spec)

    def _check_prices(self) -> None:
        """A limit that cannot see what is spent would only reassure."""
        if self.config.max_cost is None:
            return
        callers = {each.name: each.judge.capabilities for each in self.panel}
        if self.app:
            callers[self.app.name] = self.app.target.capabilities
        for name, capabilities in callers.items():
            if capabilities.tokens and not capabilities.cost:
                raise InputError(
                    f"--max-cost cannot be kept, since the price of '{name}' is unknown. Give its "
                    "options input_price and output_price, in dollars a million tokens (0 if free)."
                )
        if not any(capabilities.cost for capabilities in callers.values()):
            self.notices.warn("Nothing in this run declares a cost, so --max-cost may never apply.")

    def _read(self, source: Source) -> Dataset:
        config, rows, needs = self.config, source.examples(), dict(self.needs)
        blind = [p.name for p in self.panel if "image" not in p.judge.capabilities.modalities]
        if self.app:
            rows = unanswered(rows, source.origin)
            needs = {field: who for field, who in needs.items() if field not in _FROM_THE_APP}
            needs.update(dict.fromkeys(self.app.target.capabilities.needs, "the target"))
            if "image" not in self.app.target.capabilities.modalities:
                blind.append(self.app.name)
        skip = str(config.data_options.get("skip_bad_rows")).casefold() == "true"
        screening = Screening(source.origin, needs, blind, by=config.by, skip_bad_rows=skip)
        dataset = read_dataset(source, rows, screening, config)
        if (first := screening.first) is not None:
            # A preview is also where a component refuses what it can never handle.
            if self.app:
                self.app.target.preview(first)
            for panellist in self.panel:
                self.previews(panellist, first)
        return dataset

    def previews(self, panellist: Panellist, case: Case) -> list[list[Preview]]:
        """Return the calls that judging a row would make, for each criterion."""
        if self.app:
            turns = (*case.messages, {"role": "assistant", "content": _STAND_IN})
            contexts = case.contexts or (_STAND_IN,) * ("contexts" in self.needs)
            case = attrs.evolve(case, output=_STAND_IN, messages=turns, contexts=contexts)
        cases = [attrs.evolve(case, criterion=criterion) for criterion in panellist.criteria]
        return [list(panellist.judge.preview(each)) for each in cases]

    def sheets(self, datasets: list[DatasetRecord]) -> tuple[SheetRecord, ...]:
        return tuple(
            SheetRecord(dataset=dataset, judge=each.name, criterion=c, key=each.key(c))
            for dataset in datasets
            for each in self.panel
            for c in each.criteria
        )

    def open_workspace(self) -> Workspace:
        return Workspace(self.config.store, catalogue=self.catalogue, create=True)

    def described(self) -> dict[str, Any]:
        """Return the settings that differ from their defaults, as JSON without secrets."""
        usual = Config()
        changed = {
            name: _plain(value)
            for name in attrs.fields_dict(Config)
            if name not in ("store", "folder", "data")
            if (value := getattr(self.config, name)) != getattr(usual, name)
        }
        data = [dataset.source.described for dataset in self.datasets]
        return without_secrets({"data": _plain(data), **changed})


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, int | float | None):
        return value
    if isinstance(value, str) or hasattr(value, "__fspath__"):
        return str(value)
    return f"<{getattr(value, '__name__', type(value).__name__)}>"
