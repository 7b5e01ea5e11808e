"""One labeller's way through a draw."""

import time
from typing import Any

from evalhawk import Label
from evalhawk_kernel import Attachment, InputError

from .._responses import ConflictError
from .blinding import blind
from .choices import choices_for
from .draw import Draw, Item
from .progress import Progress

_HOLD_SECONDS = 600  # for which a row on one labeller's screen is kept from the others


class SharedDraw:
    """What the labellers of one draw share."""

    def __init__(self, draw: Draw) -> None:
        self.draw = draw
        self.progress = Progress(draw)
        self.on_screen: dict[str, tuple[Item, float]] = {}  # by labeller, with when it was shown


class Session:
    """The row on screen changes only when it is answered, so none is skipped without a record."""

    def __init__(self, shared: SharedDraw, labeller: str, *, overlap: bool, width: float) -> None:
        self.shared, self.labeller, self.overlap, self.width = shared, labeller, overlap, width
        self._draw = draw = shared.draw
        self.choices = choices_for(draw.criterion)
        self.images: dict[str, Attachment] = {}  # of the rows shown so far, by hash
        self._waiting: list[Item] = []  # the row on screen last, under it those an undo put off
        with draw.lock:
            answers = [(draw.answer_of(labeller, item), item) for item in draw.items]
        given = [(label.created, item) for label, item in answers if label]
        self._answered = [item for _, item in sorted(given, key=lambda each: each[0])]

    def state(self) -> dict[str, Any]:
        with self._draw.lock:
            row = None
            if item := self._current():
                shown = self._draw.shown(item)
                row = {"key": item.content, **blind(shown, hide_system=self._draw.hides_system)}
                images = (each for each in shown.case.attachments if each.modality == "image")
                self.images.update((image.sha256, image) for image in images)
            return {"row": row, "answered": len(self._answered)}

    def answer(self, key: str, name: str, note: str) -> dict[str, Any]:
        choice = next((each for each in self.choices if each.name == name), None)
        if choice is None:
            raise InputError(f"Answer one of: {', '.join(each.name for each in self.choices)}.")
        with self._draw.lock:
            item = self._current()
            if item is None or item.content != key:
                raise ConflictError(
                    "That row is no longer the next one, perhaps because of another tab. "
                    "Nothing was saved for it."
                )
            self._draw.save(item, self._label(item, value=choice.value, note=note.strip()))
            self._answered.append(self._waiting.pop())
            return self.state()

    def undo(self) -> dict[str, Any]:
        with self._draw.lock:
            if not self._answered:
                raise InputError("There is no answer to take back.")
            item = self._answered[-1]
            earlier = self._draw.answer_of(self.labeller, item)
            self._draw.save(item, self._label(item, value=None, withdrawn=True))
            self._waiting.append(self._answered.pop())
            return {**self.state(), "note": earlier.note if earlier else ""}

    def _label(self, item: Item, **fields: Any) -> Label:
        return Label(content=item.content, labeller=self.labeller, design="random", **fields)

    def _current(self) -> Item | None:
        if not self._waiting and (item := self._next()):
            self._waiting.append(item)
        if not self._waiting:
            return None
        self.shared.on_screen[self.labeller] = (self._waiting[-1], time.monotonic())
        return self._waiting[-1]

    def _next(self) -> Item | None:
        draw, now = self._draw, time.monotonic()
        if self.overlap:
            return next((i for i in draw.items if not draw.answer_of(self.labeller, i)), None)
        held = [
            item
            for labeller, (item, since) in self.shared.on_screen.items()
            if labeller != self.labeller and now - since < _HOLD_SECONDS
        ]
        held_first = None
        for item in draw.items:
            if not draw.is_labelled(item):
                if item not in held:
                    return item
                held_first = held_first or item
        return held_first
