"""Fetches a linked image once, within limits of size and time, into the cache."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from evalhawk_kernel import InputError
from evalhawk_sdk import cache_path
from evalhawk_sdk.internal.files.atomic import atomic_write
from evalhawk_sdk.internal.files.download import DownloadError
from evalhawk_sdk.internal.files.download import download as fetch

from . import _limits


def download(url: str, check: Callable[[bytes, str], object]) -> Path:
    """Return the cached file. Only what passes `check` is kept. Raises ValueError."""
    name = hashlib.sha256(url.encode(errors="replace")).hexdigest()
    file = cache_path("images") / name
    if file.is_file():
        return file
    size, seconds = _limits.IMAGE_BYTES, _limits.DOWNLOAD_SECONDS
    try:
        content = fetch(url, max_bytes=size, seconds=seconds, silent_seconds=seconds)
    except DownloadError as error:
        raise ValueError(f"the image cannot be fetched: {error}") from None
    check(content, "the linked image")
    try:
        with atomic_write(file) as stream:
            stream.write(content)
    except OSError as error:
        raise InputError(
            f"Cannot save images in {file.parent}: {error.strerror}. "
            "Set EVALHAWK_CACHE to a folder with room."
        ) from error
    return file
