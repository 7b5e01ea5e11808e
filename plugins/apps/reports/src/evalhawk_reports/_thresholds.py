"""Reads thresholds as they are typed, in a flag or in the web app's address."""

from collections.abc import Iterable

from evalhawk_kernel import InputError


def typed_thresholds(texts: Iterable[str]) -> dict[str, float]:
    """Read each `T` or `JUDGE=T`. A bare one goes under "*", which stands for the other judges."""
    found: dict[str, float] = {}
    for text in texts:
        judge, _, figure = (part.strip() for part in text.rpartition("="))
        if (judge or "*") in found:
            whose = f" for '{judge}'" if judge else ""
            raise InputError(
                f"--threshold takes one value{whose}, but is given twice. Keep one, or name each "
                "judge, as in JUDGE=0.3."
            )
        found[judge or "*"] = typed_share("threshold", figure)
    return found


def typed_share(what: str, text: str) -> float:
    from evalhawk_files import read_number

    try:
        if (share := read_number(text)) is not None:
            return share
    except ValueError:
        pass
    raise InputError(f"The {what} is '{text}'. Give a share from 0 to 1.")
