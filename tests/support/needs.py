"""What a test needs from outside the repository. In CI, a missing one fails instead of skipping."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def require(condition, reason):
    if condition:
        return
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"CI must run this test, but it {reason}", pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def shared(relative):
    """Return a path in the reference folder that lies beside the checkout."""
    path = ROOT.parent / "shared" / relative
    # Most clones have no such folder, so only those that do are told which file it lacks.
    require((ROOT.parent / "shared").exists(), "needs reference data that is not in the repository")
    require(path.exists(), f"needs the reference file {relative}")
    return path
