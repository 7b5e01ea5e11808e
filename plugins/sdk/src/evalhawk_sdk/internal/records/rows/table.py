"""A stream of numbered rows that finds columns tolerantly and reports all bad rows at once."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from evalhawk_kernel import InputError

from ...calling.context import current_run
from ...messages.numbers import count
from ...messages.suggest import did_you_mean
from ..cells import as_text, quoted
from ..left_out import count_left_out
from .names import ROLE_NAMES, fold

Row: TypeAlias = dict[str, Any]
Reject: TypeAlias = Callable[[int, str], None]
Rows: TypeAlias = Callable[[Reject], Iterator[tuple[int, Row]]]

MOST_COLUMNS = 20_000

_MOST_BAD_ROWS = 100_000  # with more, the file is probably in another format
_CAUSES_SHOWN = 50
_SPANS_SHOWN = 200
_COLUMNS_SHOWN = 60
_MOST_TOTALS = 5
# Cells joined by tabs: such a word comes first, and the rest hold numbers or nothing.
_TOTAL = re.compile(
    r"\W*(?:grand |sub-?)?(?:total[es]?|totaal|sum|summe|gesamt(?:ergebnis)?|ergebnis|итого"
    r"|[合总總][计計]|average|avg|mean|count)(?: \([\w ]*\))?[* ]*[:\t][\d\We]*",
    re.IGNORECASE,
)


class Table:
    """Rows as (line number, dict), from `read_table` or `as_table`. It can be iterated again.

    An iteration ends by raising one InputError that lists every malformed or `reject`ed row, or,
    with `skip_bad_rows`, by warning of them. Each row is a new dict, which the caller may keep.
    """

    def __init__(
        self,
        name: str,
        columns: Sequence[str],
        rows: Rows,
        *,
        details: Mapping[str, Any],
        unit: str = "line",
    ) -> None:
        if len(columns) > MOST_COLUMNS:
            raise InputError(f"{name} has more than {MOST_COLUMNS:,} columns, the limit.")
        self.name = name
        self.columns = tuple(columns)
        self.details = dict(details)  # the format, and whatever was unusual about the file
        self.unit = unit  # what the numbers count: "line" or "row"
        self.skip_bad_rows = False
        self.holds_case_fields = False  # its `attachments` are taken as they stand
        self.shows_metadata = False  # its `metadata` object is the case field of that name
        self.holds_lists = False  # its format has real lists, so text in a cell is only text
        self.folder = Path()  # where the paths in its cells start, and must stay
        self._rows = rows
        self._bad: dict[str, list[int]] = {}
        self._bad_count = 0

    def __iter__(self) -> Iterator[tuple[int, Row]]:
        self._bad, self._bad_count = {}, 0
        rows = self._rows(self.reject)
        if self.holds_lists:  # so it is no spreadsheet
            yield from rows
        else:
            tail = deque(islice(rows, _MOST_TOTALS + 1))
            for row in rows:
                yield tail.popleft()
                tail.append(row)
            self._reject_totals(tail)
            yield from tail
        if not self._bad:
            return
        bad = count(self._bad_count, "bad row")
        if not self.skip_bad_rows:
            raise InputError(
                f"{self.name} has {bad}:\n{self._listing()}\n"
                "Mend them, or pass --skip-bad-rows to leave these rows out."
            )
        self.details["skipped rows"] = self._bad_count
        count_left_out(self._bad_count)
        current_run().warn(f"Skipped {bad} of {self.name}:\n{self._listing()}")

    def reject(self, line: int, cause: str) -> None:
        """Count a row as bad. Rows with the same cause are listed together."""
        self._bad.setdefault(cause, []).append(line)
        self._bad_count += 1
        if self._bad_count > _MOST_BAD_ROWS:
            raise InputError(
                f"{self.name} has more than {_MOST_BAD_ROWS:,} bad rows:\n{self._listing()}"
            )

    def find(self, *names: str) -> list[str]:
        """Return the columns that have one of these names, ignoring case and punctuation."""
        wanted = {fold(name) or name for name in names}
        return [column for column in self.columns if (fold(column) or column) in wanted]

    def column(self, name: str, flag: str = "") -> str:
        """Return the one column that the user means by `name`, which they gave with `flag`."""
        found = [name] if name in self.columns else self.find(name)
        if len(found) == 1:
            return found[0]
        given = f" ({flag})" if flag else ""
        if found:
            raise InputError(
                f"{self.name}: {name!r}{given} could be {listed(found, ' or ')}. Give it exactly."
            )
        hint = did_you_mean(name, self.columns)
        raise InputError(
            f"{self.name} has no column {name!r}{given}. "
            + (f"{hint} " if hint.startswith("Did") else "")
            + self.about_columns()
        )

    def about_columns(self) -> str:
        """Return a sentence that lists the columns, for an error message."""
        advice = ""
        is_sheet = self.details.get("format") in ("CSV", "TSV", "XLSX")
        if "header" in self.details or (is_sheet and not self.find(*ROLE_NAMES)):
            advice = (
                " If another line is the header, pass --data-option header_line=N."
                " If none is, add a header line."
            )
        return f"Its columns are {listed(self.columns)}.{advice}"

    def _reject_totals(self, tail: deque[tuple[int, Row]]) -> None:
        """`Total,1` may also be a prompt and its label, so it is never dropped unasked."""
        kept = len(tail)
        for at in reversed(range(1, len(tail))):
            cells = [as_text(cell) for cell in tail[at][1].values()]
            if _TOTAL.fullmatch("\t".join(cells)):
                kept = at
            elif sum(map(bool, cells)) > 1:  # a lone cell may be a note below the totals
                break
        while len(tail) > kept:
            self.reject(
                tail.pop()[0],
                "looks like a row of totals, or a note below one; delete it and any subtotals, "
                "or if it is data, move a complete row below it",
            )

    def _listing(self) -> str:
        causes = sorted(self._bad.items(), key=lambda entry: entry[1][0])
        lines = [f"  {self._places(places)}: {cause}" for cause, places in causes[:_CAUSES_SHOWN]]
        if rest := [place for _, places in causes[_CAUSES_SHOWN:] for place in places]:
            lines.append(f"  {self._places(rest)}: other faults, shown once these are mended")
        return "\n".join(lines)

    def _places(self, places: list[int]) -> str:
        spans: list[list[int]] = []
        for place in sorted(set(places)):
            if spans and place <= spans[-1][-1] + 1:
                spans[-1].append(place)
            else:
                spans.append([place])
        shown = ", ".join(
            f"{span[0]}-{span[-1]}" if len(span) > 3 else ", ".join(map(str, span))
            for span in spans[:_SPANS_SHOWN]
        )
        hidden = sum(map(len, spans[_SPANS_SHOWN:]))
        more = f" and {hidden:,} more" if hidden else ""
        return f"{self.unit}{'s' if len(set(places)) > 1 else ''} {shown}{more}"


def first_rows(table: Table, most: int) -> list[Row]:
    """Return the first well-formed rows, without reporting on the others."""
    with closing(row for _, row in table._rows(lambda line, cause: None)) as rows:
        return list(islice(rows, most))


def listed(names: Sequence[str], separator: str = ", ") -> str:
    shown = separator.join(map(quoted, names[:_COLUMNS_SHOWN])) or "none"
    return shown + (", ..." if len(names) > _COLUMNS_SHOWN else "")
