"""The `cache` wrapper: asks a judge once for each distinct case."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

from evalhawk_kernel import AnyJudge, Case, Criterion, Verdict
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.calling.context import note_reuse, wants_fresh
from evalhawk_sdk.internal.calling.in_flight import InFlight
from evalhawk_sdk.internal.calling.members import as_reused
from evalhawk_sdk.internal.records.codec import case_key, digest

from ._cache_file import CacheFile
from ._wrapper import Location, Wrapper

_VERSION = 1


class Cache(Wrapper):
    """Keeps verdicts on disk for every run and process. Errors are never kept."""

    def __init__(self, judge: AnyJudge, path: Location | None = None) -> None:
        super().__init__("cache", {"judge": judge}, _VERSION)
        self._inner = self._members.by_role["judge"]
        self._file = CacheFile(None if path is None else Path(path).expanduser().absolute())
        self._in_flight = InFlight(as_reused)

    async def judge_batch(self, cases: Sequence[Case], /) -> list[Verdict]:
        keys = self._keys(cases)
        by_key = dict(zip(keys, cases, strict=True))
        found = await self._in_flight.share(
            by_key, lambda own: self._read_or_judge({key: by_key[key] for key in own})
        )
        verdicts: list[Verdict] = []
        seen: set[str] = set()
        for key in keys:
            verdicts.append(as_reused(found[key]) if key in seen else found[key])
            seen.add(key)
        return verdicts

    async def close(self) -> None:
        self._file.close()
        await super().close()

    def _keys(self, cases: Sequence[Case]) -> list[str]:
        """A verdict also depends on the other criteria that its request asked."""
        rows = [case_key(case) for case in cases]
        together: dict[str, dict[Criterion, None]] = {}
        if self._inner.capabilities.multi_criterion:
            for row, case in zip(rows, cases, strict=True):
                together.setdefault(row, {})[case.criterion] = None
        return [
            digest(
                _VERSION,
                self._inner.fingerprint,
                case.criterion,
                row,
                *(each for each in together.get(row, ()) if each != case.criterion),
            )
            for row, case in zip(rows, cases, strict=True)
        ]

    async def _read_or_judge(self, cases: Mapping[str, Case]) -> dict[str, Verdict]:
        wanted = [] if wants_fresh() else list(cases)
        stored, fault = await asyncio.to_thread(self._file.read, wanted)
        _report(fault)
        note_reuse("verdicts", "the cache wrapper", len(stored))
        found = {key: as_reused(verdict) for key, verdict in stored.items()}
        if missing := [key for key in cases if key not in found]:
            answers = await self._inner.judge_batch([cases[key] for key in missing])
            found.update(zip(missing, answers, strict=True))
            if keep := {key: found[key] for key in missing if not _has_error(found[key])}:
                _report(await asyncio.to_thread(self._file.write, keep))
        return found


def _has_error(verdict: Verdict) -> bool:
    """A member's error counts too, since the verdict may change once that member answers."""
    return verdict.error is not None or any(map(_has_error, verdict.members.values()))


def _report(fault: str) -> None:
    if fault:
        current_run().warn(fault)
