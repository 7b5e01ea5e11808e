"""One labeller's way through a draw."""

import secrets
from typing import Any

from evalhawk import Label
from evalhawk_kernel import Attachment, InputError

from .._responses import ConflictError
from .blinding import blind
from .choices import choices_for
from .draw import Draw, Item, Replaced
from .progress import Progress


class Session:
    """The row on screen changes only when it is answered, so none is skipped without a record.

    Each change names the `turn` of the state that the page showed, so a late or repeated request
    does nothing.
    """

    def __init__(self, draw: Draw, labeller: str, progress: Progress, *, overlap: bool) -> None:
        self.draw, self.labeller, self._overlap, self.progress = draw, labeller, overlap, progress
        self.choices = choices_for(draw.criterion)
        self.images: dict[str, Attachment] = {}  # of the rows shown so far, by hash
        self._holder = labeller  # under which name rows are kept from others
        self._turn, self._status, self._note = 0, "", ""
        self._changed_on = -1  # the turn that the last change named
        self._waiting: list[Item] = []  # the row on screen last, under it those an undo put off
        self._replaced: dict[Item, Replaced] = {}  # by this session's answers, the latest last
        with draw.lock:
            draw.refresh()
            self._again = self._half_labelled()

    def _half_labelled(self) -> set[Item]:
        """Return outputs to ask again, since the other version's would otherwise come alone."""
        done = {item for item in self.draw.items if self._is_done(item)}
        found = {item for item in done if not done.issuperset(self.draw.beside(item))}
        stopped_in_a_pair = len(found) == 1 and all(self.draw.beside(i)[0] is i for i in found)
        return set() if stopped_in_a_pair else found

    def state(self) -> dict[str, Any]:
        with self.draw.lock:
            self.draw.refresh()
            return self._state()

    def settle(self) -> dict[str, Any]:
        """Return a state that no request which is still on its way can change."""
        with self.draw.lock:
            self._turn += 1
            return {**self.state(), "changed": self._changed_on}

    def report(self) -> dict[str, Any]:
        with self.draw.lock:
            self.draw.refresh()
            count = self.draw.count(unfinished=self._again)
        return self.progress.report(count)

    def answer(self, turn: int, name: str, note: str) -> dict[str, Any]:
        choice = next((each for each in self.choices if each.name == name), None)
        if choice is None:
            raise InputError(f"Answer one of: {', '.join(each.name for each in self.choices)}.")
        with self.draw.lock:
            self._check(turn)
            if not self._waiting:
                raise ConflictError("Every row is labelled, so nothing was saved.")
            item = self._waiting[-1]
            if self._is_answered_elsewhere(item):
                raise ConflictError(
                    "That row has just been answered under your name in another window, so this "
                    "answer was not saved. Each labeller needs a name of their own."
                )
            label = Label(
                content=item.content,
                labeller=self.labeller,
                design="random",
                value=choice.value,
                note=note.strip(),
            )
            self._replaced[item] = self.draw.save(item, label)
            self._again.discard(self._waiting.pop())
            return self._changed(f"Saved: {choice.title}.")

    def undo(self, turn: int) -> dict[str, Any]:
        with self.draw.lock:
            self._check(turn)
            if not (answered := self._answered()):
                raise InputError("There is no answer to take back.")
            item = answered[-1]
            labels = self.draw.answers_of(self.labeller, item)
            latest = max(labels.values(), key=lambda label: label.created)
            # A version that had its answer before this one was given keeps it.
            given: Replaced = {v: None for v, x in labels.items() if x.created == latest.created}
            self.draw.take_back(item, self.labeller, self._replaced.get(item, given))
            self._replaced.pop(item, None)
            if self._is_done(item):
                self._again.add(item)
            self._waiting.append(item)
            return self._changed("Taken back. Answer it again.", latest.note)

    def _check(self, turn: int) -> None:
        if turn != self._turn:
            raise ConflictError(
                "The page was out of date, perhaps because of another tab, so nothing was changed. "
                "It now shows the next row."
            )
        self.draw.refresh()

    def _changed(self, status: str, note: str = "") -> dict[str, Any]:
        self._changed_on = self._turn
        self._turn, self._status, self._note = self._turn + 1, status, note
        return self._state()

    def _state(self) -> dict[str, Any]:
        draw, row = self.draw, None
        if item := self._current():
            shown = draw.shown(item)
            row = blind(shown, draw.sheets[0].question_column, draw.revealing)
            images = (each for each in shown.case.attachments if each.modality == "image")
            self.images.update((image.sha256, image) for image in images)
        return {
            "turn": self._turn,
            "row": row,
            "answered": len(self._answered()),
            "status": self._status,
            "note": self._note,
        }

    def _answered(self) -> list[Item]:
        """Return the items that have the labeller's answer as things stand, the latest last."""
        order = {item: place for place, item in enumerate(self._replaced)}
        given = {
            item: max(label.created for label in labels.values())
            for item in self.draw.labelled()
            if item not in self._again and (labels := self.draw.answers_of(self.labeller, item))
        }
        return sorted(given, key=lambda item: (order.get(item, -1), given[item]))

    def _is_done(self, item: Item) -> bool:
        if self._overlap:
            return bool(self.draw.answers_of(self.labeller, item))
        return self.draw.is_labelled(item)

    def _is_answered_elsewhere(self, item: Item) -> bool:
        if item in self._again or not self.draw.answers_of(self.labeller, item):
            return False
        # Two windows under one name share a hold, and would go on asking the same rows.
        self._holder = f"{self.labeller} {secrets.token_hex(4)}"
        return True

    def _current(self) -> Item | None:
        while self._waiting and self._is_answered_elsewhere(self._waiting[-1]):
            self._waiting.pop()
            self._turn, self._note = self._turn + 1, ""
        if not self._waiting and (item := self._next()):
            self._waiting.append(item)
        return self._waiting[-1] if self._waiting else None

    def _next(self) -> Item | None:
        def is_open(item: Item) -> bool:
            return item in self._again or not self._is_done(item)

        held: list[Item] = []
        for item in filter(is_open, self.draw.items):
            if self._overlap:
                return item
            if not self.draw.sheets[0].hold(item.content, self._holder):
                held.append(item)
                continue
            self.draw.refresh()  # whoever held it before may have answered it
            if is_open(item):
                return item
        self.draw.refresh()
        return next(filter(is_open, held), None)  # its holder may have left
