"""A run's record in the store: its name, what produced it, and how it ended."""

import asyncio
import contextlib
import re
import secrets
import time
from collections.abc import Generator, Mapping, Sequence
from typing import Any

import attrs

from evalhawk_kernel import EvalhawkError, Example, FatalError, Preview, Store, StoreError
from evalhawk_sdk import redact, without_secrets
from evalhawk_sdk.internal.messages.variables import as_written
from evalhawk_sdk.internal.records.codec import load_record

from .._notices import Notices
from .._storage import runs
from .._storage.schema import NO_VERDICTS, REPLIES, DatasetRecord, RunRecord, SheetRecord, now
from .._storage.spending import save_prices
from .._storage.written import with_variables
from .budget import declared_prices
from .components import RunComponent
from .in_flight import InFlightFile
from .inputs import Inputs
from .judges import RunJudge
from .ledger import Ledger
from .plan import Plan
from .provenance import provenance
from .resuming import count_resumed
from .reuse import FROM_RUN, Reuse
from .targets import RunTarget
from .writer import ResultWriter

_LONGEST_NAME_PART = 30


class RunRecorder:
    """Keeps the stored record of a run up to date. `record` and `writer` exist from `start` on."""

    record: RunRecord
    writer: ResultWriter

    def __init__(
        self, plan: Plan, store: Store, inputs: Inputs, notices: Notices, ledger: Ledger
    ) -> None:
        self.ledger = ledger
        self._plan, self._store, self._inputs, self._notices = plan, store, inputs, notices
        self.in_flight_file = InFlightFile()
        self._next_heartbeat = 0.0
        self._work: dict[str, tuple[float, float]] = {}  # each judge's fresh rows and seconds
        self.has_started = False

    def start(self, earlier: Sequence[RunRecord], resumed: RunRecord | None) -> None:
        """Save the first record of a new run, or of `resumed` again. A namesake is kept."""
        plan, store = self._plan, self._store
        self.record = _first_record(plan, resumed)
        others = [run for run in earlier if run.id != self.record.id]
        for at, run in enumerate(others):
            if run.name == self.record.name:
                kept = runs.numbered(run.name, {each.name for each in others})
                runs.rename_run(store, run, kept)
                others[at] = attrs.evolve(run, name=kept)
                self._notices.inform(f"The earlier run '{run.name}' is kept as '{kept}'.")
        reuse = Reuse(plan, store, others)
        if (source := plan.config.from_run) is not None and not resumed:
            rows = sum(each.record.size for each in plan.datasets if not each.record.perturbed)
            reuse.count("the data", "rows", FROM_RUN, rows, source)
        if resumed:
            self._notices.inform(f"Resuming the run '{resumed.name}'.")
            count_resumed(plan, store, resumed, reuse)
        elif hint := reuse.repeated_work():
            self._notices.inform(hint)
        self.writer = ResultWriter(
            store,
            self.record,
            reuse,
            self._inputs,
            self.ledger,
            is_resumed=bool(resumed),
            allow_mixed=plan.config.allow_mixed_models,
        )
        save_prices(store, self.record, declared_prices(plan.components, self._previews))
        runs.going_here.add(self.record.id)
        self.in_flight_file.open()
        self.save_progress()
        self.update()
        self.has_started = True

    def _previews(self, component: RunComponent) -> Sequence[Preview]:
        _, row = next(iter(self._store.scan(self._plan.datasets[0].record.collection)))
        case = load_record(Example, row).case
        if isinstance(component, RunJudge):
            return [call for calls in self._plan.previews(component, case) for call in calls]
        return component.adapted.preview(case)

    def save_progress(self) -> None:
        self.writer.flush()
        if time.monotonic() >= self._next_heartbeat:
            self._next_heartbeat = time.monotonic() + runs.HEARTBEAT_SECONDS
            runs.save_heartbeat(self._store, self.record, self.in_flight_file.path)

    def record_rows(self, datasets: Sequence[DatasetRecord]) -> None:
        """Make these the rows of the run's sheets, unless they still need targets' outputs."""
        if not self._plan.targets:
            self.update(sheets=self._plan.sheets(datasets, self.record.id))

    def keep_rows(self, dataset: DatasetRecord) -> None:
        """Note rows before they are saved, so that they go with this run and with no other."""
        kept = [*self.record.other_rows, dataset.collection]
        self.record = attrs.evolve(self.record, other_rows=kept)
        self.update()

    def record_outputs(
        self, target: RunTarget, datasets: Sequence[DatasetRecord], usage: Mapping[str, Any]
    ) -> None:
        """Make a target's outputs the rows of its sheets."""
        both = (*self.record.sheets, *self._plan.sheets(datasets, self.record.id))
        sheets = tuple({(e.dataset.name, e.judge, e.criterion): e for e in both}.values())
        targets = list(self.record.targets)
        targets[target.position] = {**targets[target.position], "usage": usage}
        self.update(sheets=sheets, targets=targets)

    def count_work(self, judge: RunComponent, rows: float, seconds: float) -> None:
        rows_before, seconds_before = self._work.get(judge.name, (0, 0))
        self._work[judge.name] = rows_before + rows, seconds_before + seconds

    def update(self, **changes: object) -> None:
        # A target's prompts, and the outputs of earlier rounds, go when the run is deleted.
        rows = {sheet.dataset.collection for sheet in self.record.sheets if self.record.targets}
        self.record = attrs.evolve(
            self.record,
            warnings=list(self._notices.warnings),
            other_rows=sorted(rows.union(self.record.other_rows)),
            reused=self.writer.reuse.taken(),
            models={title: sorted(names) for title, names in self.writer.served.by_title.items()},
            rows_per_second={name: rows / seconds for name, (rows, seconds) in self._work.items()},
            **changes,
        )
        self.record = with_variables(self.record, self._plan.config.filled)
        runs.save_run(self._store, self.record)

    @contextlib.contextmanager
    def recording_status(self) -> Generator[None]:
        """Record whether the block completed, was interrupted, or was stopped by an error."""
        try:
            try:
                yield
            finally:
                self.ledger.close()
                with contextlib.suppress(StoreError):
                    self.writer.flush()
        except (asyncio.CancelledError, KeyboardInterrupt):
            with contextlib.suppress(StoreError):
                self.update(status="interrupted", cause="It was interrupted.")
            raise
        except EvalhawkError as error:
            # On a full disk the record stays "incomplete", and the first error is the one to show.
            with contextlib.suppress(StoreError):
                self.update(status="stopped", cause=redact(str(error)))
            if isinstance(error, StoreError):
                raise FatalError(str(error)) from error
            raise
        else:
            self.update(status="complete")
        finally:
            self.in_flight_file.close()
            runs.going_here.discard(self.record.id)


def _first_record(plan: Plan, resumed: RunRecord | None) -> RunRecord:
    config = plan.config
    run_id = resumed.id if resumed else secrets.token_hex(12)
    rows, version = [dataset.record for dataset in plan.datasets], config.target_version
    sheets, early_verdicts = plan.sheets(rows, run_id), []
    targets = [
        {"name": each.name, "key": each.key(version), "scope": each.scope(run_id)}
        for each in plan.targets
    ]
    name = config.name or _default_name(sheets, run_id, [each.name for each in plan.targets])
    if targets:
        early_verdicts = sorted({sheet.collection for sheet in sheets})
        awaited = [target.answered(each) for each in rows for target in plan.targets]
        # Until there are outputs, verdicts on the bare rows must not pass for this run's.
        sheets = tuple(attrs.evolve(each, key=NO_VERDICTS) for each in plan.sheets(awaited, run_id))
    rewrites = [kept for each in plan.rewriters for kept in each.collections(run_id).values()]
    data = [each.source.described for each in plan.datasets if not each.record.perturbed]
    return RunRecord(
        id=run_id,
        name=resumed.name if resumed else name,
        work=plan.work,
        replies=f"{REPLIES}/{run_id}",
        other_rows=resumed.other_rows if resumed else [*early_verdicts, *rewrites],
        provenance=provenance(config.folder),
        status="incomplete",
        started=now(),
        sheets=resumed.sheets if resumed else sheets,
        targets=targets,
        threshold=config.threshold,
        max_errors=config.max_errors,
        design=config.design,
        stopped_on_width=config.stop_at_width is not None
        or any(dataset.source.stopped_on_width for dataset in plan.datasets),
        grades_responses=any(judge.grades_responses for judge in plan.judges),
        split=config.split,
        metrics=[m.buildable if m.options else m.type for m in config.metrics if not m.is_ready],
        by=list(config.by),
        config=without_secrets(_as_json({"data": data, **config.written})),
        judges={
            judge.name: {
                "spec": without_secrets(_as_json(as_written(spec.buildable))),
                "folder": str(config.folder.resolve()),
                "has_criteria": bool(spec.criteria),
            }
            for judge, spec in zip(plan.judges, config.judges, strict=True)
            if not spec.is_ready
        },
    )


def _default_name(sheets: Sequence[SheetRecord], run_id: str, targets: Sequence[str]) -> str:
    names = targets or list({sheet.judge for sheet in sheets})
    who = names[0] if len(names) == 1 else f"{len(names)}-{'targets' if targets else 'judges'}"
    parts = (sheets[0].dataset.name, who.rpartition("/")[2])
    words = (re.sub(r"[^\w.]+", "-", part)[:_LONGEST_NAME_PART].strip("-") for part in parts)
    return "-".join((*words, run_id[:6])).strip("-")


def _as_json(value: Any) -> Any:
    """An object from Python is shown by its name."""
    if isinstance(value, Mapping):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, int | float | None):
        return value
    if isinstance(value, str) or hasattr(value, "__fspath__"):
        return str(value)
    return f"<{getattr(value, '__name__', type(value).__name__)}>"
