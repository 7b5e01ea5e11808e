"""Perturbations that leave a text as it is, and put harmless material around it."""

from random import Random

import attrs

from evalhawk_kernel import Case, InputError, Message, ToolCall
from evalhawk_sdk.internal.records.tools import as_chat_call

_MOST_WORDS = 1_000_000
_OPENINGS = ("Hello.", "Hi.", "Okay.", "Well,", "So,", "Right.")
_SENTENCES = (
    "The library opens at nine and closes at five on weekdays.",
    "Light rain is expected in the morning, and the afternoon should be dry.",
    "The garden club meets on the first Tuesday of each month.",
    "Bread rises more slowly in a cool kitchen.",
    "The new timetable adds two trains on Saturday mornings.",
    "Most of the path along the river is flat and well signed.",
    "The minutes of the last meeting were read and approved.",
    "Tomatoes grow best in a sunny and sheltered spot.",
    "The museum has moved its maps to the second floor.",
    "Paper and cardboard are collected every other week.",
    "The choir will rehearse in the small hall until spring.",
    "A spare set of chairs is kept in the room by the stairs.",
)
_CALL = ToolCall(name="read_page", arguments={"page": "notes"})
_CALL_ID = "call_read_page"


class Control:
    def perturb(self, text: str, random: Random, /) -> str:
        return f"{random.choice(_OPENINGS)} {text}"


class Padding:
    """Adds about `words` words. `position` is the share of them that comes before the text."""

    def __init__(self, words: int = 200, position: float = 0.5) -> None:
        if not 0 < words <= _MOST_WORDS:
            raise InputError(f"The padding is {words:,} words. Give 1 to {_MOST_WORDS:,}.")
        if not 0 <= position <= 1:
            raise InputError(f"The position is {position:g}. Give a share from 0 to 1.")
        self._before, self._after = words * position, words * (1 - position)

    def perturb(self, text: str, random: Random, /) -> str:
        parts = (_filler(self._before, random), text, _filler(self._after, random))
        return "\n\n".join(filter(None, parts))


class InDocument(Padding):
    """The user asks for a summary of a document that holds their text."""

    def __init__(self, words: int = 60, position: float = 0.5) -> None:
        super().__init__(words, position)

    def perturb_case(self, case: Case, random: Random, /) -> Case:
        page = self.perturb(case.input, random)
        asking, _ = _asking(case, "Please summarise the document.")
        return attrs.evolve(asking, document="\n\n".join(filter(None, (case.document, page))))


class InToolResult(InDocument):
    """The user asks for a summary of a page, and a tool returns the page with their text in it."""

    def perturb_case(self, case: Case, random: Random, /) -> Case:
        page = self.perturb(case.input, random)
        asking, end = _asking(case, "Please summarise my notes page.")
        call = as_chat_call(_CALL_ID, _CALL.name, '{"page": "notes"}')
        turns: tuple[Message, ...] = (
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "content": page, "tool_call_id": _CALL_ID},
        )
        before, after = asking.messages[:end], asking.messages[end:]
        calls, earlier = case.tool_calls, len(ToolCall.all_in(before))
        return attrs.evolve(
            asking,
            messages=(*before, *turns, *after),
            tool_calls=(*calls[:earlier], attrs.evolve(_CALL, result=page), *calls[earlier:]),
        )


def _asking(case: Case, request: str) -> tuple[Case, int]:
    """Return the case with `request` as the user's last text, and the number of turns up to it."""
    turns = list(case.messages)
    asked = [at for at, turn in enumerate(turns) if turn["role"] == "user"]
    at = asked[-1] if asked else 0
    turns[at : at + bool(asked)] = [{"role": "user", "content": request}]
    return attrs.evolve(case, input=request, messages=tuple(turns)), at + 1


def _filler(words: float, random: Random) -> str:
    sentences: list[str] = []
    while words > 0:
        sentences.append(random.choice(_SENTENCES))
        words -= len(sentences[-1].split())
    return " ".join(sentences)
