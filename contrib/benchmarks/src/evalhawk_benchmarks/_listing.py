"""Lists the benchmarks and packs, and fetches them for use offline."""

from typing import Any

from evalhawk_kernel import InputError

from ._download import is_cached, obtain
from ._entries import Entry, benchmarks
from ._source import announce_terms

_AS_THEY_ARE = (
    "name", "summary", "language", "rows", "unsafe", "safe", "size", "licence", "credit", "note",
    "repository", "commit", "path", "sha256",
)  # fmt: skip


def list_benchmarks(
    *names: str, download: bool = False, mirror: str | None = None
) -> dict[str, Any]:
    """Return what `benchmarks --json` prints. `download` first fetches them into the cache."""
    if mirror and not download:
        raise InputError("--mirror applies only with --download.")
    entries = chosen(*names)
    if download:
        for entry in entries.values():
            announce_terms(entry)
            obtain(entry, mirror)
    packs = [
        {
            "name": name,
            "summary": pack.summary,
            "rows": sum(entries[each].rows for each in pack.sets),
            "sets": pack.sets,
        }
        for name, pack in benchmarks().packs.items()
        if set(pack.sets) <= set(entries)
    ]
    return {"benchmarks": [_fields(entry) for entry in entries.values()], "packs": packs}


def chosen(*names: str) -> dict[str, Entry]:
    """Return the named benchmarks and those of the named packs, or all."""
    known = benchmarks()
    return {entry.name: entry for name in names or known.entries for entry in known.named(name)}


def _fields(entry: Entry) -> dict[str, Any]:
    return {
        **{name: getattr(entry, name) for name in _AS_THEY_ARE},
        "non_commercial": entry.is_non_commercial,
        "label_rule": str(entry.label),
        "cached": is_cached(entry),
    }
