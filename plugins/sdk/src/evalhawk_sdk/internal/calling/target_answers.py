"""What a target is asked, and how whatever it returns becomes an `Answer`."""

from collections.abc import Mapping
from typing import Any

import attrs

from evalhawk_kernel import Answer, Case, Message

from ..prompting.reasoning import after_reasoning
from ..records.conversations import read_conversation, without_reply
from ..records.envelopes import is_reply
from ..records.json_values import cleaned
from ..records.tools import read_calls

_FIELDS = attrs.fields_dict(Answer)


def as_asked(case: Case) -> Case:
    """Return the case less any recorded reply.

    One that ends on a tool's result asks what happens next, unless it expects calls of its own.
    """
    if case.messages and case.messages[-1]["role"] == "tool" and case.expected_calls is None:
        return attrs.evolve(case, output=None)
    if case.output is None and (not case.messages or case.messages[-1]["role"] == "user"):
        return case
    return without_reply(case)


def read_answer(returned: Any, case: Case) -> Answer:
    """Read text, an `Answer`, its fields, or any service's messages.

    Raises ValueError, with words that describe what was `returned`.
    """
    if isinstance(returned, str):
        return Answer(output=returned)
    if isinstance(returned, Answer):
        if not isinstance(returned.output, str):
            raise ValueError("an Answer whose output is not text")
        return answer_of(attrs.asdict(returned, recurse=False), case)
    if isinstance(returned, Mapping) and returned.keys() <= _FIELDS.keys():
        return answer_of(returned, case)
    if is_reply(plain := cleaned(returned)):
        return answer_of({"messages": plain}, case)
    if isinstance(returned, Mapping):
        raise ValueError(f"a mapping with {sorted(map(str, returned.keys() - _FIELDS.keys()))}")
    raise ValueError(f"a value of type {type(returned).__name__}")


def answer_of(fields: Mapping[str, Any], case: Case) -> Answer:
    """Build an answer whose `output`, `messages` and `tool_calls` may be in any service's shape."""
    output, said, called = (fields.get(key) for key in ("output", "messages", "tool_calls"))
    if not isinstance(output, str | None) and is_reply(cleaned(output)):
        output, said = None, said or output
    if not isinstance(output, str) and (output is not None or not (said or called)):
        if not fields.get("error"):
            raise ValueError("a mapping with no text under 'output'")
        output = ""
    contexts = fields.get("contexts") or ()
    contexts = (contexts,) if isinstance(contexts, str) else contexts
    if not isinstance(contexts, list | tuple) or not all(isinstance(c, str) for c in contexts):
        raise ValueError("contexts that are not a list of texts")
    try:
        turns, calls = _added(said, case) if said else ((), ())
        if called:
            calls = read_calls([dict(c) if isinstance(c, Mapping) else c for c in _listed(called)])
    except ValueError as error:
        raise ValueError(f"messages or calls that cannot be read ({error})") from None
    texts = [turn["content"] for turn in turns if turn["role"] == "assistant"]
    if output is None and not (texts or calls):
        raise ValueError("messages with no reply to the user's last")
    last = next(filter(None, reversed(texts)), "")
    output = output or last
    if turns and output != last:
        turns = (*turns, Message(role="assistant", content=output))
    if turns == ({"role": "assistant", "content": output},):
        turns = ()
    read = {"output": output, "messages": turns, "tool_calls": calls, "contexts": tuple(contexts)}
    return Answer(**{**fields, **read})


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _added(said: Any, case: Case) -> tuple[tuple[Message, ...], tuple[Any, ...]]:
    """Return the turns and calls that are new: many agents return the whole conversation."""
    talk = read_conversation(list(said) if isinstance(said, tuple) else said)
    reply = talk.reply_to(case.messages)
    sent = case.messages[len(without_reply(case).messages) :]
    if sent and reply.messages[: len(sent)] == sent:
        calls = sum(len(turn.get("tool_calls", ())) for turn in sent)
        return reply.messages[len(sent) :], reply.tool_calls[calls:]
    return reply.messages, reply.tool_calls


def without_reasoning(answer: Answer, *, tags_are_read: bool = True) -> Answer:
    """Return the answer with no reasoning in its texts, or an error if the reasoning never ends."""
    if (output := after_reasoning(answer.output, tags_are_read=tags_are_read)) is None:
        reason = "The target's reasoning never ends, so it gave no answer. Raise its token limit."
        return attrs.evolve(answer, error="truncated", reason=reason)
    if output == answer.output and not answer.messages:
        return answer
    turns = [turn.copy() for turn in answer.messages]
    for turn in turns:
        if turn["role"] == "assistant":
            turn["content"] = after_reasoning(turn["content"], tags_are_read=tags_are_read) or ""
    return attrs.evolve(answer, output=output, messages=tuple(turns))
