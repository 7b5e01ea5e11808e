"""Brings an entry's file into the cache, from GitHub or a mirror, and verifies it."""

import base64
import hashlib
import os
import time
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from evalhawk_kernel import InputError
from evalhawk_sdk import cache_path, current_run, register_secret
from evalhawk_sdk.internal.files.download import DownloadError, download

from ._cache import save
from ._entries import Entry

MIRROR_VARIABLE = "EVALHAWK_BENCHMARK_MIRROR"
_GITHUB = "https://raw.githubusercontent.com"
_PAUSES = (0.25, 1.0)  # seconds before each further attempt
_SILENT_SECONDS = 30
_MOST_SECONDS = 600
_SECONDS_BETWEEN_REPORTS = 1


def cached_file(entry: Entry) -> Path:
    return cache_path("benchmarks") / entry.address


def is_cached(entry: Entry) -> bool:
    try:
        with cached_file(entry).open("rb") as stream:
            _verify(entry, stream.read(entry.size + 1))
    except (OSError, DownloadError):
        return False
    return True


def obtain(entry: Entry, mirror: str | None = None) -> Path:
    """Return the verified file. With a mirror, nothing is asked of GitHub."""
    file = cached_file(entry)
    if is_cached(entry):
        return file
    if os.path.exists(file):  # noqa: PTH110
        current_run().warn(f"The cached copy of {entry.name} is damaged, so it is fetched again.")
    root = mirror or os.environ.get(MIRROR_VARIABLE) or _GITHUB
    place, login = (
        _url(entry, root) if "://" in root else (Path(root).expanduser() / entry.address, None)
    )
    current_run().inform(f"Fetching {entry.name} ({as_size(entry.size)}) from {place}")
    try:
        content = _copy(entry, place) if isinstance(place, Path) else _download(entry, place, login)
        _verify(entry, content)
    except DownloadError as error:
        raise InputError(
            f"Cannot get {entry.name} from {place}: {error}. Nothing was kept. Try again, or name "
            f"a mirror that holds {entry.address} with --data-option mirror=URL_OR_FOLDER or "
            f"${MIRROR_VARIABLE}."
        ) from error
    save(file, content)
    current_run().inform(f"Verified and cached {entry.name}.")
    return file


def as_size(size: int) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 999_500 else f"{size / 1e3:.0f} kB"


def _verify(entry: Entry, content: bytes) -> None:
    if len(content) > entry.size:
        raise DownloadError(f"it is larger than the expected {entry.size:,} bytes")
    if len(content) < entry.size:
        raise DownloadError(f"it has only {len(content):,} of the expected {entry.size:,} bytes")
    if (found := hashlib.sha256(content).hexdigest()) != entry.sha256:
        raise DownloadError(f"its SHA-256 is {found}, not {entry.sha256}")


def _copy(entry: Entry, file: Path) -> bytes:
    try:
        if not file.is_file():
            raise DownloadError("there is no such file")
        with file.open("rb") as stream:
            return stream.read(entry.size + 1)
    except OSError as error:
        raise DownloadError(str(error.strerror)) from error


def _url(entry: Entry, root: str) -> tuple[str, str | None]:
    """Return the file's URL without its login, and the login as an Authorization header."""
    try:
        parts = urlsplit(root)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError as error:
        raise InputError(f"The mirror's address is malformed: {error}.") from error
    if not usable or parts.query or parts.fragment:
        raise InputError("A mirror is a folder, or an http or https address without ? or #.")
    path = quote(f"{unquote(parts.path).rstrip('/')}/{entry.address}")
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
    if not parts.username:
        return url, None
    register_secret(parts.password or parts.username)
    login = base64.b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode())
    return url, f"Basic {login.decode()}"


def _download(entry: Entry, url: str, login: str | None) -> bytes:
    pauses, reported = iter(_PAUSES), time.monotonic()

    def report(received: int) -> None:
        nonlocal reported
        if time.monotonic() - reported >= _SECONDS_BETWEEN_REPORTS:
            reported, percent = time.monotonic(), 100 * received // entry.size
            current_run().inform(f"{entry.name}: {percent}% of {as_size(entry.size)}")

    while True:
        try:
            return download(
                url,
                max_bytes=entry.size,
                seconds=_MOST_SECONDS,
                silent_seconds=_SILENT_SECONDS,
                authorization=login,
                progress=report,
            )
        except DownloadError as error:
            if not error.transient or (pause := next(pauses, None)) is None:
                raise
            current_run().inform(f"Fetching {entry.name} again in {pause:g} s: {error}.")
            time.sleep(pause)
