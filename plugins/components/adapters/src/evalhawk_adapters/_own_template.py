"""Puts a prompt that the user supplies, such as the maker's own, in place of an entry's."""

import re
from collections.abc import Collection, Mapping

from attrs import evolve

from ._prompt_builder import PLACEHOLDERS
from ._schema import Input, Spec, with_category_names

_USUAL_NAMES = {"prompt": "objective", "response": "output"}
_BRACE = re.compile(r"\{(\w+)\}|[{}]")


def with_own_templates(spec: Spec, asked: str, answered: str, options: Mapping[str, str]) -> Spec:
    """Return the entry with no template but those given. Mistakes raise ValueError."""
    given = spec.input or Input()
    if (given.conversation or given.messages) and not given.template:
        raise ValueError(
            "the server writes this model's prompt, so a template would wrap it twice."
            + (" Give prompt_by=client as well." if "prompt_by" in options else "")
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
    if spec.output and spec.output.categories and spec.output.categories.names:
        # A code means what the prompt says it does, and makers' prompts number them differently.
        lists = [options[n] for n, o in spec.options.items() if o.codes and f"{{{n}}}" in template]
        spec = with_category_names(spec, "\n".join((asked, answered, *lists)))
    needs = spec.needs if asked or "output" in spec.needs else (*spec.needs, "output")
    return evolve(spec, input=section, needs=needs)


def _sends_output(template: str) -> bool:
    return any(f"{{{name}}}" in template for name in ("output", "conversation", "judged"))


def _as_template(text: str, known: Collection[str]) -> str:
    """Keep every brace that is no placeholder, since such prompts often show JSON."""

    def written(brace: re.Match[str]) -> str:
        name = brace[1] if brace[1] in known else _USUAL_NAMES.get(brace[1])
        return f"{{{name}}}" if name else brace[0].replace("{", "{{").replace("}", "}}")

    return _BRACE.sub(written, text)
