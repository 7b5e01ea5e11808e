"""Puts numbers and users' text into the form in which pages show them."""

import re

from markupsafe import Markup, escape

from evalhawk_kernel import Estimate, MetricInfo
from evalhawk_sdk import inert
from evalhawk_sdk.internal.messages import numbers

from .._direction import RIGHT_TO_LEFT

_COMMAND = re.compile(r"`(evalhawk [^`]*)`")
_RUN = re.compile(f"[{RIGHT_TO_LEFT}](?:[{RIGHT_TO_LEFT} ]*[{RIGHT_TO_LEFT}])?")


def name(text: object) -> Markup:
    """Isolate a user's text, so that its direction cannot reorder the words around it."""
    return Markup("<bdi>{}</bdi>").format(inert(str(text)))


def quoted(text: object) -> Markup:
    return Markup("<q>{}</q>").format(name(text))


def prose(text: str) -> Markup:
    """Set a finished English sentence: isolate its right-to-left words, and mark its commands."""
    marked = _COMMAND.sub(r"<code>\1</code>", str(escape(inert(text))))
    return Markup(_RUN.sub(r"<bdi>\g<0></bdi>", marked))


def in_sentence(metric: MetricInfo) -> str:
    """Return the title in lower case, unless it starts with an acronym."""
    title = metric.title
    return title[0].lower() + title[1:] if title[1:2].islower() else title


def figure(value: float | None, metric: MetricInfo) -> str:
    shown = {"share": percent, "dollars": dollars, "seconds": seconds}.get(metric.unit)
    return shown(value) if shown else _typeset(numbers.number(value))


def bounds(estimate: Estimate, metric: MetricInfo) -> str:
    return numbers.bounds(estimate.worst, estimate.best, lambda end: figure(end, metric))


def change(value: float | None, metric: MetricInfo) -> str:
    """Show a difference, of shares in percentage points."""
    if value is not None and metric.unit == "share":
        return _typeset(numbers.signed(value * 100, 1))
    return _typeset(numbers.signed(value))


def unit(metric: MetricInfo) -> str:
    """Return what follows a change."""
    return {"share": " points", "number": ""}.get(metric.unit, f" {metric.unit}")


def percent(share: float | None) -> str:
    return _typeset(numbers.percent(share))


def score(value: float | None) -> str:
    return _typeset(numbers.score(value))


def throughput(value: float | None) -> str:
    return _typeset(numbers.throughput(value))


def seconds(value: float | None) -> str:
    return _typeset(numbers.seconds(value))


def dollars(value: float | None) -> str:
    return _typeset(numbers.dollars(value))


def _typeset(text: str) -> str:
    return "\N{EN DASH}" if text == numbers.UNDEFINED else text.replace("-", "\N{MINUS SIGN}")
