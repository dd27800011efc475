from contextlib import ExitStack
from dataclasses import replace
from types import SimpleNamespace

import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from starlette.testclient import TestClient

from dashboard.access.door import Door
from dashboard.access.login import LoginGuard
from dashboard.access.settings import read_access
from dashboard.api.app import api_routes
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.service import Clusters
from dashboard.sources.demo import read_demo
from dashboard.sources.errors import SourceError
from dashboard.ui.routes import routes
from tests.support.api import started
from tests.support.oidc import SmallProvider
from tests.support.server import LOGIN


@pytest.fixture(scope="session")
def provider():
    with SmallProvider().serving() as provider:
        yield provider


@pytest.fixture(scope="session")
def service():
    return started(read_demo())


def _allowed(subject, namespaces):
    """Each group has the namespace of its name, and so has a service account. The review of `unlucky` fails."""
    if "unlucky" in subject.groups:
        raise SourceError("The API server answered 403: no reviews.")
    return frozenset(name for name in namespaces if {name, f"system:serviceaccounts:{name}"} & subject.groups)


async def _accept(socket):
    await socket.accept()
    await socket.close()


@pytest.fixture
def site(provider, service):
    """`site(TENANTS="true")` gives a client of the guard and the routes, with a stub in place of Streamlit."""

    def make(ceiling=WHOLE_CLUSTER, reviews=None, **settings):
        """`reviews` gives each of several clusters, by name, its own way to review a tenant."""
        reviewers = {name: SimpleNamespace(allowed=review) for name, review in (reviews or {"": _allowed}).items()}
        clusters = Clusters(dict.fromkeys(reviewers, service))
        changes = {f"QUEUELENS_{name}": value for name, value in ({"OIDC_ISSUER": provider.url} | settings).items()}
        access = replace(read_access("0.0.0.0", False, LOGIN | changes), ceiling=ceiling)
        door = Door(access, clusters, reviewers)
        stubs = [WebSocketRoute("/{path:path}", _accept), Route("/{path:path}", lambda _: PlainTextResponse("behind"))]
        served = [*routes(clusters, access), *api_routes(clusters, door.admit), *stubs]
        app = Starlette(routes=served, middleware=[Middleware(LoginGuard, door)])
        client = stack.enter_context(TestClient(app, base_url=access.origin, follow_redirects=False))
        client.door = door
        return client

    with ExitStack() as stack:
        yield make
