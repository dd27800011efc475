"""Bearer tokens at the API: the provider's, and those of bots."""

import base64
import json

import pytest
from joserfc.jwk import OctKey, RSAKey

from dashboard.sources.errors import SourceError
from tests.support.browser import free_port

OPERATOR, TENANT = "o" * 32, "t" * 32
SETTINGS = {
    "TENANTS": "true",
    "OPERATOR_TOKENS": OPERATOR,
    "TENANT_TOKENS": f"system:serviceaccount:search:bot={TENANT}",
    "OIDC_EXTRA_AUDIENCES": "kubectl",
    "METRICS_TOKEN": "m" * 32,
}


def seen(client, token, **where):
    """The namespaces of the jobs in the answer, or the error's code."""
    answer = client.get("/api/v1/jobs", params=where, headers={"Authorization": f"Bearer {token}"}).json()
    return answer["error"]["code"] if "error" in answer else {job["namespace"] for job in answer["jobs"]}


def test_each_token_sees_its_own(site, provider):
    client = site(**SETTINGS)
    assert seen(client, OPERATOR) == seen(client, provider.token(groups=["sre"])) > {"llm", "search"}
    assert seen(client, TENANT) == {"search"}
    assert seen(client, provider.token(email="ana@other.example", groups=["llm"], aud=["kubectl", "x"])) == {"llm"}
    assert seen(client, provider.token(email="bo@other.example", groups=["no-namespace"])) == "forbidden"
    assert client.get("/metrics", headers={"Authorization": f"Bearer {TENANT}"}).status_code == 401


def test_a_failed_review_shows_nothing_and_only_the_log_says_why(site, provider, caplog):
    token = provider.token(email="ana@other.example", groups=["llm", "unlucky"])
    response = site(**SETTINGS).get("/api/v1/jobs", headers={"Authorization": f"Bearer {token}"})
    assert (response.status_code, response.json()["error"]["code"]) == (503, "rights-unknown")
    assert ("no reviews" in caplog.text, "no reviews" in response.text) == (True, False)


def test_each_cluster_says_for_itself_what_a_tenant_sees(site):
    def down(*_):
        raise SourceError("It is down.")

    reviews = {"east": lambda *_: frozenset(["llm"]), "west": lambda *_: frozenset(), "north": down}
    client = site(reviews=reviews, **SETTINGS)
    assert [seen(client, TENANT, cluster=name) for name in reviews] == [{"llm"}, "forbidden", "rights-unknown"]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"], ids=["usable", "under another name"])
def test_bad_tokens_do_not_each_cost_the_provider_a_request(site, provider, host):
    client = site(OIDC_ISSUER=provider.url.replace("127.0.0.1", host))
    token = provider.token(header={"kid": "unknown"})
    refusal, before = seen(client, token), provider.requests
    assert ([seen(client, token) for _ in range(3)], provider.requests) == ([refusal] * 3, before)


def test_without_tenants_only_the_allow_lists_get_in(site, provider):
    assert seen(site(), provider.token(email="ana@other.example", groups=["llm"])) == "forbidden"


def test_without_a_token_the_api_asks_for_one_in_json(site):
    for path in ("/api/v1/jobs", "/api/v1/openapi.json", "/api/nothing"):
        response = site().get(path)
        assert (response.json()["error"]["status"], response.headers["www-authenticate"]) == (401, "Bearer")


def test_a_token_is_checked_in_full(site, provider):
    client, good = site(**SETTINGS), provider.token(groups=["sre"])
    unsigned = base64.urlsafe_b64encode(json.dumps({"alg": "none", "kid": "first"}).encode()).decode().rstrip("=")
    faults = [{"iss": "https://other.example"}, {"aud": "another"}, {"exp": 1}, {"nbf": 2**33}]
    faults += [dict.fromkeys([name]) for name in ("iss", "aud", "exp", "sub")]
    faults += [{"key": RSAKey.generate_key()}, {"header": {"kid": "unknown"}}]
    faults.append({"key": OctKey.generate_key(), "header": {"alg": "HS256"}})
    tokens = [provider.token(groups=["sre"], **fault) for fault in faults]
    tokens += [
        f"{unsigned}.{good.split('.')[1]}.",
        "a.b.c",
        "..",
        "W10.W10.W10",
        OPERATOR[1:],
        SETTINGS["METRICS_TOKEN"],
    ]
    assert [seen(client, token) for token in tokens] == ["unauthenticated"] * len(tokens)
    assert "llm" in seen(client, good)


@pytest.mark.parametrize("issuer", ["http://127.0.0.1:{free}", "http://localhost:{port}"], ids=["down", "another"])
def test_bots_get_in_while_the_provider_cannot_be_used(site, provider, issuer):
    client = site(**SETTINGS, OIDC_ISSUER=issuer.format(free=free_port(), port=provider.url.rpartition(":")[2]))
    assert seen(client, provider.token(groups=["sre"])) == "provider-unavailable"
    assert seen(client, TENANT) == {"search"}
