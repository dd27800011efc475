"""Which nodes belong to each of cluster-autoscaler's groups. Its status gives only a group's name."""

import re
from collections.abc import Mapping, Sequence

from dashboard.model.core import Node
from dashboard.model.kueue import ResourceFlavor
from dashboard.model.pod import Pod
from dashboard.model.settings import NodeGroup
from dashboard.model.snapshot import Snapshot

_EKS, _AKS = "eks.amazonaws.com/nodegroup", "kubernetes.azure.com/agentpool"
_EKSCTL = "alpha.eksctl.io/nodegroup-name"
GROUP_LABELS = (_EKS, _AKS, _EKSCTL, "cloud.google.com/gke-nodepool", "kops.k8s.io/instancegroup")

_NAME_FORMS = {
    _EKS: re.compile(r"eks-(.+)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    _AKS: re.compile(r"aks-([a-z0-9]+)-\d+-vmss"),
    _EKSCTL: re.compile(r"eksctl-.+?-nodegroup-(.+)-NodeGroup-\w+"),
}


def short_name(group: NodeGroup) -> str:
    """On GCE a group's name is a whole URL."""
    return group.name.rpartition("/")[2]


def group_labels(snapshot: Snapshot, groups: Sequence[NodeGroup]) -> list[dict[str, str]]:
    """For each group, the label that marks its nodes, or nothing where its name shows none."""
    found = [group.queuelens_labels or _by_form(short_name(group)) for group in groups]
    if all(found):
        return found
    written: list[Mapping[str, str]] = [
        *(node.labels for node in snapshot.all(Node)),
        *(flavor.spec.node_labels for flavor in snapshot.all(ResourceFlavor)),
        *(pod.spec.node_selector for pod in snapshot.all(Pod) if not pod.spec.node_name),
    ]
    seen = sorted({(key, labels[key]) for labels in written for key in GROUP_LABELS if labels.get(key)})
    return [labels or _by_value(short_name(group), seen) for group, labels in zip(groups, found, strict=True)]


def _by_form(name: str) -> dict[str, str]:
    return {key: found[1] for key, form in _NAME_FORMS.items() if (found := form.fullmatch(name))}


def _by_value(name: str, seen: Sequence[tuple[str, str]]) -> dict[str, str]:
    """The cluster's name comes before the pool's, so the value that ends last wins, and then the longest."""
    words = f"-{name.replace('.', '-')}-"
    held = [(key, value) for key, value in seen if f"-{value}-" in words]
    held.sort(key=lambda label: (words.rfind(f"-{label[1]}-") + len(label[1]), len(label[1])))
    return dict(held[-1:])
