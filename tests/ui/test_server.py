"""The real server, without a browser."""

import socket
import subprocess

import pytest
from prometheus_client.parser import text_string_to_metric_families
from streamlit.web.server.starlette import starlette_server

from dashboard.ui.server import send_without_delay
from tests.support.browser import free_port
from tests.support.programs import program
from tests.support.server import AUDITED, contacts, running

DEMO = (*AUDITED, "serve", "--demo")


@pytest.fixture(scope="module")
def local():
    with running(DEMO, free_port()) as server:
        yield server


def test_metrics_need_no_viewer_and_pass_promtool(local):
    metrics = local.request("/metrics").data
    families = {family.name: family.samples for family in text_string_to_metric_families(metrics.decode())}
    assert sum(sample.value for sample in families["queuelens_pending_jobs"]) == 18
    check = [program("promtool", "Debian's prometheus"), "check", "metrics"]
    checked = subprocess.run(check, input=metrics, capture_output=True)
    assert (checked.returncode, checked.stderr) == (0, b"")


@pytest.mark.parametrize("path", ["/", "/metrics", "/_stcore/health", "/favicon.png"])
def test_the_host_guard_stands_before_our_routes_and_streamlits(local, path):
    assert local.request(path).status == 200
    assert local.request(path, headers={"Host": "other.example"}).status == 403


def test_behind_a_proxy_pages_need_no_login_and_a_metrics_token_still_counts():
    settings = {"QUEUELENS_URL": "https://queues.example.com", "QUEUELENS_METRICS_TOKEN": "scrape"}
    with running([*DEMO, "--behind-auth-proxy"], free_port(), env=settings) as server:
        assert server.request("/jobs", headers={"Host": "queues.example.com"}).status == 200
        assert server.request("/metrics").status == 401
        assert server.request("/metrics", headers={"Authorization": "Bearer scrape"}).status == 200
        assert contacts(server.terminate()) == set()


def test_sigterm_does_not_wait_for_a_client_that_has_stopped_reading():
    with running(DEMO, free_port()) as server, socket.socket() as client:
        script = server.request("/").data.decode().partition('src="./static/js/')[2].partition('"')[0]
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        client.connect(("127.0.0.1", server.port))
        client.sendall(f"GET /static/js/{script} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() * 200)
        assert client.recv(12) == b"HTTP/1.1 200"
        server.terminate()


def test_a_connection_to_streamlits_socket_sends_at_once(monkeypatch):
    monkeypatch.setattr(starlette_server, "_bind_socket", starlette_server._bind_socket)  # so that it is put back
    send_without_delay()
    listener, _ = starlette_server._bind_server_socket("127.0.0.1", "127.0.0.1", 0, 1)
    listener.settimeout(10)
    with listener, socket.create_connection(listener.getsockname()), listener.accept()[0] as connection:
        assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
