"""Turns handlers' results and errors into pages and JSON."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import cattrs
import jinja2
from markupsafe import Markup
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from evalhawk_kernel import EvalhawkError, InputError
from evalhawk_sdk import inert
from evalhawk_sdk.internal.messages.numbers import count

from ._advice import for_page

_T = TypeVar("_T")
_LARGEST_BODY = 2**21
_UNEXPECTED = (
    "The app could not do that, through a fault of its own. Reload the page and try again. "
    "If it happens again, report the details, which are in the terminal that runs the app."
)


class ConflictError(InputError):
    """What the page was showing is no longer so."""


def _readable(value: Any) -> Any:
    return inert(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("evalhawk_web"),
    autoescape=True,
    finalize=_readable,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["counted"] = count
_converter = cattrs.Converter(forbid_extra_keys=True)


def _text(value: Any, _: type) -> str:
    if not isinstance(value, str):
        raise TypeError("expected text")
    return value


_converter.register_structure_hook(str, _text)


def page(template: str, status: int = 200, **values: Any) -> Response:
    return HTMLResponse(_templates.get_template(f"{template}.html").render(values), status)


def as_json(value: Any, status: int = 200) -> Response:
    # As ASCII, since users' text may hold half a surrogate pair.
    return Response(json.dumps(value, allow_nan=False), status, media_type="application/json")


def action(path: str, form: type[_T], handler: Callable[..., Any]) -> Route:
    """Route a JSON POST to `handler(form, **path_parameters)`, off the event loop."""

    async def endpoint(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > _LARGEST_BODY:
                raise HTTPException(413, "That is over 2 MB of text. Shorten it.")
        try:
            if not isinstance(fields := json.loads(body), dict):
                raise TypeError("expected an object")
            given = _converter.structure(fields, form)
        except (ValueError, TypeError, RecursionError, cattrs.BaseValidationError) as error:
            raise InputError("The request is malformed. Reload the page.") from error
        return as_json(await run_in_threadpool(handler, given, **request.path_params))

    return Route(path, endpoint, methods=["POST"])


def explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, EvalhawkError):
        status, message = 409 if isinstance(error, ConflictError) else 400, str(error)
    else:
        status, message = 500, _UNEXPECTED
    message = for_page(message)
    if request.url.path.startswith("/api/"):
        return as_json({"error": message}, status)
    return page("error", status, message=message)
