"""The API gives what the commands print, in the shape that its OpenAPI document promises."""

import json

import jsonschema
import pytest

from dashboard.api.commands import QUESTIONS
from dashboard.cli.main import COMMANDS
from dashboard.queries.scope import Scope
from tests.support.api import api_client
from tests.support.cli import run, run_json, saved
from tests.support.kueue import cluster_queue

ON_THE_DEMO = {
    "why": "why",
    "why?namespace=llm&fixes=true": "why -n llm --fixes",
    "jobs": "jobs",
    "jobs?state=running&state=finished&queue=llm": "jobs --state running --state finished --queue llm",
    "queues": "queues",
    "queues?name=llm": "queues llm",
    "quota": "quota",
    "quota?queue=llm&resource=gpu": "quota llm --resource gpu",
    "numa": "numa",
    "numa?node=l40s-03&fit=gpu%3D1&burstable=true": "numa l40s-03 --fit gpu=1 --burstable",
    "racks": "racks",
    "check": "check",
    "headroom?queue=search&shape=gpu%3D1": "headroom search gpu=1",
    "why?as-tenant=llm": "why --as-tenant llm",
}
ON_THE_INCIDENT = {
    "why": "why",
    "changes?type=edited": "changes --type edited",
    "changes?at=30s": "changes --at 30s",
    "usage?since=1h": "usage --since 1h",
    "jobs?at=30s": "jobs --at 30s",
    "why?at=30s&fixes=true": "why --at 30s --fixes",
}


@pytest.fixture(scope="module")
def api(demo_service):
    with api_client(demo_service) as client:
        yield client


@pytest.fixture(scope="module")
def openapi(api):
    return api.get("openapi.json").json()


def assert_fits(openapi, response):
    operation = openapi["paths"][response.request.url.path][response.request.method.lower()]
    described = operation["responses"].get(str(response.status_code), operation["responses"]["default"])
    schema = described["content"][response.headers["content-type"]]["schema"]
    jsonschema.Draft202012Validator({**schema, "components": openapi["components"]}).validate(response.json())
    assert set(response.request.url.params) <= {parameter["name"] for parameter in operation["parameters"]}


@pytest.mark.parametrize(("path", "command"), ON_THE_DEMO.items())
def test_an_answer_is_what_the_command_prints(api, openapi, path, command):
    response = api.get(path)
    assert response.text == run(*command.split(), "--demo", "-o", "json").stdout
    assert_fits(openapi, response)


@pytest.mark.parametrize(("path", "command"), ON_THE_INCIDENT.items())
def test_so_is_one_from_history(incident_service, openapi, path, command):
    with api_client(incident_service) as api:
        response = api.get(path)
    assert response.text == run(*command.split(), "--demo-incident", "-o", "json").stdout
    assert_fits(openapi, response)


def test_a_named_job_comes_with_its_fixes_and_suspects_from_a_worker(incident_service, openapi):
    with api_client(incident_service) as api:
        name = next(job["ref"] for job in api.get("why").json()["jobs"] if job["suspects"])
        response = api.get("why", params={"name": name})
    assert response.json() == run_json("why", name, "--demo-incident")
    assert response.json()["jobs"][0]["fixes"]
    assert_fits(openapi, response)


def test_explain_needs_no_cluster(api, openapi):
    response = api.get("explain?code=kueue")
    assert response.json() == run_json("explain", "kueue")
    assert_fits(openapi, response)


def test_a_what_if_takes_manifests_as_yaml_or_in_json(api, openapi, tmp_path):
    cut = cluster_queue("llm", 1)
    expected = run_json("whatif", "--demo", "-f", saved(tmp_path, cut))
    assert expected["quotas"]
    as_yaml = api.post("whatif", content=json.dumps(cut), headers={"Content-Type": "application/yaml"})
    for response in (as_yaml, api.post("whatif", json={"manifests": [cut]})):
        assert response.json() == expected
        assert_fits(openapi, response)


def test_every_command_that_reads_one_cluster_has_a_route(openapi):
    assert set(COMMANDS) - set(QUESTIONS) == {"serve", "record", "snapshot", "diff", "doctor"}
    assert set(openapi["paths"]) == {f"/api/v1/{name}" for name in QUESTIONS}
    for schema in openapi["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)


def test_as_tenant_narrows_a_tenant_and_never_widens_it(demo_service):
    with api_client(demo_service, Scope(frozenset(["llm"]))) as api:
        seen = {job["namespace"] for job in api.get("jobs?as-tenant=llm&as-tenant=search").json()["jobs"]}
        assert seen == {"llm"}
        assert api.get("jobs?as-tenant=search").json()["jobs"] == []


def test_cluster_chooses_among_several(demo_service, incident_service):
    with api_client({"east": demo_service, "west": incident_service}) as api:
        assert api.get("jobs?cluster=east").json() == run_json("jobs", "--demo")
        assert api.get("jobs?cluster=west").json() == run_json("jobs", "--demo-incident")
        assert [api.get(path).status_code for path in ("jobs", "jobs?cluster=north", "explain")] == [400, 404, 200]
