"""A JSON document that does not fit in memory is refused with its cause."""

import resource
import subprocess
import sys
from pathlib import Path

import pytest

CAP = 1_000_000_000


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("source", ["traces", "files"])
def test_a_document_within_the_limits_that_outgrows_the_cap_is_refused(source):
    spans = "[[],[],[],[]]," * 4_000_000
    Path("t.json").write_text('{\n"resourceSpans": [{"scopeSpans": [' + spans + "[]]}]}")
    shown = subprocess.run(
        [sys.executable, "-m", "evalhawk", "data", "t.json", "--source", source],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert shown.returncode == 2
    assert "does not fit in the memory" in " ".join(shown.stderr.split())
