"""Downloads a file within limits of size and time."""

import time
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from urllib.error import HTTPError

_CHUNK = 1 << 16


class DownloadError(ValueError):
    """Its message leaves the URL out, since that may hold a signature."""

    def __init__(self, cause: str, *, transient: bool = False) -> None:
        super().__init__(cause)
        self.transient = transient  # another attempt may succeed


def download(
    url: str,
    *,
    max_bytes: int,
    seconds: float,
    silent_seconds: float,
    authorization: str | None = None,
    progress: Callable[[int], None] = lambda received: None,
) -> bytes:
    """Return at most `max_bytes + 1` bytes, which is enough to show that a file is too large.

    Redirects are followed to http and https only, and without the `authorization` header.
    """
    content, deadline = bytearray(), time.monotonic() + seconds
    try:
        request = urllib.request.Request(url, headers={"User-Agent": "evalhawk"})
        if authorization:
            request.add_unredirected_header("Authorization", authorization)
        with _opener().open(request, timeout=silent_seconds) as response:
            while chunk := response.read1(min(max_bytes + 1 - len(content), _CHUNK)):
                content += chunk
                if time.monotonic() > deadline:
                    raise DownloadError(f"it took over {seconds:g} s")
                progress(len(content))
            if response.length and len(content) <= max_bytes:
                total = len(content) + response.length
                cause = f"it was cut off after {len(content):,} of {total:,} bytes"
                raise DownloadError(cause, transient=True)
    except DownloadError:
        raise
    except HTTPError as error:
        error.close()
        transient = error.code in (408, 429) or error.code >= 500
        raise DownloadError(f"the server answered HTTP {error.code}", transient=transient) from None
    except OSError as error:
        cause = f"the connection failed ({getattr(error, 'reason', error)})"
        raise DownloadError(cause, transient=True) from None
    except (HTTPException, ValueError) as error:
        cause = f"the request failed ({type(error).__name__})"
        raise DownloadError(cause, transient=isinstance(error, HTTPException)) from None
    return bytes(content)


def _opener() -> urllib.request.OpenerDirector:
    """The default opener would also follow a redirect to ftp."""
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
