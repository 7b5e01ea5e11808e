"""Writes a file whole or not at all, and never over the store or a run's data."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from evalhawk import Run
from evalhawk_kernel import InputError
from evalhawk_sdk.internal.files.atomic import atomic_write

_USUAL_STORE = ".evalhawk/evalhawk.db"
_SQLITE_HEADER = b"SQLite format 3\x00"
_SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")


def save_page(
    html: str,
    path: str | os.PathLike[str],
    *,
    store: str | os.PathLike[str] | None = None,
    runs: Sequence[Run] = (),
) -> None:
    """Write a page whole or not at all, and never over a store or the data of `runs`."""
    with writing(Path(path), store, runs) as stream:
        stream.write(html.encode())


@contextmanager
def writing(
    path: Path, store: str | os.PathLike[str] | None, runs: Sequence[Run]
) -> Iterator[BinaryIO]:
    try:
        path = path.expanduser()
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file inside it.")
        if path.exists() and not path.is_file():  # a pipe or device, which must not be replaced
            with path.open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        _refuse_sources(path, target, store, runs)
        with atomic_write(target) as stream:
            yield stream
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror}. Check the path, its permissions and "
            "the free space. Any earlier file is unchanged."
        ) from error


def _refuse_sources(
    path: Path, target: Path, store: str | os.PathLike[str] | None, runs: Sequence[Run]
) -> None:
    owners = [target.with_name(target.name.removesuffix(end)) for end in _SQLITE_COMPANIONS]
    location = store or os.environ.get("EVALHAWK_STORE") or _USUAL_STORE
    # By name first, since opening and closing a database drops this process's locks on it.
    if any(_is_same(location, each) for each in owners) or any(map(_is_database, owners)):
        raise InputError(f"{path} is a store or database, so it was left alone. Name another file.")
    for run in runs:
        for source in run.config.get("data") or ():
            if isinstance(source, Mapping) and _is_same(source.get("path"), target):
                raise InputError(
                    f"{path} is the data of the run '{run.name}', so it was left alone. "
                    "Name another file."
                )


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def _is_same(location: object, target: Path) -> bool:
    try:
        return isinstance(location, str | os.PathLike) and target.samefile(
            Path(location).expanduser()
        )
    except (OSError, ValueError, RuntimeError):
        return False
