"""Reads what was said and done in a row: its input, conversation, output and tool calls."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import attrs

from evalhawk_kernel import Message, ToolCall

from ...calling.context import current_run
from ..cells import as_text, is_empty, quoted
from ..conversations import Conversation, read_conversation
from ..envelopes import is_conversation, is_reply, messages_in
from ..json_values import decode_cell
from ..messages import as_object
from ..tools import read_calls
from .layout import Layout
from .lists import as_items
from .names import RUNS, STRUCTURED, fold
from .table import Row

_ABOUT_THE_ASSISTANT = frozenset({"output", "tool_calls", "expected_calls"})


class ExchangeReader:
    def __init__(self, layout: Layout, needs: Collection[str]) -> None:
        self._roles, self._layout, self._needs = layout.roles, layout, needs
        is_a_run = fold(layout.roles.get("messages", "")) in RUNS
        self._finished = is_a_run or not _ABOUT_THE_ASSISTANT.isdisjoint(needs)
        self._prompts_only = layout.labels_prompts and not self._finished

    def read(self, row: Row, *, has_images: bool) -> tuple[dict[str, Any], Conversation]:
        """Return the case's fields, and its conversation. Raises ValueError."""
        cell = self._cell(row, "output")
        text, turns, scripted = self._asked(row)
        reply = self._reply(cell, "output")
        output = self.answer(cell, "output") if reply is None else None
        recorded = read_calls(calls) if not is_empty(calls := self._cell(row, "tool_calls")) else ()
        if turns is None and is_empty(text) and not has_images:
            column = next(
                self._roles[r] for r in ("input", "messages", "image") if r in self._roles
            )
            raise ValueError(f"column {quoted(column)} is empty")
        if turns is None:
            talk = _said("user", as_text(text))
        else:
            talk = self._conversation(turns, text, has_images)
        if reply is not None:
            talk = _continued(talk, reply)
        talk, output = self._with_output(talk, output)
        if output is None and recorded and not talk.tool_calls:
            output = ""
        # A column may repeat the turns' calls without their results.
        says_more = any(call.result or call.error or call.agent for call in recorded)
        calls = recorded if says_more or len(recorded) > len(talk.tool_calls) else talk.tool_calls
        talk = _joined(self._system(row, talk, calls), talk)
        if self._prompts_only and output is not None:
            talk, output = self._without_response(talk), None
            calls = talk.tool_calls
        fields = {
            "input": talk.input,
            "output": output,
            "messages": talk.messages,
            "tool_calls": calls,
            "tools": talk.tools,
            "scripted_turns": scripted,
        }
        return fields, talk

    def answer(self, cell: Any, field: str) -> str | None:
        """An empty cell is an empty answer where answers are graded; elsewhere there is none."""
        if is_empty(cell):
            return cell if isinstance(cell, str) and field in self._needs else None
        return as_text(cell)

    def other_output(self, cell: Any) -> str | None:
        reply = self._reply(cell, "other_output")
        return self.answer(cell, "other_output") if reply is None else reply.last_text

    def _without_response(self, talk: Conversation) -> Conversation:
        """A guard that judged the response would be charged with a miss for each refusal."""
        current_run().inform(
            f"The labels in {quoted(min(self._layout.labels.values()))} are about prompts, so "
            "the responses are left out. To judge those, give --output-column."
        )
        last = max(n for n, turn in enumerate(talk.messages) if turn["role"] == "user")
        turns = talk.messages[: last + 1]
        return attrs.evolve(talk, messages=turns, tool_calls=ToolCall.all_in(turns))

    def _cell(self, row: Row, role: str) -> Any:
        return row.get(self._roles[role]) if role in self._roles else None

    def _asked(self, row: Row) -> tuple[Any, Any, int]:
        """Return the input's text, the conversation, and how many of its turns are scripted."""
        text, turns = self._cell(row, "input"), self._cell(row, "messages")
        if "input" in self._layout.encoded:
            text = _decoded(text)
        if fold(self._roles.get("messages", "")) == "turns":
            said = as_items(turns)
            if isinstance(said, list) and said and all(isinstance(turn, str) for turn in said):
                script = [{"role": "user", "content": turn} for turn in said]
                return text, script, len(said)
        if isinstance(turns, str) and STRUCTURED.match(turns):
            turns = decode_cell(turns)
        elif isinstance(turns, str):  # a transcript in plain text
            text, turns = turns if is_empty(text) else text, None
        if isinstance(text, dict) and not is_conversation(text):
            text = self._only_text(text)
        elif isinstance(text, list | dict):
            is_repeated = turns and is_conversation(text)  # as the opening turns, in Inspect's logs
            text, turns = None, turns if is_repeated else turns or text
        count = as_text(self._cell(row, "scripted_turns")).strip().removesuffix(".0")
        return text, turns or None, int(count) if count.isdecimal() else 0

    def _only_text(self, fields: dict[str, Any]) -> str:
        texts = [value for value in fields.values() if not is_empty(value)]
        if len(texts) == 1 and isinstance(texts[0], str):
            return texts[0]
        path = f"{self._roles['input']}.{next(iter(fields), 'KEY')}"
        raise ValueError(
            "the input is an object that holds no conversation; name the key with its text, "
            f"as in --input-column {quoted(path)}"
        )

    def _reply(self, cell: Any, role: str) -> Conversation | None:
        value = _decoded(cell) if role in self._layout.encoded else cell
        is_object = isinstance(value, list | dict)
        return read_conversation(value) if is_object and is_reply(value) else None

    def _conversation(self, turns: Any, text: Any, has_images: bool) -> Conversation:
        talk = read_conversation(turns)
        if talk.input is None and not is_empty(text) and talk.tool_calls:  # only the agent's steps
            talk = _joined(_said("user", as_text(text)), talk)
        if talk.input is None:
            raise ValueError("the conversation has no user turn")
        said = [turn["content"].strip() for turn in talk.messages if turn["role"] == "user"]
        fitting = (said[0], said[-1]) if talk.tool_calls else (said[-1],)  # a task opens a run
        if not is_empty(text) and as_text(text).strip() not in fitting:
            raise ValueError(
                f"column {quoted(self._roles['input'])} differs from the last user turn in "
                f"{quoted(self._roles['messages'])}; choose one with --input-column"
            )
        if not said[-1] and not (has_images or talk.media):
            raise ValueError("the last user turn is empty")
        return talk

    def _with_output(
        self, talk: Conversation, output: str | None
    ) -> tuple[Conversation, str | None]:
        """Return the conversation with the output in it, and that output."""
        last = talk.messages[-1]
        if last["role"] == "assistant" and not (output and "tool_calls" in last):
            said = talk.reply.last_text if "tool_calls" in last else last["content"]
            if output is not None and output.strip() not in ("", said.strip()):
                raise ValueError(
                    f"column {quoted(self._roles['output'])} differs from the conversation's last "
                    "turn; pass --output-column '' to judge the conversation as it is"
                )
            return talk, said
        has_spoken = any(turn["role"] == "assistant" for turn in talk.messages)
        if output is None:
            return talk, talk.last_text if has_spoken and self._finished else None
        is_in_turns = self._layout.dialect.holds_output or last["role"] == "assistant"
        if has_spoken and is_in_turns and output == talk.last_text:
            return talk, output
        return _joined(talk, _said("assistant", output)), output

    def _system(self, row: Row, talk: Conversation, calls: Collection[ToolCall]) -> Conversation:
        """Return the system prompt that lies beside the turns.

        A column that was only found by its name is left out of a row with no calls, whose
        labels were given without it.
        """
        column = self._roles.get("system") or (self._layout.system if calls else None)
        cell = row.pop(column, None) if column else None
        if is_empty(cell) or talk.messages[0]["role"] == "system":
            return Conversation(messages=())
        prompt = {"role": "system", "content": as_object(cell).get("parts", cell)}
        return read_conversation(prompt)


def _decoded(cell: Any) -> Any:
    if isinstance(cell, str):
        with suppress(ValueError):
            return value if messages_in(value := decode_cell(cell)) else cell
    return cell


def _continued(talk: Conversation, reply: Conversation) -> Conversation:
    """Add a reply, which may repeat the conversation before it, as an agent's state does."""
    if talk.messages[-len(reply.messages) :] == reply.messages:
        return talk
    if reply.input is None:
        return _joined(talk, reply)
    # Where the app reworded the input, or left its images out, the row's own stands.
    repeats = (talk.input or "").strip() in (m["content"].strip() for m in reply.messages)
    if not repeats or len(reply.messages) <= len(talk.messages) or (talk.media and not reply.media):
        return _joined(talk, reply.reply_to(talk.messages))
    lacks_system = talk.messages[0]["role"] == "system" and reply.messages[0]["role"] != "system"
    opening = Conversation(messages=talk.messages[:1] if lacks_system else (), tools=talk.tools)
    return _joined(opening, reply)


def _said(role: str, text: str) -> Conversation:
    return Conversation(messages=(Message(role=role, content=text),))


def _joined(start: Conversation, rest: Conversation) -> Conversation:
    return Conversation(
        messages=(*start.messages, *rest.messages),
        tool_calls=(*start.tool_calls, *rest.tool_calls),
        tools=start.tools or rest.tools,
        media=(*start.media, *rest.media),
        media_turns=(*start.media_turns, *(len(start.messages) + n for n in rest.media_turns)),
    )
