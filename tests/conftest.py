import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
# `--hypothesis-profile=random` tries inputs that no earlier run has seen.
settings.register_profile("random", settings.get_profile("seeded"), derandomize=False)
settings.load_profile("seeded")

# Markers for whole files, by glob under tests/. A single test can also be marked where it stands.
MARKED = {
    "installation": ("installation/*", "template/*"),
    "postgres": ("postgres/*",),
    "model": ("hf/*", "*/test_llamacpp*", "*/test_real_ollama.py"),
    "slow": ("dask/*", "faults/*", "*/test_side_by_side.py", "*/test_fuzz.py", "*/test_stud*"),
}
SLOW = {"installation", "postgres", "model", "browser"}


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        for marker, globs in MARKED.items():
            if any(item.path.match(f"tests/{glob}") for glob in globs):
                item.add_marker(marker)
        if "chromium" in item.fixturenames:
            item.add_marker("browser")
        if SLOW & {marker.name for marker in item.iter_markers()}:
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, tmp_path_factory, monkeypatch):
    """Keep each test away from the developer's store, adapters, caches and keys."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
    monkeypatch.setenv("EVALHAWK_CACHE", str(tmp_path_factory.mktemp("cache")))
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "EVALHAWK_STORE"):
        monkeypatch.delenv(name, raising=False)


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time of packing, yet parallel workers must agree on every test's id."""
    return argname if isinstance(val, bytes) else None
