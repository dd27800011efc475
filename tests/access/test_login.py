"""The guard and the steps of signing in and out. The browser test covers the pages and a real provider."""

import time
import uuid

import httpx2
import pytest
from starlette.websockets import WebSocketDisconnect

from dashboard.access.errors import NotSignedIn
from dashboard.access.visit import Visit
from dashboard.queries.scope import Scope

GUARDED = ["/", "/jobs", "/media/a.gz", "/_stcore/upload_file/a/b", "/_stcore/metrics", "/healthz/x", "/apis"]


def sign_in(client, provider, **claims):
    """Returns the responses to both steps."""
    started = client.get("/auth/start")
    asked = httpx2.URL(started.headers["location"]).params
    provider.signing_in = {"nonce": asked["nonce"], **claims}
    return started, client.get("/oauth2callback", params={"code": "c", "state": asked["state"]})


def statuses(client):
    return {client.get(path).status_code for path in GUARDED}


def opens_websocket(client, path="/_stcore/stream"):
    try:
        with client.websocket_connect(f"wss://queues.example.com{path}"):
            return True
    except WebSocketDisconnect:
        return False


def test_nothing_but_the_probes_is_reached_without_a_login(site):
    client = site()
    assert statuses(client) == {401}
    assert not any(opens_websocket(client, path) for path in ("/_stcore/stream", "/healthz", "/api/v1/why"))
    assert [client.get(path).text for path in ("/healthz", "/readyz")] == ["ok\n", "ready\n"]


def test_an_operator_reaches_everything_for_twelve_hours(site, provider, monkeypatch):
    client, now = site(), time.time()
    cookie = sign_in(client, provider, groups=["sre"])[1].headers.get_list("set-cookie")[0]
    assert {"HttpOnly", "SameSite=lax", "Secure"} <= set(cookie.split("; "))
    assert opens_websocket(client)
    assert client.get("/api/v1/check").status_code == 200
    client.headers["Cookie"] = cookie.partition(";")[0]  # as by a browser that keeps it for too long
    for hours, status in ((11, 200), (13, 401)):
        monkeypatch.setattr("time.time", lambda hours=hours: now + hours * 3600)
        assert statuses(client) == {status}


def test_a_link_to_the_overview_keeps_its_cluster_and_its_moment(site, provider):
    client = site()
    sign_in(client, provider, groups=["sre"])
    assert client.get("/overview").headers["location"] == "./"
    assert client.get("/overview?cluster=east&at=90m").headers["location"] == "./?cluster=east&at=90m"


def test_anyone_else_is_told_why_in_plain_text(site, provider):
    client = site()
    sign_in(client, provider, groups=["dev"], email="<b>@other.example")
    assert (statuses(client), opens_websocket(client)) == ({403}, False)
    assert "&lt;b&gt;@other.example is in no allowed group" in client.get("/").text


@pytest.mark.parametrize("fault", [{"nonce": "another"}, {"aud": "another"}, {"iss": "https://other.example"}])
def test_an_id_token_that_is_not_for_this_login_signs_nobody_in(site, provider, fault):
    client = site()
    assert "did not finish" in sign_in(client, provider, groups=["sre"], **fault)[1].text
    assert statuses(client) == {401}


def test_a_callback_that_this_browser_did_not_start_signs_nobody_in(site, provider):
    client, provider.signing_in = site(), {"groups": ["sre"]}
    assert client.get("/oauth2callback?code=c&state=s").status_code == 401
    assert statuses(client) == {401}


def test_a_cookie_holds_in_each_replica_and_in_no_other_installation(site, provider):
    client = site()
    sign_in(client, provider, groups=["sre"])
    cookie = {"Cookie": f"queuelens_login={client.cookies['queuelens_login']}"}
    others = site(), site(URL="https://staging.example.com"), site(COOKIE_SECRET="another" * 5)
    assert [other.get("/", headers=cookie).status_code for other in others] == [200, 401, 401]


def test_signing_out_ends_a_copy_of_the_cookie_and_a_page_that_is_open(site, provider, monkeypatch):
    monkeypatch.setattr("dashboard.access.visit._TRUSTED_SECONDS", 0)
    client = site()
    sign_in(client, provider, groups=["sre"])
    cookie = client.cookies["queuelens_login"]
    page = Visit(client.door, {"queuelens_login": cookie})
    assert page.still_holds()
    assert f"{provider.url}/end?client_id=queuelens&post_logout_redirect_uri=" in client.get("/auth/logout").text
    assert not page.still_holds()
    assert isinstance(Visit(client.door, {"queuelens_login": cookie}).scope_in(""), NotSignedIn)


@pytest.mark.parametrize("count", [40, 400])
def test_the_headers_fit_the_buffer_of_ingress_nginx_and_no_group_is_lost(site, provider, count):
    client = site(TENANTS="true")
    groups = [*(f"CN={uuid.uuid4()},OU=Groups,DC=example,DC=com" for _ in range(count - 1)), "llm"]
    responses = [client.get("/auth/start") for _ in range(10)]  # logins that were begun and given up
    responses += sign_in(client, provider, email="ana@other.example", groups=groups)
    assert client.door.person(client.cookies).tenant.groups == {*groups, "system:authenticated"}
    responses.append(client.get("/auth/logout"))
    assert max(sum(len(k) + len(v) + 4 for k, v in each.headers.raw) for each in responses) < 4096 - 256


def test_no_prompt_is_asked_for_unless_one_is_set(site):
    asked = [site(**each).get("/auth/start").headers["location"] for each in ({}, {"OIDC_PROMPT": "select_account"})]
    assert [httpx2.URL(url).params.get("prompt") for url in asked] == [None, "select_account"]


def test_a_tenant_gets_pages_and_no_metrics(site, provider):
    client = site(TENANTS="true", METRICS_TOKEN="scrape")
    sign_in(client, provider, email="ana@other.example", groups=["llm"])
    assert [client.get(path).status_code for path in ("/jobs", "/metrics", "/_stcore/metrics")] == [200, 401, 403]


def test_as_tenant_lowers_an_operator_and_shuts_the_metrics(site, provider):
    client = site(Scope(frozenset(["llm"])), METRICS_TOKEN="scrape")
    sign_in(client, provider, groups=["sre"])
    assert {job["namespace"] for job in client.get("/api/v1/jobs").json()["jobs"]} == {"llm"}
    assert client.get("/metrics", headers={"Authorization": "Bearer scrape"}).status_code == 403
