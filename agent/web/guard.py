"""Keeps other web sites, and beyond loopback everyone without the token, from seeing the camera or moving it."""

import secrets
from http import HTTPStatus

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..messaging.endpoints import is_loopback

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, port: int) -> None:
        self._app, self._token, self._cookie = app, token, f"foveal-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._intercept(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        host, headers = request.headers.get("host", ""), request.headers
        name = host if host.endswith("]") else host.rsplit(":", 1)[0]
        # A site that points its own name at this computer still sends that name, and has no cookie under it.
        if self._token is None and not is_loopback(name):
            return _forbidden("This page answers only to 127.0.0.1 and localhost.")
        is_front_door = request.method == "GET" and request.scope["path"] == "/"
        is_foreign = headers.get("origin", f"http://{host}").partition("://")[2] != host
        if not is_front_door and (is_foreign or headers.get("sec-fetch-site", "none") not in ("same-origin", "none")):
            return _forbidden("Other sites may not use this page.")
        if request.method == "POST" and headers.get("content-type", "").partition(";")[0] != "application/json":
            return _forbidden("Commands are sent as application/json.")
        if self._token is None or self._is_token(request.cookies.get(self._cookie)):
            return None
        if not (is_front_door and self._is_token(request.query_params.get("token"))):
            return _forbidden("Open the address that Foveal printed at start-up, token and all.")
        response = RedirectResponse("/", HTTPStatus.SEE_OTHER)
        response.set_cookie(self._cookie, self._token, httponly=True, samesite="lax")
        return response

    def _is_token(self, text: str | None) -> bool:
        return secrets.compare_digest((text or "").encode(), (self._token or "").encode())


def _forbidden(reason: str) -> Response:
    return PlainTextResponse(reason, HTTPStatus.FORBIDDEN)
