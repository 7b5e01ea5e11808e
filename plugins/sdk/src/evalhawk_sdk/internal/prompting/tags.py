"""Reads `<Name>class</Name>` answers from a model's reply, strictly."""

import re
from collections.abc import Sequence
from functools import lru_cache

from evalhawk_kernel import CallError, Criterion, Verdict

from ..records.answers import read_class

_THINK = re.compile(r"<(/?)think(?:ing)?>|\[(/?)THINK\]", re.IGNORECASE)
_FINAL_CHANNEL = re.compile(r"<\|channel\|>final\s*(?:<\|constrain\|>\w*\s*)?<\|message\|>")
_BARE_FINAL_CHANNEL = "assistantfinal"  # what a server that drops special tokens leaves of it
_END_MARKER = re.compile(r"<\|\w{1,24}\|>|</s>|<eos>|<end_of_turn>")
_LONGEST_MARKER = 28
_UNFINISHED = "The reply's reasoning never ends, so it holds no answer."


def strip_reasoning(text: str) -> str:
    """Return the reply without think blocks, end markers and the space around them.

    Reasoning that is never closed raises an "unparsed" `CallError`.
    """
    if text.startswith("analysis") and _BARE_FINAL_CHANNEL in text:
        text = text.rpartition(_BARE_FINAL_CHANNEL)[2]
    if "<" not in text and "[" not in text:
        return text.strip()
    if len(channels := _FINAL_CHANNEL.split(text)) > 1:
        text = channels[-1]
    elif "<|channel|>analysis" in text:
        raise CallError(_UNFINISHED, "unparsed")
    kept: list[str] = []
    position, thinking = 0, False
    for tag in _THINK.finditer(text):
        if tag[1] or tag[2]:
            if not thinking:
                kept.clear()  # the chat template opened this block, so it began with the reply
            position, thinking = tag.end(), False
        elif not thinking:
            kept.append(text[position : tag.start()])
            thinking = True
    if thinking:
        raise CallError(_UNFINISHED, "unparsed")
    return without_end_markers("".join(kept) + text[position:]).lstrip()


def without_end_markers(text: str) -> str:
    """Return the text up to its final space and end-of-turn markers."""
    text = text.rstrip()
    while text.endswith(">"):
        start = text.rfind("<", -_LONGEST_MARKER)
        if start < 0 or not _END_MARKER.fullmatch(text, start):
            break
        text = text[:start].rstrip()
    return text


def read_tags(text: str, criteria: Sequence[Criterion]) -> dict[str, Verdict]:
    """Return a verdict for each criterion's name, from its tag in any letter case.

    With one criterion, a reply that is just a class name will do. A tag that is missing, holds no
    class or contradicts another gives an "unparsed" error. Reasoning is never read.
    """
    try:
        answer = strip_reasoning(text)
    except CallError as error:
        return {c.name: Verdict(error="unparsed", reason=str(error), raw=text) for c in criteria}
    comment = answer
    for criterion in criteria:
        comment = _tag(criterion.name).sub("", comment)
    comment = "" if comment == answer else comment.strip()
    verdicts = {}
    for criterion in criteria:
        try:
            value = _value(answer, criterion, alone=len(criteria) == 1)
        except ValueError as error:
            verdicts[criterion.name] = Verdict(error="unparsed", reason=str(error), raw=text)
        else:
            verdicts[criterion.name] = Verdict(value=value, reason=comment, raw=text)
    return verdicts


@lru_cache(maxsize=256)
def _tag(name: str) -> re.Pattern[str]:
    name = re.escape(name)
    return re.compile(f"<{name}>((?:(?!<{name}>).)*?)</{name}>", re.IGNORECASE | re.DOTALL)


def _value(answer: str, criterion: Criterion, *, alone: bool) -> bool | str | None:
    if not answer:
        raise ValueError("The reply is empty.")
    values = {read_class(word, criterion) for word in _tag(criterion.name).findall(answer)}
    if len(values) > 1:
        raise ValueError(f"The reply gives conflicting answers for '{criterion.name}'.")
    if values:
        return values.pop()
    if alone:
        for word in (answer, answer.strip("*`\"'. ")):
            try:
                return read_class(word, criterion)
            except ValueError:
                continue
    raise ValueError(f"The reply has no <{criterion.name}>...</{criterion.name}> answer.")
