"""Guard model families as bundled I/O adapters."""
