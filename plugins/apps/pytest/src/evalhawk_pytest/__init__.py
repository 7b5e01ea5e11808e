"""The pytest plugin. Every suite loads this module, so it imports evalhawk only on use."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from evalhawk_analysis import Gate

__all__ = ["assert_gate"]

_SHOWN = 20


def assert_gate(run: Any = "latest", *, show: int = _SHOWN, **conditions: Any) -> "Gate":
    """Run `evalhawk_analysis.gate`, and fail the test with its checks and failing rows.

    `show` is the number of rows to list for each check. A gate that passes is returned.
    """
    __tracebackhide__ = True
    from evalhawk_analysis import gate

    ruling = gate(run, **conditions)
    if not ruling.passed:
        raise AssertionError(_report(ruling, show))
    return ruling


def _report(ruling: "Gate", show: int) -> str:
    from evalhawk_sdk import inert

    return "\n".join([ruling.to_text(show), *(f"Warning: {inert(w)}" for w in ruling.warnings)])


@pytest.fixture
def evalhawk_store(
    tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
) -> Path:
    """An empty evalhawk store, which is the default one for this test and its subprocesses."""
    path = tmp_path_factory.mktemp("evalhawk") / "evalhawk.db"
    monkeypatch.setenv("EVALHAWK_STORE", str(path))
    monkeypatch.setenv("EVALHAWK_IGNORE_CONFIG_STORE", "1")
    return path


@pytest.fixture(name="assert_gate")
def _assert_gate(evalhawk_store: Path) -> Callable[..., "Gate"]:
    """Assert that an evalhawk run passes a gate. The test also gets `evalhawk_store`."""
    return assert_gate
