"""Builders of Karpenter's objects and of cluster-autoscaler's status."""

import yaml

from tests.support.build import condition, node, obj, resources
from tests.support.gang import event

INSTANCE_TYPE = "node.kubernetes.io/instance-type"
POOL_LABEL = "karpenter.sh/nodepool"
EKS_LABEL = "eks.amazonaws.com/nodegroup"
EKS_GROUP = "eks-gpu-c87dea85-3823-5e04-8d5c-93b5a870609c"


def node_pool(name="gpu", *, labels=None, requirements=(), taints=(), limits=None, used=None, status=None, **spec):
    """Each requirement is (key, operator, *values)."""
    written = [{"key": key, "operator": operator, "values": values} for key, operator, *values in requirements]
    template = {"metadata": {"labels": labels or {}}, "spec": {"requirements": written, "taints": list(taints)}}
    spec |= {"template": template, "limits": resources(**limits or {})}
    status = {"resources": resources(**used or {}), **(status or {})}
    return obj("karpenter.sh/v1", "NodePool", name, spec=spec, status=status)


def pool_node(name, pool="gpu", **amounts):
    return node(name, labels={POOL_LABEL: pool, INSTANCE_TYPE: "large"}, **amounts)


def node_claim(name="gpu-abcde", *, launched=("True", "Launched"), initialized="Unknown", **amounts):
    labels = {POOL_LABEL: name.rpartition("-")[0], INSTANCE_TYPE: "large"}
    conditions = [condition("Launched", *launched), condition("Initialized", initialized)]
    status = {"conditions": conditions, "allocatable": resources(**amounts)}
    return obj("karpenter.sh/v1", "NodeClaim", name, labels=labels, status=status)


def karpenter_refusal(pod, message):
    return event(pod, "FailedScheduling", f"Failed to schedule pod, {message}") | {"source": {"component": "karpenter"}}


def node_group(name=EKS_GROUP, *, ready=0, target=None, most=4, scale_up="NoActivity"):
    counts = {"registered": {"ready": ready}}
    health = {"nodeCounts": counts, "cloudProviderTarget": ready if target is None else target, "maxSize": most}
    return {"name": name, "health": health, "scaleUp": {"status": scale_up}}


def autoscaler_status(*groups, text=None):
    text = text or yaml.safe_dump({"time": "now", "autoscalerStatus": "Running", "nodeGroups": list(groups)})
    return obj("v1", "ConfigMap", "cluster-autoscaler-status", "kube-system", data={"status": text})
