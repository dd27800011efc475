from functools import partial

import pytest

from dashboard.access.hosts import HostGuard
from tests.support.asgi import through

LOCAL = partial(HostGuard, origin="")
PUBLIC = partial(HostGuard, origin="https://queues.example.com")
PATHS = ["/", "/jobs", "/media/a.gz", "/_stcore/upload_file/a/b", "/healthz", "/readyz", "/metrics"]


@pytest.mark.parametrize("kind", ["http", "websocket"])
@pytest.mark.parametrize("host", ["127.0.0.1:8501", "localhost:9000", "LOCALHOST", "[::1]:8501"])
def test_loopback_is_let_in_on_any_port(host, kind):
    assert through(LOCAL, kind=kind, host=host).reached
    assert through(LOCAL, kind=kind, host=host, origin=f"http://{host}").reached


@pytest.mark.parametrize("path", PATHS)
def test_on_loopback_every_route_refuses_a_foreign_host_or_origin(path):
    by_host = through(LOCAL, path, host="other.example:8501")
    by_origin = through(LOCAL, path, host="localhost:8501", origin="https://other.example")
    assert (by_host.reached, by_host.status, by_origin.reached, by_origin.status) == (False, 403, False, 403)
    assert "this Host" in by_host.text
    assert "this Origin" in by_origin.text


@pytest.mark.parametrize("guard", [LOCAL, PUBLIC])
@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"host": "other.example", "origin": "http://other.example"},
        {"host": "localhost.other.example"},
        {"host": "127.0.0.1.other.example"},
        {"host": "other.example@localhost"},
        {"host": "localhost/x"},
        {"host": "[::1"},
        {"host": "localhost:8501", "origin": "http://localhost:3000"},
        {"host": "localhost:8501", "origin": "null"},
        {"host": "localhost:8501", "origin": ""},
        {"host": "queues.example.com", "origin": "https://queues.example.com.other.example"},
    ],
    ids=str,
)
def test_a_foreign_websocket_is_closed(guard, headers):
    answer = through(guard, "/_stcore/stream", "websocket", **headers)
    assert (answer.reached, answer.status) == (False, 1008)


@pytest.mark.parametrize("host", ["queues.example.com", "queues.example.com:443", "127.0.0.1:8501"])
def test_the_public_origin_is_let_in_also_through_a_sidecar(host):
    assert through(PUBLIC, kind="websocket", host=host, origin="https://queues.example.com").reached
    assert not through(LOCAL, kind="websocket", host=host, origin="https://queues.example.com").reached


def test_under_the_pods_address_only_probes_and_metrics_answer():
    reached = [path for path in PATHS if through(PUBLIC, path, host="192.0.2.7:8501").reached]
    assert reached == ["/healthz", "/readyz", "/metrics"]
    assert not through(PUBLIC, "/healthz", "websocket", host="192.0.2.7:8501").reached
    assert not through(PUBLIC, "/metrics", host="other.example", origin="http://other.example").reached
