"""The answers that a labeller can give, and the key for each."""

from collections.abc import Iterator
from string import digits

from attrs import frozen

from evalhawk_kernel import Criterion
from evalhawk_sdk.internal.measuring.observations import scale_points
from evalhawk_sdk.internal.messages.numbers import answer

_CLASS_KEYS = "1234567890abcdefghijklmopqrstvwxy"  # n, u and z are note, unsure and undo
_UNNAMED = ("question", "rubric")  # the names that judges give to a question of the user's own


@frozen
class Choice:
    name: str  # what the page sends back
    key: str
    title: str
    meaning: str
    value: bool | str | float | None
    tone: str = "plain"


def choices_for(criterion: Criterion) -> list[Choice]:
    unsure = Choice("unsure", "u", "Unsure", "Left open", None)
    if criterion.scale:
        return [*_ratings(scale_points(criterion.scale), criterion.good), unsure]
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


def _ratings(points: list[float], good: bool | None) -> Iterator[Choice]:
    ends = {True: ("Worst", "Best"), False: ("Best", "Worst"), None: ("Lowest", "Highest")}[good]
    meanings = {points[0]: ends[0], points[-1]: ends[1]}
    titles = [answer(point) for point in points]
    # A digit is the key for that rating alone, so that no key gives another number than its own.
    letters = iter(_CLASS_KEYS.lstrip(digits))
    for point, title in zip(points, titles, strict=True):
        key = title if len(title) == 1 else next(letters)
        yield Choice(f"rating-{title}", key, title, meanings.get(point, ""), point)
