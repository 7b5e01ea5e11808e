"""Asks a server a question once, however many calls need the answer."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from evalhawk_sdk.internal.calling.in_flight import InFlight

_Result = TypeVar("_Result")


def _same(result: Any) -> Any:
    return result


class Once:
    """Keeps each answer by its key. A question that raised is asked again."""

    def __init__(self) -> None:
        self._answers: dict[str, Any] = {}
        self._in_flight = InFlight(_same)

    async def __call__(self, key: str, ask: Callable[[], Awaitable[_Result]]) -> _Result:
        async def answer() -> _Result:
            self._answers[key] = result = await ask()
            return result

        if key in self._answers:
            return self._answers[key]
        return await self._in_flight.share_one(key, answer)

    def forget(self) -> list[Any]:
        """Drop the answers, and return them."""
        answers, self._answers = self._answers, {}
        return list(answers.values())
