"""The editor of I/O adapters."""
