"""What all wrappers share: an id and a fingerprint made from their members'."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from evalhawk_kernel import AnyJudge, Capabilities, Case, InputError, Preview, Verdict
from evalhawk_sdk.internal.calling.direct import CallableJudge
from evalhawk_sdk.internal.calling.judges import as_judge
from evalhawk_sdk.internal.calling.members import Members
from evalhawk_sdk.internal.records.codec import digest

if TYPE_CHECKING:
    Location = str | Path
else:
    Location = Path  # so that the host starts it at the configuration's folder


class Wrapper(CallableJudge):
    """A batch judge over named members."""

    paces_itself = True

    def __init__(self, name: str, members: Mapping[str, AnyJudge], *settings: Any) -> None:
        ids = map(id_of, members.values())
        self.judge_id: str = f"{name}({', '.join(ids)})"
        self._members = Members(self.judge_id, members)
        self.capabilities: Capabilities = attrs.evolve(
            self._members.capabilities, criteria=self._members.shared_criteria()
        )
        inner = [(role, member.fingerprint) for role, member in self._members.by_role.items()]
        self.fingerprint: str = digest(name, inner, *settings)

    @abstractmethod
    async def judge_batch(self, cases: Sequence[Case], /) -> list[Verdict]: ...

    async def judge(self, case: Case, /) -> Verdict:
        return (await self.judge_batch([case]))[0]

    def preview(self, case: Case, /) -> Sequence[Preview]:
        return self._members.preview(case)

    async def close(self) -> None:
        await self._members.close()


def id_of(judge: AnyJudge) -> str:
    """Return a judge's id or a function's name. `adapt` refuses a judge that has none."""
    return str(getattr(as_judge(judge), "judge_id", ""))


def member_measures(members: Mapping[str, Verdict]) -> dict[str, float]:
    """Return the members' measures, each as `ROLE.NAME`."""
    return {
        f"{role}.{name}": value
        for role, member in members.items()
        for name, value in member.measures.items()
    }


def checked_number(option: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise InputError(f"{option} is {value!r}. Give a number from {low:g} to {high:g}.")
    return float(value)
