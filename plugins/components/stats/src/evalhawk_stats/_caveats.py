"""Notes for estimates whose assumptions the rows do not meet."""

from collections.abc import Collection

from evalhawk_kernel import Estimate, Observations

from ._designs import is_census
from ._proportion import noted

_SKEWED_DESIGNS = {
    "by-class": "were drawn by class",
    "other": "come from another population",
    "picked": "were picked by hand, or carried over from other rows",
}
STOPPED = "The run stopped on an interval's width, and this interval does not allow for that."
FEW = 5


def small_class_notes(smallest: int, unit: str) -> list[str]:
    note = f"A class has under {FEW} {unit}, so the interval may be too narrow."
    return [note] if smallest < FEW else []


def with_caveats(
    estimates: dict[str, Estimate], observations: Observations, harmless: Collection[str] = ()
) -> dict[str, Estimate]:
    """Note labels that do not represent the run, unless their design is `harmless`, and a stop."""
    designs = set(observations.designs) - set(harmless)
    if "by-verdict" in designs:  # only the drawn labels were used, with weights
        designs.clear()
    how = " or ".join(text for design, text in _SKEWED_DESIGNS.items() if design in designs)
    if how and not is_census(observations):
        note = f"Some labels {how}, so this may not hold for the other rows."
        estimates = {
            name: found if found.value is None else noted(found, note)
            for name, found in estimates.items()
        }
    return noting_stop(estimates, observations)


def noting_stop(estimates: dict[str, Estimate], observations: Observations) -> dict[str, Estimate]:
    """Say which intervals are not anytime-valid, when the run's length depended on its answers."""
    if not observations.stopped_on_width:
        return estimates
    return {
        name: found if found.low is None or "anytime" in found.method else noted(found, STOPPED)
        for name, found in estimates.items()
    }
