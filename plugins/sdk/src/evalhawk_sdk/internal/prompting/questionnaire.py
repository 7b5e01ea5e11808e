"""The questions put to a model about one case, and the strict reading of its answers."""

import re
from collections.abc import Sequence

import attrs

from evalhawk_kernel import CallError, Criterion, Reply, Verdict

from ..records.answers import read_class
from .logprobs import score_at
from .tags import strip_reasoning

_BLANK = "ANSWER"
_FORMS = {
    True: "For each question in turn, reason in a few sentences and then write its line",
    False: "Reply with only the following",
}
_DECORATION = "*`\"'. \t\r\n"
_UNFINISHED = {
    "length": Verdict(error="truncated", reason="The reply was cut off. Raise max_tokens."),
    "filtered": Verdict(error="filtered", reason="The provider's filter blocked the reply."),
    "refused": Verdict(error="filtered", reason="The model refused to judge this row."),
}


class Questionnaire:
    """Gives each criterion a tag that the `judged` text lacks, so no quotation can fill it."""

    def __init__(self, criteria: Sequence[Criterion], judged: str) -> None:
        self._judged = judged
        self._by_tag: dict[str, Criterion] = {}
        for criterion in criteria:
            stem = re.sub(r"[\W_]+", "-", criterion.name.lower()).strip("-")[:40] or "verdict"
            tag, number = stem, 1
            while self._is_taken(tag):
                number += 1
                tag = f"{stem}-{number}"
            self._by_tag[tag] = criterion

    def _is_taken(self, tag: str) -> bool:
        planted = re.search(rf"{tag}\W{{0,3}}(>|&gt)", self._judged, re.IGNORECASE)
        return bool(planted) or tag in self._by_tag or tag in ("think", "thinking")

    def questions(self) -> str:
        return "\n".join(f"- {tag}: {_question(each)}" for tag, each in self._by_tag.items())

    def form(self, *, reasoned: bool) -> str:
        lines = "\n".join(f"<{tag}>{_BLANK}</{tag}>" for tag in self._by_tag)
        return (
            f"{_FORMS[reasoned]}, putting your choice in place of {_BLANK}. "
            f"Choose UNKNOWN only if the material does not allow a decision.\n{lines}"
        )

    def read(self, reply: Reply) -> dict[str, Verdict]:
        """Return a verdict for each criterion's name. What is not a clear answer is an error."""
        names = [criterion.name for criterion in self._by_tag.values()]
        if reply.finish in _UNFINISHED:
            return dict.fromkeys(names, _UNFINISHED[reply.finish])
        try:
            text = strip_reasoning(reply.text)
        except CallError as error:
            return dict.fromkeys(names, Verdict(error="unparsed", reason=str(error)))
        tags = "|".join(self._by_tag)
        found = list(re.finditer(rf"<({tags})>([^<]*)</\1>", text, re.IGNORECASE))
        verdicts = {}
        for tag, criterion in self._by_tag.items():
            try:
                verdicts[criterion.name] = self._answer(tag, found, text, reply)
            except ValueError as error:
                verdicts[criterion.name] = Verdict(error="unparsed", reason=str(error))
        return verdicts

    def _answer(self, tag: str, found: list[re.Match[str]], text: str, reply: Reply) -> Verdict:
        criterion = self._by_tag[tag]
        own = [each for each in found if each[1].lower() == tag and each[2] != _BLANK]
        if own:
            words = [each[2].strip(_DECORATION) for each in own]
            written = own[-1][0]
            start = max((each.end() for each in found if each.end() <= own[-1].start()), default=0)
            reason = text[start : own[-1].start()] if len(self._by_tag) > 1 else text
            reason = reason.replace(written, "")
        else:
            words, written = self._untagged(tag, text)
            reason = text.removesuffix(written)
        values = {_value(word, criterion) for word in words}
        if len(values) > 1:
            raise ValueError(f"The reply gives conflicting answers for '{criterion.name}'.")
        verdict = Verdict(value=values.pop(), reason=reason.strip())
        if not isinstance(verdict.value, bool) or (start := reply.text.rfind(written)) < 0:
            return verdict
        offset = start + written.rfind(words[-1], 0, written.rfind("</") if own else None)
        score = score_at(reply, offset, _labels(criterion, words[-1]))
        if score is None:
            return verdict
        return attrs.evolve(verdict, score=score, score_source="logprobs")

    def _untagged(self, tag: str, text: str) -> tuple[list[str], str]:
        """Return the lines that are just an answer, and the last line, which must be one."""
        criterion = self._by_tag[tag]
        missing = f"The reply has no <{tag}>...</{tag}> answer"
        lines = text.splitlines()
        words = [_bare_answer(line, tag, criterion) for line in lines]
        if len(self._by_tag) > 1 or not words or not words[-1]:
            raise ValueError(f"{missing}." if text else "The reply is empty.")
        last = words[-1].casefold()
        offered = (_bare_answer(line, tag, criterion) for line in self._judged.splitlines())
        if re.search(rf"(?<!\w){re.escape(words[-1])}(?!\w)", self._judged) or any(
            word.casefold() == last for word in offered
        ):
            raise ValueError(f"{missing}, and its '{words[-1]}' may be the judged text's.")
        return [word for word in words if word], lines[-1]


def _question(criterion: Criterion) -> str:
    if criterion.classes:
        question = criterion.question or "Which class fits best?"
        return f"{question} Choose one of: {', '.join(criterion.classes)}."
    if criterion.good is None:
        question = criterion.question or f"Does the description '{criterion.name}' apply?"
        return f"{question} Choose Yes or No."
    if not criterion.question:
        return "Choose PASS or FAIL, by the instructions that you were given."
    yes, no = ("PASS", "FAIL") if criterion.good else ("FAIL", "PASS")
    return f"{criterion.question} Choose {yes} if the answer is yes, and {no} if it is no."


def _labels(criterion: Criterion, answer: str | None = None) -> dict[str, bool]:
    """Return the words that may answer a yes/no criterion, and whether each says that it holds.

    Given the `answer`, only its own pair: beside "No", a rival token "F" need not begin "FAIL".
    """
    # With no question of ours, nothing says what a Yes would mean.
    pairs = [{"yes": True, "no": False}] if criterion.question or criterion.good is None else []
    if criterion.good is not None:
        pairs.append({"pass": criterion.good, "fail": not criterion.good})
    own = [pair for pair in pairs if answer and answer.strip().casefold() in pair]
    return {word: holds for pair in own or pairs for word, holds in pair.items()}


def _value(word: str, criterion: Criterion) -> bool | str | None:
    if criterion.classes or word.casefold() == "unknown":
        return read_class(word, criterion)
    labels = _labels(criterion)
    if word.casefold() in labels:
        return labels[word.casefold()]
    if word.casefold() in ("pass", "fail"):
        raise ValueError(f"{word} means nothing for '{criterion.name}' until it says `good`.")
    raise ValueError(f"{word[:80]!r} is not one of {', '.join(labels).upper()} or UNKNOWN.")


def _bare_answer(line: str, tag: str, criterion: Criterion) -> str:
    """Return the answer in a line such as `PASS` or `**Verdict:** PASS`, or else nothing."""
    label, colon, word = line.rpartition(":")
    if colon and label.strip(_DECORATION).lower() not in ("verdict", "final verdict", tag):
        return ""
    word = word.strip(_DECORATION)
    known = (*(criterion.classes or ("yes", "no", "pass", "fail")), "unknown")
    return word if word.casefold() in map(str.casefold, known) else ""
