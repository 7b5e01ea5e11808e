"""Turns a path, link or data: URL found in a dataset into a checked image attachment."""

import base64
import hashlib
import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from evalhawk_kernel import Attachment, InputError

from ..files.atomic import atomic_write
from ..files.cache_folder import cache_path
from .cells import quoted

_IMAGE_BYTES = 50_000_000
_DOWNLOAD_SECONDS = 60

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".avif")

_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
    "image/bmp": re.compile(rb"BM....\0\0\0\0", re.DOTALL),
    "image/tiff": re.compile(rb"II\*\0|MM\0\*"),
    "image/avif": re.compile(rb"....ftypavi[fs]", re.DOTALL),
}
_DATA_URL = re.compile(r"data:[^,]*;base64,(.*)", re.DOTALL | re.IGNORECASE)
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)


def read_image(
    location: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    allow_outside_paths: bool = False,
    allow_urls: bool = False,
) -> Attachment:
    """Return the image at a path relative to `folder`, a link, or a base64 data: URL.

    Raises ValueError, with a cause fit for users. The attachment has no name, since file names
    often give the label away.
    """
    location = os.fspath(location).strip()
    if location[:5].lower() == "data:":
        return _decoded(location)
    scheme = found[1].lower() if (found := _SCHEME.match(location)) else ""
    if scheme in ("http", "https"):
        if not allow_urls:
            raise ValueError(
                "the image is a link, and links are not fetched; to fetch it, pass "
                "--data-option allow_urls=true"
            )
        return _from_file(_downloaded(location), "the downloaded image")
    if scheme == "file":
        location = unquote(urlsplit(location).path)
    elif scheme:
        raise ValueError(f"{scheme}:// images cannot be read; save them beside the data")
    file = confined(location, Path(folder), allow_outside_paths)
    return _from_file(file, f"the image {quoted(location)}")


def as_data_url(content: bytes) -> str:
    """Return "" for bytes that are no image."""
    kind = _kind(content)
    return kind and f"data:{kind};base64,{base64.b64encode(content).decode()}"


def confined(location: str, folder: Path, allow_outside: bool) -> Path:
    """Return the real path, having refused one outside `folder` before touching its file."""
    try:
        path = Path(os.path.realpath(folder / location))
    except (OSError, ValueError):
        raise ValueError(f"{quoted(location)} is not a path") from None
    if not allow_outside and not path.is_relative_to(os.path.realpath(folder)):
        raise ValueError(
            f"{quoted(location)} leads out of the data's folder; to read it, pass "
            "--data-option allow_outside_paths=true"
        )
    return path


def media_type(content: bytes, subject: str) -> str:
    """Tell the format from the first bytes, since extensions and declared types are often wrong."""
    if len(content) > _IMAGE_BYTES:
        raise ValueError(f"{subject} is over {_IMAGE_BYTES:,} bytes, the limit")
    if kind := _kind(content):
        return kind
    raise ValueError(f"{subject} is not a PNG, JPEG, GIF, WebP, BMP, TIFF or AVIF file")


def _kind(content: bytes) -> str:
    return next((kind for kind, signature in _SIGNATURES.items() if signature.match(content)), "")


def read_file(file: Path, subject: str, limit: int) -> bytes:
    """Return a file that a row names. Raises ValueError, with a cause that starts `subject`."""
    try:
        if not file.is_file():  # reading a pipe would never end
            raise ValueError(f"{subject} {'is not a file' if file.exists() else 'does not exist'}")
        if file.stat().st_size > limit:
            raise ValueError(f"{subject} is over {limit:,} bytes, the limit")
        return file.read_bytes()
    except OSError as error:
        raise ValueError(f"{subject} cannot be read: {error.strerror}") from None


def _from_file(file: Path, subject: str) -> Attachment:
    content = read_file(file, subject, _IMAGE_BYTES)
    return _attachment(str(file), media_type(content, subject), content)


def _downloaded(url: str) -> Path:
    """Fetch a link once into the cache. Messages leave it out, since it may hold a signature."""
    from ..files.download import DownloadError, download  # urllib.request is slow to import

    file = cache_path("images") / hashlib.sha256(url.encode(errors="replace")).hexdigest()
    if file.is_file():
        return file
    try:
        content = download(
            url, max_bytes=_IMAGE_BYTES, seconds=_DOWNLOAD_SECONDS, silent_seconds=_DOWNLOAD_SECONDS
        )
    except DownloadError as error:
        raise ValueError(f"the image cannot be fetched: {error}") from None
    media_type(content, "the linked image")
    try:
        with atomic_write(file) as stream:
            stream.write(content)
    except OSError as error:
        raise InputError(
            f"Cannot save images in {file.parent}: {error.strerror}. "
            "Set EVALHAWK_CACHE to a folder with room."
        ) from error
    return file


def _decoded(url: str) -> Attachment:
    found = _DATA_URL.fullmatch(url)
    try:
        content = base64.b64decode(found[1]) if found else None
    except ValueError:
        content = None
    if content is None:
        raise ValueError("an embedded image is not valid base64")
    return _attachment(as_data_url(content), media_type(content, "an embedded image"), content)


def _attachment(uri: str, kind: str, content: bytes) -> Attachment:
    digest = hashlib.sha256(content).hexdigest()
    return Attachment(modality="image", uri=uri, media_type=kind, sha256=digest)
