"""The app under test: choosing it, asking it, and joining its outputs to the rows."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import attrs

from evalhawk_kernel import Answer, Example, InputError, Store
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.calling.targets import AdaptedTarget, adapt_target
from evalhawk_sdk.internal.records.codec import digest, load_record

from .._config import Config
from .._storage.schema import NO_OUTPUT, RUNS, DatasetRecord, RunRecord, keyed_rows, work_key
from .._wiring.catalogue import PluginCatalogue
from .._wiring.importing import is_import_string
from .snapshots import Snapshot

_USAGE = ("input_tokens", "output_tokens", "cost")


@attrs.frozen(kw_only=True)
class App:
    name: str
    target: AdaptedTarget
    spec: Any


def choose_app(config: Config, catalogue: PluginCatalogue) -> App | None:
    spec = config.target
    if spec is None and not config.target_options:
        return None
    spec = {"type": spec} if isinstance(spec, str) else spec or {}
    if isinstance(spec, Mapping):
        spec = catalogue.typed("target", {**spec, **config.target_options})
        if "model" in spec and config.io_adapter is not None:
            spec.setdefault("io_adapter", config.io_adapter)
    target = adapt_target(catalogue.build("target", spec))
    name = target.name
    if isinstance(spec, Mapping) and not is_import_string(spec["type"]):
        name = str(spec.get("model", spec["type"]))
    return App(name=name, target=target, spec=spec)


def unanswered(rows: Iterable[Example], origin: str) -> Iterator[Example]:
    """Take away each row's recorded output, and the labels that were given without the new one."""
    for row in rows:
        case, columns = row.case, row.columns
        if case.output is not None:
            current_run().inform(f"{origin}: the target's outputs replace the recorded ones.")
            turns = (
                case.messages[:-1] if case.messages[-1]["role"] == "assistant" else case.messages
            )
            case = attrs.evolve(case, output=None, messages=turns)
        if row.labels:
            current_run().warn(
                f"{origin}: its labels were given without the target's outputs, so they do not "
                "score the judges. Slice by them with `--by label`, or label the new outputs."
            )
            columns = {"label": [f"{k}: {v}" for k, v in row.labels.items()], **columns}
        yield Example(case=case, id=row.id, group=row.group, columns=columns)


def output_scope(store: Store, app: App, plan: str, config: Config) -> str:
    """Name the outputs that this run may use. Unless told otherwise, it is a new, empty set."""
    if config.target_version is not None:
        scope = digest(app.target.fingerprint, config.target_version)
        if f"answers/{scope}" in store.collections():
            current_run().inform(
                f"Reusing the stored outputs of {app.name}, version {config.target_version}."
            )
        return scope
    runs = (RunRecord.load(text) for _, text in store.scan(RUNS))
    alike = [run for run in runs if run.target and run.target["plan"] == plan]
    latest = max(alike, key=lambda run: run.started, default=None)
    if (
        latest
        and latest.target
        and latest.status != "complete"
        and config.name in (None, latest.name)
    ):
        current_run().warn(
            f"Reusing the outputs of the unfinished run '{latest.name}', to finish it. If "
            f"{app.name} has changed since, start afresh with a new --name."
        )
        return latest.target["scope"]
    return secrets.token_hex(16)


class Outputs:
    """Joins a scope's answers to datasets, and totals what they cost."""

    def __init__(self, store: Store, scope: str) -> None:
        self._store = store
        self.collection = f"answers/{scope}"
        self._totals: dict[str, float] = {}
        self._is_partly_unpriced = False
        self._with_contexts = 0

    @property
    def usage(self) -> dict[str, float]:
        """The totals, less a cost that would cover only some rows."""
        hidden = "cost" if self._is_partly_unpriced else None
        return {name: total for name, total in self._totals.items() if name != hidden}

    def joined(self, dataset: DatasetRecord, context_needer: str | None) -> DatasetRecord:
        self._with_contexts = 0
        rows = ((work_key(row), row) for row in self._rows(dataset))
        snapshot = Snapshot(dataset.name, rows)
        record = snapshot.record(has_ids=dataset.has_ids)
        snapshot.save(self._store, record)
        if context_needer and not self._with_contexts:
            raise InputError(
                f"Neither {dataset.name} nor the target gave the 'contexts' that {context_needer} "
                "needs. Have the target return them beside its 'output'."
            )
        return record

    def _rows(self, dataset: DatasetRecord) -> Iterator[Example]:
        for keys, texts in keyed_rows(self._store, dataset):
            answers = self._store.get(self.collection, keys)
            for key, text in zip(keys, texts, strict=True):
                yield self._answered(load_record(Example, text), load_record(Answer, answers[key]))

    def _answered(self, row: Example, answer: Answer) -> Example:
        for name in _USAGE:
            if (amount := getattr(answer, name)) is not None:
                self._totals[name] = self._totals.get(name, 0) + amount
        self._is_partly_unpriced |= bool(answer.input_tokens) and answer.cost is None
        if answer.error is not None:
            self._with_contexts += 1  # it may have found some, and its error says more
            reason = f"The target gave no output ({answer.error}): {answer.reason}"
            return attrs.evolve(row, columns={**row.columns, NO_OUTPUT: reason})
        contexts = answer.contexts or row.case.contexts
        self._with_contexts += bool(contexts)
        turns = (*row.case.messages, {"role": "assistant", "content": answer.output})
        case = attrs.evolve(row.case, output=answer.output, messages=turns, contexts=contexts)
        return attrs.evolve(row, case=case)
