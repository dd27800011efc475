"""The controllers and operators that would undo a change to an object, because they write it from something else."""

from dashboard.model.core import Node
from dashboard.model.kueue import Workload
from dashboard.model.meta import Object
from dashboard.model.pod import Pod
from dashboard.whatif.edits import NODE_CONDITION_TAINTS

_POOL_LABELS = (
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "kubernetes.azure.com/agentpool",
    "karpenter.sh/nodepool",
)
_CONTROLLERS_TAINTS = (
    NODE_CONDITION_TAINTS,
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/",
    "ToBeDeletedByClusterAutoscaler",
)
_RECONCILERS = ("operator", "controller", "kyverno")
_MAKES_ONCE = "CronJob"


def writer_of(old: Object, new: Object) -> str:
    """What would undo the change from `old` to `new`, as a noun phrase, or an empty string.

    An owner that is not known to leave its objects alone is taken to write them, as most operators do.
    """
    if isinstance(old, Node) and isinstance(new, Node):
        return _of_node(old, new)
    maker = old.controller
    if isinstance(old, Pod):
        # Kueue copies a StatefulSet's queue name to its pods. No other owner rewrites a pod.
        relabelled = not old.labels.items() <= new.labels.items()
        return maker_of(old) if maker and maker.kind == "StatefulSet" and relabelled else ""
    if isinstance(old, Workload) and isinstance(new, Workload):
        # Kueue v0.19.2 `QueueNameChange` copies the queue from the owner. A priority or `active` set by hand stays.
        return maker_of(old) if old.spec.queue_name != new.spec.queue_name else ""
    if maker:
        return "" if maker.kind == _MAKES_ONCE else maker_of(old)
    if old.labels.get("addonmanager.kubernetes.io/mode") == "Reconcile":
        return "the cluster's add-on manager"
    if namespace := old.labels.get("hnc.x-k8s.io/inherited-from"):
        return f"the parent namespace {namespace}"
    manager = old.labels.get("app.kubernetes.io/managed-by", "")
    return manager if manager.endswith(_RECONCILERS) else ""


def remaker_of(obj: Object) -> str:
    """What would make the object again if it were deleted, as a noun phrase, or an empty string."""
    return maker_of(obj) if obj.controller and obj.controller.kind != _MAKES_ONCE else ""


def maker_of(obj: Object) -> str:
    """Its controller, as a noun phrase, or an empty string."""
    return f"the {maker.kind} {maker.name}" if (maker := obj.controller) else ""


def _of_node(old: Node, new: Node) -> str:
    lifted = [taint.key for taint in old.spec.taints if taint not in new.spec.taints]
    uncordons = old.spec.unschedulable and not new.spec.unschedulable
    # A node that is on its way out keeps its controller's taint, and is cordoned again.
    for key in [taint.key for taint in new.spec.taints] if uncordons else lifted:
        if key.startswith(_CONTROLLERS_TAINTS):
            return f"the controller that set the taint {key}"
    pool = next((old.labels[label] for label in _POOL_LABELS if label in old.labels), "")
    return f"the node pool {pool}" if pool and not uncordons else ""
