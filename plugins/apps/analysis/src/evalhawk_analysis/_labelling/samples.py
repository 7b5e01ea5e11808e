"""Draws rows for people to label, and writes them to a file that shows no verdict."""

import csv
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from evalhawk import Row, Run, Sheet
from evalhawk_kernel import Design, InputError
from evalhawk_sdk.internal.records.codec import digest

KEY_COLUMN, DRAW_COLUMN = "evalhawk_key", "evalhawk_draw"
KEY_PREFIX = "k"  # or a spreadsheet would read some hashes as numbers
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def draw_stamp(run: Run, sheet: Sheet, contents: Iterable[str], design: Design) -> str:
    """Name a design and what it drew from, since it holds for those rows only."""
    verdicts = (sheet.fingerprint, run.threshold) if design == "by-verdict" else None
    return f"{design} {digest(sorted(contents), verdicts)[:12]}"


def draw(run: Run, sheet: Sheet, size: int, seed: int, design: Design) -> list[dict[str, Any]]:
    """Return up to `size` rows in random order, leaving out those that such a draw has labelled.

    Rows are ranked by their input, so one seed draws the same inputs from two versions of an app.
    """
    ranks: dict[str, str] = {}
    strata: defaultdict[object, list[str]] = defaultdict(list)
    answers_to: Counter[int] = Counter()
    contents = []
    for row in sheet.rows():
        contents.append(row.content)
        if row.content in ranks:
            continue  # one label serves every copy, so copies must not raise its chance
        text = row.example.case.input
        answers_to[hash(text)] += 1
        ranks[row.content] = digest(seed, text, answers_to[hash(text)])
        if row.label is None or row.design not in ("random", design):
            verdict = (row.verdict.status, row.verdict.decide(run.threshold))
            strata[verdict if design == "by-verdict" else None].append(row.content)
    in_turn = zip_longest(*(sorted(each, key=ranks.__getitem__) for each in strata.values()))
    chosen = set([content for content in chain.from_iterable(in_turn) if content][:size])
    stamp = draw_stamp(run, sheet, contents, design)
    rows = {row.content: row for row in sheet.rows() if row.content in chosen}
    # A second shuffle, because a rare verdict's rows would otherwise come last.
    order = sorted(rows, key=lambda content: digest(ranks[content]))
    return _without_empty_columns([_blind(rows[content], stamp) for content in order])


def _blind(row: Row, stamp: str) -> dict[str, Any]:
    case = row.example.case
    is_conversation = len(case.messages) > 1 + (case.output is not None)
    return {
        "id": row.example.id,
        "messages": list(case.messages) if is_conversation else None,
        "input": case.input,
        "output": case.output,
        "other_output": case.other_output,
        "reference": list(case.references) if len(case.references) > 1 else case.reference,
        "contexts": list(case.contexts) or None,
        "document": case.document,
        "attachments": [each.text or each.uri for each in case.attachments] or None,
        "label": "",
        "note": "",
        KEY_COLUMN: KEY_PREFIX + row.content,
        DRAW_COLUMN: stamp,
    }


def _without_empty_columns(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    used = {name for row in rows for name, cell in row.items() if cell is not None}
    return [{name: cell for name, cell in row.items() if name in used} for row in rows]


def write_sample(rows: Sequence[dict[str, Any]], path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".jsonl"):
        raise InputError(f"Cannot write {path}. Give a name that ends in .csv or .jsonl.")
    encoding = "utf-8-sig" if suffix == ".csv" else "utf-8"  # Excel needs the mark
    try:
        with path.open("x", encoding=encoding, errors="replace", newline="") as stream:
            if suffix == ".jsonl":
                stream.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
            else:
                cells = ([_harmless(cell) for cell in row.values()] for row in rows)
                csv.writer(stream).writerows(chain([list(rows[0])], cells))
    except FileExistsError as error:
        raise InputError(f"{path} exists, and may hold labels. Give another name.") from error
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Check its folder.") from error


def _harmless(cell: Any) -> str:
    """Keep a spreadsheet from running a model's output as a formula."""
    text = json.dumps(cell, ensure_ascii=False) if isinstance(cell, list) else cell or ""
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text
