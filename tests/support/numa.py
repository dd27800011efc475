"""Builders of nodes with NUMA zones, and of pods and gangs for them."""

import json

from dashboard.model.codec import from_builtins
from dashboard.model.fingerprint import fingerprint
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Pod
from dashboard.placement.numa.demand import NumaDemand
from dashboard.placement.numa.topology import NodeTopology
from tests.support.build import condition, node, obj, pod, resources

SCHEDULER = "topo"


def zone(**amounts):
    """Each amount is what is allocatable, all of it free, or (allocatable, available)."""
    pairs = {name: amount if isinstance(amount, tuple) else (amount, amount) for name, amount in amounts.items()}
    whole, free = (resources(**{name: pair[side] for name, pair in pairs.items()}) for side in (0, 1))
    return [{"name": r, "capacity": whole[r], "allocatable": whole[r], "available": free[r]} for r in whole]


def nrt(name, *zones, policy="single-numa-node", scope="pod", counted=None, attributes=None):
    """`counted` are the pods for its fingerprint; without them it has none."""
    attributes = {"topologyManagerPolicy": policy, "topologyManagerScope": scope, **(attributes or {})}
    if counted is not None:
        names = [(each["metadata"]["namespace"], each["metadata"]["name"]) for each in counted]
        attributes["nodeTopologyPodsFingerprint"] = fingerprint(names)
    return obj(
        "topology.node.k8s.io/v1alpha2",
        "NodeResourceTopology",
        name,
        attributes=[{"name": key, "value": value} for key, value in attributes.items()],
        zones=[{"name": f"node-{i}", "type": "Node", "resources": each} for i, each in enumerate(zones)],
    )


def two_zones(name, *free, **options):
    """A Node with two zones of 16 CPUs and 64Gi, which have this many CPUs free; and its NodeResourceTopology."""
    zones = [zone(cpu=(16, cpus), memory="64Gi") for cpus in free or (16, 16)]
    return node(name, cpu=32, memory="128Gi"), nrt(name, *zones, **options)


def container(name="main", *, sidecar=False, **amounts):
    """Guaranteed, with 1Gi of memory unless told otherwise."""
    asked = resources(**{"memory": "1Gi", **amounts})
    return {"name": name, "resources": {"requests": asked, "limits": asked}} | (
        {"restartPolicy": "Always"} if sidecar else {}
    )


def pinned_pod(name, *, on=None, phase=None, spec=None, status=None, meta=None, **amounts):
    body = {"containers": [container(**amounts)], "schedulerName": SCHEDULER, **(spec or {})}
    return pod(name, on=on, phase=phase, spec=body, status=status, meta=meta)


def rejected_pod(name, on, reason="TopologyAffinityError", message="", **options):
    status = {"reason": reason, "message": f"Pod was rejected: {message}"}
    return pinned_pod(name, on=on, phase="Failed", status=status, **options)


def gang(name, *members, said="0/1 nodes are available", spec=None):
    """A PodGroup that needs all its members. Each is a count of CPUs, or the keywords of `container`."""
    status = {"conditions": [condition("PodScheduled", "False", "Unschedulable", said)]}
    meta = {"labels": {"scheduling.x-k8s.io/pod-group": name}}
    pods = [
        pinned_pod(f"{name}-{i}", spec=spec, status=status, meta=meta, **(m if isinstance(m, dict) else {"cpu": m}))
        for i, m in enumerate(members)
    ]
    return obj("scheduling.x-k8s.io/v1alpha1", "PodGroup", name, "team", spec={"minMember": len(members)}), *pods


def scheduler_config(plugins=("Coscheduling", "NodeResourceTopologyMatch"), **args):
    profile = {
        "schedulerName": SCHEDULER,
        "plugins": {"multiPoint": {"enabled": [{"name": plugin} for plugin in plugins]}},
        "pluginConfig": [{"name": "NodeResourceTopologyMatch", "args": args}],
    }
    data = {"scheduler-config.yaml": json.dumps({"profiles": [profile]})}
    return obj("v1", "ConfigMap", "topo-aware-scheduler-config", "kube-system", data=data)


def topology(*zones, **options):
    return NodeTopology.of(from_builtins(NodeResourceTopology, nrt("n", *zones, **options)))


def demand(*containers, **spec):
    return NumaDemand.of(from_builtins(Pod, pod("p", spec={"containers": containers, **spec})).spec)
