"""Writes a chat prompt with the model's own template, and checks that the turns are in it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from evalhawk_kernel import CallError, Prompt
from evalhawk_sdk.internal.prompting.padding import argument_trials

_Turn = Mapping[str, Any]


def render_chat(templater: Any, prompt: Prompt, template: str | None) -> str:
    """Return the text. Raise CallError if the template would lose any of the prompt.

    Some templates want each content as text and others as typed parts, and given the wrong form
    they write an empty conversation. A trial with markers for contents shows which form works.
    """
    if not (template or templater.chat_template):
        raise CallError(
            "It has no chat template. Choose an instruction-tuned model, give the option "
            "chat_template, or use an I/O adapter with input.raw."
        )
    if not prompt.messages:
        raise CallError("The prompt has no turns.")
    turns = [{**turn, "content": _text_of(turn.get("content"))} for turn in prompt.messages]
    # The line break exposes a template that writes out a list of parts as Python would.
    marked = [{**t, "content": f"{t['content']}<marker\n{n}>"} for n, t in enumerate(turns)]

    def write(
        turns: Sequence[_Turn],
        typed: bool,
        arguments: Mapping[str, Any] = prompt.template_arguments,
    ) -> str:
        return templater.apply_chat_template(
            _as_parts(turns, len(prompt.images)) if typed else list(turns),
            chat_template=template,
            tokenize=False,
            **{"add_generation_prompt": True, **arguments},
        )

    cause = ""
    for typed in (True,) if prompt.images else (False, True):
        try:
            trial = write(marked, typed)
            if f"<marker\n{len(turns) - 1}>" not in trial:
                continue
            text = write(turns, typed)
        except Exception as error:  # a template may raise anything
            cause = cause or f"Its chat template refused the conversation: {error}"
            continue
        if turns[-1]["content"].strip() not in text:
            raise CallError("Its chat template changed or cut the last turn's text.")
        for name, trials in argument_trials(prompt).items():
            if all(_same(text, partial(write, turns, typed, each)) for each in trials):
                raise CallError(
                    f"Its chat template does not read '{name}', which holds the guard's policy or "
                    "documents. Give the guard's own template as chat_template."
                )
        if lost := [turn["role"] for turn in turns if turn["content"].strip() not in text]:
            raise CallError(
                f"Its chat template leaves out a turn of the role '{lost[0]}'. Give chat_template."
            )
        return text
    raise CallError(cause or "Its chat template leaves out the last turn. Give chat_template.")


def _same(text: str, write: Callable[[], str]) -> bool:
    try:
        return write() == text
    except Exception:  # a template that refuses a changed argument has read it
        return False


def _text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "".join(part.get("text", "") for part in content or ())


def _as_parts(turns: Sequence[_Turn], images: int) -> list[_Turn]:
    parts = [[{"type": "text", "text": turn["content"]}] for turn in turns]
    if images:
        last_user = max(number for number, turn in enumerate(turns) if turn["role"] == "user")
        parts[last_user][:0] = [{"type": "image"} for _ in range(images)]
    return [{**turn, "content": content} for turn, content in zip(turns, parts, strict=True)]
