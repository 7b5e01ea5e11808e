from pathlib import Path

import pytest

from evalhawk_sdk import cache_path


@pytest.mark.slow
def test_the_variable_may_start_at_home_or_in_the_working_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("EVALHAWK_CACHE", "~/kept")
    assert cache_path("images") == tmp_path / "home" / "kept" / "images"
    monkeypatch.setenv("EVALHAWK_CACHE", "kept")
    assert cache_path("images") == Path.cwd() / "kept" / "images"
