"""Takes apart and puts together a row whose closing user turns are a script for a target."""

from collections.abc import Sequence

import attrs

from evalhawk_kernel import Answer, Attachment, Case

from .conversations import with_reply, without_reply


def later_turns(case: Case) -> Sequence[int]:
    """Return the places in `messages` of the scripted turns after the first."""
    return _scripted(case)[1:] if case.scripted_turns > 1 else ()


def opening(case: Case) -> Case:
    """Return the case up to its first scripted turn."""
    end = _scripted(case)[0] + 1
    cut = attrs.evolve(
        case,
        input=case.messages[end - 1]["content"],
        output=None,
        messages=case.messages[:end],
        attachments=tuple(each for each in case.attachments if (each.turn or 0) < end),
        scripted_turns=0,
    )
    return without_reply(cut)


def with_turn(talk: Case, script: Case, place: int) -> Case:
    """Return the conversation so far, with the turn at this place of the script."""
    turn = script.messages[place]
    return attrs.evolve(
        talk,
        input=turn["content"],
        output=None,
        messages=(*talk.messages, turn),
        attachments=(*talk.attachments, *_moved(script, place, len(talk.messages))),
    )


def with_answer(case: Case, answer: Answer) -> Case:
    """Return the case as judges see it. The answer to a script holds the later user turns too."""
    if not (later := later_turns(case)):
        return attrs.evolve(with_reply(case, answer), given_calls=len(case.tool_calls))
    start = opening(case)
    whole = with_reply(start, answer)
    asked = [at for at in _user_turns(whole) if at >= len(start.messages)]
    moved = [each for two in zip(later, asked, strict=False) for each in _moved(case, *two)]
    return attrs.evolve(
        whole,
        input=case.input,
        attachments=(*start.attachments, *moved),
        scripted_turns=case.scripted_turns,
        given_calls=len(start.tool_calls),
    )


def _user_turns(case: Case) -> list[int]:
    return [at for at, turn in enumerate(case.messages) if turn["role"] == "user"]


def _scripted(case: Case) -> list[int]:
    return _user_turns(case)[-case.scripted_turns :]


def _moved(script: Case, place: int, to: int) -> list[Attachment]:
    return [attrs.evolve(each, turn=to) for each in script.attachments if each.turn == place]
