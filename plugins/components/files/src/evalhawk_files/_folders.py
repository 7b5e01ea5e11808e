"""Opens a folder as a table of its images, or else of its JSON files."""

from collections.abc import Iterator
from pathlib import Path

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.records.globs import matches
from evalhawk_sdk.internal.records.images import SUFFIXES
from evalhawk_sdk.internal.records.rows.table import Table

from ._image_folder import read_image_folder
from ._json_folder import read_json_folder

_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")


def read_folder(
    folder: Path, *, pattern: str | None, encoding: str | None, allow_outside_paths: bool
) -> Table:
    try:
        found = list(_walk(folder, folder, allow_outside_paths, ()))
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    if pattern:
        found = [p for p in found if matches(p.relative_to(folder).as_posix(), pattern)]
        if not found:
            raise InputError(f"No path below {folder} matches the pattern {pattern!r}.")
    runs = [path for path in found if path.suffix.lower() == ".json"]
    if runs and not any(path.suffix.lower() in SUFFIXES for path in found):
        read, found = read_json_folder, runs
    else:
        read = read_image_folder
    table = read(folder, found, encoding=encoding, allow_outside_paths=allow_outside_paths)
    table.folder = folder
    return table


def _walk(here: Path, root: Path, allow_outside: bool, above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := here.resolve()) in above:  # a link that leads in a circle
        return
    for path in sorted(here.iterdir()):
        if path.name.startswith(".") or path.name.lower() in _CLUTTER:
            continue
        if path.is_dir() and (allow_outside or path.resolve().is_relative_to(root.resolve())):
            yield from _walk(path, root, allow_outside, (*above, real))
        else:
            yield path
