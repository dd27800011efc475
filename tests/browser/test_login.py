"""Login through a real OIDC provider on loopback."""

from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.browser import drawn, free_port
from tests.support.oidc import real_provider, sign_in
from tests.support.server import AUDITED, LOGIN, contacts, running

USERS = [
    {"sub": "colleague", "email": "ana@example.com", "email_verified": True},
    {"sub": "contractor", "email": "bo@other.example", "email_verified": True, "groups": ["sre"]},
    {"sub": "stranger", "email": "cy@other.example", "email_verified": True, "groups": ["dev"]},
    {"sub": "unverified", "email": "di@example.com", "email_verified": False},
]
METRICS_TOKEN = "the-metrics-token"


@pytest.fixture(scope="module")
def provider(chromium, tmp_path_factory):
    with real_provider(tmp_path_factory, USERS) as server:
        yield server


def with_login(provider):
    port = free_port()
    addresses = {"QUEUELENS_URL": f"http://127.0.0.1:{port}", "QUEUELENS_OIDC_ISSUER": provider.url}
    settings = LOGIN | addresses | {"QUEUELENS_METRICS_TOKEN": METRICS_TOKEN}
    return running([*AUDITED, "serve", "--demo"], port, env=settings)


@pytest.fixture(scope="module")
def server(provider):
    with with_login(provider) as server:
        yield server


def cookies_of(tab):
    return {"Cookie": "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in tab.context.cookies())}


def opens_websocket(server, headers):
    try:
        with connect(f"ws://127.0.0.1:{server.port}/_stcore/stream", additional_headers=headers, proxy=None):
            return True
    except InvalidStatus:
        return False


def assert_shut_out(server, headers, status):
    for path in ("/", "/jobs", "/media/any.gz", "/_stcore/metrics"):
        assert server.request(path, headers=headers).status == status
    assert server.request("/_stcore/upload_file/a/b", "PUT", headers).status == status
    assert server.request("/metrics", headers=headers).status == 401
    assert not opens_websocket(server, headers)


@pytest.mark.parametrize("user", ["colleague", "contractor"])
def test_an_allowed_domain_or_group_arrives_at_its_deep_link(server, tab, user):
    link = f"{server.url}/nodes?q=stranded"
    sign_in(tab, link, user)
    expect(tab.get_by_text("Signed in as")).to_be_visible()
    drawn(tab)
    expect(tab).to_have_url(link)
    expect(tab.get_by_text("Demo data")).to_be_visible()


def test_the_pages_and_the_websocket_need_the_cookie_until_signing_out(server, tab):
    sign_in(tab, f"{server.url}/jobs", "colleague")
    expect(tab.get_by_text("18 pending jobs")).to_be_visible()
    mine = cookies_of(tab)
    assert server.request("/jobs", headers=mine).status == 200
    assert opens_websocket(server, mine)

    assert_shut_out(server, {}, 401)
    assert_shut_out(server, {"Cookie": mine["Cookie"].replace("queuelens_login=", "queuelens_login=x")}, 401)

    tab.get_by_role("button", name="Sign out").click()
    tab.wait_for_url("**/oauth2/end_session?*")
    assert_shut_out(server, mine, 401)


@pytest.mark.parametrize(
    ("button", "said", "status"),
    [
        ("stranger", "cy@other.example is in no allowed group", 403),
        ("unverified", "has no verified e-mail address", 403),
        ("Deny", "Signing in did not finish", 401),
    ],
)
def test_anyone_else_gets_a_reason_and_no_data(server, tab, button, said, status):
    sign_in(tab, f"{server.url}/jobs", button)
    expect(tab.get_by_text(said)).to_be_visible()
    assert_shut_out(server, cookies_of(tab), status)


def test_the_kubelet_and_prometheus_come_by_the_pods_address(server):
    pod = {"Host": "192.0.2.7:8501"}
    assert [server.request(path, headers=pod).data for path in ("/healthz", "/readyz")] == [b"ok\n", b"ready\n"]
    scraped = server.request("/metrics", headers=pod | {"Authorization": f"Bearer {METRICS_TOKEN}"})
    assert b"queuelens_pending_jobs{" in scraped.data


def test_a_visit_contacts_only_the_provider_logs_no_credential_and_ends_at_sigterm(provider, tab):
    asked = []
    tab.on("request", lambda request: asked.append(urlsplit(request.url)))
    with with_login(provider) as server:
        sign_in(tab, f"{server.url}/jobs", "colleague")
        expect(tab.get_by_text("18 pending jobs")).to_be_visible()
        server.request("/metrics", headers={"Authorization": f"Bearer {METRICS_TOKEN}"})
        log = server.terminate()

    assert contacts(log) == {f"127.0.0.1 {provider.port}"}
    [code] = (parse_qs(url.query)["code"][0] for url in asked if url.path == "/oauth2callback")
    secrets = [code, METRICS_TOKEN, LOGIN["QUEUELENS_OIDC_CLIENT_SECRET"], LOGIN["QUEUELENS_COOKIE_SECRET"]]
    assert [secret for secret in (*secrets, *(c["value"] for c in tab.context.cookies())) if secret in log] == []
