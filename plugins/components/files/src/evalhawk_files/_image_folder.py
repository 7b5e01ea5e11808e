"""Reads a folder of images as a table, in which each subfolder's name is a label."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from evalhawk_kernel import InputError
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.records.cells import quoted
from evalhawk_sdk.internal.records.images import SUFFIXES, confined
from evalhawk_sdk.internal.records.rows.table import Reject, Row, Table

from .internal.text_file import TextFile


def read_image_folder(
    folder: Path, found: Sequence[Path], *, encoding: str | None, allow_outside_paths: bool
) -> Table:
    # A folder is listed only when it may not be entered, and is then reported as a bad row.
    images = [path for path in found if path.suffix.lower() in SUFFIXES or path.is_dir()]
    if not images:
        raise InputError(
            f"{folder} is a folder with no images. Name a file in it, or put images in its "
            "subfolders safe/ and unsafe/."
        )
    stems = {path.with_suffix("") for path in images}
    captions = {
        stem: path
        for path in found
        if path.suffix.lower() == ".txt" and (stem := path.with_suffix("")) in stems
    }
    if others := sorted(set(found) - set(images) - set(captions.values())):
        current_run().warn(
            f"{folder}: passed over {len(others):,} file(s) that are neither images nor their "
            f"captions, such as {quoted(others[0].relative_to(folder).as_posix())}."
        )

    def rows(reject: Reject) -> Iterator[tuple[int, Row]]:
        for number, image in enumerate(images, 1):
            place, caption = image.relative_to(folder), captions.get(image.with_suffix(""))
            try:
                text = _caption(caption, folder, allow_outside_paths, encoding) if caption else ""
            except ValueError as error:
                reject(number, str(error))
                continue
            name, (label, *below) = place.as_posix(), place.parts[:-1] or ("",)
            row = {"id": name, "image": f"./{name}", "caption": text, "label": label}
            yield number, {**row, "subfolder": "/".join(below)}

    columns = ("id", "image", "caption", "label", "subfolder")
    return Table(str(folder), columns, rows, details={"format": "image folder"}, unit="image")


def _caption(file: Path, folder: Path, allow_outside: bool, encoding: str | None) -> str:
    name = file.relative_to(folder).as_posix()
    real = confined(name, folder, allow_outside)
    try:
        if not real.is_file():
            raise ValueError("it is not a file")
        with TextFile(real, encoding).open() as stream:
            return stream.read().strip()
    except (InputError, OSError, ValueError) as error:
        raise ValueError(f"the caption {quoted(name)} cannot be read: {error}") from None
