"""Builds the components and reads the data, so that bad input is refused before any call."""

from collections.abc import Mapping, Sequence
from itertools import product

import attrs

from evalhawk_kernel import Answer, Case, Executor, InputError, Preview
from evalhawk_sdk.internal.records.codec import digest
from evalhawk_sdk.internal.records.conversations import with_reply

from .._config import Config
from .._results.workspace import Workspace
from .._storage.schema import DatasetRecord, SheetRecord
from .._wiring.catalogue import PluginCatalogue, full_name
from .assumed_criteria import with_assumed_criterion, with_earlier_definitions
from .budget import check_prices
from .classifiers import labels_responses, refuse_undecided_classifiers
from .components import RunComponent
from .judges import RunJudge, build_judges, needed_fields
from .perturbations import Perturber, RunRewriter, build_perturbations
from .perturbed_rows import perturbed_datasets
from .screening import Screening
from .snapshots import Dataset, read_dataset
from .sources import Source, open_sources, stored_sources
from .targets import RunTarget, build_targets, without_outputs
from .tool_names import ToolNames

_FROM_THE_TARGET = ("output", "contexts", "tool_calls")
_STAND_IN = "(the target's output)"
_MARK = "any_key_of_the_metadata"
_MOST_KEYS = 10


@attrs.frozen(kw_only=True)
class Plan:
    """What a run will do. Nothing has been called or stored yet."""

    config: Config
    catalogue: PluginCatalogue
    targets: Sequence[RunTarget]
    judges: Sequence[RunJudge]
    needs: Mapping[str, str]  # the case fields that the judges need, each with who needs it
    tool_names: ToolNames
    executor: Executor
    perturbers: Sequence[Perturber]
    rewriters: Sequence[RunRewriter]  # the perturbations that make calls
    datasets: Sequence[Dataset] = ()  # with the copies that `perturbers` made

    @property
    def components(self) -> Sequence[RunComponent]:
        return [*self.judges, *self.targets, *self.rewriters]

    @property
    def work(self) -> str:
        """A hash of the rows, judges and target: two plans with one hash ask for the same work."""
        judges = [(judge.name, list(map(judge.key, judge.criteria))) for judge in self.judges]
        targets = [(each.label, each.key(self.config.target_version)) for each in self.targets]
        rewriters = [(each.name, each.adapted.fingerprint) for each in self.rewriters]
        return digest([each.record.key for each in self.datasets], judges, targets, *rewriters)

    def sheets(self, datasets: Sequence[DatasetRecord], run_id: str) -> tuple[SheetRecord, ...]:
        return tuple(
            SheetRecord(
                dataset=dataset,
                judge=judge.name,
                criterion=each,
                key=judge.key(each),
                scope=judge.scope(run_id),
                judge_question=judge.adapted.capabilities.question,
                question_column=judge.adapted.capabilities.question_column,
                is_check=judge.adapted.identity.is_deterministic,
            )
            for dataset in datasets
            for judge in self.judges
            for each in judge.criteria
        )

    def previews(self, judge: RunJudge, case: Case) -> list[Sequence[Preview]]:
        """Return the calls that judging a row would make, for each of the judge's criteria."""
        if self.targets:
            stand_ins = (_STAND_IN,) if "contexts" in self.needs else ()
            case = with_reply(case, Answer(output=_STAND_IN, contexts=case.contexts or stand_ins))
        return [judge.adapted.preview(attrs.evolve(case, criterion=c)) for c in judge.asked]


def build_components(config: Config, catalogue: PluginCatalogue) -> Plan:
    """Return a plan that has everything but its data."""
    catalogue = attrs.evolve(catalogue, folder=config.folder)
    targets = build_targets(config.targets, catalogue)
    judges = build_judges(with_earlier_definitions(config, catalogue), catalogue)
    perturbers, rewriters = build_perturbations(config.perturbations, catalogue)
    for metric in config.metrics:  # a wrong one must not wait until the calls are paid for
        catalogue.build("metric", metric.buildable)
    if config.executor:
        executor = config.executor.buildable
    else:
        executor = full_name(catalogue.default("executor", "make calls"))
    plan = Plan(
        config=config,
        catalogue=catalogue,
        targets=targets,
        judges=judges,
        perturbers=perturbers,
        rewriters=rewriters,
        needs=needed_fields(judges),
        tool_names=ToolNames(judges),
        executor=catalogue.build("executor", executor),
    )
    if config.max_cost is not None:
        check_prices(plan.components)
    return plan


def read_data(plan: Plan) -> Plan:
    """Return the plan with every dataset read to its end and checked."""
    config = plan.config
    criteria = list(dict.fromkeys(each for judge in plan.judges for each in judge.criteria))
    if config.from_run is None:
        datasets = [_read(each, plan) for each in open_sources(config, plan.catalogue, criteria)]
        of_responses = bool(plan.targets) or labels_responses(datasets)
    else:
        with Workspace(config.store, catalogue=plan.catalogue) as workspace:
            sources = stored_sources(workspace, config.from_run, criteria)
            datasets = [_read(each, plan) for each in sources]
            earlier = workspace.run(config.from_run)._record
            of_responses = earlier.grades_responses or bool(earlier.targets)
    plan.tool_names.check(awaits_calls=bool(plan.targets))
    judges = [with_assumed_criterion(each, datasets, bool(plan.targets)) for each in plan.judges]
    judges = [attrs.evolve(each, grades_responses=of_responses) for each in judges]
    refuse_undecided_classifiers(judges, datasets)
    shuffle = config.seed if config.stop_at_width else None
    for dataset, perturber in product(datasets, plan.perturbers):
        datasets += perturbed_datasets(dataset, perturber, shuffle)
    return attrs.evolve(plan, datasets=datasets, judges=judges)


def _read(source: Source, plan: Plan) -> Dataset:
    config, rows, needs = plan.config, source.examples(), dict(plan.needs)
    if plan.targets:
        rows = without_outputs(rows, source.origin)
        needs = {field: who for field, who in needs.items() if field not in _FROM_THE_TARGET}
    for target in plan.targets:
        needs.update(dict.fromkeys(target.adapted.capabilities.needs, target.title))
    viewers = (*plan.judges, *plan.targets)
    text_only = [
        each.name for each in viewers if "image" not in each.adapted.capabilities.modalities
    ]
    screening = Screening(
        source.origin,
        needs,
        text_only,
        by=config.by,
        skip_bad_rows=config.skip_bad_rows,
        on_case=plan.tool_names.see,
        one_turn_only=[
            each.title for each in plan.targets if not each.adapted.capabilities.earlier_turns
        ],
        own_turns_only=[
            each.title for each in plan.targets if not each.adapted.capabilities.recorded_turns
        ],
    )
    dataset = read_dataset(source, rows, screening, config)
    if (first := screening.first) is not None:
        # A component refuses in its preview what it could never handle.
        for target in plan.targets:
            target.adapted.preview(first)
        for judge in plan.judges:
            plan.previews(judge, first)
        if keys := source.row_reader.unchosen_metadata:
            _refuse_to_send_metadata(plan, first, sorted(keys))
    return dataset


def _refuse_to_send_metadata(plan: Plan, case: Case, keys: list[str]) -> None:
    """Code reads the keys that it wants. A prompt would hold them all, and one may be a label."""
    marked = attrs.evolve(case, metadata={**case.metadata, _MARK: _MARK})
    sent = {each.title: repr(plan.previews(each, marked)) for each in plan.judges}
    sent |= {each.title: repr(each.adapted.preview(marked)) for each in plan.targets}
    if title := next((title for title in sent if _MARK in sent[title]), None):
        raise InputError(
            f"The rows' `metadata` would be sent whole by {title}, and may give the answer away. "
            f"Name the keys to send, as in metadata_columns={keys[:_MOST_KEYS]}, or pass "
            "metadata_columns=[] to keep them all for slicing."
        )
