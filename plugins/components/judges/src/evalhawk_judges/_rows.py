"""Reads a setting that each row carries in its metadata."""

from typing import Any

import attrs

from evalhawk_kernel import CallError, Case


def take_column(case: Case, column: str) -> tuple[Case, Any]:
    """Return the case without a metadata column, and the column's value."""
    metadata = dict(case.metadata)
    if (value := metadata.pop(column, None)) in (None, ""):
        raise CallError(
            f"The row has no '{column}'. Fill it in, and let judges see the column with "
            f"--metadata-column {column}, or `metadata_columns` in the data's settings."
        )
    return attrs.evolve(case, metadata=metadata), value
