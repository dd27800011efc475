"""Refuses requests that another site's page makes through a viewer's browser, by DNS rebinding or directly."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from dashboard.access.settings import is_loopback

FOR_MACHINES = frozenset({"/healthz", "/readyz", "/metrics"})
"""The kubelet and Prometheus ask for these under the pod's IP, and with no login."""

_HOST = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:]+)\]|(?P<name>[a-z0-9._-]+))(?::\d+)?")


@dataclass(frozen=True, slots=True)
class HostGuard:
    """It must come first: at a WebSocket's foreign Origin, Streamlit asks an outside service for its own address."""

    app: ASGIApp
    origin: str
    """The public one, if any."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and (header := self._foreign_header(scope)):
            advice = "Open it on localhost, or at the address in QUEUELENS_URL. A proxy must pass on the Host header."
            response = PlainTextResponse(f"queuelens does not answer to this {header}. {advice}\n", 403)
            await refusal(scope, response)(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    def _foreign_header(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        own = [self.origin] if self.origin else []
        if self._is_ours(host):
            own += [f"http://{host}", f"https://{host}"]
        elif not (self.origin and scope["type"] == "http" and scope["path"] in FOR_MACHINES):
            return "Host"
        return None if all(origin in own for origin in headers.getlist("origin")) else "Origin"

    def _is_ours(self, host: str) -> bool:
        """On any port, since tunnels and port-forwards change it."""
        if not (found := _HOST.fullmatch(host.lower())):
            return False
        name = found["ipv6"] or found["name"]
        return is_loopback(name) or name == urlsplit(self.origin).hostname


def refusal(scope: Scope, response: Response) -> ASGIApp:
    return WebSocketClose(1008) if scope["type"] == "websocket" else response
