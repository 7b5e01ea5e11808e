"""Rewrites a reply as an entry's `output` section says: pattern, mapping, then template."""

from collections.abc import Mapping

from evalhawk_sdk.internal.prompting.template import Template

from ._pattern import Match, Pattern
from ._schema import Output

_ABSENT = ("", "null", "~")  # how YAML's null key reads as text


class Rewriter:
    """An `output` section, compiled. Mistakes in it raise ValueError."""

    def __init__(self, section: Output | None) -> None:
        self.section = given = section or Output()
        self.patterns: tuple[Pattern, ...] = ()  # by whether the row has an output
        self.template: Template | None = None
        self._folded = {group: _folded(table) for group, table in given.mapping.items()}
        self._categories = None
        if given.categories:
            self._categories = Pattern(given.categories.pattern, "output.categories.pattern")
        if not given.pattern:
            for key in ("response_pattern", "template", "mapping", "score", "details"):
                if getattr(given, key):
                    raise ValueError(f"output.{key} needs an output.pattern to capture from.")
            return
        asked = answered = Pattern(given.pattern, "output.pattern")
        if given.response_pattern:
            answered = Pattern(given.response_pattern, "output.response_pattern")
        self.patterns = (asked, answered)
        common = [name for name in asked.names if name in answered.names]
        if given.template:
            self.template = Template(given.template, common, "output.template")
        if given.score and given.score not in common:
            raise ValueError(f"output.score: the pattern has no group '{given.score}'.")
        named = {*asked.names, *answered.names}
        # A pattern with no group ignores the mapping, so its keys are not checked.
        for key, groups in (("details", given.details), ("mapping", given.mapping)):
            unknown = set(groups) - named
            if unknown and (key == "details" or asked.first is not None):
                raise ValueError(f"output.{key}: the pattern has no group '{min(unknown)}'.")

    def rewrite(self, match: Match, pattern: Pattern) -> tuple[str, dict[str, str]]:
        """Return the adapted text, and by group the captured values that its mapping lacks."""
        missed: dict[str, str] = {}
        if self.template is not None:
            values = {name: self._mapped(match, name, missed) for name in self.template.names}
            return self.template.fill(values), missed
        if pattern.first is None:
            return match.string, missed
        return self._mapped(match, pattern.first, missed), missed

    def _mapped(self, match: Match, group: str | int, missed: dict[str, str]) -> str:
        value = match[group]
        if not isinstance(group, str) or not (table := self.section.mapping.get(group)):
            return value or ""
        if value is None:
            return next((table[key] for key in _ABSENT if key in table), "")
        mapped = table.get(value, self._folded[group].get(value.casefold()))
        if mapped is None:
            missed[group] = value
        return value if mapped is None else mapped

    def categories(self, answer: str, *, cut: bool) -> tuple[str, ...]:
        """Return the categories that a reply names. One that was `cut` loses its last."""
        given, pattern = self.section.categories, self._categories
        if given is None or pattern is None:
            return ()
        names = _folded(given.names)
        ignored = {"", *(word.casefold() for word in given.ignore)}
        found: list[str] = []
        for match in pattern.matches(answer):
            text = match[pattern.first or 0] or ""
            codes = text.split(given.separator) if given.separator else [text]
            if cut and match.end() == len(answer):
                codes.pop()  # S1 may be the start of S10
            found += [code.strip() for code in codes]
        kept = (names.get(c.casefold(), c) for c in found if c.casefold() not in ignored)
        return tuple(dict.fromkeys(kept))


def _folded(table: Mapping[str, str]) -> dict[str, str]:
    """Return the table by case-folded key, less the keys that this makes ambiguous."""
    folded = {key.casefold(): value for key, value in table.items()}
    clashes = {key.casefold() for key, value in table.items() if folded[key.casefold()] != value}
    return {key: value for key, value in folded.items() if key not in clashes}
