"""deploy/, applied to a real API server. It has one of its own, since every CRD is installed."""

import pytest
import yaml

from dashboard.sources.cluster.rbac import least_rules
from tests.support.browser import free_port
from tests.support.cli import run_json
from tests.support.cluster import Account
from tests.support.cluster_server import eventually
from tests.support.deploy import ALPHA, DEPLOY, kubectl
from tests.support.kueue import cluster_queue
from tests.support.server import AUDITED, contacts, running

[RULES] = (obj["rules"] for obj in yaml.safe_load_all((DEPLOY / "rbac.yaml").read_bytes()) if "rules" in obj)
RIGHTS = [
    (rule["apiGroups"][0], resource, name, verb)
    for rule in RULES
    for resource in rule["resources"]
    for name in rule.get("resourceNames", [None])
    for verb in rule["verbs"]
]


@pytest.fixture
def account(cluster):
    """The Deployment's service account, with the rights that deploy/ gives it."""
    kubectl(cluster, "apply", "--kustomize", DEPLOY)
    name = pod_template(cluster)["spec"]["serviceAccountName"]
    token = kubectl(cluster, "create", "token", name, "--namespace", "queuelens").strip()
    return Account("queuelens", token, cluster.kubeconfig("service-account", token), None)


def pod_template(cluster):
    return cluster.call("GET", "/apis/apps/v1/namespaces/queuelens/deployments/queuelens")["spec"]["template"]


def missing(account):
    rights = run_json("doctor", "--kubeconfig", account.kubeconfig)["missingRights"]
    return [(r["apiGroup"], r["resource"], r["name"], verb) for r in rights for verb in r["verbs"]]


def test_the_role_is_the_least_that_serves():
    assert least_rules() == RULES


def test_the_pod_is_admitted_as_restricted_and_the_service_and_policy_select_it(cluster):
    template = pod_template(cluster)
    pods, labels = "/api/v1/namespaces/queuelens/pods?dryRun=All", template["metadata"]["labels"]
    pod = {"metadata": {"name": "queuelens", "labels": labels}, "spec": template["spec"]}
    as_root = pod | {"spec": template["spec"] | {"securityContext": {}}}
    assert [cluster.server.request("POST", pods, obj).status for obj in (pod, as_root)] == [201, 403]

    service = cluster.call("GET", "/api/v1/namespaces/queuelens/services/queuelens")["spec"]
    policy = cluster.call("GET", "/apis/networking.k8s.io/v1/namespaces/queuelens/networkpolicies/queuelens")["spec"]
    assert service["selector"] == policy["podSelector"]["matchLabels"] == labels
    [port] = template["spec"]["containers"][0]["ports"]
    assert service["ports"][0]["targetPort"] == policy["ingress"][0]["ports"][0]["port"] == port["name"]


def test_the_service_account_lacks_nothing_and_may_do_nothing_more(cluster, account):
    eventually(lambda: missing(account) == [], "the role to take effect")
    kinds = run_json("doctor", "--kubeconfig", account.kubeconfig)["kinds"]
    assert {row["resource"] for row in kinds if row["state"] != "read"} <= ALPHA
    for method, path in [
        ("GET", "/api/v1/secrets"),
        ("GET", "/api/v1/namespaces/queuelens/secrets/queuelens"),
        ("GET", "/api/v1/namespaces/kueue-system/configmaps"),
        ("GET", "/api/v1/namespaces/default/pods/any/log"),
        ("DELETE", "/api/v1/namespaces/default/pods/any"),
    ]:
        assert cluster.server.request(method, path, token=account.token).status == 403


def test_the_server_follows_the_cluster_with_no_viewer_and_contacts_nothing_else(cluster, account):
    def scraped(cores):
        sample = f'queuelens_quota_nominal{{cluster_queue="research",flavor="default",resource="cpu"}} {cores}.0'
        return sample in server.request("/metrics").data.decode()

    cluster.restore([cluster_queue("research", cpu=4)])
    with running([*AUDITED, "serve", "--kubeconfig", account.kubeconfig], free_port()) as server:
        eventually(lambda: scraped(4), "the first quota")
        cluster.restore([cluster_queue("research", cpu=9)])
        eventually(lambda: scraped(9), "the changed quota")
        log = server.terminate()
    assert contacts(log) == {f"127.0.0.1 {cluster.server.port}"}
    assert account.token not in log


def test_doctor_names_each_right_as_it_is_withdrawn(cluster, account):
    # With an odd step, a kind's `list` and `watch` go in different rounds.
    for withdrawn in (list(RIGHTS)[start::7] for start in range(7)):
        kept = [
            {"apiGroups": [group], "resources": [resource], "resourceNames": [name] if name else [], "verbs": [verb]}
            for group, resource, name, verb in RIGHTS
            if (group, resource, name, verb) not in withdrawn
        ]
        cluster.grant(account, kept)
        assert sorted(missing(account)) == sorted(withdrawn)
