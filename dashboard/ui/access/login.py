"""Puts `st.login`'s OIDC flow and cookie in front of every route. By itself it would leave downloads open."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any
from urllib.parse import quote, unquote, urlencode

import streamlit as st
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.user_info import AUTH_LOGIN_ENDPOINT, AUTH_LOGOUT_ENDPOINT, generate_login_redirect_url
from streamlit.web.server.server_util import AUTH_COOKIE_NAME
from streamlit.web.server.starlette.starlette_auth_routes import _get_cookie_value_from_request

from dashboard.ui.access.hosts import FOR_MACHINES, refusal
from dashboard.ui.access.settings import Login

Claims = Mapping[str, Any]

LOGIN_LASTS_SECONDS = 12 * 3600
"""Streamlit's cookie lasts 30 days: too long for someone who has left a group."""

_START, _CALLBACK = "/auth/start", "/oauth2callback"
_OPEN = FOR_MACHINES | {AUTH_LOGIN_ENDPOINT, AUTH_LOGOUT_ENDPOINT, _CALLBACK}
_DEEP_LINK_COOKIE = "queuelens_next"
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
"""


def streamlit_secrets(login: Login, origin: str) -> dict[str, Any]:
    auth = {
        "redirect_uri": origin + _CALLBACK,
        "cookie_secret": login.cookie_secret,
        "client_id": login.client_id,
        "client_secret": login.client_secret,
        "server_metadata_url": f"{login.issuer}/.well-known/openid-configuration",
        "client_kwargs": {"scope": login.scopes},
    }
    return {"auth": auth}


def signed_claims(connection: HTTPConnection) -> Claims:
    """What `st.user` would hold, which exists only inside a script. Empty unless the signature is good."""
    cookie = _get_cookie_value_from_request(Request({**connection.scope, "type": "http"}), AUTH_COOKIE_NAME)
    claims: Claims = json.loads(cookie) if cookie else {}
    return claims


def account_footer() -> None:
    with st.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center"):
        st.text(f"Signed in as {_name(st.user)}")
        st.button("Sign out", type="tertiary", on_click=st.logout)


@dataclass(frozen=True, slots=True)
class LoginGuard:
    app: ASGIApp
    login: Login
    origin: str
    read_claims: Callable[[HTTPConnection], Claims] = signed_claims

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_secure_cookies(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = message.get("headers", ())
                message["headers"] = [(k, v + b"; Secure" if k == b"set-cookie" else v) for k, v in headers]
            await send(message)

        app = self.app if scope["type"] == "lifespan" else self._choose(HTTPConnection(scope))
        await app(scope, receive, send_with_secure_cookies if self.origin.startswith("https:") else send)

    def _choose(self, connection: HTTPConnection) -> ASGIApp:
        path = connection.scope["path"] if connection.scope["type"] == "http" else None
        if path in _OPEN:
            return self.app
        if path == _START:
            return _start(connection.query_params.get("next", "/"))
        claims = self.read_claims(connection)
        if claims.get("origin") != self.origin or time.time() > claims.get("iat", 0) + LOGIN_LASTS_SECONDS:
            failed = path == "/" and _DEEP_LINK_COOKIE in connection.cookies
            text = "Signing in did not finish. If that happens again, see the log of queuelens." if failed else ""
            return self._ask(connection, 401, text or "Sign in to see this cluster's queues.", "Sign in")
        if not self.login.admits(claims):
            text = f"{_name(claims)} is in no allowed group, and has no verified e-mail address in an allowed domain."
            return self._ask(connection, 403, text, "Sign in as someone else")
        if path == "/" and _DEEP_LINK_COOKIE in connection.cookies:
            response = RedirectResponse(self.origin + _wanted(connection), 303)
            response.delete_cookie(_DEEP_LINK_COOKIE)
            return response
        return self.app

    def _ask(self, connection: HTTPConnection, status: int, text: str, label: str) -> ASGIApp:
        """A page and not a redirect, which would loop for ever where the provider agrees and the login still fails."""
        link = f"{self.origin}{_START}?{urlencode({'next': _wanted(connection)})}"
        page = _PAGE.format(text=escape(text), link=escape(link), label=label)
        return refusal(connection.scope, HTMLResponse(page, status, {"Cache-Control": "no-store"}))


def _start(deep_link: str) -> Response:
    """Streamlit comes back from the provider to `/`, so the deep link waits in a cookie."""
    response = RedirectResponse(generate_login_redirect_url("default"), 303)
    response.set_cookie(_DEEP_LINK_COOKIE, quote(deep_link, safe=""), max_age=600, httponly=True)
    return response


def _wanted(connection: HTTPConnection) -> str:
    """Starts with a slash, so that after our origin it can name no other site."""
    path, query = connection.scope["path"], connection.scope["query_string"].decode("latin-1")
    if path == "/" and _DEEP_LINK_COOKIE in connection.cookies:
        wanted = unquote(connection.cookies[_DEEP_LINK_COOKIE])
    else:
        wanted = quote(path) + (f"?{query}" if query else "")
    return wanted if wanted.startswith("/") else "/"


def _name(claims: Claims) -> str:
    return str(claims.get("email") or claims.get("preferred_username") or claims.get("sub"))
