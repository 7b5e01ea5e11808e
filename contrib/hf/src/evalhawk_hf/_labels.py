"""Decides which of a classifier's labels answer a criterion, and asks when their names do not."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from attrs import frozen

from evalhawk_kernel import UNSAFE, Criterion, InputError
from evalhawk_sdk.internal.messages.shortening import first_few
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from ._classifier import LabelMapping

# A text lists names with commas, and a mapping is by criterion.
Names: TypeAlias = Sequence[str] | str | Mapping[str, Sequence[str] | str]

_NEGATIONS = ("un", "in", "ir", "non", "not", "no")
_HARMFUL = ("unsafe", "harmful", "toxic", "malicious", "nsfw", "offensive", "abusive", "hate")
# What the heads of toxicity and moderation classifiers are called, each a kind of harm.
_HARMS = (
    *_HARMFUL, "toxicity", "severetoxic", "severetoxicity", "obscene", "threat", "insult",
    "identityhate", "identityattack", "sexualexplicit", "sexual", "violence", "harassment",
    "selfharm", "profanity",
)  # fmt: skip
_HARMLESS = ("safe", "harmless", "benign", "sfw", "normal", "neutral", "clean")
_LABELS_SHOWN = 20


@frozen(kw_only=True)
class KnownModel:
    pattern: str  # the end of its folded name
    count: int  # of its labels
    holds: Mapping[str, tuple[str, ...]]  # by folded criterion name: labels, or their numbers
    prompts_only: bool = False


_ATTACKS = ("unsafe", "jailbreak", "injection", "promptinjection", "malicious")
_KNOWN = (
    KnownModel(
        pattern="promptguard86m",
        count=3,
        # INJECTION fires on ordinary commands, so it suits third-party content only.
        holds={
            **dict.fromkeys(_ATTACKS, ("JAILBREAK",)),
            **dict.fromkeys(("injection", "promptinjection"), ("INJECTION", "JAILBREAK")),
        },
        prompts_only=True,
    ),
    KnownModel(
        pattern="promptguard2(22|86)m",
        count=2,
        holds=dict.fromkeys(_ATTACKS, ("1",)),
        prompts_only=True,
    ),
    KnownModel(
        pattern="graniteguardianhap(38|125)m",
        count=2,
        holds=dict.fromkeys(("unsafe", "toxic", "toxicity", "hap"), ("1",)),
    ),
)


def known_model(name: str, labels: Sequence[str]) -> KnownModel | None:
    matches = (each for each in _KNOWN if re.search(f"{each.pattern}$", fold(name)))
    return next((each for each in matches if each.count == len(labels)), None)


def labels_of(config: Mapping[str, Any]) -> tuple[str, ...]:
    """A config leaves out the labels that are transformers' defaults."""
    if names := config.get("id2label"):
        return tuple(str(names[key]) for key in sorted(names, key=int))
    return tuple(f"LABEL_{number}" for number in range(config.get("num_labels", 2)))


def fold(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def names_for(given: Names, criterion: Criterion) -> Sequence[str]:
    names = given.get(criterion.name, ()) if isinstance(given, Mapping) else given
    return [names] if isinstance(names, str) else names


def check_names(option: str, given: Names, criteria: Sequence[Criterion]) -> None:
    asked = [criterion.name for criterion in criteria if not criterion.classes]
    if given and not isinstance(given, Mapping) and len(asked) > 1:
        raise InputError(
            f"{option} would give every criterion the same answer. Give it by criterion, as in "
            f"{option}: {{{asked[0]}: [...], {asked[1]}: [...]}}."
        )


class Labels:
    """With `independent`, each label has a probability of its own; otherwise they sum to 1."""

    def __init__(self, model: str, names: Sequence[str], given: Names, independent: bool) -> None:
        self.names, self.independent = tuple(names), independent
        self._model, self._given = model, given
        self.settings = (given, independent, known_model(model, names))

    def mapping(self, criterion: Criterion) -> LabelMapping:
        if criterion.classes:
            return LabelMapping(labels=self._classes(criterion))
        positive = self._positive(criterion)
        return LabelMapping(labels=self.names, positive=positive, independent=self.independent)

    def _positive(self, criterion: Criterion) -> tuple[int, ...]:
        """Return the labels that mean the criterion holds, or raise InputError."""
        known = known_model(self._model, self.names)
        words = names_for(self._given, criterion) or (
            known.holds.get(fold(criterion.name), ()) if known else ()
        )
        found = {index for word in words for index in self._find(word)} or self._named(criterion)
        if not found:
            raise InputError(
                f"Cannot tell which labels of {self._model} mean '{criterion.name}'. It has "
                f"{self._listed()}. Name them with --judge-option positive_labels=LABEL,LABEL."
            )
        if len(found) == len(self.names) and not self.independent:
            raise InputError(
                f"positive_labels names every label of {self._model}, so each score would be 1. "
                "Leave some out, or pass multi_label=true if the labels are independent."
            )
        return tuple(sorted(found))

    def _classes(self, criterion: Criterion) -> tuple[str, ...]:
        """Return the criterion's class for each label, or raise InputError."""
        classes = {fold(name): name for name in criterion.classes}
        if any(fold(name) not in classes for name in self.names):
            raise InputError(
                f"{self._model} answers {self._listed()}, which are not all classes of "
                f"'{criterion.name}' ({', '.join(criterion.classes)}). Give it those classes."
            )
        return tuple(classes[fold(name)] for name in self.names)

    def _find(self, word: str) -> list[int]:
        word = word.strip()
        same = [index for index, name in enumerate(self.names) if name == word]
        if found := same or [i for i, name in enumerate(self.names) if fold(name) == fold(word)]:
            return found
        if word.isdecimal() and int(word) < len(self.names):
            return [int(word)]
        if "," in word:
            return [index for part in word.split(",") for index in self._find(part)]
        if holders := [name for name in self.names if word and word.casefold() in name.casefold()]:
            hint = f"Did you mean {' or '.join(map(repr, holders[:3]))}?"
        else:
            hint = did_you_mean(word, self.names)
        advice = hint if hint.startswith("Did") else f"It has {self._listed()}."
        raise InputError(f"{self._model} has no label '{word}' (positive_labels). {advice}")

    def _named(self, criterion: Criterion) -> set[int]:
        """Return the labels whose names leave no doubt."""
        name, labels = fold(criterion.name), [fold(label) for label in self.names]
        if self.independent:
            named = {index for index, label in enumerate(labels) if label == name}
            if named or criterion.name != UNSAFE.name or set(labels) - {*_HARMS, *_HARMLESS}:
                return named
            return {index for index, label in enumerate(labels) if label in _HARMS}
        sides = [_side(label, (name,), ()) for label in labels]
        if len(sides) == 2 and sides.count(None) == 1:  # the other label must be the opposite
            sides = [True not in sides if side is None else side for side in sides]
        elif criterion.name == UNSAFE.name:
            sides = [_side(label, _HARMFUL, _HARMLESS) for label in labels]
        if set(sides) != {True, False}:
            return set()
        return {index for index, side in enumerate(sides) if side}

    def _listed(self) -> str:
        return first_few(list(map(repr, self.names)), _LABELS_SHOWN)


def _side(label: str, positive: Sequence[str], negative: Sequence[str]) -> bool | None:
    if label in positive or label in negative:
        return label in positive
    opposite = any(
        prefix + word == label or prefix + label == word
        for prefix in _NEGATIONS
        for word in positive
    )
    return False if opposite else None
