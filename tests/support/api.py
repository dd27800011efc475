"""The API in this process, over any Snapshot and for any Scope."""

import socket
import threading
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.testclient import TestClient

from dashboard.api.app import Caller, api_routes
from dashboard.api.limits import Limits
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.service import Clusters, Service
from tests.support.cluster_server import eventually

UNLIMITED = Limits(requests_a_minute=10**9, cpu_seconds_a_minute=10**9)


def started(snapshot, **options):
    """A Service that has its Report. `options` may give it a `history`."""
    service = Service(snapshot, **options)
    service.start()
    eventually(lambda: service.state().report, "the Report")
    return service


def api_app(services, scope=WHOLE_CLUSTER, limits=UNLIMITED):
    """`services` is one Service, or several by name. The header `Caller` says whose limits count."""

    async def admit(request):
        return Caller(request.headers.get("caller", ""), lambda cluster, patience: scope)

    clusters = Clusters(services if isinstance(services, dict) else {"": services})
    return Starlette(routes=api_routes(clusters, admit, limits))


@contextmanager
def api_client(services, scope=WHOLE_CLUSTER, limits=UNLIMITED):
    """Yields an httpx2 client whose paths are relative to /api/v1/. `dashboard.api.commands.QUESTIONS` lists them."""
    with TestClient(api_app(services, scope, limits), base_url="http://localhost/api/v1/") as client:
        yield client


@contextmanager
def listening(app):
    """Yields the address at which this process serves the app."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as port:
        thread = threading.Thread(target=server.run, args=([port],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{port.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
