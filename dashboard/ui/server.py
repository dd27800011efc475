"""The HTTP server: the pages, and the probes beside them."""

import tomllib
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import streamlit as st
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.routing import Route

from dashboard.service import Service
from dashboard.ui.shell import SHIPPED, run_shell


def serve(service: Service, host: str, port: int) -> None:
    """Blocks until the process is told to stop."""

    # A script as the entry would turn on automatic multipage mode, in which a deep link skips the shell.
    def entry() -> None:
        run_shell(service)

    @asynccontextmanager
    async def lifespan(_: st.App) -> AsyncIterator[None]:
        service.start()
        try:
            yield
        finally:
            service.stop()

    app = st.App(entry, routes=routes(service), lifespan=lifespan)
    app.run(config={**shipped_config(), "server.address": host, "server.port": port})


def routes(service: Service) -> list[Route]:
    async def healthz(_: Request) -> PlainTextResponse:
        return PlainTextResponse("ok\n")

    async def readyz(_: Request) -> PlainTextResponse:
        ready = service.state().report is not None
        return PlainTextResponse("ready\n") if ready else PlainTextResponse("no report yet\n", 503)

    async def overview(_: Request) -> RedirectResponse:
        """Streamlit serves its default page only at the root."""
        return RedirectResponse("./")

    return [Route("/healthz", healthz), Route("/readyz", readyz), Route("/overview", overview)]


def shipped_config() -> dict[str, Any]:
    """Streamlit looks for its settings only in the working folder, so ours are passed as dotted keys."""
    return dict(_dotted(tomllib.loads((SHIPPED / ".streamlit" / "config.toml").read_text(encoding="utf-8"))))


def _dotted(section: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
