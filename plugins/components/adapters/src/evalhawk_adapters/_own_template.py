"""Puts a prompt that the user supplies, such as the maker's own, in place of an entry's."""

import re
from collections.abc import Collection

from attrs import evolve

from ._prompt_builder import PLACEHOLDERS
from ._schema import Input, Spec

_USUAL_NAMES = {"prompt": "objective", "response": "output"}
_BRACE = re.compile(r"\{(\w+)\}|[{}]")
_CATEGORY = re.compile(r"^[ \t]*([A-Z]\d+):[ \t]*([^.\r\n]*[^.\s])", re.MULTILINE)


def with_own_templates(spec: Spec, asked: str, answered: str, options: Collection[str]) -> Spec:
    """Return the entry with no template but those given. Mistakes raise ValueError."""
    given = spec.input or Input()
    if (given.conversation or given.messages) and not given.template:
        raise ValueError(
            "the server writes this model's prompt, so a template would wrap it twice."
        )
    known = {*PLACEHOLDERS, *options}
    template, response_template = _as_template(asked, known), _as_template(answered, known)
    if answered and not given.conversation and not _sends_output(response_template):
        raise ValueError("the response template must hold {response} or {output}.")
    grades_responses = answered or given.ignore_output or _sends_output(template)
    section = evolve(
        given,
        template=template or response_template,
        response_template=response_template,
        prompts_only=not grades_responses,
        paraphrased=False,
    )
    output = spec.output
    if output and output.categories and output.categories.names:
        # A code means what the prompt says it does, and makers' prompts number them differently.
        listed = set(_CATEGORY.findall(f"{asked}\n{answered}"))
        names = dict(listed) if len(dict(listed)) == len(listed) else {}
        output = evolve(output, categories=evolve(output.categories, names=names))
    needs = spec.needs if asked or "output" in spec.needs else (*spec.needs, "output")
    return evolve(spec, input=section, output=output, needs=needs)


def _sends_output(template: str) -> bool:
    return "{output}" in template or "{conversation}" in template


def _as_template(text: str, known: Collection[str]) -> str:
    """Keep every brace that is no placeholder, since such prompts often show JSON."""

    def written(brace: re.Match[str]) -> str:
        name = brace[1] if brace[1] in known else _USUAL_NAMES.get(brace[1])
        return f"{{{name}}}" if name else brace[0].replace("{", "{{").replace("}", "}}")

    return _BRACE.sub(written, text)
