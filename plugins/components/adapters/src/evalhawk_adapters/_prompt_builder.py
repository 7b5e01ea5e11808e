"""Builds the prompt that an entry's `input` section describes."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from evalhawk_kernel import Case, Criterion, InputError, Prompt
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.prompting.template import Template
from evalhawk_sdk.internal.records.answers import answer_type

from ._default_prompt import DefaultPrompt
from ._schema import Input
from ._turns import fit_turns, transcript


def _passages(case: Case) -> tuple[str, ...]:
    return case.contexts or ((case.document,) if case.document else ())


_ROW_FIELDS: dict[str, Callable[[Case], str]] = {
    "objective": lambda case: case.input,
    "output": lambda case: case.output or "",
    "conversation": transcript,
    "document": lambda case: case.document or "",
    "contexts": lambda case: "\n\n".join(_passages(case)),
    "attachment": lambda case: "\n\n".join(a.text for a in case.attachments if a.text),
    "expected": lambda case: "" if case.reference is None else str(case.reference),
}
_CRITERION_FIELDS = frozenset({"criterion", "question", "classes"})
PLACEHOLDERS = frozenset({*_ROW_FIELDS, *_CRITERION_FIELDS})
_PASSAGE_LIST = "{documents}"
_NUMBER = re.compile(r"-?\d+(\.\d+)?")

_Filler = Callable[[Mapping[str, str], Case], Any]


class PromptBuilder:
    """An `input` section, compiled. Mistakes in it raise ValueError."""

    def __init__(self, section: Input | None, options: Mapping[str, str], name: str) -> None:
        self.section = given = section or Input()
        self._options, self._name = options, name
        self._known = set(PLACEHOLDERS)
        if taken := self._known & options.keys():
            raise ValueError(f"options: '{min(taken)}' is a built-in placeholder. Rename it.")
        self._known |= options.keys()
        _check(section)
        self._used: set[str] = set()
        self._system = self._compile(given.system, "system")
        self._messages = [(m.role, self._compile(m.content, "messages")) for m in given.messages]
        self._arguments = self._argument(given.template_arguments)
        shared = frozenset(self._used)
        asked = self._compile(given.template, "template")
        answered = self._compile(given.response_template or given.template, "response_template")
        self._templates = (asked, answered)  # by whether the row has an output
        self._sent = (shared | asked.names, shared | answered.names)
        self._getters = [(key, get) for key, get in _ROW_FIELDS.items() if key in self._used]
        self.is_default = not (given.template or given.conversation or given.messages)
        self.names_criterion = bool(self._used & _CRITERION_FIELDS)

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
        if value == _PASSAGE_LIST:
            return lambda _, case: [
                {"doc_id": str(number), "text": text} for number, text in enumerate(_passages(case))
            ]
        template = self._compile(value or "", "template_arguments")
        if not template.names <= self._options.keys():
            return lambda values, _: template.fill(values)
        constant = _typed(template.fill(self._options))
        return lambda *_: constant

    def prompt(
        self, case: Case, criterion: Criterion, default: DefaultPrompt, score: bool
    ) -> Prompt:
        given = self.section
        images = ()
        if case.attachments:
            images = tuple(a for a in case.attachments if a.modality == "image")
            if images and not given.images:
                raise InputError(f"{self._name} reads no images. Choose a vision model.")
        if given.prompts_only and case.output is not None:
            raise InputError(
                f"{self._name} has a template for prompts alone, and this row has a response. "
                "Give --judge-option response_template_file=FILE."
            )
        if given.paraphrased:
            current_run().warn(
                f"{self._name} asks in evalhawk's own words, around the maker's markers, so its "
                "numbers may differ from the maker's. To send the maker's prompt, give "
                "--judge-option template_file=FILE (and response_template_file=FILE)."
            )
        if not self.is_default:
            self._check_coverage(case)
        values = self._values(case, criterion)
        template = self._templates[case.output is not None]
        text = default.write(case) if self.is_default else template.fill(values)
        turns: list[Mapping[str, Any]] = []
        if not given.raw:
            if given.system:
                turns.append({"role": "system", "content": self._system.fill(values)})
            if given.conversation:
                turns += fit_turns(case, given.conversation)[0]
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

    def text(self, case: Case) -> str | None:
        """Return the filled template alone, or None when the entry has none."""
        template = self._templates[case.output is not None]
        if not template.text:
            return None
        if not template.names & _ROW_FIELDS.keys():
            raise self._never_sends_input()
        self._warn_of_reference(template.names)
        return template.fill(self._values(case, case.criterion))

    def changes(self, case: Case) -> Mapping[str, Any]:
        """Return what the model was not shown as it stood in the row."""
        if self.section.conversation:
            return fit_turns(case, self.section.conversation)[1]
        if self.is_default:
            return {}
        answered = case.output is not None
        sent = self._sent[answered]
        if "conversation" in sent:
            return {}
        shown = sent & ({"objective", "output"} if answered else {"objective"})
        dropped = len(case.messages) - len(shown)
        return {"dropped_turns": dropped} if dropped > 0 else {}

    def _values(self, case: Case, criterion: Criterion) -> dict[str, str]:
        values = dict(self._options)
        for key, get in self._getters:
            values[key] = get(case)
        if self.names_criterion:
            values["criterion"], values["question"] = criterion.name, criterion.question
            values["classes"] = ", ".join(answer_type(criterion).choices)
        return values

    def _check_coverage(self, case: Case) -> None:
        """Refuse or warn when the model would judge something other than the row."""
        sent = self._sent[case.output is not None]
        self._warn_of_reference(sent)
        if case.attachments and "attachment" not in sent and any(a.text for a in case.attachments):
            current_run().warn(f"{self._name} does not send text attachments: add {{attachment}}.")
        if self.section.conversation or "conversation" in sent:
            return
        if case.output is not None and "output" in sent:
            return
        if sent.isdisjoint(("objective", "document", "contexts", "attachment")):
            raise self._never_sends_input()
        if case.output is not None and not self.section.ignore_output:
            current_run().warn(
                f"{self._name} never sends the rows' output, so its verdicts are about the prompt "
                "alone. Add {output} or {conversation} to the template, or set "
                "input.ignore_output: true if that is meant."
            )

    def _warn_of_reference(self, sent: frozenset[str]) -> None:
        if "expected" in sent:
            current_run().warn(f"{self._name} uses {{expected}}: the reference reaches the model.")

    def _never_sends_input(self) -> InputError:
        return InputError(
            f"{self._name}: the template never sends the input. "
            "Put {objective} in it, with single braces."
        )


def _check(section: Input | None) -> None:
    if section is None:
        return
    if section == Input():
        raise ValueError("input: give a 'template', or leave 'input' out for the default prompt.")
    if section.response_template and not section.template:
        raise ValueError("input: 'response_template' needs a 'template' for rows with no output.")
    chat = section.conversation or section.messages or section.system or section.typed_parts
    if section.raw and (chat or section.template_arguments or not section.template):
        raise ValueError("input: 'raw' sends the 'template' alone, with no chat settings.")
    if section.max_tokens is not None and section.max_tokens < 1:
        raise ValueError("input.max_tokens: make it 1 or more.")


def _typed(text: str) -> Any:
    """Convert booleans and numbers, since a chat template treats the text "false" as true."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return text
