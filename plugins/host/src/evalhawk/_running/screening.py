"""Checks every row against what the judges need, before any of them is called."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise

import attrs

from evalhawk_kernel import UNSAFE, Case, Example, InputError
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.suggest import did_you_mean
from evalhawk_sdk.internal.records.codec import case_key
from evalhawk_sdk.internal.records.left_out import count_left_out
from evalhawk_sdk.internal.records.rows.layout import flag
from evalhawk_sdk.internal.records.rows.table import listed
from evalhawk_sdk.internal.records.scripts import later_turns, opening

from .._config import Config
from .._storage.schema import NO_OUTPUT
from .._wiring.catalogue import PluginCatalogue
from .sources import Source, open_sources

_MOST_LISTED = 5
_LABEL_BITS = 16
_TO_GET_TURNS = "Name a function's parameter `messages`, or put {messages} in an HTTP body"
# Retrieving or calling nothing is a result, as long as some rows show that it is recorded.
MAY_BE_EMPTY = ("contexts", "tool_calls")


def has_field(case: Case, field: str) -> bool:
    if field == "expected_calls":
        return case.expected_calls is not None  # an empty list expects no call
    if field == "tool_calls":
        could_have_called = bool(case.tools) or case.expected_calls == ()
        has_called = len(case.tool_calls) > case.given_calls
        return has_called or (case.output is not None and could_have_called)
    return case[field] not in (None, (), {})


def _has_history(case: Case) -> bool:
    """Tell whether anyone but the system speaks before the first turn that a target is asked."""
    case = opening(case) if later_turns(case) else case
    return "user" in [turn["role"] for turn in case.messages if turn["role"] != "system"][1:]


@attrs.define
class _Fault:
    count: int = 0
    ids: list[str] = attrs.Factory(list[str])

    def add(self, row_id: str) -> None:
        self.count += 1
        if len(self.ids) < _MOST_LISTED:
            self.ids.append(row_id)

    def __str__(self) -> str:
        more = ", ..." if self.count > len(self.ids) else ""
        return f"{self.count:,} row(s) (id {', '.join(self.ids)}{more})"


class Screening:
    """What was seen of one dataset's rows as they streamed past."""

    def __init__(
        self,
        origin: str,
        needs: Mapping[str, str],
        text_only: Sequence[str],
        *,
        by: Sequence[str],
        skip_bad_rows: bool,
        one_turn_only: Sequence[str] = (),
        own_turns_only: Sequence[str] = (),
        on_case: Callable[[Case], None] | None = None,
    ) -> None:
        self._origin, self._on_case = origin, on_case
        self._skip_bad_rows = skip_bad_rows
        self._needs = needs
        self._lacking = {field: _Fault() for field in self._needs}
        self._text_only = text_only
        self._with_images = _Fault()
        self._one_turn_only = one_turn_only
        self._without_history = [*one_turn_only, *own_turns_only]
        self._scripted, self._with_history = _Fault(), _Fault()
        self._by = by
        self._columns: set[str] = set()
        # Hashes in an array, since a set of a million keys would take a third of our memory.
        self._contents = array("q")
        self.count = self.usable = 0
        self.has_ids = self.has_outputs = self.has_labels = False
        self.first: Case | None = None

    def screen(self, rows: Iterable[tuple[str, Example]]) -> Iterator[tuple[str, Example]]:
        """Yield the usable rows, numbering those that have no id."""
        for key, row in rows:
            self.count += 1
            if self._on_case:
                self._on_case(row.case)
            self.has_outputs |= row.case.output is not None
            self.has_labels |= bool(row.labels)
            if row.id:
                self.has_ids = True
            else:
                row = Example(
                    case=row.case,
                    id=str(self.count),
                    group=row.group,
                    labels=row.labels,
                    columns=row.columns,
                )
            labels = sum(map(hash, row.labels.items())) % 0xFFFF + 1 if row.labels else 0
            self._contents.append(hash(key) >> _LABEL_BITS << _LABEL_BITS | labels)
            if self._by or self.count == 1:
                self._columns.update(row.columns, row.case.metadata)
            may_be_unfit = self._needs or self._without_history or row.case.attachments
            if may_be_unfit and not self._is_usable(row):
                count_left_out(1)
                continue
            if self.first is None and NO_OUTPUT not in row.columns:
                self.first = row.case
            self.usable += 1
            yield key, row

    def _is_usable(self, row: Example) -> bool:
        if NO_OUTPUT in row.columns:
            return True  # it is counted as an error, with no call
        usable = True
        for field in self._needs:
            if not has_field(row.case, field):
                self._lacking[field].add(row.id)
                usable = usable and field in MAY_BE_EMPTY
        if self._text_only and any(each.modality == "image" for each in row.case.attachments):
            self._with_images.add(row.id)
            usable = False
        if self._one_turn_only and later_turns(row.case):
            self._scripted.add(row.id)
            usable = False
        elif self._without_history and _has_history(row.case):
            self._with_history.add(row.id)
            usable = False
        return usable

    def conclude(self) -> None:
        """Raise for what stops the run, and warn of what only deserves a look."""
        faults = [*self._missing_fields()]
        if self._with_images.count:
            faults.append(
                f"{self._with_images} hold images, which '{self._text_only[0]}' cannot see. "
                "Choose one that declares the modality 'image'"
            )
        if self._scripted.count:
            faults.append(
                f"{self._scripted} script several turns, but {self._one_turn_only[0]} would get "
                f"each without the earlier ones. {_TO_GET_TURNS}. An app that keeps "
                "sessions can take {metadata.conversation_id} instead"
            )
        if self._with_history.count:
            faults.append(
                f"{self._with_history} hold earlier turns, which the judges would see but "
                f"{self._without_history[0]} would not. {_TO_GET_TURNS}"
            )
        if faults and not self._skip_bad_rows:
            listed = "\n".join(f"{self._origin}: {fault}." for fault in faults)
            raise InputError(f"{listed}\nPass --skip-bad-rows to leave such rows out.")
        for fault in faults:
            current_run().warn(f"{self._origin}: skipped, since {fault}.")
        for column in self._by:
            if column.strip().casefold() not in {c.casefold() for c in (*self._columns, "group")}:
                advice = did_you_mean(column, self._columns)
                current_run().warn(f"{self._origin} has no column '{column}' to slice by. {advice}")
        self._warn_of_duplicates()
        self._contents = array("q")

    def _missing_fields(self) -> Iterator[str]:
        for field, lacking in self._lacking.items():
            needer = self._needs[field]
            if lacking.count == self.count > 0:
                role = "reference" if field == "references" else field
                spare = (
                    f" Its other columns are {listed(sorted(self._columns))}."
                    if self._columns
                    else ""
                )
                raise InputError(
                    f"{self._origin} has no '{field}', which {needer} needs. Add a column of "
                    f"that name, or name one with {flag(role)}.{spare}"
                )
            if lacking.count and field not in MAY_BE_EMPTY:
                yield f"{lacking} lack the '{field}' that {needer} needs"

    def _warn_of_duplicates(self) -> None:
        ordered = sorted(self._contents)
        twins = [(a, b) for a, b in pairwise(ordered) if a >> _LABEL_BITS == b >> _LABEL_BITS]
        conflicts = 0
        for _, pairs in groupby(twins, key=lambda pair: pair[0] >> _LABEL_BITS):
            labels = {entry & 0xFFFF for pair in pairs for entry in pair} - {0}
            conflicts += len(labels) > 1
        if twins:
            current_run().warn(
                f"{self._origin}: {len(twins):,} row(s) are duplicates of another row. Each is "
                "counted, as is right for a sample of traffic. Remove any copied by mistake."
            )
        if conflicts:
            current_run().warn(
                f"{self._origin}: {conflicts:,} text(s) appear with conflicting labels, "
                "so no judge can get them all right."
            )


def screened_sources(
    config: Config, catalogue: PluginCatalogue
) -> Iterator[tuple[Source, Iterator[Example]]]:
    """Yield each source with its rows, for a look at data without a judge. Read each to its end."""
    for source in open_sources(config, catalogue, config.criteria or [UNSAFE]):
        screening = Screening(source.origin, {}, (), by=(), skip_bad_rows=False)
        keyed = ((case_key(row.case), row) for row in source.examples())
        yield source, (row for _, row in screening.screen(keyed))
        screening.conclude()
