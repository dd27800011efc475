import pytest

from dashboard.model.codec import from_builtins
from dashboard.model.numa import NodeResourceTopology
from dashboard.placement.numa.stranded import stranded
from dashboard.placement.numa.topology import NodeTopology
from tests.support.build import GPU, obj
from tests.support.numa import topology, zone


def read(**body):
    written = obj("topology.node.k8s.io/v1alpha1", "NodeResourceTopology", "n", **body)
    return NodeTopology.of(from_builtins(NodeResourceTopology, written))


@pytest.mark.parametrize(
    ("policies", "attributes", "expected"),
    [
        ([], {}, ("none", "container")),
        (["SingleNUMANodePodLevel", "None"], {}, ("single-numa-node", "pod")),
        (["Restricted"], {}, ("restricted", "container")),
        (["BestEffortPodLevel"], {"topologyManagerPolicy": "restricted"}, ("restricted", "pod")),
        (["BestEffortPodLevel"], {"topologyManagerScope": "container"}, ("best-effort", "container")),
        (["BestEffortPodLevel"], {"topologyManagerPolicy": "typo"}, ("best-effort", "pod")),
    ],
)
def test_a_valid_attribute_overrides_its_half_of_the_old_policy(policies, attributes, expected):
    found = read(topologyPolicies=policies, attributes=[{"name": k, "value": v} for k, v in attributes.items()])
    assert (found.policy, found.scope) == expected


def test_only_numa_nodes_count_and_in_numeric_order():
    named = {"node-10": "Node", "node-2": "Node", "node-3": "Socket", "node-64": "Node", "die-0": "Node"}
    zones = read(zones=[{"name": name, "type": kind} for name, kind in named.items()]).zones
    assert [each.name for each in zones] == ["node-2", "node-10"]


def test_a_zone_with_nothing_to_give_has_no_utilisation():
    reserved, half = topology(zone(cpu=0), zone(cpu=(8, 4))).zones
    assert (reserved.utilisation("cpu"), half.utilisation("cpu"), half.utilisation(GPU)) == (None, 0.5, None)


@pytest.mark.parametrize(
    ("policy", "amounts", "expected"),
    [
        ("single-numa-node", {"cpu": (8, 0), "gpu": (4, 3)}, {GPU: 3}),
        ("restricted", {"cpu": (8, 6), "gpu": (4, 0)}, {"cpu": 6000}),
        ("single-numa-node", {"cpu": 8, "memory": ("8Gi", 0), "gpu": 4}, {GPU: 4}),
        ("single-numa-node", {"cpu": (8, 1), "gpu": (4, 1)}, {}),
        ("single-numa-node", {"cpu": (8, 0), "gpu": (4, 0)}, {}),
        ("single-numa-node", {"cpu": 8, "gpu": 0}, {}),
        ("best-effort", {"cpu": (8, 0), "gpu": 4}, {}),
    ],
)
def test_stranded_capacity(policy, amounts, expected):
    node = topology(zone(**amounts), policy=policy)
    assert stranded(node.policy, node.zones[0]) == expected
