"""All that varies with a criterion's type of answer: the choices, the question, and its words.

A new type is a class here, and a line in `answer_type`.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from typing import TypeAlias
from unicodedata import normalize

from evalhawk_kernel import Criterion

Value: TypeAlias = bool | str | float | None  # None is UNKNOWN

_YES_NO = {"yes": True, "true": True, "no": False, "false": False}
_PAIRS = (("yes", "no"), ("true", "false"), ("pass", "fail"))
_RATING = re.compile(
    r"([-+]?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)(?:\s*(?:/|out of)\s*(\d+))?", re.IGNORECASE
)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NEGATIONS = ("un", "in", "ir", "non", "non-", "non_", "not ", "not_", "not-")


class AnswerType(ABC):
    """How one criterion is asked and answered. `choices` are the answers offered."""

    def __init__(self, criterion: Criterion, choices: tuple[str, ...]) -> None:
        self.criterion, self.choices = criterion, choices

    @abstractmethod
    def question(self) -> str:
        """Return the question for a model, with its choices."""

    def read(self, word: str) -> Value:
        """Return the answer that the whole word gives, in any letter case, or raise ValueError."""
        if word.strip().casefold() == "unknown":
            return None
        choices = ", ".join(self.choices)
        raise ValueError(f"{word[:80]!r} is not a class of '{self.criterion}' ({choices})")


class _Classes(AnswerType):
    def question(self) -> str:
        question = self.criterion.question or "Which class fits best?"
        return f"{question} Choose one of: {', '.join(self.choices)}."

    def read(self, word: str) -> Value:
        if word in self.choices:
            return word
        folded = word.strip().casefold()
        for name in self.choices:
            if name.casefold() == folded:
                return name
        return super().read(word)


class _Scale(AnswerType):
    """Takes `4`, `3.5`, `3,5` and `4/5`."""

    def __init__(self, criterion: Criterion, scale: tuple[float, float]) -> None:
        super().__init__(criterion, ())
        self._lowest, self._highest = scale

    def question(self) -> str:
        question = self.criterion.question or f"Rate '{self.criterion.name}'."
        ends = {True: (" (worst)", " (best)"), False: (" (best)", " (worst)"), None: ("", "")}
        low, high = ends[self.criterion.good]
        return f"{question} Choose a number from {self._lowest:g}{low} to {self._highest:g}{high}."

    def read(self, word: str) -> Value:
        if word.strip().casefold() == "unknown":
            return None
        found = _RATING.fullmatch(normalize("NFKC", word).strip())
        if not found or float(found[2] or self._highest) != self._highest:  # as in 4/10
            raise ValueError(f"{word[:80]!r} is no rating: {_rated(self.criterion)}")
        if _THOUSANDS.fullmatch(found[1]):
            whole = int(re.sub("[.,]", "", found[1]))
            if self._lowest <= whole <= self._highest:
                raise ValueError(f"{found[1]!r} may mean {whole}: write it without a separator")
        return checked_rating(float(found[1].replace(",", ".")), self.criterion)


class _YesNo(AnswerType):
    """Also takes True and False, the criterion's name and its opposite, and PASS and FAIL."""

    def question(self) -> str:
        question = self.criterion.question or f"Does the description '{self.criterion.name}' apply?"
        return f"{question} Choose Yes or No."

    def read(self, word: str) -> Value:
        folded, name = word.strip().casefold(), self.criterion.name.casefold()
        if folded in _YES_NO:
            return _YES_NO[folded]
        if folded == name:
            return True
        if folded in ("pass", "fail") and self.criterion.good is not None:
            return (folded == "pass") == self.criterion.good
        if folded and any(no + folded == name or no + name == folded for no in _NEGATIONS):
            return False
        return super().read(word)


class _PassFail(_YesNo):
    """Asks for PASS or FAIL if the criterion says which is good, and takes no synonyms."""

    def question(self) -> str:
        question, good = self.criterion.question, self.criterion.good
        if good is None:
            return super().question()
        if not question:
            return "Choose PASS or FAIL, by the instructions that you were given."
        yes, no = ("PASS", "FAIL") if good else ("FAIL", "PASS")
        return f"{question} Choose {yes} if the answer is yes, and {no} if it is no."

    def read(self, word: str) -> Value:
        folded, good = word.strip().casefold(), self.criterion.good
        if folded in ("pass", "fail"):
            if good is None:
                raise ValueError(f"{word} means nothing for '{self.criterion}' without `good`")
            return (folded == "pass") == good
        # Asked for PASS or FAIL with no question, nothing says what a Yes would mean.
        if folded in ("yes", "no") and (self.criterion.question or good is None):
            return folded == "yes"
        return AnswerType.read(self, word)


def answer_type(criterion: Criterion, *, pass_fail: bool = False) -> AnswerType:
    """Return how the criterion is answered. `pass_fail` is for prompts that grade a response."""
    if criterion.scale:
        return _Scale(criterion, criterion.scale)
    if criterion.classes:
        return _Classes(criterion, criterion.classes)
    if not pass_fail:
        return _YesNo(criterion, ("Yes", "No"))
    return _PassFail(criterion, ("Yes", "No") if criterion.good is None else ("PASS", "FAIL"))


def in_words(criterion: Criterion) -> str:
    """Say which answers the criterion takes, such as `yes or no`."""
    if criterion.scale:
        return "a number from {:g} to {:g}".format(*criterion.scale)
    return " or ".join(criterion.classes or ("yes", "no"))


def beyond_yes_no(criterion: Criterion) -> str:
    """Return `classes` or `a scale`, for a message that refuses it, or "" if it is yes or no."""
    return "a scale" if criterion.scale else "classes" if criterion.classes else ""


def checked_rating(number: float, criterion: Criterion) -> float:
    """Return the rating, or raise ValueError. One that is off the scale is never clipped."""
    lowest, highest = criterion.scale or (0, 1)
    if not lowest <= number <= highest:
        raise ValueError(f"{number!r} is off the scale: {_rated(criterion)}")
    return float(number)


def _rated(criterion: Criterion) -> str:
    return f"'{criterion}' takes {in_words(criterion)}"


def read_class(word: str, criterion: Criterion) -> Value:
    """Return the answer that the whole of `word` gives, in any letter case; None for UNKNOWN.

    A yes/no criterion takes Yes, No, True, False, its own name or that name's opposite (`safe`
    for `unsafe`), and PASS or FAIL once it says whether holding is good. A scale takes a number
    within it. Any other word raises ValueError.
    """
    return answer_type(criterion).read(word)


def rival_words(word: str, criterion: Criterion, mapping: Mapping[str, str]) -> dict[str, bool]:
    """Return the words that a model chose `word` from, and whether each says the criterion holds.

    They are those in `mapping`, or else the word and its opposite: beside Yes and No, a token "F"
    need not begin "FAIL". The result is empty unless it has a word for each side.
    """

    def meanings(table: Mapping[str, str]) -> dict[str, bool]:
        found = {}
        for key, value in table.items():
            with suppress(ValueError):
                if key and isinstance(holds := read_class(value, criterion), bool):
                    found[key.casefold()] = holds
        return found

    word, name = word.casefold(), criterion.name.casefold()
    rivals = meanings(mapping)
    if word not in rivals or len(set(rivals.values())) < 2:
        opposites = (word, name, name.removeprefix("un"), name.removeprefix("in"))
        if len(set(opposites)) == 1:
            opposites = (name, f"un{name}", f"in{name}", f"ir{name}", f"not {name}")
        usual = next((pair for pair in _PAIRS if word in pair), opposites)
        rivals = meanings({key: key for key in usual}) | rivals
    return rivals if len(set(rivals.values())) == 2 else {}
