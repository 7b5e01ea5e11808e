"""The sizes past which a file is refused. docs/reference/limits.md states them."""

ROW_CHARACTERS = 32_000_000
DOCUMENT_CHARACTERS = 256_000_000  # a JSON document is held whole; JSONL is streamed
WORKBOOK_BYTES = 1_000_000_000  # unpacked
SHEET_ROWS = 1_048_576  # as in Excel
PARQUET_REPEATS = 4  # times `unpacked_bytes`, once each repeated value is written out
IMAGE_BYTES = 50_000_000
DOWNLOAD_SECONDS = 60
COLUMNS = 20_000
NESTING = 100
BAD_ROWS = 100_000  # past this the file is not what it was taken for, and listing them helps nobody

ROW_TOO_LONG = f"longer than {ROW_CHARACTERS:,} characters, the limit"


def unpacked_bytes(packed: int) -> int:
    """Return how far a workbook or Parquet file may unpack. Real ones shrink 3 to 20 times."""
    return max(256 * 2**20, 100 * packed)
