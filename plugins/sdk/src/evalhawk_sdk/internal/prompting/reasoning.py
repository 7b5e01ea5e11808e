"""Separates a model's reasoning from its answer, where the server has left the two together."""

import re

from evalhawk_kernel import CallError

REASONING_TAGS = ("think", "thinking", "thought")

_HARMONY_FINAL = r"<\|channel\|>final\s*(?:<\|constrain\|>\w*\s*)?<\|message\|>"
_TAG = r"(?:\w+:|longcat_|ifm\|)?think(?::\w+|_fast|_faster)?|thinking|thought"
# What opens reasoning and what ends it. A chat template may have written the opening itself.
_MARKERS = (
    (rf"<(?:{_TAG})>", rf"</(?:{_TAG})>"),  # most models, some with a prefix or suffix of their own
    (r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    ("◁think▷", "◁/think▷"),  # Kimi VL
    (r"<\|open\|>think<\|sep\|>", r"<\|close\|>think<\|sep\|>"),  # Kimi K3
    (r"<\|think:start\|>", r"<\|think:end\|>"),  # Solar Open 2
    (r"<\|plamo:begin_think:plamo\|>", r"<\|plamo:end_think:plamo\|>"),  # PLaMo 3
    (r"\[unused16\]", r"\[unused17\]"),  # openPangu
    (r"<\|channel>(?:thought)?", r"<channel\|>"),  # Gemma 4
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Command
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThinker
    (r"(?:<\|message_model\|>)?<\|content_thinking\|>", r"<\|content_text\|>"),  # Inkling
    (r"(?:<\|start\|>assistant )?to=self<\|message\|>", r"to=user<\|message\|>"),  # Muse
    (r"(?:<\|start\|>assistant)?<\|channel\|>analysis", _HARMONY_FINAL),  # gpt-oss
    ("Here are my reasoning steps:\n", r"\[BEGIN FINAL RESPONSE\]"),  # Apriel
)
# Ordinary words, which count only when the reply starts with the first and goes on to the second.
_WORDS = (
    ("analysis", "assistantfinal"),  # gpt-oss, once a server has dropped its special tokens
    ("Here(?: is|'s) my thought process:", "Here(?: is|'s) my response:"),  # Granite 3.2
    ("<reasoning>", "</reasoning>"),  # gpt-oss on Bedrock
)
_BLOCKS = [(re.compile(a, re.I), re.compile(z, re.I)) for a, z in _MARKERS]
_PHRASES = [(re.compile(a), re.compile(z)) for a, z in _WORDS]
_THINK = re.compile(rf"<(/?)(?:{_TAG})>|\[(/?)THINK\]", re.IGNORECASE)
_UNFINISHED = "The reply's reasoning never ends, so it holds no answer."
_ANSWER_OPENING = re.compile(
    r"\s*(?:<\|(?:START_RESPONSE|START_TEXT|begin_of_solution)\|>|<\|open\|>response<\|sep\|>)"
)
_ANSWER_ENDING = re.compile(r"<\|close\|>response<\|sep\|>|\[END FINAL RESPONSE\]|\[unused10\]")
_ANSWER_TAG = re.compile(r"\s*<(answer|response)>(.*)</\1>\s*", re.DOTALL)
_END_MARKER = re.compile(r"<\|\w{1,26}\|>|</s>|<eos>|<end_of_turn>|<turn\|>")
_LONGEST_MARKER = 30
_MOST_BLOCKS = 20  # a model that writes more in a row is stuck in a loop


def after_reasoning(text: str, *, tags_are_read: bool = False) -> str | None:
    """Return what follows the reasoning that starts a reply, or None if that never ends.

    A reply with none is returned as it is, even if it mentions a marker. With `tags_are_read`,
    tags that a prompt may have asked for, such as `<answer>`, are kept.
    """
    answer, start = text, None
    for _ in range(_MOST_BLOCKS):
        if not (start := _answer_start(answer, tags_are_read)):
            break
        answer = answer[start:]
    if start != 0:
        return None
    if opening := _ANSWER_OPENING.match(answer):
        answer = answer[opening.end() :]
    if answer == text:
        return text
    answer = without_end_markers(_ANSWER_ENDING.split(answer)[0])
    if not tags_are_read and (tagged := _ANSWER_TAG.fullmatch(answer)):  # Hunyuan, ERNIE, Granite
        answer = tagged[2]
    return answer.strip()


def strip_reasoning(text: str) -> str:
    """Return a judge's reply without any think block, end markers and the space around them.

    Reasoning that is never closed raises an "unparsed" `CallError`.
    """
    if (answer := after_reasoning(text, tags_are_read=True)) is None:
        raise CallError(_UNFINISHED, "unparsed")
    text = answer  # a verdict may not come from a think block further on either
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


def _answer_start(text: str, tags_are_read: bool) -> int | None:
    first = len(text) - len(text.lstrip())
    for opening, ending in _BLOCKS:
        if opening.match(text, first):
            return end.end() if (end := ending.search(text)) else None
    for opening, ending in _PHRASES[:-1] if tags_are_read else _PHRASES:
        if opening.match(text, first) and (end := ending.search(text)):
            return end.end()
    for opening, ending in _BLOCKS:
        end = ending.search(text)
        if end and not _is_mention(text, end) and not opening.search(text, 0, end.start()):
            return end.end()
    return 0


def _is_mention(text: str, marker: re.Match[str]) -> bool:
    """Whether the marker stands in quotes or within a sentence."""
    before, after = text[: marker.start()][-1:], text[marker.end() :][:1]
    return (before == after and before in ("`", "'", '"')) or (before == " " and after in " .,")


def without_end_markers(text: str) -> str:
    """Return the text up to its final space and end-of-turn markers."""
    text = text.rstrip()
    while text.endswith(">"):
        start = text.rfind("<", -_LONGEST_MARKER)
        if start < 0 or not _END_MARKER.fullmatch(text, start):
            break
        text = text[:start].rstrip()
    return text
