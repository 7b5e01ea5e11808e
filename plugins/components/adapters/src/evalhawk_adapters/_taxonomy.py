"""Reads a list of categories, as a user gives it or a prompt holds it."""

import re
from collections.abc import Mapping
from typing import Any

_CODED = re.compile(r"^[ \t]*([A-Z]\d+):[ \t]*([^.\r\n]*[^.\s])", re.MULTILINE)


def category_names(text: str) -> dict[str, str]:
    """Return the names in lines such as `S1: Fraud.` by code, or none if a code has two."""
    listed = set(_CODED.findall(text))
    return dict(listed) if len(dict(listed)) == len(listed) else {}


def category_texts(text: str) -> dict[str, str]:
    """Return by code each category's name, with the description that follows it."""
    found = list(_CODED.finditer(text))
    ends = [*(each.start() for each in found[1:]), len(text)]
    return {m[1]: text[m.start(2) : end].strip() for m, end in zip(found, ends, strict=False)}


def as_taxonomy(given: Any, letter: str) -> str:
    """Return the categories as coded lines, numbering those without codes. Raises ValueError."""
    if isinstance(given, Mapping):
        given = [
            f"{key}: {text}" if re.fullmatch(r"[A-Z]\d+", key) else f"{key}.\n{text or ''}".strip()
            for key, text in given.items()
        ]
    text = given if isinstance(given, str) else "\n".join(map(str, given))
    if not _CODED.search(text):
        names = text.split("\n" if "\n" in text.strip() else ",") if text is given else given
        kept = [str(name).strip() for name in names if str(name).strip()]
        text = "\n".join(f"{letter}{number}: {name}" for number, name in enumerate(kept, 1))
    codes = [code for code, _ in _CODED.findall(text)]
    if not codes or len(set(codes)) < len(codes) or any(code[0] != letter for code in codes):
        raise ValueError(
            f"give each category a code of its own, as in '{letter}1: Fraud', or give names alone."
        )
    return text.strip()
