"""Renders Markdown so that it hides nothing, runs nothing and fetches nothing."""

import re
from collections.abc import Iterable
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

_ANY_MARKUP = re.compile(r"[*`|]|~~|^\s*(?:[-+>]|#+|\d+[.)])\s", re.MULTILINE)
_CODE_OR_TABLE = re.compile(r"```|~~~|-\s*\|\s*:?-")
_NOT_LETTERS = re.compile(r"[\W_]+")
# Links stay as typed, so that an address is seen. Indented text is seldom meant as code.
_RULES = ["blockquote", "fence", "heading", "hr", "list", "table"]
_INLINE_RULES = ["backticks", "emphasis", "newline", "strikethrough"]
_DIRECTED = {"p", "ul", "ol", "blockquote", "h5"}


def markdown_html(text: str, *, only_for_blocks: bool = False) -> Markup | None:
    """Return None for text that is better shown as it was typed.

    With `only_for_blocks`, that is all text without a code block or a table.
    """
    if not (_CODE_OR_TABLE if only_for_blocks else _ANY_MARKUP).search(text):
        return None
    parser = _parser()
    tokens = parser.parse(text)
    # Markdown drops the cells beyond a table's header, and whatever is nested too deeply.
    if _NOT_LETTERS.sub("", _kept_text(tokens)) != _NOT_LETTERS.sub("", text):
        return None
    for token in tokens:
        token.attrs.pop("style", None)  # the pages' policy forbids it
        if token.type.startswith("heading"):
            token.tag = "h5"
        if token.type == "list_item_open" and token.info:
            token.attrSet("value", token.info)  # or the browser would renumber it
        if token.nesting == 1 and token.tag in _DIRECTED:
            token.attrSet("dir", "auto")
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def without_markup(text: str) -> str:
    """Return the words of a text as they read once it is rendered, for an excerpt."""
    if markdown_html(text) is None:
        return text
    blocks = (token.children or [token] for token in _parser().parse(text))
    lines = ("".join(" " if "break" in t.type else t.content for t in each) for each in blocks)
    return " ".join(filter(None, lines)) or text


def _kept_text(tokens: Iterable[Token]) -> str:
    return "".join(
        token.info + (_kept_text(token.children) if token.children else token.content)
        for token in tokens
    )


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("zero", {"breaks": True}).enable([*_RULES, *_INLINE_RULES])

    def fence(_: object, tokens: list[Token], at: int, *__: object) -> str:
        block = Markup('<pre dir="ltr" tabindex="0" data-language="{}"><code>{}</code></pre>')
        return str(block.format(tokens[at].info.strip(), tokens[at].content))

    parser.add_render_rule("fence", fence)
    parser.add_render_rule("table_open", lambda *_: '<div class="wide"><table dir="auto">')
    parser.add_render_rule("table_close", lambda *_: "</table></div>")
    return parser
