"""The HTTP server: the pages and routes, behind their guards."""

import gc
import os
import signal
import socket
import threading
import time
import tomllib
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from types import FrameType
from typing import Any

import streamlit as st
from starlette.formparsers import MultiPartParser
from starlette.middleware import Middleware
from streamlit.web.server.starlette import starlette_server

from dashboard.access.door import Door
from dashboard.access.hosts import HostGuard
from dashboard.access.login import LoginGuard
from dashboard.api.app import api_routes
from dashboard.service import Clusters
from dashboard.service.uploads import budget
from dashboard.ui.account import account_footer
from dashboard.ui.dump_store import close_forgotten
from dashboard.ui.preload import preload
from dashboard.ui.routes import routes
from dashboard.ui.sessions import release_the_departed, release_the_excess, unread_bytes
from dashboard.ui.shell import SHIPPED, run_shell
from dashboard.ui.upload_guard import UploadGuard

_GRACE_SECONDS, _TIDY_SECONDS = 3, 2


def serve(clusters: Clusters, host: str, port: int, door: Door) -> None:
    """Blocks until the process is told to stop."""
    access = door.settings
    guards = [Middleware(HostGuard, access.origin)]
    if access.login:
        guards.append(Middleware(LoginGuard, door))

    # A script as the entry would turn on automatic multipage mode, in which a deep link skips the shell.
    def entry() -> None:
        run_shell(clusters, door)
        account_footer()

    @asynccontextmanager
    async def lifespan(_: st.App) -> AsyncIterator[None]:
        _bound_the_shutdown()
        preload()
        # Commands run with the collector off. A server needs it, but not for what it has loaded so far.
        gc.freeze()
        gc.enable()
        budget().unread_bytes = unread_bytes
        threading.Thread(target=_tidy, name="tidying", daemon=True).start()
        clusters.start()
        try:
            yield
        finally:
            clusters.stop()

    # Never spool an upload to a disk, which may be read-only. Streamlit keeps it in memory anyway.
    MultiPartParser.spool_max_size = 0
    send_without_delay()
    config = {
        **shipped_config(),
        "server.address": host,
        "server.port": port,
        # An Origin that HostGuard lets in, and Streamlit did not know, would make it look its own address up.
        "server.corsAllowedOrigins": [access.origin] if access.origin else [],
    }
    st.App(
        entry,
        routes=[*routes(clusters, access), *api_routes(clusters, door.admit)],
        middleware=[*guards, Middleware(UploadGuard)],
        lifespan=lifespan,
    ).run(config=config)


def send_without_delay() -> None:
    """Turns off Nagle's algorithm, which holds a reply's body for 40 ms after its headers.

    asyncio does so only for a socket that names TCP as its protocol, and Streamlit's does not.
    """
    bind = starlette_server._bind_socket

    def bind_without_delay(address: str, port: int, backlog: int) -> socket.socket:
        listener = bind(address, port, backlog)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # each connection inherits it
        return listener

    starlette_server._bind_socket = bind_without_delay


def _tidy() -> None:
    while True:
        time.sleep(_TIDY_SECONDS)
        release_the_departed()
        release_the_excess()
        close_forgotten()


def _bound_the_shutdown() -> None:
    """At SIGTERM uvicorn waits for every open request, however slow, and Streamlit gives it no time limit."""
    begin_shutdown = signal.getsignal(signal.SIGTERM)
    assert callable(begin_shutdown)

    def terminate(number: int, frame: FrameType | None) -> None:
        threading.Timer(_GRACE_SECONDS, os._exit, [0]).start()
        begin_shutdown(number, frame)

    signal.signal(signal.SIGTERM, terminate)


def shipped_config() -> dict[str, Any]:
    """Streamlit looks for its settings only in the working folder, so ours are passed as dotted keys."""
    return dict(_dotted(tomllib.loads((SHIPPED / ".streamlit" / "config.toml").read_text(encoding="utf-8"))))


def _dotted(section: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
