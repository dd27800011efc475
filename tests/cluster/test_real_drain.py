"""A drain's what-if against the real eviction API, Job controller and disruption controller."""

from dashboard.diagnosis.report import analyse
from dashboard.model.core import Node
from dashboard.sources.cluster import read_cluster
from dashboard.whatif.compare import what_if
from dashboard.whatif.edits import drain_nodes
from tests.support.build import batch_job, condition, namespace, node
from tests.support.cluster_scheduler import decisions, pods_in
from tests.support.cluster_server import eventually

PODS = "/api/v1/namespaces/team/pods"
POD_SPEC = {"containers": [{"name": "main", "image": "trainer"}], "restartPolicy": "Never"}
SPECS = {
    "one-retry": {"backoffLimit": 1},
    "two-retries": {"backoffLimit": 2},
    "ignores": {"backoffLimit": 0, "action": "Ignore"},
    "fails": {"backoffLimit": 6, "action": "FailJob"},
    "protected": {"backoffLimit": 0},
}
BUDGET = {
    "apiVersion": "policy/v1",
    "kind": "PodDisruptionBudget",
    "metadata": {"name": "keep", "namespace": "team"},
    "spec": {"minAvailable": 2, "selector": {"matchLabels": {"job-name": "protected"}}},
}


def job(name):
    made, spec = batch_job(name, count=2, spec=POD_SPEC), dict(SPECS[name])
    if action := spec.pop("action", None):
        spec["podFailurePolicy"] = {"rules": [{"action": action, "onPodConditions": [{"type": "DisruptionTarget"}]}]}
    return made | {"spec": made["spec"] | spec}


def set_status(cluster, name, **status):
    """In place of the kubelet."""
    cluster.call("PATCH", f"{PODS}/{name}/status", {"status": status})


def is_evicted(cluster, name):
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    return cluster.server.request("POST", f"{PODS}/{name}/eviction", eviction).status < 300


def test_a_drain_ends_as_the_what_if_said(cluster, reader, start_scheduler):
    cluster.restore([namespace("team"), node("old", cpu=8)])
    for obj in (*map(job, SPECS), BUDGET):
        cluster.create(obj)
    start_scheduler(controllers=("job", "disruption"))
    drained = list(decisions(cluster, "team", 2 * len(SPECS)))
    for name in drained:
        set_status(cluster, name, phase="Running", conditions=[condition("Ready")])
    budget = "/apis/policy/v1/namespaces/team/poddisruptionbudgets/keep"
    eventually(lambda: cluster.call("GET", budget)["status"]["currentHealthy"] == 2, "the budget")

    snapshot = read_cluster(reader.kubeconfig, None)
    said = what_if(analyse(snapshot), drain_nodes(snapshot, [snapshot.get(Node, "old")]))

    evicted = [name for name in drained if is_evicted(cluster, name)]
    for name in evicted:
        set_status(cluster, name, phase="Failed")
    disrupted = {name.rpartition("-")[0] for name in evicted}

    def fates():
        """Once each disrupted Job has failed or made a new pod."""
        jobs = cluster.call("GET", "/apis/batch/v1/namespaces/team/jobs")["items"]
        failed = {j["metadata"]["name"] for j in jobs for c in j["status"].get("conditions", ()) if "Fail" in c["type"]}
        names = {pod["metadata"]["name"] for pod in pods_in(cluster, "team")} - set(drained)
        return failed | {name.rpartition("-")[0] for name in names} == disrupted and failed

    assert {each.name for each in said.evicts} == disrupted == set(SPECS) - {"protected"}
    assert {each.name for each in said.lost} == eventually(fates, "the Job controller") == {"one-retry", "fails"}
