"""Two tenants and an operator, with real RBAC and a real OIDC provider, in a browser and through the API."""

import pytest
from playwright.sync_api import expect

from dashboard.sources.cluster.rbac import least_rules
from dashboard.sources.cluster.reviews import REVIEW_RULE
from tests.support.browser import QUEUELENS, drawn, free_port, new_tab
from tests.support.cli import run, run_json
from tests.support.cluster import RBAC, Cluster
from tests.support.cluster_server import eventually
from tests.support.oidc import id_token, real_provider, sign_in
from tests.support.server import LOGIN, running

USERS = [
    {"sub": "ana", "email": "ana@other.example", "email_verified": True},
    {"sub": "bo", "email": "bo@other.example", "email_verified": True, "groups": ["searchers"]},
    {"sub": "operator", "email": "op@other.example", "groups": ["sre"]},
]
BOT = "the-token-of-a-bot-of-the-llm-team"
TENANTS = {
    "QUEUELENS_TENANTS": "true",
    "QUEUELENS_TENANT_USERNAME_PREFIX": "oidc:",
    "QUEUELENS_TENANT_GROUPS_PREFIX": "oidc:",
    "QUEUELENS_TENANT_CACHE_SECONDS": "6",
    "QUEUELENS_TENANT_TOKENS": f"system:serviceaccount:llm:bot={BOT}",
}


def bind(cluster, namespace, name, verb, **subject):
    """Returns the binding's path."""
    base, rules = (
        f"/apis/{RBAC}/v1/namespaces/{namespace}",
        [{"apiGroups": [""], "resources": ["pods"], "verbs": [verb]}],
    )
    cluster.call("POST", f"{base}/roles", {"metadata": {"name": name}, "rules": rules})
    subjects = [{"kind": kind, "name": value} for kind, value in subject.items()]
    binding = {"metadata": {"name": name}, "roleRef": {"kind": "Role", "name": name}, "subjects": subjects}
    cluster.call("POST", f"{base}/rolebindings", binding)
    return f"{base}/rolebindings/{name}"


@pytest.fixture(scope="module")
def provider(chromium, tmp_path_factory):
    with real_provider(tmp_path_factory, USERS) as provider:
        yield provider


@pytest.fixture(scope="module")
def site(control_plane, provider):
    cluster = Cluster(control_plane)
    cluster.empty()
    cluster.load("mixed/showcase")
    anas = bind(cluster, "llm", "ana", "list", User="oidc:ana@other.example")
    bind(cluster, "llm", "bots", "list", Group="system:serviceaccounts:llm")
    bind(cluster, "search", "searchers", "list", Group="oidc:searchers")
    # Neither of these gives Bo anything: one lacks the prefix, and the other the verb.
    bind(cluster, "llm", "unprefixed", "list", User="bo@other.example", Group="searchers")
    bind(cluster, "llm", "getters", "get", Group="oidc:searchers")
    account, port = cluster.account([*least_rules(), REVIEW_RULE]), free_port()
    addresses = {"QUEUELENS_URL": f"http://127.0.0.1:{port}", "QUEUELENS_OIDC_ISSUER": provider.url}
    command = [*QUEUELENS, "serve", "--kubeconfig", account.kubeconfig]
    with running(command, port, env=LOGIN | TENANTS | addresses) as server:
        server.cluster, server.account, server.anas_binding = cluster, account, anas
        yield server


def through_the_api(site, token, path="jobs"):
    """The titles of the pending jobs, or the error's status."""
    response = site.request(f"/api/v1/{path}", headers={"Authorization": f"Bearer {token}"})
    jobs = response.json().get("jobs", ())
    return {(job["namespace"], job["name"]) for job in jobs if job["outlook"]} or response.status


def test_each_sees_their_own_until_the_right_or_the_login_ends(site, provider, chromium):
    pending = {
        (job["namespace"], job["name"]) for job in run_json("why", "--kubeconfig", site.account.kubeconfig)["jobs"]
    }
    llm, search = ({job for job in pending if job[0] == namespace} for namespace in ("llm", "search"))
    tokens = {user["sub"]: id_token(provider, user["sub"]) for user in USERS} | {"bot": BOT}
    own = {"ana": llm, "bo": search, "operator": pending, "bot": llm}
    assert {who: through_the_api(site, token) for who, token in tokens.items()} == own
    assert through_the_api(site, tokens["bo"], "why?name={}/{}".format(*min(llm))) == 404
    as_bo = run("why", "--server", site.url, env={"QUEUELENS_TOKEN": tokens["bo"]}).stdout
    assert {job for job in pending if "/".join(job) in as_bo} == search

    with new_tab(chromium) as ana, new_tab(chromium) as bo, new_tab(chromium) as operator:
        for who, tab in {"operator": operator, "bo": bo, "ana": ana}.items():
            sign_in(tab, f"{site.url}/jobs", who)
            expect(tab.get_by_text(f"{len(own[who])} pending job").first).to_be_visible()
            drawn(tab)
            page = tab.content()
            assert {job for job in pending if f"{job[0]}%2F{job[1]}" in page or "/".join(job) in page} == own[who]

        site.cluster.call("DELETE", site.anas_binding)
        expect(ana.get_by_text("list pods in any namespace")).to_be_visible(timeout=60_000)
        expect(ana.get_by_text(min(llm)[1])).to_have_count(0)
        assert [through_the_api(site, tokens[who]) for who in ("ana", "bo")] == [403, search]

        site.cluster.grant(site.account, least_rules())
        expect(bo.get_by_text("cannot ask the cluster")).to_be_visible(timeout=60_000)
        expect(bo.get_by_text(min(search)[1])).to_have_count(0)
        assert [through_the_api(site, tokens[who]) for who in ("bo", "operator")] == [503, pending]
        site.cluster.grant(site.account, [*least_rules(), REVIEW_RULE])
        eventually(lambda: through_the_api(site, tokens["bo"]) == search, "Bo's jobs to come back")
        expect(bo.get_by_text(f"{len(search)} pending job").first).to_be_visible()

        operator.context.request.get(f"{site.url}/auth/logout")  # as in another tab
        expect(operator.get_by_text("Your login has ended")).to_be_visible()
        expect(operator.get_by_text(min(llm)[1])).to_have_count(0)
