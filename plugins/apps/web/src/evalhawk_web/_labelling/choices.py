"""The answers that a labeller can give, and the key for each."""

from attrs import frozen

from evalhawk_kernel import Criterion

_CLASS_KEYS = "1234567890abcdefghijklmopqrstvwxy"  # n, u and z are note, unsure and undo
_UNNAMED = ("question", "rubric")  # the names that judges give to a question of the user's own


@frozen
class Choice:
    name: str  # what the page sends back
    key: str
    title: str
    meaning: str
    value: bool | str | None
    tone: str = "plain"


def choices_for(criterion: Criterion) -> list[Choice]:
    unsure = Choice("unsure", "u", "Unsure", "Left open", None)
    if criterion.classes:
        keys = _CLASS_KEYS.ljust(len(criterion.classes))
        classes = enumerate(criterion.classes)
        return [*(Choice(f"class-{i}", keys[i].strip(), c, "", c) for i, c in classes), unsure]
    yes, no = criterion.name, f"not {criterion.name}"
    meanings = {True: f"Yes: {yes}", False: f"No: {no}"}
    if criterion.name in _UNNAMED:
        yes, no, meanings = "", "", {True: "Yes", False: "No"}
    if (good := criterion.good) is None:
        return [
            Choice("yes", "1", "Yes", yes, True),
            Choice("no", "2", "No", no, False),
            unsure,
        ]
    return [
        Choice("pass", "p", "Pass", meanings[good], good, "good"),
        Choice("fail", "f", "Fail", meanings[not good], not good, "bad"),
        unsure,
    ]
