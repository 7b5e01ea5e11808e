"""Opens text files, and makes text safe to print."""

import codecs
import gzip
import io
import os
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

from evalhawk_kernel import InputError

_UNSAFE = re.compile(
    r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f"
    r"\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def inert(text: str) -> str:
    """Return text with terminal controls and direction overrides spelt out, such as `\\x1b`."""
    shown = _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return shown.replace("\r\n", "\n")


def unpacked_limit(packed: int) -> int:
    """Return how many bytes a compressed file may unpack to. Real tables shrink 3 to 20 times."""
    return max(256 * 2**20, 100 * packed)


def open_text(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    option: str | None = "the `encoding` option",
) -> TextIO:
    """Open a text file, gzipped or not, keeping its line ends. Faults raise `InputError`.

    The default `encoding` is UTF-8, with or without a byte-order mark. When the file does not
    decode, the error tells the user to name its encoding with `option`, unless that is None.
    """
    name = os.fspath(path)
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise InputError(
            f"{name}: {encoding!r} is not an encoding. Give one such as cp1252, cp1251 or utf-16."
        ) from None
    try:
        return _Text(_Bytes(name), codecs.lookup(encoding or "utf-8").name, option)
    except FileNotFoundError as error:
        raise InputError(f"{name} does not exist. Check the path.") from error
    except ValueError as error:
        raise InputError(f"{name!r} is not a path ({error}).") from error
    except OSError as error:
        if os.path.isdir(name):  # noqa: PTH112 (Path.is_dir can itself raise)
            raise InputError(f"{name} is a folder. Name a file inside it.") from error
        raise InputError(
            f"{name} cannot be read: {error.strerror}. Check the path and its permissions."
        ) from error


class _Bytes(io.BufferedIOBase):
    """A file's bytes, unpacked within the limit. It counts line ends, for error messages."""

    def __init__(self, name: str) -> None:
        self.name, self.line_ends, self._size = name, 0, 0
        self._file = self._stream = Path(name).open("rb")  # noqa: SIM115
        self._limit = float("inf")
        if self._file.peek(2).startswith(b"\x1f\x8b"):
            self._stream = gzip.GzipFile(fileobj=self._file)
            self._limit = unpacked_limit(os.fstat(self._file.fileno()).st_size)
            if self._file.seekable():
                self._check_size()

    def _check_size(self) -> None:
        """Unpacking is far quicker than parsing, so a file past the limit is refused first."""
        try:
            while self.read1(2**20):
                pass
        except InputError:
            self.close()
            raise
        self._stream.seek(0)
        self.line_ends = self._size = 0

    def readable(self) -> bool:
        return True

    def read1(self, size: int = -1, /) -> bytes:
        try:
            chunk = self._stream.read1(size)
        except (OSError, EOFError, zlib.error) as error:
            kind = "file" if self._stream is self._file else "gzip file"
            raise InputError(
                f"{self.name} is a damaged {kind} ({error}). Copy it again."
            ) from error
        self.line_ends += chunk.count(b"\n")
        self._size += len(chunk)
        if self._size > self._limit:
            raise InputError(
                f"{self.name} unpacks to more than {self._limit // 2**20} MiB, the limit for "
                "a gzip file of its size. If you trust it, unpack it first."
            )
        return chunk

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or size < 0:
            return b"".join(iter(lambda: self.read1(2**20), b""))
        return self.read1(size)

    def close(self) -> None:
        if file := getattr(self, "_file", None):  # it may have failed to open
            file.close()
        super().close()


class _Text(io.TextIOWrapper):
    """Turns a failure to decode into an error that names the line and the remedy."""

    def __init__(self, content: _Bytes, encoding: str, option: str | None) -> None:
        self._content, self._label, self._option = content, encoding.upper(), option
        buffer: Any = content
        super().__init__(buffer, "utf-8-sig" if encoding == "utf-8" else encoding, newline="")

    def read(self, size: int | None = -1, /) -> str:
        return self._decoded(super().read, size)

    def readline(self, size: int = -1, /) -> str:  # pyright: ignore[reportIncompatibleMethodOverride]
        return self._decoded(super().readline, size)

    def _decoded(self, read: Callable[[Any], str], size: int | None) -> str:
        try:
            return read(size)
        except UnicodeError as error:
            line = 1
            if isinstance(error, UnicodeDecodeError):
                line += self._content.line_ends - error.object.count(b"\n", error.start)
            remedy = (
                f", or name its encoding (such as cp1252, cp1251 or utf-16) with {self._option}"
            )
            raise InputError(
                f"{self._content.name}, line {line}: this is not {self._label} text. "
                f"Save the file as UTF-8{remedy if self._option else ''}."
            ) from error
