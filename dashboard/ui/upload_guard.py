"""Refuses a file that the uploads' budget has no room for, before any of it is read."""

from dataclasses import dataclass

import anyio
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from dashboard.service.uploads import NoRoom, budget
from dashboard.ui.dump_store import make_room

_ROUTE = "/_stcore/upload_file/"
_COPIES = 2
"""Streamlit copies a file once as it stores it."""
_MOST_SECONDS = 600
"""A transfer that stalls must not keep its room for ever."""


@dataclass(frozen=True, slots=True)
class UploadGuard:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "PUT" or _ROUTE not in scope["path"]:
            await self.app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        length = headers.get("content-length", "")
        if not length.isdecimal() or "transfer-encoding" in headers:
            await PlainTextResponse("An upload has to state its length.\n", 411)(scope, receive, send)
            return
        size = _COPIES * int(length)
        try:
            await anyio.to_thread.run_sync(make_room, size)
            with budget().holding(size), anyio.move_on_after(_MOST_SECONDS):
                await self.app(scope, receive, send)
        except NoRoom as refusal:
            await PlainTextResponse(f"{refusal}\n", 413)(scope, receive, send)
