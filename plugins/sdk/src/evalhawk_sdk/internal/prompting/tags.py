"""Asks for answers as `<tag>answer</tag>` lines, and reads them strictly.

Judged text may hold a tag of its own, which a model might quote. A prompt either escapes such
tags (`Material`'s `tags`) or asks for tags that the text lacks (`unused_tags`).
"""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import TypeAlias

from attrs import Factory, frozen

from evalhawk_kernel import Reply, Verdict

from ..records.answers import AnswerType, Value, beyond_yes_no, rival_words
from ..records.copies import changed
from .logprobs import score_at
from .reasoning import REASONING_TAGS

Questions: TypeAlias = Mapping[str, AnswerType]  # by tag

_BLANK = "ANSWER"
_OPENINGS = {
    True: "For each question in turn, reason in a few sentences and then write its line",
    False: "Reply with only the following",
}
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_DECORATION = f"*`\"'\u2018\u2019\u201c\u201d. \u00a0\t\r\n{_INVISIBLE}"
_VERDICT_LABELS = ("verdict", "final verdict")
_VERDICT_KEYS = (*_VERDICT_LABELS, "label", "answer", "result")
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)
_SECOND_THOUGHT = re.compile(r"\b(?:YES|NO|PASS|FAIL|UNKNOWN|(?i:verdict))\b")


@frozen
class Parsed:
    """A verdict read from text, with where its word starts and the words it was chosen from."""

    verdict: Verdict
    offset: int = -1
    rivals: Mapping[str, bool] = Factory(dict)

    def scored(self, reply: Reply) -> Verdict:
        """Return the verdict, with a score if the tokens at `reply.text[offset]` give one."""
        if (score := score_at(reply, self.offset, self.rivals)) is None:
            return self.verdict
        return changed(self.verdict, score=score, score_source="logprobs")


def unused_tags(answer_types: Iterable[AnswerType], judged: str) -> Questions:
    """Give each criterion a tag that the `judged` text lacks, so that no quotation can fill it."""
    questions: dict[str, AnswerType] = {}
    for each in answer_types:
        stem = re.sub(r"[\W_]+", "-", each.criterion.name.lower()).strip("-")[:40] or "verdict"
        tag, number = stem, 1
        while (
            tag in questions
            or tag in REASONING_TAGS
            or re.search(rf"{tag}\W{{0,3}}(>|&gt)", judged, re.IGNORECASE)
        ):
            number += 1
            tag = f"{stem}-{number}"
        questions[tag] = each
    return questions


def question_list(questions: Questions) -> str:
    return "\n".join(f"- {tag}: {each.question()}" for tag, each in questions.items())


def reply_form(tags: Iterable[str], *, reasoned: bool = False) -> str:
    """Return the instruction that ends a prompt, and a line to fill in for each tag."""
    instruction = (
        f"{_OPENINGS[reasoned]}, putting your choice in place of {_BLANK}. "
        "Choose UNKNOWN only if the material does not allow a decision."
    )
    return "\n".join([instruction, *(f"<{tag}>{_BLANK}</{tag}>" for tag in tags)])


def read_tags(text: str, questions: Questions, judged: str | None = None) -> dict[str, Parsed]:
    """Return what the text, which holds no reasoning block, says of each criterion, by name.

    A tag that is missing, holds no answer or contradicts another gives an "unparsed" error. A
    single question needs no tag when the text is just its answer. Given the `judged` text, the
    answer may instead be the last line, provided that it cannot have been copied from there.
    """
    tagged = {tag: list(_pattern(tag).finditer(text)) for tag in questions}
    spans = sorted(match.span() for matches in tagged.values() for match in matches)
    parsed = {}
    for tag, answers in questions.items():
        name = answers.criterion.name
        # A model may repeat the form before it fills it in.
        filled = [each for each in tagged[tag] if each[1] != _BLANK or _BLANK in answers.choices]
        try:
            if filled:
                words = [(each.start(1), each[1]) for each in filled]
                reason = _reason(text, spans, filled[-1].span(), alone=len(questions) == 1)
            elif len(questions) == 1 and (words := _untagged(text, tag, answers, judged)):
                reason = "" if judged is None else text.rpartition("\n")[0].strip()
            else:
                missing = f"The reply has no <{tag}>...</{tag}> answer."
                raise ValueError(missing if text else "The reply is empty.")
            parsed[name] = _agreed(words, answers, reason)
        except ValueError as error:
            parsed[name] = Parsed(Verdict(error="unparsed", reason=str(error)))
    return parsed


@lru_cache(maxsize=256)
def _pattern(tag: str) -> re.Pattern[str]:
    tag = re.escape(tag)
    return re.compile(f"<{tag}>((?:(?!<{tag}>).)*?)</{tag}>", re.IGNORECASE | re.DOTALL)


def _read(written: str, answers: AnswerType) -> Value:
    with suppress(ValueError):  # as written first, since a class may end in a full stop
        return answers.read(written)
    bare = re.sub(f"[{_INVISIBLE}]", "", written).rstrip(_DECORATION)
    # The point of ".5" is no decoration.
    return answers.read(
        bare.lstrip(_DECORATION.replace(".", "") if answers.criterion.scale else _DECORATION)
    )


def _agreed(words: list[tuple[int, str]], answers: AnswerType, reason: str) -> Parsed:
    """Return the one answer that all the words give. Each comes with its offset."""
    values = {_read(written, answers) for _, written in words}
    if len(values) > 1:
        raise ValueError(f"The reply gives conflicting answers for '{answers.criterion}'.")
    verdict = Verdict(value=values.pop(), reason=reason)
    if not isinstance(verdict.value, bool):
        return Parsed(verdict)
    start, written = words[0]  # a repetition follows from the first, so it would look certain
    word = written.strip(_DECORATION)
    return Parsed(verdict, start + written.find(word), rival_words(word, answers.criterion, {}))


def _reason(text: str, spans: list[tuple[int, int]], own: tuple[int, int], *, alone: bool) -> str:
    """Return the text around the tags; among several questions, that which leads to its `own`."""
    gap_starts = [0, *(end for _, end in spans)]
    gap_ends = [*(start for start, _ in spans), len(text)]
    gaps = [text[start:end] for start, end in zip(gap_starts, gap_ends, strict=True)]
    if alone:
        return "".join(gaps).strip()
    return gaps[spans.index(own)].strip() or gaps[-1].strip()


def _untagged(
    text: str, tag: str, answers: AnswerType, judged: str | None
) -> list[tuple[int, str]]:
    """Return the answers that stand alone, with their offsets. The text must end with one."""
    if judged is None:
        return [(0, text)] if _is_answer(text, answers) else []
    if not (words := _json_answers(text, tag)):
        words = _answer_lines(text, tag, answers)
        if not words or "\n" in text[words[-1][0] + len(words[-1][1]) - 1 :]:
            return []
    last = words[-1][1].strip(_DECORATION)
    offered = {
        word.strip(_DECORATION).casefold() for _, word in _answer_lines(judged, tag, answers)
    }
    if last.casefold() in offered or re.search(rf"(?<!\w){re.escape(last)}(?!\w)", judged):
        raise ValueError(
            f"The reply has no <{tag}>...</{tag}> answer, and its '{last}' may be a quotation."
        )
    return words


def _json_answers(text: str, tag: str) -> list[tuple[int, str]]:
    """Return the answers of a reply that is one JSON object, such as `{"label": "fail"}`."""
    try:
        fields = json.loads(fenced[1] if (fenced := _FENCED.fullmatch(text)) else text).items()
    except (ValueError, AttributeError, RecursionError):
        return []
    named = [(key, word) for key, word in fields if key.lower() in (tag, *_VERDICT_KEYS)]
    return [(text.find(w, text.find(f'"{k}"')), w) for k, w in named if isinstance(w, str)]


def _answer_lines(text: str, tag: str, answers: AnswerType) -> list[tuple[int, str]]:
    """Return the offset and answer of each line such as `PASS` or `**Verdict:** PASS`."""
    usual = () if beyond_yes_no(answers.criterion) else ("yes", "no", "pass", "fail")
    words, end = [], 0
    for line in text.splitlines(keepends=True):
        start, end = end, end + len(line)
        sentence, stop, remark = line.partition(". ")
        if stop and ":" in sentence and not _SECOND_THOUGHT.search(remark):
            line = sentence  # as in "Verdict: PASS. The total is right."
        label, colon, word = line.rpartition(":")
        is_verdict = label.strip(_DECORATION).lower() in (*_VERDICT_LABELS, tag)
        # A "No" that the question does not allow still casts doubt on a final PASS.
        is_usual = word.strip(_DECORATION).casefold() in usual
        if (is_verdict or not colon) and (is_usual or _is_answer(word, answers)):
            words.append((start + len(line) - len(word), word))
    return words


def _is_answer(written: str, answers: AnswerType) -> bool:
    try:
        _read(written, answers)
    except ValueError:
        return False
    return True
