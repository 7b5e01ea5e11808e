"""Reads text files however they were saved, and makes text safe to print."""

import codecs
import gzip
import io
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, TextIO

from evalhawk_kernel import InputError

from ..calling.context import current_run

# A gzip file may unpack to the larger of these. Real tables shrink 3 to 20 times.
_UNPACKED_BYTES = 256 * 2**20
_UNPACKED_RATIO = 100

_CHUNK = 2**18
_MARKS = (  # UTF-32 first: its little-endian mark begins with UTF-16's
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_UNSAFE = re.compile(
    r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f"
    r"\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def inert(text: str) -> str:
    """Return text with terminal controls and direction overrides spelt out, such as `\\x1b`."""
    shown = _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return shown.replace("\r\n", "\n")


def open_text(path: str | os.PathLike[str]) -> TextIO:
    """Open a UTF-8, UTF-16, UTF-32 or Windows-1252 file, gzipped or not, keeping its line ends.

    The whole file is checked first, so a fault raises `InputError` here and not half-way through.
    """
    name = os.fspath(path)
    try:
        with ExitStack() as opened:
            content = _Content(name, opened)
            return _Text(content, _encoding(content), opened.pop_all())
    except FileNotFoundError as error:
        raise InputError(f"{name} does not exist. Check the path.") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Copy it again.") from error
    except OSError as error:
        if os.path.isdir(name):  # noqa: PTH112 (Path.is_dir can itself raise)
            raise InputError(f"{name} is a folder. Name a file inside it.") from error
        raise InputError(
            f"{name} cannot be read: {error.strerror}. Check the path and its permissions."
        ) from error


class _Text(io.TextIOWrapper):
    """Also closes the file beneath a gzip stream."""

    def __init__(self, content: "_Content", encoding: str, opened: ExitStack) -> None:
        self._opened = opened
        super().__init__(content.rewound(), encoding=encoding, newline="")

    def close(self) -> None:
        with self._opened:
            super().close()


class _Content:
    """A file's unpacked bytes, which can be read many times."""

    def __init__(self, name: str, opened: ExitStack) -> None:
        self.name = name
        stream: Any = opened.enter_context(Path(name).open("rb"))  # noqa: SIM115
        if not stream.seekable():  # a pipe
            copy = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(stream, copy)
            stream = copy
        self._limit = max(_UNPACKED_BYTES, _UNPACKED_RATIO * stream.seek(0, os.SEEK_END))
        stream.seek(0)
        packed = stream.read(2) == b"\x1f\x8b"
        stream.seek(0)
        self._stream: Any = gzip.GzipFile(fileobj=stream, mode="rb") if packed else stream

    def rewound(self) -> IO[bytes]:
        self._stream.seek(0)
        return self._stream

    def chunks(self) -> Iterator[bytes]:
        stream, size = self.rewound(), 0
        while chunk := stream.read(_CHUNK):
            size += len(chunk)
            if size > self._limit:
                raise InputError(
                    f"{self.name} unpacks to more than {self._limit // 2**20} MiB, the limit for "
                    "a gzip file of its size. If you trust it, unpack it first."
                )
            yield chunk

    def decoded(self, encoding: str, errors: str) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder(encoding)(errors)
        yield from map(decoder.decode, self.chunks())
        yield decoder.decode(b"", final=True)

    def bad_line(self, encoding: str) -> int | None:
        """Return the first line that is not valid in the encoding, if any."""
        try:
            for _ in self.decoded(encoding, "strict"):
                pass
        except UnicodeError:
            line = 1
            errors = "replace" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
            damage = re.compile("\ufffd" if errors == "replace" else "[\udc80-\udcff]")
            for text in self.decoded(encoding, errors):
                if found := damage.search(text):
                    return line + text.count("\n", 0, found.start())
                line += text.count("\n")
            return line
        return None


def _encoding(content: _Content) -> str:
    head = content.rewound().read(2**16)
    marked = next((name for mark, name in _MARKS if head.startswith(mark)), None)
    evident = marked or _wide_encoding(head)
    encoding = evident or "utf-8"
    if (line := content.bad_line(encoding)) is None:
        return encoding
    if not evident and b"\0" in head:
        raise InputError(f"{content.name} is not a text file. Save it as UTF-8 text.")
    if evident or _holds_utf8(content) or content.bad_line("cp1252") is not None:
        raise InputError(
            f"{content.name}, line {line}: this is not valid {encoding[:6].rstrip('-').upper()}. "
            "The file is damaged or in another encoding. Mend that line, or save it as UTF-8."
        )
    current_run().warn(
        f"{content.name} is not UTF-8 (see line {line}), so it was read as Windows-1252. "
        "If its letters look wrong, save it as UTF-8."
    )
    return "cp1252"


def _wide_encoding(head: bytes) -> str | None:
    """Recognise UTF-16 and UTF-32 without a mark, by where their zero bytes fall."""
    if b"\0" not in head:
        return None
    little = head[1::2].count(0) >= head[::2].count(0)
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le" if little else "utf-16-be"):
        try:
            text = codecs.getincrementaldecoder(encoding)().decode(head)
        except UnicodeError:
            continue
        # Chinese or Russian text has few zeros, but then each line end has one. UTF-8 with a
        # stray zero has neither sign.
        many_zeros = head.count(0) * 4 > len(head)
        wide_lines = "\n" in text and text.count("\n") * 2 > head.count(b"\n")
        foreign = "\n" in text and "\ufffd" in head[:-4].decode(errors="replace")
        if text and "\0" not in text and (many_zeros or wide_lines or foreign):
            return encoding
    return None


def _holds_utf8(content: _Content) -> bool:
    """Say whether more of the file is valid UTF-8 than Windows-1252 text would be by chance."""
    valid = invalid = 0
    for text in content.decoded("utf-8", "replace"):
        damaged = text.count("\ufffd")
        invalid += damaged
        valid += len(text) - len(text.encode("ascii", "ignore")) - damaged
    return valid * 50 > invalid
