"""Errors, pages, ETags and limits."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from dashboard.api import app
from dashboard.api.limits import Limits
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.questions.jobs import Jobs
from dashboard.service import Clusters, Service
from dashboard.sources.demo import read_demo
from tests.support.api import api_client
from tests.support.cluster_server import PATIENCE


@pytest.fixture(scope="module")
def api(demo_service):
    with api_client(demo_service) as client:
        yield client


def error_of(response):
    assert response.headers["content-type"] == "application/json"
    error = response.json()["error"]
    assert error["status"] == response.status_code
    return error


@pytest.mark.parametrize(
    ("path", "status", "code", "said"),
    [
        ("quotas", 404, "no-such-route", "Did you mean '/api/v1/quota'?"),
        ("http://localhost/api", 404, "no-such-route", "openapi.json"),
        ("http://localhost/api/v2/why", 404, "no-such-route", "openapi.json"),
        ("why/train", 404, "no-such-route", "openapi.json"),
        ("why?name=nobody", 404, "not-found", "No job is named 'nobody'"),
        ("why?name=null", 404, "not-found", "No job is named 'null'"),
        ("why?namespce=llm", 400, "bad-request", "Did you mean 'namespace'?"),
        ("why?progress=1", 400, "bad-request", "no parameter 'progress'"),
        ("why?name=a&name=b", 400, "bad-request", "only once"),
        ("why?fixes=maybe", 400, "bad-request", "true or false"),
        ("jobs?state=stuck", 400, "bad-request", "pending or running or finished"),
        ("jobs?limit=0", 400, "bad-request", "1 or more"),
        ("jobs?limit=many", 400, "bad-request", "a whole number"),
        ("jobs?continue=7", 400, "bad-request", "Link header"),
        (f"jobs?continue={'0' * 32}.7", 410, "expired", "first page"),
        ("headroom?queue=llm", 400, "bad-request", "'shape' is required"),
        ("numa?fit=gpu", 400, "bad-request", "gpu"),
        ("changes", 404, "no-history", "History is switched off"),
        ("whatif", 405, "method-not-allowed", "POST"),
        pytest.param(f"why?name={'x' * 5000}", 414, "too-large", "4,096 bytes", id="a long name"),
    ],
)
def test_an_error_is_json_and_says_what_to_do(api, path, status, code, said):
    error = error_of(api.get(path))
    assert (error["status"], error["code"]) == (status, code)
    assert said in error["message"]


@pytest.mark.parametrize(
    ("media_type", "body", "status"),
    [
        ("text/plain", "kind: Job", 415),
        ("application/json", "[", 400),
        ("application/json", '{"kind": "Job"}', 400),
        ("application/json", '{"manifests": []}', 400),
        ("application/yaml", "a: [", 400),
        pytest.param("application/yaml", "#" * (2**20 + 1), 413, id="too large"),
    ],
)
def test_a_bad_body_is_refused(api, media_type, body, status):
    assert error_of(api.post("whatif", content=body, headers={"Content-Type": media_type}))["status"] == status


def test_a_fault_of_ours_is_logged_and_not_quoted(api, monkeypatch, caplog):
    monkeypatch.setattr(Jobs, "put", lambda question, source: {}["another-teams-job"])
    response = api.get("jobs?namespace=unasked")
    assert error_of(response)["code"] == "internal-error"
    assert "another-teams-job" in caplog.text
    assert "another-teams-job" not in response.text


def test_before_the_first_report_it_says_to_try_again():
    with api_client(Service(read_demo())) as api:
        response = api.get("why")
    assert (error_of(response)["code"], response.headers["retry-after"]) == ("not-ready", "5")


def test_an_etag_holds_for_one_answer(api):
    tag = {"If-None-Match": f'"other", {api.get("jobs").headers["etag"]}'}
    unchanged = api.get("jobs", headers=tag)
    assert (unchanged.status_code, unchanged.content) == (304, b"")
    assert [api.get(path, headers=tag).status_code for path in ("jobs?namespace=llm", "jobs?limit=1")] == [200, 200]


def test_pages_add_up_to_the_first_answer_though_the_cluster_has_changed(demo_service, incident_service, monkeypatch):
    with api_client(demo_service) as api:
        whole, page, pages = api.get("why").json()["jobs"], api.get("why?limit=7"), []
        later = incident_service.state()
        monkeypatch.setattr(demo_service, "state", lambda: type(later)(later.report, 2, False, None, False, (), ""))
        while pages.append(page.json()["jobs"]) or "next" in page.links:
            assert page.headers["x-total-count"] == "18"
            page = api.get("http://localhost" + page.links["next"]["url"])
        assert api.get("why").json()["jobs"] != whole
    assert pages == [whole[:7], whole[7:14], whole[14:]]


@pytest.mark.parametrize("limits", [Limits(requests_a_minute=1), Limits(cpu_seconds_a_minute=1e-9)])
def test_a_caller_over_its_allowance_waits_and_others_do_not(demo_service, limits):
    with api_client(demo_service, limits=limits) as api:
        responses = [api.get("jobs", headers={"Caller": name}) for name in ("bot", "bot", "other")]
    assert [response.status_code for response in responses] == [200, 429, 200]
    assert 0 < int(responses[1].headers["retry-after"]) <= 60


@pytest.mark.parametrize(("start", "workers"), [("true", 1), ("false", 0)])
def test_one_jobs_forecast_from_history_is_kept_out_of_the_server(incident_service, monkeypatch, start, workers):
    asked, pool = [], app.pool
    monkeypatch.setattr(app, "pool", lambda: asked.append(1) or pool())
    with api_client(incident_service) as api:
        name = api.get("why").json()["jobs"][0]["ref"]
        [job] = api.get("why", params={"name": name, "fixes": "false", "start": start}).json()["jobs"]
    assert (len(asked), "start" in job) == (workers, bool(workers))


def test_a_caller_has_only_so_many_requests_open(demo_service):
    arrived, release = threading.Event(), threading.Event()

    def slow_review(cluster, patience):
        arrived.set()
        release.wait(PATIENCE)
        return WHOLE_CLUSTER

    async def admit(request):
        return app.Caller("bot", slow_review)

    routes = app.api_routes(Clusters({"": demo_service}), admit, Limits(open_requests=1))
    with TestClient(Starlette(routes=routes)) as api, ThreadPoolExecutor() as threads:
        first = threads.submit(api.get, "/api/v1/jobs")
        arrived.wait(PATIENCE)
        second = api.get("/api/v1/jobs")
        release.set()
        assert [each.status_code for each in (first.result(), second, api.get("/api/v1/jobs"))] == [200, 429, 200]
