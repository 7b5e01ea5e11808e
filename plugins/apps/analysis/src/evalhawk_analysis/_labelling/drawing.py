"""The random order in which rows are labelled, whether in a file or in the web app."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from evalhawk import Row, Run, Sheet
from evalhawk_kernel import Design
from evalhawk_sdk.internal.records.codec import digest

DEFAULT_SEED = 0


class RankedRow(NamedTuple):
    version: int  # which of the sheets
    position: int
    row: Row
    rank: str  # a hash that no verdict affects, so the lowest ranks are a simple random sample


def ranked_rows(versions: Sequence[Sheet], seed: int = DEFAULT_SEED) -> Iterator[RankedRow]:
    """Yield each sheet's rows with their ranks, and only the first copy of any content.

    One label serves every copy, so copies must not raise its chance of being drawn. A rank comes
    from the input, so one seed draws the same inputs from two versions of an app. Where the
    versions are given together and have ids, a later version's row takes the rank of its id.
    """
    by_id = len(versions) > 1 and all(sheet.has_ids for sheet in versions)
    ranks_by_id: dict[tuple[str, int], str] = {}
    for version, sheet in enumerate(versions):
        contents: set[str] = set()
        taken: set[str] = set()
        uses_of_input: Counter[int] = Counter()
        for position, row in enumerate(sheet.rows()):
            if row.content in contents:
                continue
            contents.add(row.content)
            case = row.example.case
            rank = ranks_by_id.get((row.example.id, case.repeat)) if version else None
            while rank is None or rank in taken:
                uses_of_input[hash(case.input)] += 1
                rank = digest(seed, case.input, uses_of_input[hash(case.input)])
            taken.add(rank)
            if by_id and not version:
                ranks_by_id[row.example.id, case.repeat] = rank
            yield RankedRow(version, position, row, rank)


def draw(run: Run, sheet: Sheet, size: int, seed: int, design: Design) -> tuple[list[Row], str]:
    """Return up to `size` rows that such a draw has not yet labelled, and the draw's stamp."""
    ranks: dict[str, str] = {}
    strata: defaultdict[object, list[str]] = defaultdict(list)
    for _, _, row, rank in ranked_rows([sheet], seed):
        ranks[row.content] = rank
        if row.label is None or row.design not in ("random", design):
            verdict = (row.verdict.status, row.verdict.decide(run.threshold))
            strata[verdict if design == "by-verdict" else None].append(row.content)
    in_turn = zip_longest(*(sorted(each, key=ranks.__getitem__) for each in strata.values()))
    chosen = set([content for content in chain.from_iterable(in_turn) if content][:size])
    contents, rows = [], {}
    for row in sheet.rows():
        contents.append(row.content)
        if row.content in chosen:
            rows[row.content] = row
    # A second shuffle, because a rare verdict's rows would otherwise come last.
    shuffled = sorted(rows.values(), key=lambda row: digest(ranks[row.content]))
    return shuffled, draw_stamp(run, sheet, contents, design)


def draw_stamp(run: Run, sheet: Sheet, contents: Iterable[str], design: Design) -> str:
    """Name a design and the rows that it drew from, since it holds for those rows only."""
    verdicts = (sheet.fingerprint, run.threshold) if design == "by-verdict" else None
    return f"{design} {digest(sorted(contents), verdicts)[:12]}"
