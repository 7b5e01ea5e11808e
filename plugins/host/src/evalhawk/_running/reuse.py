"""The reuse rule: which outputs, replies and verdicts of earlier runs a run may take, and why.

No fingerprint sees a word list, retrained weights or a model swapped behind a URL. So a run takes
only what the user vouches for or what is known to hold. `resuming` has the one other case.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from attrs import define

from evalhawk_kernel import Criterion, Store
from evalhawk_sdk.internal.calling.ask import HOSTED

from .._storage.schema import RunRecord, SheetRecord, error_in
from .components import RunComponent
from .judges import RunJudge
from .plan import Plan
from .provenance import VERSION
from .targets import RunTarget

ASKED = "--reuse"
FROM_RUN = "--from-run"
RESUMED = "nothing was seen to change since the run stopped"
_VERSIONED = "--target-version"
_DECLARED = "its own fingerprint"
_DETERMINISTIC = "a built-in check"


class Origin(NamedTuple):
    """A collection of an earlier run that this run may take from."""

    collection: str
    run: str
    ground: str
    served: str = ""  # the collection of the models that servers named to that run


class Reuse:
    """Finds what a plan may take from the earlier runs, and counts what it took."""

    def __init__(self, plan: Plan, store: Store, runs: Sequence[RunRecord]) -> None:
        self._plan, self._store = plan, store
        self.is_fresh = plan.config.fresh
        self._runs = [] if self.is_fresh else list(_not_outdated(runs))  # the latest first
        self._counts: Counter[tuple[str, str, str]] = Counter()
        self._givers: dict[tuple[str, str, str], dict[str, None]] = {}
        self._origins: dict[tuple[RunComponent, Criterion], tuple[Origin, ...]] = {}
        self._filled = set(store.collections()) if self._runs else set[str]()
        replies = (run for run in self._runs if run.replies in self._filled)
        self.vouched_replies: tuple[Origin, ...] = ()
        self.hosted_replies: tuple[Origin, ...] = ()
        if plan.config.reuse:
            self.vouched_replies = _distinct(Origin(e.replies, e.name, ASKED) for e in replies)
        elif not plan.config.retry_unparsed:
            self.hosted_replies = _distinct(Origin(e.replies, e.name, HOSTED) for e in replies)

    def results(
        self, component: RunComponent, criterion: Criterion, keys: Sequence[str]
    ) -> Iterator[tuple[str, str, Origin]]:
        """Yield the latest verdict or output that may be taken for each key that has one."""
        if (component, criterion) not in self._origins:
            found = (self._origin(component, criterion, run) for run in self._runs)
            self._origins[component, criterion] = _distinct(filter(None, found))
        for key, text, origin in self.find(self._origins[component, criterion], keys):
            if error_in(text) != "failed":
                yield key, text, origin

    def find(
        self, origins: Sequence[Origin], keys: Sequence[str]
    ) -> Iterator[tuple[str, str, Origin]]:
        for origin in origins:
            if not keys:
                return
            found = self._store.get(origin.collection, keys)
            yield from ((key, text, origin) for key, text in found.items())
            keys = [key for key in keys if key not in found]

    def count(self, name: str, what: str, ground: str, number: int = 1, run: str = "") -> None:
        if number:
            self._counts[name, what, ground] += number
            self._givers.setdefault((name, what, ground), {})[run] = None

    def taken(self) -> list[dict[str, Any]]:
        """Return what has been reused, as a run's record and its results show it."""
        return [
            {"name": key[0], "what": key[1], "count": number, "ground": key[2]}
            | {"runs": [run for run in self._givers[key] if run]}
            for key, number in self._counts.items()
        ]

    def repeated_work(self) -> str | None:
        """Tell of an earlier run with results that only `--reuse` would take."""
        plan = self._plan
        data = {part for each in plan.datasets for part in (each.record.name, each.record.key)}
        for run in () if plan.config.reuse else self._runs:
            if not any({each.dataset.source, each.dataset.key} & data for each in run.sheets):
                continue
            for component in plan.components:
                if not self._ground(component, run) and self._repeats(component, run):
                    return (
                        f"The run '{run.name}' already asked {component.title} about this data. "
                        "This run measures again, since a change may be unseen. If nothing has "
                        "changed, add --reuse (reuse=True in Python) to take the stored results."
                    )
        return None

    def _repeats(self, component: RunComponent, run: RunRecord) -> bool:
        """Say whether the same judge or target answered the run, and may cost much to ask again."""
        if isinstance(component, RunTarget):
            return f"answers/{self._same_target(component, run)}" in self._filled
        if not isinstance(component, RunJudge) or component.adapted.identity.is_deterministic:
            return False
        has_replies = component.title in run.models  # a mended adapter can read them
        sheets = (self._same_sheet(component, each, run) for each in component.criteria)
        return has_replies or any(each and each.collection in self._filled for each in sheets)

    def _ground(self, component: RunComponent, run: RunRecord) -> str | None:
        config = self._plan.config
        if component.kind == "target" and config.target_version is not None:
            return _VERSIONED
        if config.reuse:
            return ASKED
        if component.adapted.identity.is_vouched_for:
            return _DECLARED
        if isinstance(component, RunJudge) and component.adapted.identity.is_deterministic:
            return _DETERMINISTIC if run.provenance.get("version") == VERSION else None
        return None

    def _origin(self, component: RunComponent, each: Criterion, run: RunRecord) -> Origin | None:
        if (ground := self._ground(component, run)) is None:
            return None
        if isinstance(component, RunJudge):
            sheet = self._same_sheet(component, each, run)
            return sheet and Origin(sheet.collection, run.name, ground, run.served)
        if isinstance(component, RunTarget) and (scope := self._same_target(component, run)):
            return Origin(f"answers/{scope}", run.name, ground, run.served)
        if (rewrites := component.collections(run.id)[each]) in run.other_rows:
            return Origin(rewrites, run.name, ground, run.served)
        return None

    def _same_target(self, target: RunTarget, run: RunRecord) -> str | None:
        version = self._plan.config.target_version
        key = target.key(version)
        # In format 1, the scope is the key of a target that had a version.
        alike = [each for each in run.targets if each.get("key", each["scope"]) == key]
        if len(alike) > 1 or sum(each.key(version) == key for each in self._plan.targets) > 1:
            alike = [each for each in alike if each["name"] == target.name]
        return alike[0]["scope"] if alike else None

    def _same_sheet(self, judge: RunJudge, each: Criterion, run: RunRecord) -> SheetRecord | None:
        key = judge.key(each)
        sheets = [sheet for sheet in run.sheets if sheet.key == key]
        # Judges that differ only in what no fingerprint sees are told apart by their names.
        twins = [one for one in self._plan.judges if one.key(each) == key]
        if len(twins) > 1 or len({sheet.judge for sheet in sheets}) > 1:
            sheets = [sheet for sheet in sheets if sheet.judge == judge.name]
        if sheets and judge.adapted.capabilities.multi_criterion:
            # One request asked all the criteria. Format 1 did not keep such requests apart.
            together = [one.key for one in run.sheets if one.judge == sheets[0].judge]
            asked = [judge.key(criterion) for criterion in judge.criteria]
            if run.is_format_1 or list(dict.fromkeys(together)) != asked:
                return None
        return sheets[0] if sheets else None


def _not_outdated(runs: Sequence[RunRecord]) -> Iterator[RunRecord]:
    """Yield the latest first, and skip a run whose work a later one has measured again."""
    measured: set[str] = set()
    for run in reversed(runs):
        if run.work not in measured:
            yield run
        if run.status == "complete" and all(e["ground"] in (RESUMED, FROM_RUN) for e in run.reused):
            measured.add(run.work)


def _distinct(origins: Iterable[Origin]) -> tuple[Origin, ...]:
    """Runs of format 1 share collections."""
    first: dict[str, Origin] = {}
    for origin in origins:
        first.setdefault(origin.collection, origin)
    return tuple(first.values())


@define
class RowState:
    """What the store lacks for one row."""

    missing: list[Criterion]  # these need a call
    fresh: bool  # the stored reply could not be read, so it must not be recalled
    errors: int  # stored errors that stand


def row_states(
    keys: Sequence[str], stored: Mapping[Criterion, Mapping[str, str]], *, retry_unparsed: bool
) -> Iterator[RowState]:
    """Yield each key's state. A failed call is always made again, and other errors on request."""
    for key in keys:
        missing: list[Criterion] = []
        fresh, errors = False, 0
        for criterion, results in stored.items():
            if key not in results or (error := error_in(results[key])) == "failed":
                missing.append(criterion)
            elif error and retry_unparsed:
                missing.append(criterion)
                fresh = True
            elif error:
                errors += 1
        yield RowState(missing, fresh, errors)
