"""The random order in which rows are labelled, whether in a file or in the web app."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import Literal, NamedTuple, TypeAlias

import evalhawk_stats as stats
from evalhawk import Row, Run, Sheet
from evalhawk_kernel import InputError
from evalhawk_sdk.internal.records.codec import digest

DEFAULT_SEED = 0
SampleDesign: TypeAlias = Literal["random", "by-verdict", "two-phase"]
_SAMPLED = ("random", "by-verdict")


class RankedRow(NamedTuple):
    version: int  # which of the sheets
    position: int
    row: Row
    copy: int  # how many earlier rows of the sheet have its content
    rank: str  # a hash that no verdict affects, so the lowest ranks are a simple random sample


class _Candidate(NamedTuple):
    """What drawing needs of a row. It holds no text, so that a large run stays small."""

    rank: str
    content: str
    copy: int
    verdict: Hashable
    design: str | None  # None also if it was passed over, so that it is asked again
    label: bool | str | float | None


class Draw(NamedTuple):
    design: Literal["random", "by-verdict"]
    rows: list[tuple[str, int]]  # each drawn row's content and copy, in order
    to_ask: list[str]  # their distinct contents that have no answer yet


def ranked_rows(versions: Sequence[Sheet], seed: int = DEFAULT_SEED) -> Iterator[RankedRow]:
    """Yield each sheet's rows with their ranks. Each copy of a content has a rank of its own.

    A rank comes from the input, so one seed draws the same inputs from two versions of an app.
    Where the versions are given together and have ids, a later one's row takes the rank of its id.
    """
    by_id = len(versions) > 1 and all(sheet.has_ids for sheet in versions)
    ranks_by_id: dict[tuple[str, int], str] = {}
    for version, sheet in enumerate(versions):
        copies: Counter[str] = Counter()
        taken: set[str] = set()
        uses_of_input: Counter[int] = Counter()
        for position, row in enumerate(sheet.rows()):
            case = row.example.case
            rank = ranks_by_id.get((row.example.id, case.repeat)) if version else None
            while rank is None or rank in taken:
                uses_of_input[hash(case.input)] += 1
                rank = digest(seed, case.input, uses_of_input[hash(case.input)])
            taken.add(rank)
            if by_id and not version:
                ranks_by_id[row.example.id, case.repeat] = rank
            yield RankedRow(version, position, row, copies[row.content], rank)
            copies[row.content] += 1


def verdict_of(run: Run, row: Row) -> Hashable:
    """Return the stratum of a row in a draw by verdict."""
    return row.verdict.status, row.verdict.decide(run.threshold)


def is_answered(row: Row) -> bool:
    """Tell whether somebody answered the row, if only to say that they are unsure."""
    return row.design is not None and (row.label is not None or bool(row.labels))


def draw(run: Run, sheet: Sheet, size: int, seed: int, design: SampleDesign) -> Draw:
    """Draw rows that such a draw has not yet labelled, until `size` contents need an answer."""
    if sheet.criterion.scale and design != "random":
        raise InputError(
            f"'{sheet.criterion}' has a scale, whose mean is corrected from a random sample. "
            "Draw with --design random."
        )
    rows = sorted(
        _Candidate(
            rank,
            row.content,
            copy,
            verdict_of(run, row),
            row.design if is_answered(row) else None,
            row.label,
        )
        for _, _, row, copy, rank in ranked_rows([sheet], seed)
    )
    known = sheet.answered()
    if design == "two-phase":
        asked, half = len({r.content for r in rows if r.design in _SAMPLED}), (size + 1) // 2
        if asked >= size and any(row.design == "by-verdict" for row in rows):
            raise InputError(
                f"'{run.name}' has {asked:,} sampled labels, so a --size of {size:,} is used up. "
                "With two phases it counts the labels of both: give a larger one."
            )
        if asked >= half:
            more = max(1, size - half)
            return _by_verdict(_second_phase(rows, more), more, known)
        design, size = "random", half - asked
    if design == "by-verdict":
        in_turn = chain.from_iterable(zip_longest(*_undrawn_by_verdict(rows).values()))
        return _by_verdict(filter(None, in_turn), size, known)
    return _record("random", _walk((r for r in rows if r.design != "random"), size, known), known)


def _walk(rows: Iterable[_Candidate], size: int, known: set[str]) -> list[_Candidate]:
    """Return the rows before the one that would be a question too many."""
    drawn: list[_Candidate] = []
    asked: set[str] = set()
    for row in rows:
        if row.content not in known:
            asked.add(row.content)
        if len(asked) > size:
            break
        drawn.append(row)
    return drawn


def _record(
    design: Literal["random", "by-verdict"], rows: Sequence[_Candidate], known: set[str]
) -> Draw:
    to_ask = dict.fromkeys(row.content for row in rows if row.content not in known)
    return Draw(design, [(row.content, row.copy) for row in rows], list(to_ask))


def _by_verdict(rows: Iterable[_Candidate], size: int, known: set[str]) -> Draw:
    # A second shuffle, because a row's place would otherwise give its verdict away.
    shuffled = sorted(_walk(rows, size, known), key=lambda row: digest(row.rank))
    return _record("by-verdict", shuffled, known)


def _undrawn_by_verdict(rows: Iterable[_Candidate]) -> dict[Hashable, list[_Candidate]]:
    strata: defaultdict[Hashable, list[_Candidate]] = defaultdict(list)
    for row in rows:
        if row.design not in _SAMPLED:
            strata[row.verdict].append(row)
    return strata


def _second_phase(rows: Sequence[_Candidate], more: int) -> list[_Candidate]:
    """Order the undrawn rows so that the first `more` fall where the labels so far vary most."""
    sizes = Counter(row.verdict for row in rows)
    labels: dict[Hashable, Counter[bool | str | float]] = {verdict: Counter() for verdict in sizes}
    for row in rows:
        if row.design in _SAMPLED and row.label is not None:
            labels[row.verdict][row.label] += 1
    quotas = stats.second_phase(
        rows=list(sizes.values()),
        labelled=[each.total() for each in labels.values()],
        # Only their spread matters, so the commonest answer serves for classes as for yes and no.
        positive=[max(each.values(), default=0) for each in labels.values()],
        more=more,
    )
    undrawn = _undrawn_by_verdict(rows)
    turns = (
        (place / max(quota, 0.5), row)
        for verdict, quota in zip(sizes, quotas, strict=True)
        for place, row in enumerate(undrawn[verdict], 1)
    )
    return [row for _, row in sorted(turns, key=lambda turn: turn[0])]
