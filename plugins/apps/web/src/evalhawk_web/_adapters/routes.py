"""The pages and requests of the adapter editor."""

import threading
from collections.abc import Collection
from typing import Any

from attrs import frozen
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from evalhawk import Workspace
from evalhawk_adapters import Adapter, Resolution, resolve_adapter, user_file
from evalhawk_kernel import UNSAFE, Case, Catalogue, Criterion, EvalhawkError, InputError
from evalhawk_sdk import inert
from evalhawk_sdk.internal.records.globs import matches

from .._advice import for_page
from .._responses import action, as_json, page
from . import endpoints, stored, trials
from .fields import to_entry, to_fields
from .user_file import AdapterFile


@frozen(kw_only=True)
class Sample:
    fields: dict[str, str]
    reply: str = ""
    input: str = ""
    output: str = ""
    criterion: str = ""


@frozen(kw_only=True)
class Trial:
    fields: dict[str, str]
    model: str
    base_url: str
    dataset: str
    criterion: str = ""


@frozen(kw_only=True)
class Change:
    model: str
    glob: str
    stamp: str = ""
    fields: dict[str, str] | None = None  # None removes the entry
    despite_examples: bool = False


@frozen(kw_only=True)
class EndpointChange:
    base_url: str
    api_key_env: str = ""
    forget: bool = False


class AdapterRoutes:
    def __init__(
        self, workspace: Workspace, catalogue: Catalogue, key_variables: Collection[str]
    ) -> None:
        self._workspace, self._catalogue = workspace, catalogue
        self._key_variables = key_variables
        self._writing = threading.Lock()

    def routes(self) -> list[Route]:
        return [
            Route("/adapters", self._overview),
            Route("/adapters/edit", self._editor),
            Route("/api/adapters/entry", self._entry),
            Route("/api/adapters/replies", self._replies),
            action("/api/adapters/preview", Sample, self._preview),
            action("/api/adapters/try", Trial, self._try),
            action("/api/adapters/save", Change, self._save),
            action("/api/endpoints", EndpointChange, self._change_endpoint),
        ]

    def _overview(self, _: Request) -> Response:
        file = AdapterFile(user_file())
        return page(
            "adapters",
            endpoints=[
                (endpoint, [self._card(model) for model in endpoint.models])
                for endpoint in endpoints.saved_endpoints()
            ],
            used=[self._card(model) for model in stored.models_of(self._workspace.runs())],
            path=str(file.path),
            entries=[(glob, *self._standing(file, glob)) for glob in file.entries],
            families=self._catalogue.components("io-adapter"),
        )

    def _card(self, model: str) -> dict[str, str]:
        try:
            found = resolve_adapter(model, self._catalogue)
        except EvalhawkError as error:
            return {"model": model, "source": "broken", "name": "", "detail": for_page(str(error))}
        source = "palace" if found.path not in (None, user_file()) else found.source
        return {
            "model": model,
            "source": "off" if found.is_off else source,
            "name": found.name,
            "detail": found.describe(model),
        }

    def _standing(self, file: AdapterFile, glob: str) -> tuple[bool, str]:
        """Return whether the entry is switched off, and what is wrong with it."""
        try:
            adapter = trials.built(file.entries[glob] or {}, self._catalogue)
        except EvalhawkError as error:
            return False, for_page(str(error))
        faults = trials.failed_examples(adapter)
        if (first := file.first_match(glob)) != glob:
            faults.insert(0, f"'{first}' comes first and wins. Save this to move it up.")
        return not adapter.entry, for_page(" ".join(faults[:2]))

    def _editor(self, request: Request) -> Response:
        model, runs = _model(request), self._workspace.runs()
        saved = endpoints.saved_endpoints()
        served = {e.base_url: [each for each in e.models if matches(each, model)] for e in saved}
        return page(
            "adapter",
            model=model,
            families=[each.name for each in self._catalogue.components("io-adapter")],
            endpoints=sorted(served.items(), key=lambda each: not each[1]),
            datasets=list(stored.datasets(runs)),
            criteria=sorted(self._criteria()),
        )

    def _entry(self, request: Request) -> Response:
        return as_json(self._opened(_model(request), request.query_params.get("entry")))

    def _opened(self, model: str, glob: str | None) -> dict[str, Any]:
        file = AdapterFile(user_file())
        if glob is None or glob not in file.entries:
            glob = file.first_match(model)
        if glob is not None:
            fields = file.fields(glob)
        else:
            fields = to_fields(_starting_point(resolve_adapter(model, self._catalogue)))
        return {
            "glob": glob or model,
            "stamp": file.stamp(glob or model),
            "fields": fields,
            "source": inert(self._card(model)["detail"]),
            "path": inert(str(file.path)),
        }

    def _replies(self, request: Request) -> Response:
        return as_json(stored.replies_of(_model(request), self._workspace.runs()))

    def _criteria(self) -> dict[str, Criterion]:
        sheets = (sheet for run in self._workspace.runs() for sheet in run.sheets)
        return {UNSAFE.name: UNSAFE} | {each.criterion.name: each.criterion for each in sheets}

    def _criterion(self, name: str, adapter: Adapter) -> Criterion:
        if not name:
            return next(iter(adapter.capabilities.criteria), UNSAFE)
        if known := self._criteria().get(name):
            return known
        if any(each.name == name for each in self._catalogue.components("criterion")):
            return self._catalogue.build("criterion", name)
        return Criterion(name)

    def _preview(self, sample: Sample) -> dict[str, Any]:
        """A mistake is an ordinary result here, since half-typed adapters are previewed too."""
        try:
            entry = to_entry(sample.fields)
            adapter = trials.built(entry, self._catalogue)
            parent = trials.built({"extends": entry.get("extends")}, self._catalogue)
            criterion = self._criterion(sample.criterion.strip(), adapter)
        except EvalhawkError as error:
            return {"problem": for_page(str(error))}
        case = Case(input=sample.input, output=sample.output or None, criterion=criterion)
        inherited = to_fields(parent.entry) | {"other": ""}
        return {
            **trials.preview(adapter, case, criterion, sample.reply),
            "inherited": inherited,
            "is_off": not adapter.entry,
            "failed_examples": [for_page(each) for each in trials.failed_examples(adapter)],
        }

    def _try(self, trial: Trial) -> dict[str, Any]:
        saved = {each.base_url: each for each in endpoints.saved_endpoints()}
        datasets = stored.datasets(self._workspace.runs())
        if trial.base_url not in saved or trial.dataset not in datasets:
            raise InputError("Choose an endpoint that you have added, and a dataset from the list.")
        endpoints.check_variable(saved[trial.base_url].api_key_env, self._key_variables)
        entry = to_entry(trial.fields)
        adapter = trials.built(entry, self._catalogue)
        return trials.call_once(
            entry,
            model=trial.model.strip(),
            endpoint=saved[trial.base_url],
            data=datasets[trial.dataset],
            criterion=self._criterion(trial.criterion.strip(), adapter),
            catalogue=self._catalogue,
        )

    def _save(self, change: Change) -> dict[str, Any]:
        glob, model = change.glob, change.model
        with self._writing:
            file = AdapterFile(user_file())
            if change.fields is None:
                file.remove(glob, stamp=change.stamp)
                return self._opened(model, None)
            if not glob.strip() or not (matches(model, glob) or matches(glob, model)):
                raise InputError(
                    f"'{glob}' does not match '{model}', so the adapter would not apply to it. "
                    "Globs are case-sensitive."
                )
            adapter = trials.built(to_entry(change.fields), self._catalogue)
            if not change.despite_examples and (failed := trials.failed_examples(adapter)):
                others = f" So {'does' if len(failed) == 2 else 'do'} {len(failed) - 1} more."
                raise HTTPException(
                    422,
                    f"Nothing was saved. {failed[0]}{others if failed[1:] else ''} "
                    "Mend the adapter, or change `examples` under Other keys.",
                )
            file.save(glob, change.fields, model=model, stamp=change.stamp)
            return self._opened(model, glob)

    def _change_endpoint(self, change: EndpointChange) -> dict[str, Any]:
        found = None
        if not change.forget:
            endpoints.check_variable(change.api_key_env.strip(), self._key_variables)
            found = endpoints.discover(change.base_url, change.api_key_env.strip())
        with self._writing:
            endpoints.put_endpoint(found.base_url if found else change.base_url, found)
        return {"url": "/adapters"}


def _model(request: Request) -> str:
    if not (model := request.query_params.get("model", "").strip()):
        raise InputError("Give the model's name, as its server knows it.")
    return model


def _starting_point(found: Resolution) -> dict[str, Any]:
    """Return an entry that does what is done for the model now."""
    if not isinstance(found.adapter, Adapter):
        return {}
    if found.source == "bundled":
        return {"extends": found.name}
    return AdapterFile(found.path).entries[found.name] if found.path else {}
