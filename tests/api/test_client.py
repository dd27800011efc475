"""`--server`, against the API on a loopback port."""

import json

import pytest
from starlette.responses import HTMLResponse, RedirectResponse

from tests.support.api import api_app, listening
from tests.support.browser import free_port
from tests.support.cli import run, saved
from tests.support.kueue import cluster_queue

TOKEN = {"QUEUELENS_TOKEN": "the-token"}


@pytest.fixture(scope="module")
def server(demo_service, incident_service):
    with listening(api_app({"demo": demo_service, "demo-incident": incident_service})) as url:
        yield url


def assert_same(server, source, *args):
    here, there = (
        run(*args, *where, status=None) for where in ([f"--{source}"], ["--server", server, "--context", source])
    )
    assert (there.exit_code, there.stdout, there.stderr) == (here.exit_code, here.stdout, here.stderr)
    return there


@pytest.mark.parametrize("output", ["text", "json"])
@pytest.mark.parametrize(
    ("source", "command", "status"),
    [
        ("demo", "why --fail-on stuck", 1),
        ("demo", "why nobody", 2),
        ("demo", "why --as-tenant llm", 0),
        ("demo", "jobs --state running --state pending -n llm", 0),
        ("demo", "queues llm", 0),
        ("demo", "quota", 0),
        ("demo", "numa --fit gpu=1 --burstable", 0),
        ("demo", "check --fail-on pending", 1),
        ("demo", "headroom search gpu=1", 0),
        ("demo-incident", "why --fixes", 0),
        ("demo-incident", "why --at 30s", 0),
        ("demo-incident", "changes", 0),
        ("demo-incident", "usage", 0),
    ],
)
def test_the_output_and_status_are_those_of_the_source_itself(server, source, command, status, output):
    assert assert_same(server, source, *command.split(), "-o", output).exit_code == status


@pytest.mark.parametrize("output", ["text", "json", "markdown"])
def test_so_are_a_what_ifs(server, tmp_path, output):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}, "data": {"a": "aHVudGVyMg=="}}
    new = saved(tmp_path, cluster_queue("llm", 1), secret)
    old = saved(tmp_path, cluster_queue("llm", 2), cluster_queue("search", 2), name="old.json")
    result = assert_same(server, "demo", "whatif", "-f", new, "--base", old, "--fail-on", "stuck", "-o", output)
    assert result.exit_code == 1
    assert "Secret" in result.stdout


def recording(response):
    requests = []

    async def app(scope, receive, send):
        requests.append((dict(scope["headers"]), (await receive())["body"]))
        await response(scope, receive, send)

    return app, requests


def test_a_secret_among_the_manifests_is_not_sent(tmp_path):
    app, requests = recording(HTMLResponse("<html>"))
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}, "data": {"a": "aHVudGVyMg=="}}
    with listening(app) as url:
        assert "not as this release" in run("whatif", "-f", saved(tmp_path, secret), "--server", url, status=2).stderr
    assert json.loads(requests[0][1])["manifests"] == [{"apiVersion": "v1", "kind": "Secret", "metadata": {}}]


def test_the_token_does_not_follow_a_redirect():
    other, strays = recording(HTMLResponse(""))
    with listening(other) as elsewhere:
        app, requests = recording(RedirectResponse(elsewhere))
        with listening(app) as url:
            assert "is not followed" in run("why", "--server", url, env=TOKEN, status=2).stderr
    assert ([headers[b"authorization"] for headers, _ in requests], strays) == ([b"Bearer the-token"], [])


@pytest.mark.parametrize(
    ("url", "options", "said"),
    [
        ("http://queues.example.com", (), "not sent in clear text"),
        ("http://localhost.example.com", (), "not sent in clear text"),
        ("queues.example.com", (), "takes the dashboard's address"),
        ("https://me:secret@queues.example.com", (), "takes the dashboard's address"),
        ("https://queues.example.com:port", (), "takes the dashboard's address"),
        ("https://queues.example.com", ("--demo",), "Choose one source"),
    ],
)
def test_nothing_is_sent_to_an_address_that_is_refused(url, options, said, monkeypatch):
    monkeypatch.setattr("dashboard.api.client.open_pool", lambda *_: pytest.fail("It tried to connect."))
    assert said in run("why", "--server", url, *options, env=TOKEN, status=2).stderr


def test_a_server_that_is_down_is_one_sentence():
    url = f"http://127.0.0.1:{free_port()}"
    assert run("--server", url, "why", status=2).stderr == f"Error: Cannot reach {url}: connection refused.\n"
