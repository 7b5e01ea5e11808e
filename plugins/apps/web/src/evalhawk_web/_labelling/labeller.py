"""Remembers who last labelled on this computer, from one launch to the next."""

import contextlib
import getpass

from evalhawk_adapters import user_file
from evalhawk_kernel import InputError

from .._adapters.files import replace_text, text_of

_FILE = "labeller.txt"


def usual_name() -> str:
    with contextlib.suppress(InputError):
        if name := text_of(user_file().with_name(_FILE)).strip():
            return name
    try:
        return getpass.getuser()
    except (OSError, KeyError):
        return ""


def remember(name: str) -> None:
    path = user_file().with_name(_FILE)
    with contextlib.suppress(InputError):  # a read-only home must not stop anyone labelling
        replace_text(path, f"{name}\n", was=text_of(path))
