"""Lets in only the browser that was given the link, and only from the app's own pages."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",  # or the labelling page could read a run's name from it
    "x-content-type-options": "nosniff",
}
_READS = ("GET", "HEAD")


class AccessCheck:
    def __init__(self, app: ASGIApp, port: int, token: str, single_use: str) -> None:
        self._app, self._token = app, token
        self._single_use: str | None = single_use
        suffix = "" if port == 80 else f":{port}"
        self._hosts = (f"127.0.0.1{suffix}", f"localhost{suffix}")
        self._cookie = f"evalhawk-{port}"  # cookies ignore ports, and two apps may be open
        self._session = secrets.token_urlsafe(32)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        handler = self._intercept(Request(scope)) or self._app
        await handler(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        if host not in self._hosts:
            return PlainTextResponse(f"This app answers only at {self._hosts[0]}.", 421)
        own = f"http://{host}"
        is_read = request.method in _READS
        if request.headers.get("origin", own if is_read else None) != own:
            return _foreign()
        if is_read and self._redeem(request.query_params.get("token", "")):
            response = RedirectResponse("/", 303)
            response.set_cookie(self._cookie, self._session, httponly=True, samesite="strict")
            return response
        # Another port of this computer is the same site, so its pages do send the cookie.
        if request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return _foreign()
        if not _same(request.cookies.get(self._cookie, ""), self._session):
            return PlainTextResponse(
                "Open the link that `evalhawk ui` printed. It changes at each launch.", 401
            )
        return None

    def _redeem(self, token: str) -> bool:
        if self._single_use and _same(token, self._single_use):
            self._single_use = None
            return True
        return _same(token, self._token)


def _foreign() -> Response:
    return PlainTextResponse(
        "This request came from another site. Paste the app's link into the address bar.", 403
    )


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
