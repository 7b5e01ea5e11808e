"""Reads a pandas DataFrame as the rows that its CSV would hold, without importing pandas."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..cells import as_text
from .names import name_columns

_SAMPLE_ROWS = 200


def is_frame(data: Any) -> bool:
    return hasattr(data, "iloc") and hasattr(data, "columns")


def rows_of(data: Any) -> Iterable[Any]:
    """Return a DataFrame's rows as mappings, and any other iterable as it is."""
    return _frame_rows(data) if is_frame(data) else data


def _frame_rows(frame: Any) -> Iterator[dict[str, Any]]:
    """Yield a mapping for each row, which is empty for a row of missing values.

    The index comes first, as `to_csv` writes it, and is left out if it only numbers the rows.
    """
    levels = [frame.index.get_level_values(n).to_series() for n in range(frame.index.nlevels)]
    header = ["" if level.name is None else str(level.name) for level in levels]
    header += map(str, frame.columns)
    columns = [_cells(series) for series in (*levels, *(series for _, series in frame.items()))]
    top = zip(*(map(as_text, cells[:_SAMPLE_ROWS]) for cells in columns), strict=True)
    names, dropped = name_columns(header, list(top))
    kept = {name: cells for name, cells in zip(names, columns, strict=False) if name not in dropped}
    for cells in zip(*kept.values(), strict=True):
        is_filled = any(cell is not None for cell in cells)
        yield dict(zip(kept, cells, strict=True)) if is_filled else {}


def _cells(series: Any) -> list[Any]:
    missing, kind = series.isna().tolist(), series.dtype.kind
    if kind in "mM":  # dates and durations
        cells = series.astype(str).tolist()
    elif kind == "f":  # through text, or a float32's 0.1 would be 0.10000000149
        cells = series.astype(str).tolist()
        cells = [0.0 if gap else float(cell) for cell, gap in zip(cells, missing, strict=True)]
        if any(missing) and all(cell.is_integer() for cell in cells):  # NaN made integers float
            cells = list(map(int, cells))
    else:
        cells = series.tolist()
    return [None if gap else cell for cell, gap in zip(cells, missing, strict=True)]
