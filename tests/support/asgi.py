"""Sends one request through middleware that has a stub behind it: no Streamlit, and no socket."""

import asyncio
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse


@dataclass(frozen=True)
class Answer:
    reached: bool
    """The request got past the middleware."""
    status: int | None
    """Or the code with which a WebSocket was closed."""
    headers: Headers
    text: str


def through(guard, target="/", kind="http", **headers):
    """`guard` takes the app that it wraps."""
    reached, sent = [], []

    async def stub(scope, receive, send):
        reached.append(scope)
        if kind == "http":
            await PlainTextResponse("behind", headers={"Set-Cookie": "behind=1"})(scope, receive, send)

    async def send(message):
        sent.append(message)

    path, _, query = target.partition("?")
    raw = [(name.encode(), value.encode("latin-1")) for name, value in headers.items()]
    scope = {"type": kind, "method": "GET", "path": path, "query_string": query.encode(), "headers": raw}
    asyncio.run(guard(stub)(scope, None, send))
    first = sent[0] if sent else {}
    text = b"".join(message.get("body", b"") for message in sent).decode()
    return Answer(bool(reached), first.get("status") or first.get("code"), Headers(raw=first.get("headers", [])), text)
