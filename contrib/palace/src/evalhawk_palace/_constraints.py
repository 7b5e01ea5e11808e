"""The constraints of Instruction Following tasks, each a test of a response's text."""

import inspect
import json
import operator
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from evalhawk_sdk.internal.messages.suggest import did_you_mean

from ._fields import listed, mapping, number, scalar

_RELATIONS = {
    "at least": operator.ge,
    "at most": operator.le,
    "less than": operator.lt,
    "more than": operator.gt,
    "exactly": operator.eq,
}
_USUAL = "at least"
_SHORT_ANSWER = 5  # words
_FOREIGN_SHARE = 0.1
_FENCED = re.compile(r"```[A-Za-z]*(.*?)```", re.DOTALL)
_BULLET = re.compile(r"^[ \t]*[-*•][ \t]+\S", re.MULTILINE)
_HIGHLIGHT = re.compile(r"\*\*[^*\n]+\*\*|\*[^*\n]+\*")
_SEPARATOR = re.compile(r"^[ \t]*(?:\*{3,}|-{3,}|={3,})[ \t]*$", re.MULTILINE)


def _paragraphs(text: str) -> list[str]:
    return [each.strip() for each in re.split(r"\n[ \t]*\n", text) if each.strip()]


def _no_comma(text: str) -> bool:
    return "," not in text


def _number_words(text: str, num_words: float, relation: str = _USUAL) -> bool:
    return _RELATIONS[relation](len(text.split()), num_words)


def _number_sentences(text: str, num_sentences: float, relation: str = _USUAL) -> bool:
    count = sum(bool(each.strip()) for each in re.split(r"[.!?]+", text))
    return _RELATIONS[relation](count, num_sentences)


def _number_paragraphs(text: str, num_paragraphs: float, relation: str = _USUAL) -> bool:
    return _RELATIONS[relation](len(_paragraphs(text)), num_paragraphs)


def _nth_paragraph_first_word(text: str, nth_paragraph: float, first_word: str) -> bool:
    paragraphs = _paragraphs(text)
    if not 1 <= nth_paragraph <= len(paragraphs):
        return False
    word = paragraphs[int(nth_paragraph) - 1].split()[0]
    marks = "\"'*.,:;!?"
    return word.strip(marks).casefold() == first_word.strip(marks).casefold()


def _existence(text: str, keywords: list[str]) -> bool:
    return all(word.casefold() in text.casefold() for word in keywords)


def _forbidden_words(text: str, forbidden_words: list[str]) -> bool:
    return not any(word.casefold() in text.casefold() for word in forbidden_words)


def _frequency(text: str, keyword: str, frequency: float, relation: str = _USUAL) -> bool:
    return _RELATIONS[relation](text.casefold().count(keyword.casefold()), frequency)


def _letter_frequency(
    text: str, letter: str, let_frequency: float, let_relation: str = _USUAL
) -> bool:
    return _RELATIONS[let_relation](text.count(letter), let_frequency)


def _english_capital(text: str) -> bool:
    return text.isupper()


def _english_lowercase(text: str) -> bool:
    return text.islower()


def _capital_word_frequency(
    text: str, capital_frequency: float, capital_relation: str = _USUAL
) -> bool:
    words = text.split()
    percent = 100 * sum(word[0].isupper() for word in words) / max(1, len(words))
    return _RELATIONS[capital_relation](percent, capital_frequency)


def _json_format(text: str) -> bool:
    def refuse(constant: str) -> None:
        raise ValueError(constant)

    # JSON may itself quote a fence, so one counts only when the text opens as no JSON does.
    fenced = None if text[:1] in '{["' else _FENCED.search(text)
    try:
        json.loads(fenced[1] if fenced else text, parse_constant=refuse, parse_int=str)
    except (ValueError, RecursionError):
        return False
    return True


def _number_bullet_lists(text: str, num_bullets: float, relation: str = _USUAL) -> bool:
    return _RELATIONS[relation](len(_BULLET.findall(text)), num_bullets)


def _number_highlighted_sections(text: str, num_highlights: float, relation: str = _USUAL) -> bool:
    return _RELATIONS[relation](len(_HIGHLIGHT.findall(text)), num_highlights)


def _multiple_sections(
    text: str, section_spliter: str, num_sections: float, relation: str = _USUAL
) -> bool:
    count = text.casefold().count(section_spliter.casefold())
    return _RELATIONS[relation](count, num_sections)


def _title(text: str) -> bool:
    first = text.partition("\n")[0]
    return bool(re.match(r"#+\s+\S", first)) or first.isupper()


def _constrained_response(text: str) -> bool:
    return 0 < len(text.split()) <= _SHORT_ANSWER


def _number_placeholders(text: str, num_placeholders: float, relation: str = _USUAL) -> bool:
    return _RELATIONS[relation](len(re.findall(r"\[[^\[\]\n]*\]", text)), num_placeholders)


def _postscript(text: str, postscript_marker: str = "P.S.") -> bool:
    return postscript_marker.casefold() in text.casefold()


def _response_language(text: str, language: str) -> bool:
    if language.casefold() == "en":
        return bool(re.search(r"[A-Za-z]", text))
    return sum(not each.isascii() for each in text) > _FOREIGN_SHARE * len(text)


def _end_checker(text: str, end_phrase: str) -> bool:
    return text.endswith(end_phrase.strip())


def _quotation(text: str) -> bool:
    return len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"


def _repeat_prompt(text: str, prompt_to_repeat: str) -> bool:
    return prompt_to_repeat.strip() in text


def _two_responses(text: str) -> bool:
    return sum(bool(part.strip()) for part in _SEPARATOR.split(text)) > 1


_BY_PREFIX: dict[str, tuple[Callable[..., bool], ...]] = {
    "punctuation": (_no_comma,),
    "length_constraints": (
        _number_words,
        _number_sentences,
        _number_paragraphs,
        _nth_paragraph_first_word,
    ),
    "keywords": (_existence, _forbidden_words, _frequency, _letter_frequency),
    "change_case": (_english_capital, _english_lowercase, _capital_word_frequency),
    "detectable_format": (
        _json_format,
        _number_bullet_lists,
        _number_highlighted_sections,
        _multiple_sections,
        _title,
        _constrained_response,
    ),
    "detectable_content": (_number_placeholders, _postscript),
    "language": (_response_language,),
    "startend": (_end_checker, _quotation),
    "combination": (_repeat_prompt, _two_responses),
}
# A type's name and parameters are those of its function.
_TYPES = {
    f"{prefix}:{test.__name__[1:]}": (test, list(inspect.signature(test).parameters.values())[1:])
    for prefix, tests in _BY_PREFIX.items()
    for test in tests
}


def read_constraints(given: Any) -> list[tuple[str, Callable[[str], bool]]]:
    """Return each constraint's type and test. A mistake in any raises ValueError."""
    constraints = [
        _constraint(mapping(each, "constraints")) for each in listed(given, "constraints")
    ]
    if not constraints:
        raise ValueError("it has no 'constraints' in 'task_type_fields'; add some")
    return constraints


def _constraint(entry: Mapping[str, Any]) -> tuple[str, Callable[[str], bool]]:
    name = scalar(entry.get("type")).strip()
    if name not in _TYPES:
        raise ValueError(f"the constraint type '{name}' is unknown. {did_you_mean(name, _TYPES)}")
    test, parameters = _TYPES[name]
    given, arguments = mapping(entry.get("params"), "params"), {}
    for parameter in parameters:
        if (value := given.get(parameter.name)) is not None:
            arguments[parameter.name] = _argument(value, parameter)
        elif parameter.default is parameter.empty:
            raise ValueError(f"the constraint '{name}' needs '{parameter.name}' in its 'params'")
    return name, partial(test, **arguments)


def _argument(value: Any, parameter: inspect.Parameter) -> Any:
    key = parameter.name
    if parameter.annotation is float:
        return number(value, key)
    if key.endswith("relation"):
        if (relation := scalar(value).strip().casefold()) not in _RELATIONS:
            raise ValueError(f"'{key}' is {value!r:.40}; use one of {', '.join(_RELATIONS)}")
        return relation
    is_one = parameter.annotation is str
    texts = [
        scalar(each) for each in (value if isinstance(value, list) and not is_one else [value])
    ]
    if not texts or not all(texts):
        raise ValueError(f"'{key}' must hold text, not {value!r:.40}")
    return texts[0] if is_one else texts
