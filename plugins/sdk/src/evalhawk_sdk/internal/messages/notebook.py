"""Shows results in a notebook, as plain HTML that takes the notebook's own style."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import TypeAlias

from evalhawk_kernel import Estimate

from ..files.text import inert
from .numbers import bounds, count, interval, number

Grid: TypeAlias = Sequence[Sequence[object]]  # its first line is the header
Block: TypeAlias = str | Grid | None  # a paragraph, a table, or nothing

_MOST_LINES = 50


def as_html(blocks: Iterable[Block]) -> str:
    body = "".join(
        _element("p", block) if isinstance(block, str) else _table(block)
        for block in blocks
        if block
    )
    # These classes keep Jupyter from reading what stands between two dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def estimate_grid(estimates: Mapping[str, Estimate]) -> Grid:
    bounded = any(each.worst is not None for each in estimates.values())
    header = ["", "value", "95% interval", "n", *["over all rows"] * bounded, "note"]
    lines = [
        [
            *(name, number(e.value), interval(e.low, e.high), count(e.n)),
            *[bounds(e.worst, e.best)] * bounded,
            e.note,
        ]
        for name, e in estimates.items()
    ]
    return [header, *lines]


def _table(grid: Grid) -> str:
    header, *lines = grid
    if not lines:
        return ""
    head = "".join(_element("th", cell) for cell in header)
    rows = ("".join(_element("td", cell) for cell in line) for line in lines[:_MOST_LINES])
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    rest = len(lines) - _MOST_LINES
    more = _element("p", f"And {count(rest, 'more line')}.") if rest > 0 else ""
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{more}"


def _element(tag: str, content: object) -> str:
    return f'<{tag} style="text-align: left"><bdi>{escape(inert(str(content)))}</bdi></{tag}>'
