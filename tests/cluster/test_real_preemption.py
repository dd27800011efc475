"""What is said of preemption, against what the real kube-scheduler does."""

from dashboard.sources.cluster import read_cluster
from tests.support.build import namespace, node, obj, pod, verdict_for
from tests.support.cluster_scheduler import decisions, pods_in
from tests.support.cluster_server import eventually

CLASSES = {"high": {"value": 100}, "polite": {"value": 200, "preemptionPolicy": "Never"}}


def asking(name, cpus, priority="", **rest):
    container = {"name": "main", "image": "trainer", "resources": {"requests": {"cpu": str(cpus)}}}
    return pod(name, spec={"containers": [container], "priorityClassName": priority}, **rest)


def nominees(cluster):
    return [each["metadata"]["name"] for each in pods_in(cluster, "team") if each["status"].get("nominatedNodeName")]


def test_the_scheduler_preempts_only_for_the_pod_that_has_victims(cluster, reader, start_scheduler):
    cluster.restore([namespace("team"), node("a", cpu=8)])
    for name, body in CLASSES.items():
        cluster.create(obj("scheduling.k8s.io/v1", "PriorityClass", name, **body))
    held = asking("low", 4, on="a"), asking("peer", 4, "high", on="a")
    for each in (*held, asking("fits", 4, "high"), asking("large", 5, "high"), asking("polite", 4, "polite")):
        cluster.create(each)
    before = read_cluster(reader.kubeconfig, None)
    said = {name: verdict_for(before, name).cause.facts.preemption for name in ("fits", "large", "polite")}
    assert said == {"fits": "", "large": "no-victims", "polite": "never"}

    start_scheduler(controllers=())
    decisions(cluster, "team", 5)
    assert eventually(lambda: nominees(cluster), "a nomination") == ["fits"]
    eventually(lambda: any("deletionTimestamp" in each["metadata"] for each in pods_in(cluster, "team")), "a victim")
    cause = verdict_for(read_cluster(reader.kubeconfig, None), "fits").cause
    assert (cause.code, cause.facts.blocked_by) == ("node/awaiting-preemption", "Pod/team/low")
