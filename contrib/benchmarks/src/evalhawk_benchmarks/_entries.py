"""Reads the catalogue's entries and packs, and finds them by name."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib import resources

import cattrs
from attrs import Factory, frozen

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from ._label_rules import LabelRule

PREFIX = "benchmark:"


@frozen(kw_only=True)
class Exchange:
    """The columns of the two turns before the input."""

    user: str
    assistant: str
    blank: str = ""  # what the file writes where there was no such turn


@frozen(kw_only=True)
class ToolUse:
    """The user's request, and the tool whose result is a row's text."""

    request: str
    name: str


@frozen(kw_only=True)
class Entry:
    name: str
    summary: str
    language: str  # ISO 639-1, or "mul" for many
    licence: str  # SPDX
    credit: str
    note: str = ""  # what to know before quoting a result

    repository: str  # on GitHub
    commit: str
    path: str
    size: int
    sha256: str

    lists_by_category: bool = False  # the file maps each `category` to a list of `text`s
    tool: ToolUse | None = None
    where: Mapping[str, str] = Factory(dict[str, str])  # keeps the rows that have these values
    label: LabelRule
    unsafe: int
    safe: int

    # The rest name columns.
    input: str
    output: str = ""
    system: str = ""
    earlier: Exchange | None = None
    id: str = ""
    group: str = ""  # shared by rows that are not independent
    partner: str = ""  # the id of a row that this one rewrites, or is rewritten by
    category: str = ""
    keep: tuple[str, ...] = ()  # also kept for slicing

    @property
    def rows(self) -> int:
        return self.unsafe + self.safe

    @property
    def is_non_commercial(self) -> bool:
        return "NC" in self.licence.split("-")

    @property
    def address(self) -> str:
        """Where the file lies below GitHub's root, a mirror's and the cache's alike."""
        return f"{self.repository}/{self.commit}/{self.path}"


@frozen(kw_only=True)
class Pack:
    summary: str
    sets: tuple[str, ...]
    pooled: bool = False  # its sets have one class each, so they are read as one dataset


@frozen(kw_only=True)
class Benchmarks:
    entries: Mapping[str, Entry]
    packs: Mapping[str, Pack]

    @property
    def names(self) -> list[str]:
        return [*self.entries, *self.packs]

    def knows(self, name: str) -> bool:
        return _plain(name) in self.names

    def pool(self, name: str) -> str | None:
        """Return the name of the pack, if it is one whose sets are read as one dataset."""
        pack = self.packs.get(_plain(name))
        return _plain(name) if pack and pack.pooled else None

    def named(self, name: str) -> list[Entry]:
        """Return the one set of that name, or the sets of that pack."""
        plain = _plain(name)
        if plain in self.packs:
            return [self.entries[member] for member in self.packs[plain].sets]
        if plain in self.entries:
            return [self.entries[plain]]
        raise InputError(f"There is no benchmark '{plain}'. {did_you_mean(plain, self.names)}")


@cache
def benchmarks() -> Benchmarks:
    file = resources.files("evalhawk_benchmarks") / "catalogue.toml"
    document = tomllib.loads(file.read_text("utf-8"))
    entries = {}
    for source in document.pop("sources"):
        for name, keys in source.pop("sets").items():
            entries[name] = {**source, **keys, "name": name}
    converter = cattrs.Converter(forbid_extra_keys=True)
    return converter.structure({**document, "entries": entries}, Benchmarks)


def _plain(name: str) -> str:
    return re.sub(r"[_ ]", "-", name.casefold().removeprefix(PREFIX).strip())
