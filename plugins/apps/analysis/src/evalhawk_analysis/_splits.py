"""The two halves of a sheet's rows."""

from evalhawk_kernel import Observations


def half(whole: Observations, split: str) -> list[int]:
    """Return the positions of the rows in `tuning`, `held-out` or `all`."""
    wanted = {"tuning": (False,), "held-out": (True,), "all": (False, True)}[split]
    return [position for position, held in enumerate(whole.held_out) if held in wanted]
