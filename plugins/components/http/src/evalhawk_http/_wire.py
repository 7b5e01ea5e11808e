"""What the two ways of reaching a server have in common."""

from collections.abc import Mapping
from typing import Protocol

from ._failure import Failure

CONNECT_SECONDS = 5.0

# A reply's status, its headers by lower-case name, and its body.
Exchange = tuple[int, Mapping[str, str], bytes]


class Wire(Protocol):
    async def exchange(self, url: str, payload: bytes | None) -> Exchange | Failure:
        """POST the payload, or GET without one, within the limits on time and size."""
        ...

    async def close(self) -> None: ...


def oversize(max_bytes: int) -> Failure:
    return Failure(fault="oversize", message=f"the reply exceeds {max_bytes / 2**20:g} MiB")


def timed_out(seconds: float) -> Failure:
    return Failure(fault="timeout", message=f"no complete reply within {seconds:g} s")


def broken(cause: object) -> Failure:
    return Failure(fault="broken", message=f"the connection broke ({cause})")


def unreachable(cause: object) -> Failure:
    return Failure(fault="unreachable", message=f"cannot connect ({cause})")
