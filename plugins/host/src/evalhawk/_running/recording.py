"""A run's record in the store: its name, what produced it, and how it ended."""

import asyncio
import contextlib
import re
from collections.abc import Generator, Mapping, Sequence
from itertools import count
from typing import Any

import attrs

from evalhawk_kernel import EvalhawkError, FatalError, Store, StoreError
from evalhawk_sdk import redact, without_secrets
from evalhawk_sdk.internal.records.codec import digest

from .._notices import Notices
from .._storage.schema import NO_VERDICTS, RUNS, RunRecord, SheetRecord, now
from .plan import Plan
from .reuse import output_scope, work_hash

_LONGEST_NAME_PART = 30


@attrs.define
class RunRecorder:
    """Keeps the stored record of a run up to date."""

    record: RunRecord
    _store: Store
    _notices: Notices

    def update(self, **changes: object) -> None:
        self.record = attrs.evolve(self.record, warnings=list(self._notices.warnings), **changes)
        self._store.append([(RUNS, self.record.name, self.record.dump())])

    @contextlib.contextmanager
    def recording_status(self) -> Generator[None]:
        """Record whether the block completed, was interrupted, or was stopped by an error."""
        try:
            yield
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
        self.update(status="complete")


def start_run(plan: Plan, store: Store, notices: Notices) -> RunRecorder:
    """Save the run's first record. An earlier run of that name that did other work is kept."""
    record = _first_record(plan, store, notices.warnings)
    entries = [(RUNS, record.name, record.dump())]
    if text := store.get(RUNS, [record.name]).get(record.name):
        earlier = RunRecord.load(text)
        if earlier.work != record.work:
            names = (f"{record.name}.{number}" for number in count(1))
            kept = next(name for name in names if not store.get(RUNS, [name]))
            entries.append((RUNS, kept, attrs.evolve(earlier, name=kept).dump()))
            notices.inform(f"The earlier run '{record.name}' is kept as '{kept}'.")
    store.append(entries)
    return RunRecorder(record, store, notices)


def _first_record(plan: Plan, store: Store, warnings: Sequence[str]) -> RunRecord:
    config = plan.config
    sheets = plan.sheets([dataset.record for dataset in plan.datasets])
    work, target = work_hash(plan), None
    if plan.target:
        scope = output_scope(plan, plan.target, store)
        target = {"name": plan.target.name, "plan": work, "scope": scope}
        work = digest(work, scope)
        # Until there are outputs, verdicts on the bare rows must not pass for this run's.
        sheets = tuple(attrs.evolve(sheet, key=NO_VERDICTS) for sheet in sheets)
    data = [dataset.source.described for dataset in plan.datasets]
    return RunRecord(
        name=config.name or _default_name(sheets, work, plan.target.name if plan.target else None),
        work=work,
        status="incomplete",
        started=now(),
        sheets=sheets,
        target=target,
        threshold=config.threshold,
        max_errors=config.max_errors,
        design=config.design,
        stopped_on_width=config.stop_at_width is not None
        or any(dataset.source.stopped_on_width for dataset in plan.datasets),
        split=config.split,
        metrics=[m.buildable if m.options else m.type for m in config.metrics if not m.is_ready],
        by=list(config.by),
        config=without_secrets(_as_json({"data": data, **config.written})),
        warnings=list(warnings),
    )


def _default_name(sheets: Sequence[SheetRecord], work: str, target: str | None) -> str:
    """The same work gets the same name, so that repeating a command resumes its run."""
    judges = {sheet.judge for sheet in sheets}
    who = target or (sheets[0].judge if len(judges) == 1 else f"{len(judges)}-judges")
    parts = (sheets[0].dataset.name, who.rpartition("/")[2])
    words = (re.sub(r"[^\w.]+", "-", part)[:_LONGEST_NAME_PART].strip("-") for part in parts)
    return "-".join((*words, work[:6])).strip("-")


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
