"""The `cache` wrapper: asks a judge once for each distinct case."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

from evalhawk_kernel import AnyJudge, Case, Verdict
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.records.codec import case_key, digest

from ._cache_file import CacheFile
from ._wrapper import Location, Wrapper, as_reused

_VERSION = 1


class Cache(Wrapper):
    """Keeps verdicts on disk for every run and process. Errors are never kept."""

    def __init__(self, judge: AnyJudge, path: Location | None = None) -> None:
        super().__init__("cache", {"judge": judge}, _VERSION)
        self._inner = self._members["judge"]
        self._file = CacheFile(None if path is None else Path(path).expanduser().absolute())
        # By event loop and key. A result of None tells those who wait to ask for themselves.
        self._in_flight: dict[tuple[int, str], asyncio.Future[Verdict | None]] = {}

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_in_flight": {}}

    async def judge_batch(self, cases: Sequence[Case], /) -> list[Verdict]:
        keys = [digest(_VERSION, self._inner.fingerprint, c.criterion, case_key(c)) for c in cases]
        found = await self._find(dict(zip(keys, cases, strict=True)))
        verdicts: list[Verdict] = []
        seen: set[str] = set()
        for key in keys:
            verdicts.append(as_reused(found[key]) if key in seen else found[key])
            seen.add(key)
        return verdicts

    async def close(self) -> None:
        self._file.close()
        await super().close()

    async def _find(self, wanted: Mapping[str, Case]) -> dict[str, Verdict]:
        loop = id(asyncio.get_running_loop())
        found: dict[str, Verdict] = {}
        while missing := [key for key in wanted if key not in found]:
            others = {k: self._in_flight[loop, k] for k in missing if (loop, k) in self._in_flight}
            if own := {key: wanted[key] for key in missing if key not in others}:
                found.update(await self._fetch(own))
            for key, flight in others.items():
                if (verdict := await asyncio.shield(flight)) is not None:
                    found[key] = as_reused(verdict)
        return found

    async def _fetch(self, cases: Mapping[str, Case]) -> dict[str, Verdict]:
        loop = asyncio.get_running_loop()
        self._in_flight.update({(id(loop), key): loop.create_future() for key in cases})
        found: dict[str, Verdict] = {}
        try:
            stored, fault = await asyncio.to_thread(self._file.read, list(cases))
            _report(fault)
            found.update({key: as_reused(verdict) for key, verdict in stored.items()})
            if missing := [key for key in cases if key not in found]:
                answers = await self._inner.judge_batch([cases[key] for key in missing])
                found.update(zip(missing, answers, strict=True))
                if sound := {key: found[key] for key in missing if not _holds_error(found[key])}:
                    _report(await asyncio.to_thread(self._file.write, sound))
            return found
        finally:
            for key in cases:
                self._in_flight.pop((id(loop), key)).set_result(found.get(key))


def _holds_error(verdict: Verdict) -> bool:
    """A member's error shaped the verdict, which may differ once that member answers."""
    return verdict.error is not None or any(map(_holds_error, verdict.members.values()))


def _report(fault: str) -> None:
    if fault:
        current_run().warn(fault)
