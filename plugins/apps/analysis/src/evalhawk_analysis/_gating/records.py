"""The records that a gate returns."""

from collections.abc import Iterator, Sequence

import attrs

from evalhawk_kernel import Estimate
from evalhawk_sdk import inert
from evalhawk_sdk.internal.messages.notebook import Block
from evalhawk_sdk.internal.messages.numbers import answer, count
from evalhawk_sdk.internal.messages.shortening import excerpt

from .._comparing.records import Side, thresholds_used
from .._record import Record


@attrs.frozen(kw_only=True)
class FailingRow:
    """A row that counts against a check."""

    id: str
    repeat: int  # counted from 0
    input: str
    output: str | None
    verdict: bool | str | float | None  # None when it was undecided
    label: bool | str | float | None
    error: str | None  # its kind
    reason: str  # for the verdict or error

    def __str__(self) -> str:
        found = f"error ({self.error})" if self.error else answer(self.verdict, "undecided")
        parts = {
            "input": excerpt(self.input),
            "output": excerpt(self.output),
            "verdict": found,
            "label": answer(self.label, ""),
            "reason": excerpt(self.reason, 120),
        }
        name = f"{self.id}, repeat {self.repeat}" if self.repeat else self.id
        return f"row {name}: " + " | ".join(f"{k}: {v}" for k, v in parts.items() if v)


@attrs.frozen(kw_only=True)
class Check:
    """One condition, applied to one result."""

    subject: str
    name: str
    passed: bool
    sentence: str
    estimate: Estimate | None = None
    rows: Sequence[FailingRow] = ()  # of a check that failed

    def row_lines(self, show: int) -> list[str]:
        """Return a line for each of the first `show` rows, and one that counts the rest."""
        rest = len(self.rows) - show
        return [*map(str, self.rows[:show]), *[f"and {count(rest, 'more row')}"] * (rest > 0)]


@attrs.frozen(kw_only=True)
class Gate(Record):
    """A gate's ruling and the checks behind it. It is true only if the gate passed."""

    run: str
    baseline: str | None
    passed: bool
    sentence: str
    checks: Sequence[Check]
    sides: Sequence[Side]  # the results that were read, each with its threshold
    warnings: Sequence[str]

    def __bool__(self) -> bool:
        """Follow the ruling, so that `assert gate(...)` cannot pass on a failed gate."""
        return self.passed

    def _blocks(self) -> Iterator[Block]:
        yield self.sentence
        checks = [["pass" if c.passed else "FAIL", c.subject, c.sentence] for c in self.checks]
        yield [["", "result", "finding"], *checks]
        for check in self.checks:
            yield [[f"Rows that count against: {check.name}"], *([row] for row in check.rows)]
        yield from filter(None, [self.thresholds, *self.warnings])

    @property
    def thresholds(self) -> str:
        """The thresholds that the results were read at, in words."""
        return thresholds_used(self.sides)

    def listed(self, show: int) -> Iterator[tuple[Check, list[str]]]:
        """Yield each check with the lines for its rows. A row that was listed is only counted."""
        shown: set[FailingRow] = set()
        for check in self.checks:
            new = [row for row in check.rows if row not in shown]
            shown.update(new[:show])
            lines = attrs.evolve(check, rows=new).row_lines(show)
            if again := len(check.rows) - len(new):
                lines.append(f"{'and ' * bool(new)}{count(again, 'row')} listed above")
            yield check, lines

    def to_text(self, show: int = 20) -> str:
        """Return what the command prints: the ruling, each check, and up to `show` of its rows."""
        lines = [self.sentence]
        for check, rows in self.listed(show):
            lines.append(
                f"  {'pass' if check.passed else 'FAIL'}  {check.subject}: {check.sentence}"
            )
            lines += [f"        {line}" for line in rows]
        return "\n".join(map(inert, filter(None, [*lines, self.thresholds])))
