"""The one view of a case, for reports, comparisons and labelling."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeAlias

from attrs import define, field
from markupsafe import Markup

from evalhawk_kernel import Attachment, Case
from evalhawk_sdk import inert
from evalhawk_sdk.internal.records.parts import Part, case_parts

from .markdown import markdown_html
from .rendering import macros

ImageAddress: TypeAlias = Callable[[Attachment], str | None]  # None when it cannot be shown

_CODE_FIELDS = ("metadata", "tools", "expected_calls")
_RESPONSES = ("output", "other_output")
_SHORT = 1_200  # characters before the response that need no button to pass them


@define(kw_only=True)
class Passage:
    """A part of a case, as it is drawn."""

    title: str
    style: str
    text: str
    rendered: Markup | None
    cut: int  # characters left out
    images: list[str | None] = field(factory=list)


def case_html(
    case: Case, image_address: ImageAddress, *, hide_roles: Collection[str] = ()
) -> Markup:
    """Return a case as HTML, which needs the pages' stylesheet and `view_script()`."""
    parts = [part for part in case_parts(case) if part.role not in hide_roles]
    return passages_html(passages(parts, case, image_address, None))


def passages(
    parts: Sequence[Part], case: Case, image_address: ImageAddress, longest: int | None
) -> list[Passage]:
    """Draw the parts of a case, with each image in the turn that brought it."""
    drawn = [_passage(part, longest) for part in parts]
    turns = [(at, part) for at, part in enumerate(parts) if part.turn is not None]
    asked = next((at for at, part in turns if part.field == "input"), 0)
    for image in case.attachments:
        if image.modality == "image":
            own = [at for at, part in turns if part.turn == image.turn]
            drawn[own[0] if own else asked].images.append(image_address(image))
    return drawn


def passages_html(
    shared: Sequence[Passage], sides: Sequence[tuple[str, Sequence[Passage]]] = ()
) -> Markup:
    """`sides` are the named endings of a conversation, which are set side by side."""
    every = [*shared, *(each for _, ending in sides for each in ending)]
    responses = [at for at, each in enumerate(every) if each.style == "response"]
    # A conversation that ends on the user has no response, so its last reply stands in.
    replies = [at for at, each in enumerate(every) if each.style == "assistant"]
    before = every[: (responses[:1] or replies[-1:] or [0])[0]]
    is_far = sum(len(each.text) + 150 + 600 * len(each.images) for each in before) > _SHORT
    has_markdown = any(each.rendered for each in every)
    return macros("case.html").conversation(shared, sides, is_far, has_markdown)


def _passage(part: Part, longest: int | None) -> Passage:
    text = inert(part.text[:longest])
    if part.kind != "text":
        style = f"code {part.kind}{' failed' * part.title.startswith('Error')}"
    elif part.field in _CODE_FIELDS:
        style = "code material"
    elif part.field in _RESPONSES:
        style = "response"
    else:
        style = part.role if part.role in ("user", "assistant") else "material"
    is_code, is_reply = style.startswith("code"), part.role == "assistant"
    return Passage(
        title=part.title,
        style=style,
        text=text,
        rendered=None if is_code else markdown_html(text, only_for_blocks=not is_reply),
        cut=max(len(part.text) - longest, 0) if longest else 0,
    )
