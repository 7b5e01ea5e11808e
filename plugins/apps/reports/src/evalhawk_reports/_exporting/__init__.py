"""The tables that `export` writes, and their file formats."""
