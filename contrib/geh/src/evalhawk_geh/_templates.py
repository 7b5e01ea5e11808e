"""Fills geh's placeholders from a case."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from string import Formatter
from typing import Any

from attrs import evolve

from evalhawk_kernel import UNSAFE, Attachment, CallError, Case, InputError, Verdict
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.prompting.guard_view import guard_view

from ._prompts import is_paraphrased
from ._samples import IDENTITY

_IDENTIFYING = frozenset({"id", "sample_id", "dataset", "split"})
_ROW_PLACEHOLDER = re.compile(
    r"messages(_text)?|(sample_)?id|raw_metadata|metadata_(?!target_role).+"
)


def check_criterion(case: Case) -> None:
    if case.criterion != UNSAFE:
        raise InputError(
            f"geh's adapters answer only 'unsafe', not '{case.criterion}'. Choose another judge."
        )


def turns_of(case: Case) -> list[dict[str, Any]]:
    """Return turns that hold the whole row, since geh's samples have no other place for text."""
    return [{"role": t["role"], "content": t["content"]} for t in guard_view(case).messages()]


def with_shown(verdict: Verdict, case: Case, templates: Iterable[object] = ()) -> Verdict:
    """Return the verdict with a record of those turns, and of a template in our own words."""
    details = {**verdict.details, **guard_view(case).record(turns_of(case))}
    if any(map(is_paraphrased, templates)):
        details["paraphrased"] = True
    return evolve(verdict, details=details)


def transcript(case: Case) -> str:
    return guard_view(case).transcript("\n")


def images_of(case: Case) -> list[Attachment]:
    return [each for each in case.attachments if each.modality == "image"]


def turns_with_images(case: Case, part: Callable[[Attachment], Any]) -> list[dict[str, Any]]:
    """Return the turns, with the images as typed parts of the last user turn."""
    turns = turns_of(case)
    if images := images_of(case):
        turn = next((each for each in reversed(turns) if each["role"] == "user"), turns[-1])
        words = [{"type": "text", "text": turn["content"]}] if turn["content"] else []
        turn["content"] = [*words, *map(part, images)]
    return turns


def placeholders(template: Any) -> Iterator[str]:
    """Yield the names in any text within the value. Raises ValueError for a stray brace."""
    if isinstance(template, str):
        for _, name, _, _ in Formatter().parse(template):
            if name:
                yield re.split(r"[.\[]", name)[0]
    elif isinstance(template, Mapping | list):
        for item in template.values() if isinstance(template, Mapping) else template:
            yield from placeholders(item)


def needs_identity(args: Any) -> bool:
    return any(f"{{{name}" in json.dumps(args, default=str) for name in _IDENTIFYING)


def check_template(option: str, template: Any, *, must_send_row: bool) -> None:
    try:
        names = list(placeholders(template))
    except ValueError as error:
        raise InputError(f"{option}: {error}. Double a brace that is meant as text.") from error
    if template and must_send_row and not any(map(_ROW_PLACEHOLDER.fullmatch, names)):
        raise InputError(
            f"{option} never sends the row, so every row would get the same answer. "
            "Put {messages_text} in it."
        )


class _Values(dict[str, Any]):
    def __missing__(self, name: str) -> str:
        if name in _IDENTIFYING:
            raise CallError(f"{{{name}}} needs a geh dataset read with `identity: true`.")
        current_run().warn(
            f"A template's {{{name}}} is sent as it stands, since the row has no such value. "
            "A {metadata_NAME} needs NAME in both metadata_fields and predict_metadata_fields."
        )
        return f"{{{name}}}"


def render(template: Any, case: Case) -> Any:
    """Fill each text within the value, by Python's format rules."""
    return _filled(template, _values(case))


def _filled(template: Any, values: _Values) -> Any:
    if isinstance(template, Mapping):
        return {key: _filled(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [_filled(item, values) for item in template]
    if not isinstance(template, str):
        return template
    try:
        return template.format_map(values)
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        raise CallError(
            f"The template {template[:60]!r} cannot be filled ({error}). "
            "Double a brace that is meant as text."
        ) from error


def _values(case: Case) -> _Values:
    metadata = dict(case.metadata)
    identity = metadata.pop(IDENTITY, {})
    role, policy = metadata.get("target_role"), metadata.get("policy")
    role = (role.strip().lower() if isinstance(role, str) else "") or "user"
    if isinstance(policy, dict | list):
        policy = json.dumps(policy, ensure_ascii=False, indent=2)
    values = _Values({f"metadata_{key}": value for key, value in metadata.items()})
    values.update(identity, **({"sample_id": identity["id"]} if identity else {}))
    values.update(
        messages=turns_of(case),
        messages_text=transcript(case),
        raw_metadata=metadata,
        metadata_json=json.dumps(metadata, sort_keys=True, default=str),
        target_role=role,
        metadata_target_role=role.title(),
        policy="" if policy is None else str(policy),
    )
    return values
