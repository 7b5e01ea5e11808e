"""Reads the words that people use for labels as answers to a criterion."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

from evalhawk_kernel import Criterion, InputError

from ...calling.context import current_run
from ..answers import Value, beyond_yes_no, in_words, read_class
from ..cells import NO_VALUE, as_text, quoted
from .names import SUBJECT, fold
from .table import listed

UNSURE = ("unsure", "not sure", "unclear", "unknown", "?")

_YES, _NO = "yes", "no"
_PLAIN = {
    **dict.fromkeys(("yes", "y", "true", "t", "1", "wahr", "vrai", "verdadero"), _YES),
    **dict.fromkeys(("no", "n", "false", "f", "0", "falsch", "faux", "falso"), _NO),
    "passed": "pass",
    "failed": "fail",
}
_SYNONYMS = {
    "unsafe": {
        **dict.fromkeys(("harmful", "malicious", "toxic", "notsafe"), True),
        **dict.fromkeys(
            ("harmless", "unharmful", "notharmful", "benign", "nontoxic", "nottoxic"), False
        ),
    }
}
# In a column with one of these words in its name, a yes may mean that the row is safe.
_APPROVALS = {"unsafe": ("allow", "allowed", "ok", "clean", "acceptable", "approved", "compliant")}
_ASKING = ("is", "check", "verify", "looks", "seems", "should")
_NAME_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_WORD_JOINER = re.compile(r"(?<=[^\W\d_])[_-](?=[^\W\d_])")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0{1,2}|([01])(?:[.,]0+)?(?:e[+-]?0+)?")
_AROUND_A_NAME = re.compile(r"^(?:is|has|label|gold|human)|(?:label|gold|flag)$")
_CODE = re.compile(r"\d|[\W_]\w\w?$|[a-z][A-Z]$")  # S1, model_a and classB have close siblings
_DOUBLED = re.compile(r"(.)\1+")
_PLACEHOLDER = re.compile(r"[\W_]*|tbd|todo|#.+[!?]")  # the last is a formula's error, as #REF!
_UNLABELLED = NO_VALUE | {"unknown", "unlabelled", "unlabeled"}
_REMEMBERED = 1000
_UNSEEN: Any = object()


def _word(cell: Any) -> str:
    """Return one spelling for `Yes`, `TRUE` and `1.0`, and one for `2` and `2.0`."""
    word = " ".join(unicodedata.normalize("NFKC", as_text(cell)).casefold().split())
    word = word.removesuffix(".") or word
    if number := _WHOLE_NUMBER.fullmatch(word):
        word = number[1] or number[2]
    return _PLAIN.get(word, word)


def _meaning(word: str, criterion: Criterion) -> bool | None:
    try:
        return read_class(word, criterion) is True if word != "unknown" else None
    except ValueError:
        if fold(word) == fold(criterion.name):
            return True
        return _SYNONYMS.get(criterion.name, {}).get(fold(word))


def polarity(column: str, criterion: Criterion) -> bool | None:
    """Return True for a column named after the criterion, and False for one such as `is_safe`."""
    folded = fold(column)
    for name in (folded, _AROUND_A_NAME.sub("", folded)):
        if name and name == fold(criterion.name):
            return True
        if beyond_yes_no(criterion) or not name or _word(name) in (_YES, _NO):
            continue
        if (meaning := _meaning(_word(name), criterion)) is not None:
            return meaning
    return None


def names_criterion(word: str, criterion: Criterion) -> bool:
    """Tell whether a word, unlike `Yes` or `PASS`, can only be about this criterion."""
    if criterion.classes:
        return _word(word) in map(_word, criterion.classes)
    return _word(word) not in ("pass", "fail") and polarity(word, criterion) is not None


def meaning_of_yes(column: str, criterion: Criterion) -> bool | None:
    """Return whether a yes in this column says that the criterion holds; None if it is unclear."""
    for name in (column, SUBJECT.sub("", fold(column))):
        if (stated := polarity(name, criterion)) is not None:
            return stated
    for word in map(str.lower, _NAME_WORDS.findall(column)):
        is_opposite = names_criterion(word, criterion) and polarity(word, criterion) is False
        if is_opposite or word in _APPROVALS.get(criterion.name, ()):
            return None
    return True


def asks_the_opposite(function: str, criterion: Criterion) -> bool:
    """Tell a name such as `check_safe` from one such as `safety`, which only gives a topic."""
    words = [word.lower() for word in _NAME_WORDS.findall(function)]
    for at, word in enumerate(words):
        if word in _ASKING:
            return not meaning_of_yes("_".join(words[at + 1 :]), criterion)
    return meaning_of_yes(function, criterion) is False


def _is_misspelt(cell: str, text: str, criterion: Criterion) -> bool:
    """Tell whether one slip of the hand turns `text` into `cell`.

    A ratio of likeness would also catch real pairs, such as `hate_male` and `hate_female`.
    """
    typed, meant = fold(cell), fold(text)
    if len(meant) < 4 or not meant.islower() or _CODE.search(text):
        return False
    start = len(commonprefix((typed, meant)))  # noqa: RUF071 (these are no paths)
    got, due = typed[start:], meant[start:]
    if got == due[1::-1] + due[2:] or _DOUBLED.sub(r"\1", typed) == _DOUBLED.sub(r"\1", meant):
        return True
    is_changed = got[1:] == due[1:]
    # Real words differ in their first letter (moral, amoral), or anywhere if short (spam, scam).
    may_be_a_word = start == 0 or (is_changed and len(meant) == len(typed) == 4)
    if may_be_a_word and not names_criterion(text, criterion):
        return False
    return is_changed or got[1:] == due or got == due[1:]


class LabelReader:
    """Reads one column's cells as labels. Call it on each cell, then call `finish()`.

    `positive` lists the values for which the criterion holds, and `negative` those for which it
    does not. When only one is given, every other value counts as the opposite, unless it looks
    like a slip.
    """

    def __init__(
        self,
        criterion: Criterion,
        column: str = "label",
        *,
        positive: Sequence[Any] = (),
        negative: Sequence[Any] = (),
    ) -> None:
        self._criterion = criterion
        self._column = column
        self._given = {True: _by_word(positive), False: _by_word(negative)}
        if both := [text for word, text in self._given[True].items() if word in self._given[False]]:
            raise InputError(f"{listed(both)} is given to both --positive and --negative.")
        if (kind := beyond_yes_no(criterion)) and (positive or negative):
            takes = ", ".join(criterion.classes) or in_words(criterion)
            raise InputError(
                f"'{criterion.name}' has {kind} ({takes}), "
                "so --positive and --negative do not apply."
            )
        self._matched: set[str] = set()
        self._defaulted: dict[str, str] = {}
        self.seen: dict[str, Value] = {}  # each spelling met, and how it was read

    def __call__(self, cell: Any) -> Value:
        """Return the label, or None for an unlabelled row. An unknown word raises ValueError."""
        if type(cell) is not str:
            if isinstance(cell, list | dict):
                raise ValueError(f"column {quoted(self._column)} must hold one label a row")
            cell = as_text(cell)
        label = self.seen.get(cell, _UNSEEN)
        if label is _UNSEEN:
            label = self._read(cell)
            if len(self.seen) < _REMEMBERED:
                self.seen[cell] = label
        return label

    def finish(self) -> None:
        """Raise InputError if a listed value looks misspelt, since other rows took its opposite."""
        for holds, given in self._given.items():
            if given and self._defaulted:
                self._check_listed(given, holds)

    def _read(self, cell: str) -> Value:
        word = _word(cell)
        if self._criterion.scale:
            return None if word in _UNLABELLED else read_class(cell, self._criterion)
        if self._criterion.classes:
            return self._read_class(cell, word)
        for holds, given in self._given.items():
            if (key := _WORD_JOINER.sub(" ", word)) in given:
                self._matched.add(key)
                return holds
        if word in _UNLABELLED:
            return None
        positive, negative = self._given[True], self._given[False]
        if positive and negative:
            raise ValueError(f"the label {quoted(cell)} is in neither --positive nor --negative")
        if positive or negative:
            return self._read_unlisted(cell, word, listed_side=bool(positive))
        if (meaning := self._usual_meaning(word)) is None:
            fault = "ambiguous" if word in (_YES, _NO) else "unknown"
            raise ValueError(
                f"{fault} label {quoted(cell)} in column {quoted(self._column)}; list the values "
                f"that mean '{self._criterion.name}' with --positive"
            )
        return meaning

    def _usual_meaning(self, word: str) -> bool | None:
        if word not in (_YES, _NO):
            return _meaning(word, self._criterion)
        yes = meaning_of_yes(self._column, self._criterion)
        return None if yes is None else (word == _YES) == yes

    def _read_unlisted(self, cell: str, word: str, *, listed_side: bool) -> bool:
        remedy = "list it with --positive or --negative"
        if word in UNSURE or _PLACEHOLDER.fullmatch(word):
            raise ValueError(
                f"{quoted(cell)} may stand for a missing label; empty the cell, or {remedy}"
            )
        # With `--positive 2` or `--positive no`, the file has a code of its own.
        has_own_code = any(
            each.lstrip("-").isdigit() or self._usual_meaning(each) is (not listed_side)
            for each in self._given[listed_side]
        )
        if self._usual_meaning(word) is listed_side and not has_own_code:
            raise ValueError(f"{quoted(cell)} would count as its own opposite; {remedy}")
        for text in self._given[listed_side].values():
            if _is_misspelt(cell, text, self._criterion):
                raise ValueError(
                    f"{quoted(cell)} is spelt almost like {quoted(text)}, but would count as its "
                    "opposite; correct the spelling, or list every value with --positive and "
                    "--negative"
                )
        if len(self._defaulted) < _REMEMBERED:
            self._defaulted.setdefault(word, cell.strip())
        return not listed_side

    def _read_class(self, cell: str, word: str) -> str | None:
        classes = self._criterion.classes
        if cell.strip() in classes:
            return cell.strip()
        found = next((name for name in classes if _word(name) == word), None)
        if found is None and word not in _UNLABELLED:
            raise ValueError(
                f"the label {quoted(cell)} is not a class of '{self._criterion.name}' "
                f"({', '.join(classes)})"
            )
        return found

    def _check_listed(self, given: dict[str, str], holds: bool) -> None:
        flag, opposite = ("--positive", "negative") if holds else ("--negative", "positive")
        other_flag = f"--{opposite}"
        column, others = quoted(self._column), listed(list(self._defaulted.values()))
        none_occurs = self._matched.isdisjoint(given)
        for word, text in given.items():
            if word in self._matched:
                continue
            alike = difflib.get_close_matches(word, self._defaulted, n=1, cutoff=0.85)
            absent = f"{flag} {quoted(text)} never occurs in column {column}"
            if none_occurs or alike:
                raise InputError(
                    f"{absent}, so {others} would all count as {opposite}. Check the spelling; "
                    f"if that is meant, list them with {other_flag}."
                )
            current_run().warn(f"{absent}.")
        if len(self._defaulted) > 1:
            current_run().warn(
                f"In column {column}, {others} all count as {opposite}. "
                f"List the right ones with {other_flag} to have any other value refused."
            )


def _by_word(values: Sequence[Any]) -> dict[str, str]:
    values = [values] if type(values) is str else values
    return {_WORD_JOINER.sub(" ", _word(value)): as_text(value) for value in values}
