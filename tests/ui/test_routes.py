from dataclasses import replace

import pytest
from starlette.routing import Router

from dashboard.access.settings import read_access
from dashboard.service import Clusters, Service
from dashboard.sources.demo import read_demo
from dashboard.ui.routes import routes
from tests.support.asgi import through
from tests.support.server import LOGIN


@pytest.mark.parametrize(
    ("token", "sent", "status"),
    [
        ("scrape", "Bearer scrape", 200),
        ("scrape", "bearer scrape", 200),
        ("scrape", "", 401),
        ("scrape", "Bearer scrap", 401),
        ("scrape", "Bearer scrapé", 401),
        ("scrape", "Basic scrape", 401),
        ("", "", 401),
        ("", "Bearer ", 401),
    ],
)
def test_with_login_metrics_need_the_token_and_are_shut_where_none_is_set(token, sent, status):
    access = replace(read_access("0.0.0.0", False, LOGIN), metrics_token=token)
    answer = through(
        lambda _: Router(routes(Clusters({"": Service(read_demo())}), access)), "/metrics", authorization=sent
    )
    assert (answer.status, "queuelens_data_stale 1.0" in answer.text) == (status, status == 200)
