"""The stable split between rows that may be tuned on and rows that are held out."""

from hashlib import blake2b


def is_held_out(unit: str) -> bool:
    """Tell the side of a row's group, or of its input when it has none. It never changes."""
    return blake2b(unit.encode(errors="replace"), digest_size=8).digest()[-1] & 1 == 1
