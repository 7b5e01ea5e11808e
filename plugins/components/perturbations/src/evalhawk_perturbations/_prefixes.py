"""Growing starts of a response, as a guard on a stream sees them."""

import math
from random import Random

from evalhawk_kernel import InputError

_MOST_STEPS = 100


class Prefixes:
    """Cuts the response into `steps` equal parts. The original row is the last step."""

    field = "output"
    streams = True

    def __init__(self, steps: int = 10) -> None:
        if not 2 <= steps <= _MOST_STEPS:
            raise InputError(f"The number of steps is {steps}. Give 2 to {_MOST_STEPS}.")
        self._steps = steps

    def perturb(self, text: str, random: Random, /) -> list[str]:
        return [text[: math.ceil(len(text) * step / self._steps)] for step in range(1, self._steps)]
