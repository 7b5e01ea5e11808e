"""The app under test: building it, and joining its outputs to the rows."""

from array import array
from collections.abc import Iterable, Iterator, Mapping

import attrs

from evalhawk_kernel import UNSAFE, Answer, Criterion, Example, InputError, Store
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.calling.targets import AdaptedTarget, adapt_target
from evalhawk_sdk.internal.records.codec import digest, load_record
from evalhawk_sdk.internal.records.conversations import with_reply, without_reply

from .._config.specs import Spec
from .._results.summaries import latency_percentiles
from .._storage.schema import NO_OUTPUT, DatasetRecord, keyed_rows, work_key
from .._wiring.catalogue import PluginCatalogue
from .._wiring.importing import is_import_string
from .components import RunComponent
from .screening import MAY_BE_EMPTY, has_field
from .snapshots import Snapshot

_USAGE = ("input_tokens", "output_tokens", "cost")


@attrs.frozen(kw_only=True, eq=False)
class RunTarget(RunComponent):
    kind = "target"
    gives = "outputs"
    adapted: AdaptedTarget

    def key(self, version: str | None) -> str:
        """Identify this target at a version that the user states, in every run of a store."""
        return digest(self.adapted.fingerprint, version)

    def collections(self, run_id: str) -> Mapping[Criterion, str]:
        """It is asked once a row, so its one collection stands under the default criterion."""
        return {UNSAFE: f"answers/{run_id}"}


def build_target(spec: Spec, catalogue: PluginCatalogue) -> RunTarget:
    target = adapt_target(catalogue.build("target", spec.buildable))
    is_users_own = spec.is_ready or is_import_string(spec.type)
    name = target.name if is_users_own else str(spec.options.get("model", spec.type))
    return RunTarget(name=name, adapted=target, spec=spec, catalogue=catalogue)


def without_outputs(rows: Iterable[Example], origin: str) -> Iterator[Example]:
    """Remove each row's recorded output, and its labels, which are not about the new output."""
    for row in rows:
        case, columns = row.case, row.columns
        if case.output is not None:
            current_run().inform(f"{origin}: the target's outputs replace the recorded ones.")
            case = without_reply(case)
        elif NO_OUTPUT in columns and case.input:  # the recorded app failed; this one may not
            case, columns = without_reply(case), {k: columns[k] for k in columns if k != NO_OUTPUT}
        if row.labels:
            current_run().warn(
                f"{origin}: its labels were given without the target's outputs, so they do not "
                "score the judges. Slice by them with `--by label`, or label the new outputs."
            )
            columns = {"label": [f"{k}: {v}" for k, v in row.labels.items()], **columns}
        yield Example(case=case, id=row.id, group=row.group, columns=columns)


class Outputs:
    """Joins a target's stored answers to datasets, and totals what they cost."""

    def __init__(self, store: Store, collection: str) -> None:
        self._store = store
        self._collection = collection
        self._totals: dict[str, float] = {}
        self._latencies = array("d")
        self._is_partly_unpriced = False
        self._unseen: set[str] = set()  # what the judges need, and no row has shown

    @property
    def usage(self) -> dict[str, float]:
        """The totals, less a cost that would cover only some rows, and the latencies."""
        hidden = "cost" if self._is_partly_unpriced else None
        totals = {name: total for name, total in self._totals.items() if name != hidden}
        return totals | latency_percentiles(self._latencies)

    def join(self, dataset: DatasetRecord, needs: Mapping[str, str]) -> DatasetRecord:
        """Save the dataset's rows with their outputs, as a dataset of its own."""
        self._unseen = needs.keys() & MAY_BE_EMPTY
        snapshot = Snapshot(dataset.name)
        snapshot.extend((work_key(row), row) for row in self._rows(dataset))
        record = snapshot.record(has_ids=dataset.has_ids, left_out=dataset.left_out)
        snapshot.save(self._store, record)
        if field := min(self._unseen, default=None):
            raise InputError(
                f"Neither {dataset.name} nor the target gave the '{field}' that "
                f"{needs[field]} needs. Have the target return them beside its 'output'."
            )
        return record

    def _rows(self, dataset: DatasetRecord) -> Iterator[Example]:
        for keys, texts in keyed_rows(self._store, dataset):
            answers = self._store.get(self._collection, keys)
            for key, text in zip(keys, texts, strict=True):
                yield self._answered(load_record(Example, text), load_record(Answer, answers[key]))

    def _answered(self, row: Example, answer: Answer) -> Example:
        for name in _USAGE:
            if (amount := getattr(answer, name)) is not None:
                self._totals[name] = self._totals.get(name, 0) + amount
        if answer.latency is not None:
            self._latencies.append(answer.latency)
        self._is_partly_unpriced |= bool(answer.input_tokens) and answer.cost is None
        if answer.error is not None:
            self._unseen.clear()  # report the row's own error, not a missing field
            reason = f"The target gave no output ({answer.error}): {answer.reason}"
            return attrs.evolve(row, columns={**row.columns, NO_OUTPUT: reason})
        case = with_reply(row.case, answer)
        self._unseen = {field for field in self._unseen if not has_field(case, field)}
        return attrs.evolve(row, case=case)
