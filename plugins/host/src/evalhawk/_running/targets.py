"""The apps under test: building and naming them, and the rows that they are given."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import attrs

from evalhawk_kernel import UNSAFE, Criterion, Example
from evalhawk_sdk import current_run, redact
from evalhawk_sdk.internal.calling.targets import AdaptedTarget, adapt_target
from evalhawk_sdk.internal.messages.variables import as_written
from evalhawk_sdk.internal.records.codec import digest
from evalhawk_sdk.internal.records.conversations import without_reply

from .._config.specs import distinct
from .._config.targets import TargetSpec
from .._storage.schema import NO_OUTPUT, DatasetRecord
from .._wiring.catalogue import PluginCatalogue
from .._wiring.importing import is_import_string
from .components import RunComponent


@attrs.frozen(kw_only=True, eq=False)
class RunTarget(RunComponent):
    kind = "target"
    gives = "outputs"
    adapted: AdaptedTarget
    position: int = 0
    label: str = ""  # its name, where the run has others to tell it from

    def key(self, version: str | None) -> str:
        """Identify this target at a version that the user states, in every run of a store."""
        return digest(self.adapted.fingerprint, version)

    def scope(self, run_id: str) -> str:
        return f"{run_id}-{self.position}" if self.position else run_id

    def collections(self, run_id: str) -> Mapping[Criterion, str]:
        """It is asked once a row, so its one collection stands under the default criterion."""
        return {UNSAFE: f"answers/{self.scope(run_id)}"}

    def answered(self, dataset: DatasetRecord) -> DatasetRecord:
        """Name a dataset as the one with this target's outputs."""
        if not self.label:
            return dataset
        return attrs.evolve(dataset, name=f"{dataset.name}/{self.label}", target=self.label)


def build_targets(specs: Sequence[TargetSpec], catalogue: PluginCatalogue) -> list[RunTarget]:
    targets = [_build_target(spec, catalogue) for spec in specs]
    if len(targets) < 2:
        return targets
    names = [target.name for target in targets]
    for at, spec in enumerate(specs):
        # Two versions of an app often have one function's name, in different files.
        has_namesake = any(
            each.name == names[at] and each.spec.type != spec.type for each in targets
        )
        if has_namesake and ".py:" in spec.type:
            names[at] = f"{Path(spec.type.rpartition(':')[0]).stem}.{names[at]}"
    return [
        attrs.evolve(target, name=name, label=name, position=at)
        for at, (target, name) in enumerate(zip(targets, distinct(names), strict=True))
    ]


def _build_target(spec: TargetSpec, catalogue: PluginCatalogue) -> RunTarget:
    target = adapt_target(catalogue.build("target", spec.buildable))
    is_users_own = spec.is_ready or is_import_string(spec.type)
    model = redact(str(as_written(spec.options.get("model", spec.type))))
    name = as_written(spec.name) or (target.name if is_users_own else model)
    varied = {key: redact(as_written(value)) for key, value in spec.varied.items()}
    shown = [f"{key}={value}" for key, value in varied.items() if (key, value) != ("model", name)]
    name = f"{name}:{','.join(shown)}" if shown else name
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
