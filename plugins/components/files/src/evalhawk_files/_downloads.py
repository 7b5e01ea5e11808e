"""Fetches a linked image once, within limits of size and time, into the cache."""

import hashlib
import tempfile
import time
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError

from evalhawk_kernel import InputError
from evalhawk_sdk import cache_path

from . import _limits

_CHUNK = 1 << 16


def download(url: str, check: Callable[[bytes, str], object]) -> Path:
    """Return the cached file. Only what passes `check` is kept. Raises ValueError."""
    name = hashlib.sha256(url.encode(errors="replace")).hexdigest()
    file = cache_path("images") / name
    if file.is_file():
        return file
    content = _fetch(url)
    check(content, "the linked image")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as partial:
            partial.write(content)
        Path(partial.name).replace(file)
    except OSError as error:
        raise InputError(
            f"Cannot save images in {file.parent}: {error.strerror}. "
            "Set EVALHAWK_CACHE to a folder with room."
        ) from error
    return file


def _fetch(url: str) -> bytes:
    """Messages leave the link out, since it may hold a signature; the row's line names it."""
    deadline = time.monotonic() + _limits.DOWNLOAD_SECONDS
    content = bytearray()
    try:
        request = urllib.request.Request(url, headers={"User-Agent": "evalhawk"})
        with _opener().open(request, timeout=_limits.DOWNLOAD_SECONDS) as response:
            while len(content) <= _limits.IMAGE_BYTES and (chunk := response.read1(_CHUNK)):
                content += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError(f"it took over {_limits.DOWNLOAD_SECONDS} s")
            if response.length and len(content) <= _limits.IMAGE_BYTES:
                raise ConnectionError("the server stopped before its end")
    except HTTPError as error:
        error.close()
        raise ValueError(f"the image's link answered HTTP {error.code}") from None
    except OSError as error:
        raise ValueError(
            f"the image cannot be fetched: {getattr(error, 'reason', error)}"
        ) from None
    except (HTTPException, ValueError) as error:
        raise ValueError(f"the image cannot be fetched ({type(error).__name__})") from None
    return bytes(content)


def _opener() -> urllib.request.OpenerDirector:
    """Unlike the default opener, this one follows no redirect to another protocol."""
    opener = urllib.request.OpenerDirector()
    for handler in (
        urllib.request.ProxyHandler,
        urllib.request.UnknownHandler,
        urllib.request.HTTPHandler,
        urllib.request.HTTPSHandler,
        urllib.request.HTTPDefaultErrorHandler,
        urllib.request.HTTPRedirectHandler,
        urllib.request.HTTPErrorProcessor,
    ):
        opener.add_handler(handler())
    return opener
