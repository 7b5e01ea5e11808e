"""Fills a template to make one page that loads nothing and runs only its own script."""

import json
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from evalhawk_sdk import inert, redact
from evalhawk_sdk.internal.messages import numbers

from . import geometry, wording
from .served import Served, without_flags

_FILE_POLICY = "img-src data:; form-action 'none'"
_SERVED_POLICY = "img-src 'self' data:; form-action 'self'; connect-src 'self'"
_FILTERS = (
    wording.change,
    numbers.answer,
    numbers.count,
    numbers.count_of,
    wording.dollars,
    wording.bounds,
    wording.figure,
    wording.in_sentence,
    wording.name,
    wording.percent,
    wording.prose,
    wording.quoted,
    wording.score,
    wording.seconds,
    wording.throughput,
    wording.unit,
)


def stylesheet() -> str:
    """Return the pages' CSS, which follows the reader's light or dark setting."""
    return _asset("style.css") + _asset("case.css") + _asset("heat.css")


def view_script() -> str:
    """Return the script behind the buttons of a case's view."""
    return _asset("case.js")


@cache
def macros(template: str) -> Any:
    return _environment().get_template(template).module


def render(template: str, served: Served | None, **context: Any) -> str:
    style, script = stylesheet(), view_script() + _asset("views.js") + _asset("rows.js")
    policy = (
        f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
        f"base-uri 'none'; {_SERVED_POLICY if served else _FILE_POLICY}"
    )
    page = _environment(served is not None).get_template(template)
    return page.render(
        served=served, policy=policy, style=Markup(style), script=Markup(script), **context
    )


@cache
def _asset(name: str) -> str:
    return (files("evalhawk_reports._pages") / "templates" / name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"


@cache
def _environment(is_served: bool = False) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update({each.__name__: each for each in _FILTERS})
    environment.filters.update(embedded=_embedded, indented=_indented)
    environment.filters["advice"] = without_flags if is_served else str
    environment.globals.update(geometry=geometry)  # pyright: ignore[reportArgumentType, reportCallIssue]
    return environment


def _shown(value: Any) -> Any:
    return inert(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _embedded(value: Any) -> Markup:
    """Without `<`, no text can end the script element or open a comment in it."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return Markup(text.replace("<", "\\u003c"))


def _indented(value: Any) -> Markup:
    return wording.prose(redact(json.dumps(value, ensure_ascii=False, indent=2, default=str)))
