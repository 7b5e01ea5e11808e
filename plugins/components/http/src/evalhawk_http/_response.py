"""What a call that succeeds returns."""

from typing import Any

from attrs import define

from evalhawk_kernel import Charge


@define
class Response:
    """A successful reply."""

    json: Any
    latency: float  # seconds that the successful attempt took
    charge: Charge | None = None  # if the client has a meter, and the reply tells
