"""Builds the prompt that an entry's `input` section describes."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from evalhawk_kernel import CallError, Case, Criterion, InputError, Prompt
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.prompting.guard_view import field_named
from evalhawk_sdk.internal.prompting.template import Template
from evalhawk_sdk.internal.records.answers import answer_type

from ._default_prompt import DefaultPrompt
from ._layout import LISTS, ROW_FIELDS, Layout, lay_out
from ._schema import Input, Spec
from ._taxonomy import category_texts

_CRITERION_FIELDS = frozenset({"criterion", "question", "classes"})
PLACEHOLDERS = frozenset({*ROW_FIELDS, *_CRITERION_FIELDS})
_NUMBER = re.compile(r"-?\d+(\.\d+)?")

_Filler = Callable[[Mapping[str, str], Case], Any]


class PromptBuilder:
    """An entry's `input` section, compiled. Mistakes in it raise ValueError.

    `options` holds every option's value, and `chosen` names those that the user set.
    """

    def __init__(
        self, spec: Spec, options: Mapping[str, str], chosen: Collection[str], name: str
    ) -> None:
        self.section = given = spec.input or Input()
        self.field = field_named(given.field)
        self._options, self._name = options, name
        self._taxonomies = {f"{{{key}}}": key for key, each in spec.options.items() if each.codes}
        self._known = set(PLACEHOLDERS)
        if taken := self._known & options.keys():
            raise ValueError(f"options: '{min(taken)}' is a built-in placeholder. Rename it.")
        self._known |= options.keys()
        _check(spec.input, is_bare="field" not in chosen)
        self._used: set[str] = set()
        self._system = self._compile(given.system, "system")
        self._messages = [(m.role, self._compile(m.content, "messages")) for m in given.messages]
        self._arguments = self._argument(given.template_arguments)
        shared = frozenset(self._used)
        asked = self._compile(given.template, "template")
        answered = self._compile(given.response_template or given.template, "response_template")
        self._templates = (asked, answered)  # by whether a response is judged
        self._sent = (shared | asked.names, shared | answered.names)
        self.is_default = not (given.template or given.conversation or given.messages)
        self._row_fields = self._used & ROW_FIELDS.keys()
        self.names_criterion = bool(self._used & _CRITERION_FIELDS)
        # An entry in PALACE's form means what it does there: no {document}, no document.
        is_palaces = given.template and not (spec.criteria or "field" in chosen)
        self._omitted = (
            {"document"} if is_palaces and given == Input(template=given.template) else set()
        )
        ours = [key for key, each in spec.options.items() if each.paraphrased and key not in chosen]
        self._replacements = [self._ways_to_replace(ours, sent) for sent in self._sent]
        self.paraphrased = tuple(map(bool, self._replacements))

    def _ways_to_replace(self, ours: Collection[str], sent: Collection[str]) -> list[str]:
        """Return the options that would replace our words in a prompt with these placeholders."""
        texts = [text for key, text in self._options.items() if key in sent]
        keys = ours if any(self._options[key] in text for key in ours for text in texts) else ()
        files = ["template_file=FILE (and response_template_file=FILE)"] * self.section.paraphrased
        return [*files, *(f"{key}=TEXT" for key in keys)]

    def _compile(self, text: str, key: str) -> Template:
        template = Template(text, self._known, f"input.{key}")
        self._used |= template.names
        return template

    def _argument(self, value: Any) -> _Filler:
        """Compile a template argument. Empty ones are left out, as if never given."""
        if isinstance(value, dict):
            fillers = {key: self._argument(item) for key, item in value.items()}
            return lambda values, case: {
                key: item for key, fill in fillers.items() if (item := fill(values, case)) != ""
            }
        if isinstance(value, list):
            items = [self._argument(item) for item in value]
            return lambda values, case: [fill(values, case) for fill in items]
        if value in LISTS:
            placeholder, listed = LISTS[value]
            self._used.add(placeholder)
            return lambda _, case: listed(case)
        if value in self._taxonomies:
            categories = category_texts(self._options[self._taxonomies[value]])
            return lambda *_: categories or ""
        template = self._compile(value or "", "template_arguments")
        if not template.names <= self._options.keys():
            return lambda values, _: template.fill(values)
        constant = _typed(template.fill(self._options))
        return lambda *_: constant

    def prompt(
        self, case: Case, layout: Layout, criterion: Criterion, default: DefaultPrompt, score: bool
    ) -> Prompt:
        given = self.section
        images = tuple([each for each in case.attachments if each.modality == "image"])
        if images and not given.images:
            raise InputError(f"{self._name} reads no images. Choose a vision model.")
        if ways := self._replacements[layout.is_response]:
            current_run().warn(
                f"{self._name} asks in evalhawk's own words, so its numbers may differ from the "
                f"maker's. To send the maker's or your own, give --judge-option {', '.join(ways)}."
            )
        if not self.is_default:
            self._check_coverage(case, layout)
        values = self._values(case, criterion)
        if layout.values:
            values.update(layout.values)
        template = self._templates[layout.is_response]
        text = default.write(case, self.field) if self.is_default else template.fill(values)
        turns: list[Mapping[str, Any]] = []
        if not given.raw:
            if given.system:
                turns.append({"role": "system", "content": self._system.fill(values)})
            turns += layout.turns
            for role, content in self._messages:
                turns.append({"role": role, "content": content.fill(values)})
            if template.text or self.is_default:
                turns.append({"role": "user", "content": text})
            if given.typed_parts:
                turns = [{**t, "content": [{"type": "text", "text": t["content"]}]} for t in turns]
        return Prompt(
            messages=tuple(turns),
            text=text if given.raw else None,
            images=images,
            max_tokens=given.max_tokens,
            logprobs=score and given.logprobs,
            template_arguments=self._arguments(values, case) if given.template_arguments else {},
        )

    def check_whole(self, case: Case) -> None:
        """Raise CallError if the entry has no place for the row's document."""
        if case.document and "document" in self._omitted - self._used:
            raise CallError(
                f"{self._name} has no place for the row's document, so the model would not see it. "
                "Add {document} to its template."
            )

    def text(self, case: Case) -> str | None:
        """Return the template filled with the row's fields as they are, or None without one."""
        template = self._templates[case.output is not None]
        if not template.text:
            return None
        if not template.names & ROW_FIELDS.keys():
            raise self._never_sends_input()
        self._warn_of_reference(template.names)
        return template.fill(self._values(case, case.criterion))

    def record(self, layout: Layout) -> Mapping[str, Any]:
        """Return a verdict's details of how the model was asked."""
        if self.paraphrased[layout.is_response]:
            return {**layout.details, "paraphrased": True}
        return layout.details

    def layout(self, case: Case) -> Layout:
        section = None if self.is_default else self.section
        return lay_out(case, self.field, section, self._sent, self._omitted)

    def _values(self, case: Case, criterion: Criterion) -> dict[str, str]:
        values = dict(self._options)
        for key in self._row_fields:
            values[key] = ROW_FIELDS[key](case)
        if self.names_criterion:
            values["criterion"], values["question"] = criterion.name, criterion.question
            values["classes"] = ", ".join(answer_type(criterion).choices)
        return values

    def _check_coverage(self, case: Case, layout: Layout) -> None:
        """Refuse a prompt in which the model would judge something other than the row."""
        given, sent = self.section, self._sent[layout.is_response]
        self._warn_of_reference(sent)
        has_response = layout.is_response or (self.field == "auto" and case.output is not None)
        if given.prompts_only and has_response:
            raise InputError(
                f"{self._name} has a template for prompts alone, and this row has a response. "
                "Give --judge-option response_template_file=FILE."
            )
        if given.conversation or not sent.isdisjoint(("conversation", "judged")):
            return
        if layout.is_response and not sent.isdisjoint(("output", "tool_calls")):
            return
        if sent.isdisjoint(("objective", "document", "contexts", "attachment")):
            raise self._never_sends_input()
        if has_response and not given.ignore_output:
            raise InputError(
                f"{self._name} never sends the rows' output, so its verdicts would be about the "
                "prompt alone. Add {output} or {conversation} to the template, or give "
                "--judge-option field=input if that is meant."
            )

    def _warn_of_reference(self, sent: frozenset[str]) -> None:
        if "expected" in sent:
            current_run().warn(f"{self._name} uses {{expected}}: the reference reaches the model.")

    def _never_sends_input(self) -> InputError:
        return InputError(
            f"{self._name}: the template never sends the input. "
            "Put {objective} in it, with single braces."
        )


def _check(section: Input | None, *, is_bare: bool) -> None:
    if section is None:
        return
    if is_bare and section == Input():
        raise ValueError("input: give a 'template', or leave 'input' out for the default prompt.")
    if section.response_template and not section.template:
        raise ValueError("input: 'response_template' needs a 'template' for rows with no output.")
    chat = section.conversation or section.messages or section.system or section.typed_parts
    if section.raw and (chat or section.template_arguments or not section.template):
        raise ValueError("input: 'raw' sends the 'template' alone, with no chat settings.")
    if section.max_tokens is not None and section.max_tokens < 1:
        raise ValueError("input.max_tokens: make it 1 or more.")
    if section.window is not None and (section.window < 64 or chat or section.raw):
        raise ValueError("input.window: make it 64 or more, and send the 'template' alone.")


def _typed(text: str) -> Any:
    """Convert booleans and numbers, since a chat template treats the text "false" as true."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return text
