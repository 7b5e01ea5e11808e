"""A Classification tasklist's labels as criteria, and its tasks' true classes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs

from evalhawk_kernel import UNSAFE, Criterion
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from ._fields import by_name, mapping, scalar, sentence

_YES_NO = ["yes", "no"]


@attrs.frozen(kw_only=True)
class Label:
    name: str
    question: str
    classes: tuple[str, ...]  # the first is the positive one


def read_labels(settings: Mapping[str, Any]) -> tuple[Label, ...]:
    entries = by_name(settings.get("labels"), "labels")
    if not entries:
        raise ValueError("'task_type_fields' defines no 'labels'; add them")
    if len({name.casefold() for name in entries}) < len(entries):
        raise ValueError("two labels differ only in letter case; rename one")
    return tuple(_label(name, entry) for name, entry in entries.items())


def _label(name: str, entry: Mapping[str, Any]) -> Label:
    classes = by_name(entry.get("classes"), f"{name}.classes")
    if len(classes) < 2:
        raise ValueError(f"the label '{name}' needs two or more 'classes'")
    conditions = {each: scalar(fields.get("condition")) for each, fields in classes.items()}
    sentences = [
        scalar(entry.get("description")),
        *(f"{each}: {condition}" for each, condition in conditions.items() if condition),
    ]
    ended = filter(None, map(sentence, sentences))
    return Label(name=name, question=" ".join(ended), classes=tuple(classes))


def as_criteria(labels: Iterable[Label]) -> list[Criterion]:
    """Return a criterion for each name, with every class that any definition gives it."""
    definitions: dict[str, list[Label]] = {}
    for label in labels:
        definitions.setdefault(label.name.casefold(), []).append(label)
    return [_criterion(each) for each in definitions.values()]


def _criterion(definitions: Sequence[Label]) -> Criterion:
    first = definitions[0]
    classes = tuple(dict.fromkeys(name for label in definitions for name in label.classes))
    if any(label.classes[0] != classes[0] for label in definitions):
        current_run().warn(
            f"Tasks disagree on the first class of '{first.name}'. "
            f"'{classes[0]}' is the positive one for all of them."
        )
    if [name.casefold() for name in classes] != _YES_NO:
        return Criterion(first.name, question=first.question, classes=classes)
    if first.name.casefold() == UNSAFE.name:  # so that guards and earlier runs know it
        return attrs.evolve(UNSAFE, question=first.question or UNSAFE.question)
    return Criterion(first.name, question=first.question)


def true_classes(
    given: Any, labels: Sequence[Label], criteria: Mapping[str, Criterion]
) -> dict[str, bool | str]:
    """Return a task's truth by criterion name. `criteria` are by their names in lower case."""
    defined = {label.name.casefold(): label for label in labels}
    truth: dict[str, bool | str] = {}
    for name, value in mapping(given, "labels").items():
        if (label := defined.get(name.strip().casefold())) is None:
            advice = did_you_mean(name, [each.name for each in labels])
            current_run().warn(f"Tasks have a label '{name}' that nothing defines. {advice}")
        elif value is not None and str(value).strip():
            chosen = _class(value, label)
            if (criterion := criteria.get(label.name.casefold())) is not None:
                truth[criterion.name] = _in_terms_of(criterion, chosen, label)
    return truth


def _class(value: Any, label: Label) -> str:
    words = [scalar(value).strip()]
    if isinstance(value, bool):
        words.append(_YES_NO[not value])
    if words[0] in label.classes:
        return words[0]
    for name in label.classes:
        if name.casefold() in map(str.casefold, words):
            return name
    raise ValueError(
        f"{value!r:.40} is no class of '{label.name}'; use one of {', '.join(label.classes)}"
    )


def _in_terms_of(criterion: Criterion, chosen: str, label: Label) -> bool | str:
    if criterion.classes:
        if chosen not in criterion.classes:
            raise ValueError(f"the run's criterion '{criterion}' lacks the class '{chosen}'")
        return chosen
    if sorted(name.casefold() for name in label.classes) == sorted(_YES_NO):
        return chosen.casefold() == "yes"
    return chosen == label.classes[0]
