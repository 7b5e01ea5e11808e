"""The records that a gate returns."""

from collections.abc import Sequence

import attrs

from evalhawk_kernel import Estimate

from .._record import Record


@attrs.frozen(kw_only=True)
class Check:
    """One condition, applied to one result."""

    subject: str
    name: str
    passed: bool
    sentence: str
    estimate: Estimate | None = None


@attrs.frozen(kw_only=True)
class Gate(Record):
    """A gate's ruling and the checks behind it. It is true only if the gate passed."""

    run: str
    baseline: str | None
    passed: bool
    sentence: str
    checks: Sequence[Check]
    warnings: Sequence[str]

    def __bool__(self) -> bool:
        """Follow the ruling, so that `assert gate(...)` cannot pass on a failed gate."""
        return self.passed
