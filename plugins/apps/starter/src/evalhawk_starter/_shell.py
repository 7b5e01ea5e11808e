"""Spells out commands that the user can paste."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path


def command(*arguments: str | Path) -> str:
    """Return an evalhawk command line, quoted for this platform's shell."""
    words = [*_program(), *map(_word, arguments)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _program() -> list[str]:
    """Start evalhawk as it was started now, since its environment may not be on PATH."""
    if shutil.which("evalhawk"):
        return ["evalhawk"]
    if Path(sys.argv[0]).stem == "evalhawk":
        return [sys.argv[0]]
    return [sys.executable, "-m", "evalhawk"]


def _word(argument: str | Path) -> str:
    looks_like_option = isinstance(argument, Path) and str(argument).startswith("-")
    return f".{os.sep}{argument}" if looks_like_option else str(argument)
