import gzip
import os
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhawk_kernel import InputError
from evalhawk_sdk import inert, open_text


def read(content, **options):
    Path("f.csv").write_bytes(content)
    with open_text("f.csv", **options) as stream:
        return stream.read()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("saved", "named"),
    [
        ("utf-8", None), ("utf-8-sig", None), ("utf-8-sig", "UTF8"), ("utf-16", "utf-16"),
        ("cp1251", "Windows-1251"),
    ],
)  # fmt: skip
def test_reads_utf8_or_the_named_encoding(saved, named, pack):
    assert read(pack("a,b\r\nпривет\n".encode(saved)), encoding=named) == "a,b\r\nпривет\n"


@pytest.mark.parametrize("take", [list, lambda s: s.read(), lambda s: s.read(10**6)])
def test_a_late_byte_of_another_encoding_is_refused_with_its_line(take):
    Path("f.csv").write_bytes(("plain\n" * 5000 + "café\n" * 9).encode("cp1252"))

    with open_text("f.csv") as stream, pytest.raises(InputError, match=r"line 5001: .*`encoding`"):
        take(stream)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("café\né".encode()[:-1], {}, "line 2: this is not UTF-8"),
        ("a\nb".encode("utf-16"), {}, "line 1: this is not UTF-8.*utf-16"),
        (b"\xe9", {"option": None}, r"Save the file as UTF-8\.$"),
        (b"a", {"encoding": "russian"}, "'russian' is not an encoding"),
        (b"a", {"encoding": "base64"}, "'base64' is not an encoding"),
        (gzip.compress(b"text" * 100, mtime=0)[:-9], {}, "damaged gzip"),
    ],
)
def test_refuses_what_it_cannot_decode(content, options, message):
    with pytest.raises(InputError, match=f"f.csv.*{message}"):
        read(content, **options)


@pytest.mark.slow
def test_refuses_a_decompression_bomb():
    with pytest.raises(InputError, match="more than 256 MiB"):
        read(gzip.compress(b"a" * 2**20) * 300)


@pytest.mark.parametrize(("path", "message"), [("no.csv", "does not exist"), (".", "is a folder")])
def test_explains_a_bad_path(path, message):
    with pytest.raises(InputError, match=message):
        open_text(path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_reads_a_pipe():
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=(gzip.compress("é".encode()),)).start()
    with open_text("pipe") as stream:
        assert stream.read() == "é"


@given(st.sampled_from([b"", b"\xff\xfe", b"\x1f\x8b", b"\xef\xbb\xbf", b"a\0"]), st.binary())
def test_any_bytes_give_text_or_our_error(start, rest):
    with suppress(InputError):
        assert isinstance(read(start + rest), str)


def test_inert_shows_controls_and_keeps_writing():
    assert inert("\x1b[2Ja\rb\u202e\x9b\ud800") == r"\x1b[2Ja\rb\u202e\x9b\ud800"
    assert inert("a\r\n\tb") == "a\n\tb"
    assert inert("שלום\u200f می\u200cروم") == "שלום\u200f می\u200cروم"
