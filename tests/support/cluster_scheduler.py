"""The real kube-scheduler and controllers on the test control plane. There is no kubelet, so no pod ever runs."""

import json
from contextlib import contextmanager

from tests.support.cluster_server import ADMIN_TOKEN, eventually

PROGRAMS = ("kube-scheduler", "kube-controller-manager")
# The node lifecycle controller is left out: it would mark nodes that have no kubelet as not Ready.
CONTROLLERS = ("job", "deployment", "replicaset", "resourcequota", "resource-claim-controller", "garbagecollector")
_UNTHROTTLED = 5000


@contextmanager
def scheduling(cluster, controllers=CONTROLLERS):
    """Runs kube-scheduler and these controllers. With none, the controller manager is not started."""
    server, kubeconfig = cluster.server, cluster.kubeconfig("controllers", ADMIN_TOKEN)
    settings = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": kubeconfig, "qps": _UNTHROTTLED, "burst": _UNTHROTTLED},
        "leaderElection": {"leaderElect": False},
        "podMaxBackoffSeconds": 1,
    }
    path = server.folder / "scheduler.json"
    path.write_text(json.dumps(settings), encoding="utf-8")
    server.run("kube-scheduler", f"--config={path}", "--secure-port=0")
    if controllers:
        server.run(
            "kube-controller-manager",
            f"--kubeconfig={kubeconfig}",
            f"--controllers={','.join(controllers)}",
            f"--kube-api-qps={_UNTHROTTLED}",
            f"--kube-api-burst={_UNTHROTTLED}",
            "--leader-elect=false",
            "--secure-port=0",
        )
    try:
        yield
    finally:
        for name in PROGRAMS if controllers else PROGRAMS[:1]:
            server.end(name)


def pods_in(cluster, namespace=None):
    return cluster.call("GET", f"/api/v1/namespaces/{namespace}/pods" if namespace else "/api/v1/pods")["items"]


def refusal(pod):
    """The scheduler's reason for leaving the pod without a node, or None if it has written none."""
    conditions = pod["status"].get("conditions", ())
    return next((c["message"] for c in conditions if (c["type"], c["status"]) == ("PodScheduled", "False")), None)


def decisions(cluster, namespace=None, count=1):
    """Waits until there are `count` pods or more, each bound or refused. Returns each one's node, or None."""

    def decided():
        pods = pods_in(cluster, namespace)
        return len(pods) >= count and all(pod["spec"].get("nodeName") or refusal(pod) for pod in pods) and pods

    return {pod["metadata"]["name"]: pod["spec"].get("nodeName") for pod in eventually(decided, "the scheduler")}
