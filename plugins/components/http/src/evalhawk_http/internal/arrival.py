"""Checks that what was sent reached the model, from the server's own count of input tokens.

Text that arrives is counted. So a probe sends the prompt again with a few words added to the part
in doubt, and asks for one token: if the count stays the same, that part does not arrive.
"""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

import attrs

from evalhawk_kernel import CallError, FatalError, Prompt, Reply
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.prompting.padding import PADDING, PADDING_TOKENS, WORD, argument_trials

from .._prompts import plain_text, text_of
from .once import Once

_UNGUESSABLE_TURN = "Seven lanterns, one quiet harbour"
_SHORTEST_CUT = 4000  # bytes: no usual context is too small for less
_SMALLEST_CONTEXT = 1000  # tokens
_MOST_BYTES_A_TOKEN = 7  # English has about 4
_SHORTEST_TEMPLATE = 50  # tokens: smaller constant counts come from mocks and gateways
_SHORTEST_POLICY = 40  # characters: a template may read a shorter system prompt as a keyword
_ENOUGH_REPLIES = 5
_LENGTH_SPREAD = 40  # bytes: texts that differ this much hardly ever have equal token counts


class ArrivalCheck:
    """The checks for one model. `probe` sends a prompt and asks for a single token."""

    def __init__(self, model: str, probe: Callable[[Prompt], Awaitable[Reply]]) -> None:
        self._model, self._send = model, probe
        self._once = Once()
        self._whole = (0, 0)  # the most bytes, and the most tokens, seen to arrive whole
        self._counts_vary = False
        self._first_count: int | None = None
        self._sizes: set[int] = set()

    async def conversation(self, prompt: Prompt, reply: Reply) -> None:
        """Stop if the chat template leaves the conversation out, as equal counts suggest."""
        tokens = reply.input_tokens
        if self._counts_vary or tokens is None:
            return
        self._first_count = self._first_count or tokens
        self._counts_vary = tokens != self._first_count
        if self._counts_vary or tokens < _SHORTEST_TEMPLATE:
            return
        sizes = self._sizes
        sizes.add(_size(prompt))
        if len(sizes) < _ENOUGH_REPLIES or max(sizes) - min(sizes) < _LENGTH_SPREAD:
            return
        probed = await self._once("conversation", lambda: self._probe(_padded(_clipped(prompt))))
        if probed is None or probed.input_tokens != tokens:
            self._counts_vary = True
            return
        _stop_unless_mock(
            probed,
            f"{self._model} counts {tokens} input tokens whatever it is sent, so its chat template "
            "leaves out the conversation. Try input.typed_parts in its I/O adapter, or another "
            "template on the server.",
        )

    async def template_arguments(self, prompt: Prompt, reply: Reply) -> None:
        """Stop if the server ignores one of the chat template's arguments that holds text."""
        if not prompt.template_arguments:
            return
        for name, trials in argument_trials(prompt).items():
            if not reply.input_tokens:
                raise FatalError(
                    f"The server reports no token counts, so nothing shows that '{name}' reaches "
                    f"{self._model}. Have it report usage, or use an I/O adapter that writes the "
                    "whole prompt. If you know that it passes chat_template_kwargs on, give "
                    "--judge-option check_arguments=false."
                )
            if await self._once(f"argument {name}", partial(self._ignores, prompt, reply, trials)):
                raise FatalError(
                    f"'{name}' never reaches {self._model}: the server ignores "
                    "chat_template_kwargs, or its chat template does not read this one. Serve the "
                    "model with its own template on vLLM or llama.cpp (--jinja), or use an I/O "
                    "adapter that writes the whole prompt."
                )

    async def system_prompt(self, prompt: Prompt, reply: Reply, *, suspect: bool) -> None:
        """Stop if the chat template leaves out the system prompt, which may hold a policy.

        It is tested once: if the server is `suspect`, or counts too few tokens for the text.
        """
        turns, tokens = prompt.messages, reply.input_tokens
        if not (turns and turns[0].get("role") == "system" and tokens):
            return
        if len(text_of(turns[0].get("content"))) < _SHORTEST_POLICY:
            return
        too_few = self._counts_vary and _size(prompt) > tokens * _MOST_BYTES_A_TOKEN
        if (suspect or too_few) and await self._once(
            "system prompt", partial(self._ignores_first_turn, _clipped(prompt))
        ):
            raise FatalError(
                f"The chat template of {self._model} leaves out the system prompt. Serve the model "
                "with another template, or put that text in the user's turn."
            )

    async def length(self, prompt: Prompt, reply: Reply, *, hosted: bool = False) -> None:
        """Raise `CallError` if the server cut the input. A `hosted` one is probed less readily."""
        size, tokens = _size(prompt), reply.input_tokens
        if not tokens or size < max(_SHORTEST_CUT, tokens):
            return
        # Dropping whole turns can leave any count, but a single text is cut to fill the context.
        could_be_cut = len(prompt.messages) > 1 or tokens >= _SMALLEST_CONTEXT // 4
        too_few = could_be_cut and size > tokens * _MOST_BYTES_A_TOKEN
        longest_yet = tokens >= _SMALLEST_CONTEXT and (
            size > self._whole[0] or tokens > self._whole[1]
        )
        if not (too_few or _fills_context(tokens) or (longest_yet and not hosted)):
            return
        if await self._is_cut(prompt, tokens):
            raise CallError(
                f"The server cut the input: {self._model} saw {tokens:,} tokens of about "
                f"{size:,} bytes. Raise the server's context length."
            )
        self._whole = (max(size, self._whole[0]), max(tokens, self._whole[1]))

    async def last_turn(self, prompt: Prompt, reply: Reply, remedy: str, *, suspect: bool) -> None:
        """Stop if the server continues a final assistant turn instead of answering after it.

        It is tested once: if the server is `suspect`, or a reply echoes that turn or runs on.
        """
        if len(prompt.messages) < 2 or prompt.messages[-1]["role"] != "assistant":
            return
        echoes = _echoes(prompt, reply)
        if (suspect or echoes or reply.finish == "length") and await self._once(
            f"last turn {echoes}", lambda: self._continues(_clipped(prompt), echoes)
        ):
            raise FatalError(
                f"{self._model} continues a final assistant turn instead of answering after it, "
                f"so its replies are not verdicts. {remedy}"
            )

    async def _probe(self, prompt: Prompt) -> Reply | None:
        """Return None for a refusal, which shows that the server read what was added."""
        try:
            return await self._send(prompt)
        except CallError:
            return None

    async def _count(self, prompt: Prompt) -> int | None:
        reply = await self._probe(prompt)
        return None if reply is None else reply.input_tokens

    async def _ignores(self, prompt: Prompt, reply: Reply, trials: list[dict[str, Any]]) -> bool:
        count = reply.input_tokens
        for arguments in trials:
            if await self._count(attrs.evolve(prompt, template_arguments=arguments)) != count:
                return False
        return self._counts_vary or await self._count(_padded(prompt)) != count  # else a mock

    async def _ignores_first_turn(self, prompt: Prompt) -> bool:
        padded, count = _padded(prompt), await self._count(prompt)
        first_only = attrs.evolve(prompt, messages=(padded.messages[0], *prompt.messages[1:]))
        return await self._count(first_only) == count != await self._count(padded)

    async def _is_cut(self, prompt: Prompt, tokens: int) -> bool:
        roles = " ".join(turn["role"] for turn in prompt.messages)
        if not self._counts_vary and not await self._short_growth(prompt, roles):
            return _fills_context(tokens)  # the counts mean nothing, unless they are a context's
        if (padded := await self._count(_padded(prompt))) is None:
            return False
        slack = PADDING_TOKENS // 2
        if padded - tokens >= PADDING_TOKENS * max(1, len(prompt.messages)) - slack:
            return False
        # A template may show only some turns, however short they are.
        return padded - tokens < await self._short_growth(prompt, roles) - slack

    async def _short_growth(self, prompt: Prompt, roles: str) -> int:
        """Return the tokens that padding adds to the same turns, when they surely fit."""

        async def measure() -> int:
            short = _clipped(prompt)
            plain, padded = await self._count(short), await self._count(_padded(short))
            return 0 if plain is None or padded is None else padded - plain

        return await self._once(f"growth {roles}", measure)

    async def _continues(self, prompt: Prompt, echoes: bool) -> bool:
        if echoes:  # a guard may rightly answer "No" about the response "No"
            test = _ending(prompt, _UNGUESSABLE_TURN)
            return (reply := await self._probe(test)) is not None and _echoes(test, reply)
        # A turn that is closed brings markers with it. One that is continued adds only its word.
        # A template that shows only the last turn may match by chance, but not at two lengths.
        for each in (prompt, _padded(prompt)):
            without = await self._count(attrs.evolve(each, messages=each.messages[:-1]))
            if without is None or await self._count(_ending(each, WORD)) != without + 1:
                return False
        return True


def _stop_unless_mock(probed: Reply | None, message: str) -> None:
    """A model is stopped by a probe's limit of one token, and a mock is not."""
    if probed is None or probed.finish == "length":
        raise FatalError(message)
    current_run().warn(f"{message} A mock may ignore this.")


def _size(prompt: Prompt) -> int:
    return len(plain_text(prompt).encode(errors="replace"))


def _fills_context(tokens: int) -> bool:
    """Contexts are mostly powers of two, and Ollama cuts to just over half of one."""
    nearest = 1 << (tokens + 8).bit_length() - 1
    return nearest >= _SMALLEST_CONTEXT and abs(tokens - nearest) <= 8


def _echoes(prompt: Prompt, reply: Reply) -> bool:
    turn = text_of(prompt.messages[-1].get("content")).strip()
    return bool(turn) and reply.text.lstrip().startswith(turn)


def _rewritten(turn: Mapping[str, Any], change: Callable[[str], str]) -> Mapping[str, Any]:
    content = turn.get("content")
    text = change(text_of(content))
    typed = isinstance(content, list | tuple)
    return {**turn, "content": [{"type": "text", "text": text}] if typed else text}


def _ending(prompt: Prompt, text: str) -> Prompt:
    *earlier, last = prompt.messages
    return attrs.evolve(prompt, messages=(*earlier, _rewritten(last, lambda _: text)))


def _each_text(prompt: Prompt, change: Callable[[str], str]) -> Prompt:
    if prompt.text is not None:
        return attrs.evolve(prompt, text=change(prompt.text))
    return attrs.evolve(prompt, messages=tuple(_rewritten(t, change) for t in prompt.messages))


def _padded(prompt: Prompt) -> Prompt:
    return _each_text(prompt, lambda text: text + PADDING)


def _clipped(prompt: Prompt) -> Prompt:
    return _each_text(prompt, lambda text: text[:20])
