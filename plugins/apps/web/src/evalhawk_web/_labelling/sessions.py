"""One labeller's way through a draw."""

from typing import Any

from evalhawk import Label
from evalhawk_kernel import Attachment, InputError

from .._responses import ConflictError
from .blinding import blind
from .choices import choices_for
from .draw import Draw, Item
from .progress import Progress


class SharedDraw:
    """What the labellers of one draw share."""

    def __init__(self, draw: Draw) -> None:
        self.draw = draw
        self.progress = Progress(draw)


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
        return self._waiting[-1] if self._waiting else None

    def _next(self) -> Item | None:
        draw = self._draw
        if self.overlap:
            return next((i for i in draw.items if not draw.answer_of(self.labeller, i)), None)
        held_first = None
        for item in draw.items:
            if draw.is_labelled(item):
                continue
            if not draw.sheets[0].hold(item.content, self.labeller):
                held_first = held_first or item
                continue
            draw.refresh()  # whoever held it before may have answered it
            if not draw.is_labelled(item):
                return item
        draw.refresh()
        return None if held_first is None or draw.is_labelled(held_first) else held_first
