"""What produced a run: evalhawk's version, and the state of the user's git checkout."""

import subprocess
from pathlib import Path
from typing import Any

from importlib_metadata import distribution

from .._wiring.distributions import metadata_field

VERSION = metadata_field(distribution("evalhawk-host"), "Version")
_COMMIT = "# branch.oid "
# A repository's own settings could name a program as its monitor. An untracked file, such as the
# store or a report, does not make the checkout dirty, as with `git describe --dirty`.
_STATUS = (
    "git", "--no-optional-locks", "-c", "core.fsmonitor=false",
    "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=no",
)  # fmt: skip


def provenance(folder: Path) -> dict[str, Any]:
    """Outside a checkout, `commit` and `dirty` are None."""
    try:
        status = subprocess.run(_STATUS, cwd=folder, capture_output=True, timeout=10, check=True)
        lines = status.stdout.decode(errors="replace").splitlines()
    except (OSError, subprocess.SubprocessError):
        lines = []
    commit = next((line.removeprefix(_COMMIT) for line in lines if line.startswith(_COMMIT)), None)
    if commit in (None, "(initial)"):
        return {"version": VERSION, "commit": None, "dirty": None}
    return {"version": VERSION, "commit": commit, "dirty": any(e[0] != "#" for e in lines)}
