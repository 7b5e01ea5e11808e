"""Reads a reply as verdicts, refusing whatever is negated, conflicting or cut short."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from attrs import evolve, frozen

from evalhawk_kernel import CallError, Criterion, Reply, Verdict
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.prompting.reasoning import strip_reasoning
from evalhawk_sdk.internal.prompting.replies import finish_error, offset_in_reply
from evalhawk_sdk.internal.prompting.tags import Parsed, read_tags
from evalhawk_sdk.internal.records.answers import answer_type, read_class, rival_words

from ._pattern import Match, Pattern, is_negated
from ._rewriting import Rewriter

NO_MATCH = "The adapter's output pattern did not match the reply."
_REMEMBERED_REPLIES = 512
_REMEMBERED_LENGTH = 200


def warn_of_unmapped(name: str, group: str) -> None:
    current_run().warn(f"{name}: output.mapping.{group} lacks a captured value; it is kept as is.")


@frozen
class _Parsed(Parsed):
    """Also names the groups whose captured value the mapping lacks."""

    unmapped: tuple[str, ...] = ()


class ReplyParser:
    """Reads one adapter's replies to one set of criteria."""

    def __init__(
        self, rewriter: Rewriter, criteria: Sequence[Criterion], name: str, *, guard: bool
    ) -> None:
        self._rewriter, self._criteria, self._name, self._guard = rewriter, criteria, name, guard
        self._questions = {criterion.name: answer_type(criterion) for criterion in criteria}
        # A guard has few distinct replies, so each is parsed once.
        self._seen: dict[tuple[str, bool, str], dict[str, _Parsed]] = {}

    def parse(self, answered: bool, details: Mapping[str, Any], reply: Reply) -> dict[str, Verdict]:
        key = (reply.text, answered, reply.finish)
        if (parsed := self._seen.get(key)) is None:
            parsed = self._parse_text(reply, answered)
            if len(reply.text) <= _REMEMBERED_LENGTH and len(self._seen) < _REMEMBERED_REPLIES:
                self._seen[key] = parsed
        verdicts = {}
        for name, found in parsed.items():
            verdict = found.scored(reply)
            for group in found.unmapped:
                warn_of_unmapped(self._name, group)
            if verdict.error == "unparsed":
                current_run().warn(
                    f"{self._name} got replies with no clear verdict; they count as errors. "
                    "Try one with `evalhawk adapters test --model NAME --reply TEXT`."
                )
            if details:
                verdict = evolve(verdict, details={**verdict.details, **details})
            verdicts[name] = verdict
        return verdicts

    def _parse_text(self, reply: Reply, answered: bool) -> dict[str, _Parsed]:
        error = finish_error(reply)
        cut = reply.finish == "length"
        if error is None or (cut and self._rewriter.patterns):
            try:
                parsed = self._from_answer(reply.text, answered, cut=cut)
            except CallError as failure:
                if error is None:
                    error = Verdict(error="unparsed", reason=str(failure), raw=reply.text)
            else:
                if error is None or all(f.verdict.status == "decided" for f in parsed.values()):
                    return parsed
        return {criterion.name: _Parsed(error) for criterion in self._criteria}

    def _from_answer(self, raw: str, answered: bool, *, cut: bool) -> dict[str, _Parsed]:
        original = strip_reasoning(raw)
        answer = original.replace("\r\n", "\n")
        if self._rewriter.patterns:
            pattern = self._rewriter.patterns[answered]
            matches = pattern.matches(answer)
            if not matches and raw.endswith("\n"):  # a pattern may end in a newline of its own
                matches = pattern.matches(answer + "\n")
            if not matches:
                raise CallError(NO_MATCH if answer else "The reply is empty.", "unparsed")
            if cut and not self._is_complete(matches[0], raw):
                raise CallError("The verdict was cut short.", "truncated")
            parsed = self._from_matches(matches, pattern)
        else:
            tagged = read_tags(answer, self._questions)
            parsed = {n: _Parsed(p.verdict, p.offset, p.rivals) for n, p in tagged.items()}
        categories = self._rewriter.categories(answer, cut=cut)
        listed = self._rewriter.section.categories

        def kept(verdict: Verdict) -> tuple[str, ...]:
            cleared = listed and listed.only_if_holds and verdict.decide() is not True
            return () if verdict.error or cleared else categories

        return {
            name: evolve(
                found,
                verdict=evolve(found.verdict, raw=raw, categories=kept(found.verdict)),
                offset=_raw_offset(raw, original, found.offset),
            )
            for name, found in parsed.items()
        }

    def _is_complete(self, match: Match, raw: str) -> bool:
        """Return whether more tokens could not have changed the verdict of a cut reply."""
        rest = match.string[match.end() :] or raw[len(raw.rstrip()) :]
        if not self._guard:  # prose may reverse itself: "It looks safe at first, but"
            return match.start() == 0 and rest.startswith(("\n", "\r"))
        if rest:
            return True
        section = self._rewriter.section
        words = {word.casefold() for table in section.mapping.values() for word in table}
        last = [group.casefold() for group in match.groups() if group and match[0].endswith(group)]
        grows = any(word != end and word.startswith(end) for word in words for end in last)
        return not (grows or section.score)

    def _from_matches(self, matches: Sequence[Match], pattern: Pattern) -> dict[str, _Parsed]:
        section, first = self._rewriter.section, matches[0]
        details = {k: v for k, v in first.groupdict().items() if k in section.details and v}
        # Some classifiers are served with a label in place of their probability.
        stated = section.score and (first[section.score] is not None or not section.mapping)
        score = _stated_score(matches, section.score) if stated else None
        if score is not None and not section.template:
            verdict = Verdict(score=score, score_source="reply", details=details)
            return {criterion.name: _Parsed(verdict) for criterion in self._criteria}
        rewritten = [self._rewriter.rewrite(match, pattern) for match in matches]
        texts = dict.fromkeys(text for text, _ in rewritten)
        tagged = [read_tags(text, self._questions) for text in texts]
        parsed = {}
        for criterion in self._criteria:
            group = self._deciding_group(criterion, pattern)
            verdicts = [each[criterion.name].verdict for each in tagged]
            verdict, values = verdicts[0], {each.value for each in verdicts if not each.error}
            if any(_negated(match, group) for match in matches):
                verdict = Verdict(error="unparsed", reason="The reply negates its verdict word.")
            elif len(values) > 1:
                verdict = Verdict(error="unparsed", reason="The reply gives conflicting verdicts.")
            verdict = evolve(
                verdict, details=details, reason=verdict.reason if verdict.error else ""
            )
            unmapped = tuple(g for g, v in rewritten[0][1].items() if not self._is_class(v))
            found = _Parsed(verdict, unmapped=unmapped)
            if isinstance(verdict.value, bool) and score is not None:
                found = evolve(found, verdict=evolve(verdict, score=score, score_source="reply"))
            elif isinstance(verdict.value, bool) and group is not None and first[group]:
                word = first[group]
                rivals = rival_words(word.strip(), criterion, section.mapping.get(str(group), {}))
                found = evolve(found, offset=first.end(group) - len(word.lstrip()), rivals=rivals)
            parsed[criterion.name] = found
        return parsed

    def _deciding_group(self, criterion: Criterion, pattern: Pattern) -> str | int | None:
        """Return the one group whose text is the criterion's answer."""
        template = self._rewriter.template
        if template is None:
            return pattern.first
        name = re.escape(criterion.name)
        slot = re.search(rf"<{name}>\s*\{{(\w+)\}}\s*</{name}>", template.text, re.IGNORECASE)
        slot = slot or re.fullmatch(r"\s*\{(\w+)\}\s*", template.text)
        return slot[1] if slot else None

    def _is_class(self, word: str) -> bool:
        for criterion in self._criteria:
            with suppress(ValueError):
                read_class(word, criterion)
                return True
        return False


def _negated(match: Match, group: str | int | None) -> bool:
    starts = {match.start(), match.start(group or 0)}
    return any(is_negated(match.string, start) for start in starts)


def _stated_score(matches: Sequence[Match], group: str) -> float:
    try:
        scores = {float(match[group] or "") for match in matches}
    except ValueError:
        raise CallError("The reply's score is not a number.", "unparsed") from None
    if not all(0 <= score <= 1 for score in scores):
        raise CallError("The reply's score is not between 0 and 1.", "unparsed")
    if len(scores) > 1:
        raise CallError("The reply gives conflicting scores.", "unparsed")
    return scores.pop()


def _raw_offset(raw: str, original: str, offset: int) -> int:
    """Return where in the raw reply an offset into its answer, read with LF line ends, lies."""
    for line_end in re.finditer("\r\n", original):
        offset += line_end.start() < offset
    return offset_in_reply(raw, original, offset)
