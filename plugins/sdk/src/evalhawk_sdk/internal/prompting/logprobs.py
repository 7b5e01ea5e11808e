"""Turns the log-probabilities at a verdict's own token into a score."""

from collections.abc import Mapping
from functools import lru_cache
from math import exp, isfinite

from evalhawk_kernel import Reply, Token

from .reasoning import without_end_markers

_Labels = tuple[tuple[str, bool], ...]

# Some servers give tokens as the vocabulary spells them, with these marks for white space.
_SPACES = str.maketrans({"\u2581": " ", "\u0120": " ", "\u010a": "\n"})
_UNDECIDED = 2  # the side of a token that could still become either label
_MOST_UNDECIDED = 0.02  # as a share of the labels' mass
_ROUNDING = 1e-6


def score_at(reply: Reply, offset: int, labels: Mapping[str, bool]) -> float | None:
    """Return the probability that the criterion holds, from the verdict at `reply.text[offset]`.

    `labels` says, for each word the model may answer, whether it means "holds". Mass is summed
    over letter case, space and unambiguous word beginnings. A side missing from the top list
    gets the most it could have. The result is None whenever the tokens cannot support a score.
    """
    if not reply.tokens or offset < 0:
        return None
    known = tuple(labels.items())
    found = _locate(reply, offset)
    if found is None:
        return None
    index, lead = found
    token = reply.tokens[index]
    chosen = _side(token.text, lead, known)
    if chosen is None or chosen == _UNDECIDED:
        return None
    try:
        mass, ceiling = _masses(token, lead, known)
        if index and not lead:
            _add_fused(mass, reply.tokens[index - 1], known)
    except OverflowError:
        return None
    if not mass[not chosen]:
        if len(token.alternatives) < 2 or ceiling + _ROUNDING >= mass[chosen]:
            return None
        mass[not chosen] = ceiling
    total = mass[False] + mass[True]
    if not (isfinite(total) and total > 0) or mass[_UNDECIDED] > _MOST_UNDECIDED * total:
        return None
    return mass[True] / total


def _locate(reply: Reply, offset: int) -> tuple[int, str] | None:
    """Return the index of the token in which the verdict starts, and its text before the word."""
    pieces = [token.text for token in reply.tokens]
    spelt = "".join(pieces)
    if spelt != reply.text:
        spelt = spelt.translate(_SPACES)
        offset = _align(spelt, reply.text, offset)
        if offset < 0:
            return None
    start = 0
    for index, piece in enumerate(pieces):
        if start + len(piece) > offset:
            return index, spelt[start:offset].strip()
        start += len(piece)
    return None


def _align(spelt: str, text: str, offset: int) -> int:
    """Return where the verdict lies among tokens that spell more, or other, than the text."""
    if spelt.count("<think>") > spelt.count("</think>"):
        return -1
    # The end is the anchor, since reasoning that the server removed may quote the verdict.
    tail, whole = without_end_markers(text[offset:]), without_end_markers(spelt)
    if tail and whole.endswith(tail):
        start = len(whole) - len(tail)
        inside_word = whole[start - 1 : start].isalpha() and not text[offset - 1 : offset].isalpha()
        return -1 if inside_word else start
    # A character split across tokens is garbled; what precedes it still lines up.
    intact = next((i for i, character in enumerate(text) if not character.isascii()), 0)
    return offset if intact > offset and spelt.startswith(text[:intact]) else -1


def _masses(token: Token, lead: str, labels: _Labels) -> tuple[list[float], float]:
    """Return the mass of each side, and the most that an unlisted token can have."""
    rivals = token.alternatives
    if token.text not in rivals:
        rivals = {**rivals, token.text: token.logprob}
    mass = [0.0, 0.0, 0.0]
    unlisted = 1.0
    for text, logprob in rivals.items():
        probability = exp(logprob)
        unlisted -= probability
        if (side := _side(text, lead, labels)) is not None:
            mass[side] += probability
    return mass, min(exp(min(rivals.values())), max(unlisted, _ROUNDING))


def _add_fused(mass: list[float], before: Token, labels: _Labels) -> None:
    """Count rivals such as `>No`, which give a verdict one token before `>` and `Yes` do."""
    lead = before.text.translate(_SPACES).strip()
    if not lead or lead[-1].isalnum() or not (reached := exp(before.logprob)):
        return
    for text, logprob in before.alternatives.items():
        if (side := _side(text, lead, labels)) in (False, True):
            mass[side] += exp(logprob) / reached


@lru_cache(maxsize=8192)
def _side(token: str, lead: str, labels: _Labels) -> int | None:
    """Return the side that a token commits to after `lead`; None when it starts no label."""
    token = token.translate(_SPACES).lstrip()
    if not token.startswith(lead):
        return None
    word = token[len(lead) :].lstrip().casefold()
    if not word:
        return _UNDECIDED if lead else None
    sides = set()
    for label, holds in labels:
        label = label.casefold()
        if label.startswith(word) or (word.startswith(label) and not word[len(label)].isalnum()):
            sides.add(holds)
    if len(sides) > 1:
        return _UNDECIDED
    return sides.pop() if sides else None
