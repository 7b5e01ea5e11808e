"""The sizes past which a file is refused. docs/reference/limits.md states them."""

ROW_CHARACTERS = 32_000_000
DOCUMENT_CHARACTERS = 256_000_000  # a JSON document is held whole; JSONL is streamed
WORKBOOK_BYTES = 1_000_000_000  # unpacked
SHEET_ROWS = 1_048_576  # as in Excel
PARQUET_REPEATS = 4  # times `unpacked_limit`, once each repeated value is written out

ROW_TOO_LONG = f"longer than {ROW_CHARACTERS:,} characters, the limit"
