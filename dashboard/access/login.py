"""Stands before every route where login is on, and serves the steps of signing in and out."""

import json
import logging
from html import escape

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dashboard.access.door import CALLBACK, Door
from dashboard.access.errors import NotAdmitted, NotSignedIn, ProviderError
from dashboard.access.hosts import FOR_MACHINES, refusal
from dashboard.access.sessions import COOKIE, LASTS_SECONDS

log = logging.getLogger(__name__)

_START, _SIGN_OUT = "/auth/start", "/auth/logout"
"""`st.logout` leads to the second."""
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<title>Sign in · queuelens</title>
<body style="font: 16px/1.5 system-ui, sans-serif; max-width: 30rem; margin: 20vh auto; padding: 0 1rem">
<h1>queuelens</h1>
<p>{text}</p>
<a href="{link}" autofocus style="display: inline-block; padding: .5rem 1.25rem; border-radius: 8px;
  background: #2F5BD0; color: white; text-decoration: none">{label}</a>
<script>{script}</script>
"""
# The link that was opened waits in the browser's tab, because one to a what-if is too long for any header.
_KEEP_LINK = "sessionStorage.queuelensNext = location.href"
_FOLLOW_LINK = """const next = sessionStorage.queuelensNext || "/";
delete sessionStorage.queuelensNext;
location.replace(next)"""


class LoginGuard:
    def __init__(self, app: ASGIApp, door: Door) -> None:
        assert door.settings.login and door.provider and door.sessions
        self._app, self._door, self._provider, self._sessions = app, door, door.provider, door.sessions
        self._steps = {_START: self._start, CALLBACK: self._finish, _SIGN_OUT: self._sign_out}
        state = Middleware(SessionMiddleware, door.settings.login.cookie_secret, "queuelens_signing_in", max_age=600)
        self._flow = Starlette(routes=[Route(*step) for step in self._steps.items()], middleware=[state])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_secure_cookies(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = message.get("headers", ())
                message["headers"] = [(k, v + b"; Secure" if k == b"set-cookie" else v) for k, v in headers]
            await send(message)

        app = self._app if scope["type"] == "lifespan" else self._choose(HTTPConnection(scope))
        await app(scope, receive, send_with_secure_cookies if self._door.settings.origin.startswith("https:") else send)

    def _choose(self, connection: HTTPConnection) -> ASGIApp:
        """It answers with a page and not a redirect, which would loop where the provider agrees and login fails."""
        path = connection.scope["path"] if connection.scope["type"] == "http" else ""
        if path in FOR_MACHINES or path == "/api" or path.startswith("/api/"):  # these ask for tokens themselves
            return self._app
        if path in self._steps:
            return self._flow
        try:
            person = self._door.person(connection.cookies)
        except NotSignedIn:
            return refusal(connection.scope, _page(401, "Sign in to see this cluster's queues.", "Sign in", _KEEP_LINK))
        except NotAdmitted as error:
            return refusal(connection.scope, _page(403, str(error), "Sign out", _KEEP_LINK, _SIGN_OUT))
        if person and person.tenant and path.rstrip("/") == "/_stcore/metrics":
            return PlainTextResponse("Streamlit's own metrics are for operators.\n", 403)
        return self._app

    async def _start(self, request: Request) -> Response:
        try:
            return await self._provider.begin(request)
        except ProviderError as error:
            return _failed(error)

    async def _finish(self, request: Request) -> Response:
        if not {"code", "error"} & request.query_params.keys():  # the provider comes back here after signing out too
            return RedirectResponse("/", 303)
        try:
            cookie = self._sessions.begin(*await self._provider.finish(request))
        except ProviderError as error:
            return _failed(error)
        self._sessions.end(request.cookies)
        request.session.clear()
        response = _page(200, "You are signed in.", "Go on", _FOLLOW_LINK, "/")
        response.set_cookie(COOKIE, cookie, max_age=LASTS_SECONDS, httponly=True)
        return response

    async def _sign_out(self, request: Request) -> Response:
        """A script leads on to the provider, since the ID token in that address may be too long for a header."""
        id_token, url = self._sessions.end(request.cookies), None
        try:
            url = None if id_token is None else await self._provider.sign_out_url(id_token)
        except ProviderError as error:
            log.warning("%s", error)
        script = "location.replace({})".format(json.dumps(url).replace("<", r"\u003c")) if url else ""
        response = _page(200, "You are signed out.", "Sign in", script)
        response.delete_cookie(COOKIE)
        return response


def _failed(error: ProviderError) -> Response:
    log.warning("%s", error)
    return _page(401, "Signing in did not finish. If that happens again, see the log of queuelens.", "Sign in")


def _page(status: int, text: str, label: str, script: str = "", link: str = _START) -> Response:
    page = _PAGE.format(text=escape(text), link=link, label=label, script=script)
    return HTMLResponse(page, status, {"Cache-Control": "no-store"})
