"""The parts of the sdk's row reader that this package offers plugin authors."""

from evalhawk_sdk.internal.records.images import read_image
from evalhawk_sdk.internal.records.rows.labels import LabelReader
from evalhawk_sdk.internal.records.rows.mappings import as_table
from evalhawk_sdk.internal.records.rows.source import TableSource
from evalhawk_sdk.internal.records.rows.table import Table

__all__ = ["LabelReader", "Table", "TableSource", "as_table", "read_image"]
