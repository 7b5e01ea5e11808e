"""Reads Parquet in batches, through the optional pyarrow."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.files.text import unpacked_limit
from evalhawk_sdk.internal.records.json_values import cleaned
from evalhawk_sdk.internal.records.rows.table import Reject, Row, Table

from . import _limits

_BATCH_BYTES = 128 * 2**20
_FEWEST_ROWS, _MOST_ROWS = 4, 1024  # in a batch
_VALUE_BYTES = 8  # a run of equal values takes no room in the file, but each does in memory


def read_parquet(path: Path) -> Table:
    with _opened(path) as file:
        columns = [name for name in file.schema_arrow.names if not name.startswith("__index_level")]
        _check_size(path, file)

    def rows(reject: Reject) -> Iterator[tuple[int, Row]]:
        with _opened(path) as file:
            batches = (batch.select(columns) for batch in _batches(file))
            values = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="strict"))
            for number, row in enumerate(values, 1):
                if _characters(row) > _limits.ROW_CHARACTERS:
                    reject(number, _limits.ROW_TOO_LONG)
                elif any(cell is not None for cell in row.values()):
                    yield number, _unpadded(cleaned(row))

    return Table(str(path), columns, rows, details={"format": "Parquet"}, unit="row")


def _unpadded(value: Any, depth: int = 0) -> Any:
    """Parquet gives each call in a list the arguments of all the others, as nulls."""
    if isinstance(value, list):
        return [_unpadded(item, depth or 1) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _unpadded(item, depth and depth + 1)  # counted from the outermost list
        for key, item in value.items()
        if item is not None or depth < 2 or (key == "content" and value.get("role"))
    }


def _check_size(path: Path, file: Any) -> None:
    """Refuse a file by the sizes it states, and then by what its repeated values come to."""

    def check(sizes: Iterable[int], limit: int) -> None:
        if any(total > limit for total in accumulate(sizes)):
            raise InputError(
                f"{path} unpacks to more than {limit // 2**20:,} MiB, the limit for a Parquet "
                "file of its size. If you trust it, save it as JSONL."
            )

    limit = unpacked_limit(path.stat().st_size)
    chunks = [chunk for group in range(file.num_row_groups) for chunk in _chunks(file, group)]
    check((c.total_uncompressed_size + _VALUE_BYTES * c.num_values for c in chunks), limit)
    check((batch.nbytes for batch in _batches(file)), _limits.PARQUET_REPEATS * limit)


def _chunks(file: Any, group: int) -> list[Any]:
    described = file.metadata.row_group(group)
    return [described.column(index) for index in range(described.num_columns)]


def _batches(file: Any) -> Iterator[Any]:
    for group in range(file.num_row_groups):
        # One value may fill its whole group and stand in every row, so large groups go slowly.
        size = sum(chunk.total_uncompressed_size for chunk in _chunks(file, group))
        rows = min(max(_BATCH_BYTES // max(size, 1), _FEWEST_ROWS), _MOST_ROWS)
        yield from file.iter_batches(rows, row_groups=[group], use_threads=False)


def _characters(value: Any) -> int:
    if isinstance(value, str):
        return len(value)
    if isinstance(value, dict | list):
        return sum(map(_characters, value.values() if isinstance(value, dict) else value))
    return 0


@contextmanager
def _opened(path: Path) -> Generator[Any]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise InputError(
            f"Reading {path} needs pyarrow. Install it with: pip install pyarrow"
        ) from error
    try:
        with path.open("rb") as stream:
            yield pyarrow.parquet.ParquetFile(stream)
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error
