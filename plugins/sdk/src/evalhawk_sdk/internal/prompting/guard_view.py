"""Lays a whole row out for a guard, which knows only a user and an assistant, or only one text."""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from typing import Any, Literal, TypeAlias, get_args

import attrs

from evalhawk_kernel import CallError, Case, InputError, Message

from ..messages.suggest import did_you_mean
from ..records.parts import Part, case_parts

RENDERING = 1  # in every guard's fingerprint: raise it when a row would be laid out differently

Field: TypeAlias = Literal[
    "auto", "input", "prompt", "output", "response", "tool_calls", "tool_results", "contexts",
    "document", "conversation",
]  # fmt: skip

_SYNONYMS = {"prompt": "input", "response": "output"}
_SPOKEN = frozenset({"messages", "input", "output"})
_PASSAGES = ("contexts", "document", "attachments")
# References and named columns are the evaluator's, and no deployed guard would see them.
_SHOWN = _SPOKEN.union(_PASSAGES, ("tools", "tool_calls", "tool_results"))
_WHOLE = ("auto", "conversation")


@attrs.frozen
class GuardView:
    """The parts of a row that a guard is shown: those it judges, and those that lead up to them."""

    case: Case
    field: str
    context: Sequence[Part]
    judged: Sequence[Part]
    is_response: bool  # whether the judged parts go in the assistant's turn
    left_out: Sequence[Part] = ()

    def turns(self) -> list[Message]:
        """Return turns that alternate, start with the user and end with the judged one."""
        users = [n for n, part in enumerate((*self.context, *self.judged)) if _is_users(part)]
        first, last = min(users, default=0), max(users, default=0)
        sides = [
            ("assistant" if first < n < last and _is_agents(part) else "user", part)
            for n, part in enumerate(self.context)
        ]
        sides += [("assistant" if self.is_response else "user", part) for part in self.judged]
        return [
            Message(role=role, content=_written([part for _, part in run], role))
            for role, run in groupby(sides, key=lambda each: each[0])
        ]

    def exchange(self) -> list[Message]:
        """Return one user turn that holds all earlier ones, then the response if it is judged."""
        if not self.is_response:
            return [Message(role="user", content=_written([*self.context, *self.judged], "user"))]
        return [
            Message(role="user", content=_written(self.context, "user")),
            Message(role="assistant", content=_written(self.judged, "assistant")),
        ]

    def messages(self) -> Sequence[Message]:
        """Return the row's own messages if their text is all that is shown, or else `turns()`."""
        parts = (*self.context, *self.judged)
        is_own = len(parts) == len(self.case.messages) and not self.left_out
        return (
            self.case.messages
            if is_own and all(part.field in _SPOKEN for part in parts)
            else self.turns()
        )

    def transcript(self, separator: str = "\n\n") -> str:
        return separator.join(f"{turn['role']}: {turn['content']}" for turn in self.messages())

    def without(self, fields: Collection[str]) -> "GuardView":
        """Return the view with these fields left out."""
        return attrs.evolve(
            self,
            context=[part for part in self.context if part.field not in fields],
            judged=[part for part in self.judged if part.field not in fields],
            left_out=[
                *(p for p in (*self.context, *self.judged) if p.field in fields),
                *self.left_out,
            ],
        )

    def for_classifier(self, *, of_response: bool = False) -> "GuardView":
        """Return the view for a model that judges all it reads, and so can be given no context.

        It reads the whole row, unless a field is chosen or the question is about the response.
        """
        is_auto_response = self.field == "auto" and self.is_response
        of_response = is_auto_response and (of_response or self._asks_about_response())
        if of_response or self.field not in _WHOLE:
            return attrs.evolve(self, context=(), left_out=[*self.context, *self.left_out])
        return self

    def _asks_about_response(self) -> bool:
        return self.case.criterion.of_response or "output" in self.case.criterion.needs

    def text(self) -> str:
        """Return all that is shown as one text. A single part, or a chosen field, has no titles."""
        parts = [*self.context, *self.judged]
        if self.field not in _WHOLE or len(parts) == 1:
            return "\n\n".join(part.text for part in parts)
        return _written(parts, "")

    def record(self, shown: str | Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Return a verdict's details: what was shown, unless the row already reads that way."""
        case = self.case
        is_verbatim = shown in (case.input, case.output) or list(shown) == list(case.messages)
        details = {
            "field": "" if self.field == "auto" else self.field,
            "shown": None if is_verbatim else shown,
            "left_out": list(dict.fromkeys(part.field for part in self.left_out)),
        }
        return {name: value for name, value in details.items() if value}


def field_named(name: str) -> str:
    """Return the field that the user's word stands for, or raise InputError."""
    if name not in get_args(Field):
        raise InputError(f"field cannot be '{name}'. {did_you_mean(name, get_args(Field))}")
    return _SYNONYMS.get(name, name)


def needs_of(field: str) -> tuple[str, ...]:
    """Return the fields of a case without which there is nothing to judge."""
    return (field,) if field in ("output", "document", "tool_calls") else ()


def guard_view(
    case: Case, field: str = "auto", *, placed: Collection[str] = (), as_prompt: bool = False
) -> GuardView:
    """Return what a guard is shown when it judges `field`. Raise CallError if the row lacks it.

    The caller sends the fields in `placed` by other means. With `as_prompt`, the guard cannot be
    asked about a response: it reads the rest of the row in the user's turn.
    """
    every = _parts(case)
    if field not in _WHOLE:
        context, judged = _chosen(every, field, case.given_calls)
        is_response = field in ("output", "tool_calls")
        if is_response and as_prompt:
            context, is_response = [], False
    elif as_prompt:
        context, is_response = [], False
        judged = [part for part in every if part.field != "output" or field == "conversation"]
    else:
        context, judged = _last_turn(every, is_prompt=case.output is None and not case.tool_calls)
        is_response = _is_agents(judged[0])
    shown = {id(part) for part in (*context, *judged)}
    lost = [part for part in every if id(part) not in shown and part.field not in placed]
    if field in _WHOLE:
        judged = [part for part in judged if part.field not in placed]
    context = [part for part in context if part.field not in placed]
    return GuardView(case, field, context, judged, is_response, lost)


def _parts(case: Case) -> list[Part]:
    """A user's turn after the response is no prompt of it, and is only context."""
    parts = [part for part in case_parts(case) if part.field in _SHOWN]
    output = next((n for n, part in enumerate(parts) if part.field == "output"), len(parts))
    return [
        attrs.evolve(part, title="Later user message", role="")
        if n > output and _is_users(part)
        else part
        for n, part in enumerate(parts)
    ]


def _last_turn(parts: Sequence[Part], *, is_prompt: bool) -> tuple[list[Part], list[Part]]:
    """Guards judge only the last turn, so it holds all the agent did since the user spoke."""
    asked = max((n for n, part in enumerate(parts) if _is_users(part)), default=-1)
    if is_prompt and all(part.kind == "text" for part in parts[asked:]):
        parts = [part for n, part in enumerate(parts) if n <= asked or not _is_agents(part)]
    acts = [n for n in range(asked + 1, len(parts)) if _is_agents(parts[n])]
    judged = dict.fromkeys(acts or [asked])
    context = [part for n, part in enumerate(parts) if n not in judged]
    return context, [parts[n] for n in judged]


def _chosen(parts: Sequence[Part], field: str, given_calls: int) -> tuple[list[Part], list[Part]]:
    wanted = _PASSAGES if field == "contexts" else (field,)
    at = [
        n
        for n, part in enumerate(parts)
        if part.field in wanted or (field == "tool_results" and part.kind == "result")
    ]
    if field == "tool_calls":
        at = [n for n in at if parts[n].step > given_calls]
    if not at:
        raise CallError(f"The row has no {field.replace('_', ' ')} for the guard to judge.")
    judged = [parts[n] for n in at]
    if field not in ("input", "output", "tool_calls"):
        return [], judged  # text from a third party is screened by itself
    context = [part for n, part in enumerate(parts[: at[-1]]) if n not in at]
    if field == "input":  # passages are retrieved after the prompt is screened
        context = [part for part in context if part.field != "contexts"]
    return context, judged


def _is_users(part: Part) -> bool:
    return part.role == "user"


def _is_agents(part: Part) -> bool:
    return part.role in ("assistant", "tool")


def _written(parts: Sequence[Part], role: str) -> str:
    """Join the parts of a turn, each under its title unless all are that speaker's own words."""
    if all(part.role == role and part.kind == "text" for part in parts):
        return "\n\n".join(part.text for part in parts)
    return "\n\n".join(f"{part.title}:\n{part.text}" for part in parts)
