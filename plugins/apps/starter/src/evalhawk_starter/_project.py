"""Copies a project out of `templates/`, and never replaces a file."""

import os
from importlib import resources
from pathlib import Path

from evalhawk_kernel import InputError

CONFIG = "evalhawk.yaml"


def read_template(name: str) -> dict[str, bytes]:
    """Return the contents of a template's files, by file name."""
    folder = resources.files("evalhawk_starter") / "templates" / name
    files = sorted(folder.iterdir(), key=lambda file: file.name)
    return {file.name: file.read_bytes() for file in files if file.is_file()}


def existing(folder: Path, template: dict[str, bytes]) -> list[str]:
    """Return the template's file names that are taken in `folder`, even by a broken link."""
    return [name for name in template if os.path.lexists(folder / name)]


def write_missing(folder: Path, template: dict[str, bytes]) -> list[str]:
    """Write the files that `folder` lacks, and return their names."""
    taken = existing(folder, template)
    written: list[str] = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in template.items():
            if name not in taken:
                with (folder / name).open("xb") as file:
                    written.append(name)
                    file.write(content)
    except OSError as error:
        # Half a file would pass for the user's own edit the next time.
        for name in written:
            (folder / name).unlink(missing_ok=True)
        raise InputError(
            f"Cannot write a project in {folder}: {error.strerror}. Name another folder."
        ) from error
    return written
