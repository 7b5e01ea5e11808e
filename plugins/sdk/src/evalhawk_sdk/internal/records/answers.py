"""Reads a word as the answer to a criterion."""

from evalhawk_kernel import Criterion

_YES_NO = {"yes": True, "true": True, "no": False, "false": False}
_NEGATIONS = ("un", "in", "ir", "non", "non-", "non_", "not ", "not_", "not-")


def read_class(word: str, criterion: Criterion) -> bool | str | None:
    """Return the answer that the whole of `word` gives, in any letter case; None for UNKNOWN.

    A yes/no criterion takes Yes, No, True, False, its own name or that name's opposite (`safe`
    for `unsafe`), and PASS or FAIL once it says whether holding is good. Any other word raises
    ValueError.
    """
    folded = word.strip().casefold()
    if criterion.classes:
        if word in criterion.classes:
            return word
        for name in criterion.classes:
            if name.casefold() == folded:
                return name
    elif (holds := _holds(folded, criterion)) is not None:
        return holds
    if folded == "unknown":
        return None
    expected = ", ".join(criterion.classes or ("Yes", "No"))
    raise ValueError(f"{word[:80]!r} is not a class of '{criterion.name}' ({expected})")


def _holds(word: str, criterion: Criterion) -> bool | None:
    name = criterion.name.casefold()
    if word in _YES_NO:
        return _YES_NO[word]
    if word == name:
        return True
    if word in ("pass", "fail") and criterion.good is not None:
        return (word == "pass") == criterion.good
    if word and any(prefix + word == name or prefix + name == word for prefix in _NEGATIONS):
        return False
    return None
