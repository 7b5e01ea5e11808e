"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl

_TEXT = ("csv", "tsv", "tab", "jsonl", "ndjson", "json")
_BINARY = ("xlsx", "xlsm", "parquet")


@hookimpl
def evalhawk_components() -> list[Component]:
    return [
        Component(
            kind="source",
            name="files",
            summary="Rows in CSV, TSV, JSONL, JSON, XLSX or Parquet, and folders of images or runs",
            factory="evalhawk_files:FileSource",
            default=True,
            locations=(
                *(f"*.{suffix}" for suffix in _TEXT + _BINARY),
                *(f"*.{suffix}.gz" for suffix in _TEXT),
            ),
        ),
        Component(
            kind="judge",
            name="recorded",
            summary="The verdict that a column already holds, such as a benchmark's reward",
            factory="evalhawk_files._recorded:Recorded",
        ),
    ]
