import pytest

from dashboard.model.pod import Toleration
from dashboard.placement.matching import selects, with_flavor
from tests.support.build import GPU, node, pod
from tests.support.gang import REQUIRED, node_affinity, shape, taint, usage_of

LABELLED = [
    node("a", labels={"gen": "4"}),
    node("b", labels={"gen": "10", "pool": "x"}),
    node("c", labels={"gen": "?"}),
]
BY_NAME = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["c"]}]}]}


@pytest.mark.parametrize(
    ("spec", "names"),
    [
        ({}, "abc"),
        ({"nodeSelector": {"gen": "10", "pool": "x"}}, "b"),
        ({"nodeSelector": {"gen": "4", "pool": "x"}}, ""),
        (node_affinity([("gen", "In", "4", "10")]), "ab"),
        (node_affinity([("pool", "NotIn", "x")]), "ac"),
        (node_affinity([("pool", "Exists")]), "b"),
        (node_affinity([("pool", "DoesNotExist")]), "ac"),
        (node_affinity([("gen", "Gt", "4")]), "b"),
        (node_affinity([("gen", "Lt", "10")]), "a"),
        (node_affinity([("gen", "In", "4"), ("pool", "Exists")]), ""),
        (node_affinity([("gen", "In", "4")], [("pool", "Exists")]), "ab"),
        (node_affinity([]), ""),
        (node_affinity([("gen", "Exists")]) | {"nodeSelector": {"pool": "x"}}, "b"),
        ({"affinity": {"nodeAffinity": {REQUIRED: BY_NAME}}}, "c"),
    ],
)
def test_the_index_and_the_bare_labels_select_the_same_nodes(spec, names):
    fleet, spec = usage_of(LABELLED).fleet, shape(spec=spec).spec
    assert fleet.selected(spec) == set(names)
    assert {name for name, each in fleet.nodes.items() if selects(spec, each.labels, name)} == set(names)


@pytest.mark.parametrize(
    ("toleration", "tolerated"),
    [
        ({"key": "tier", "value": "5"}, True),
        ({"key": "tier", "value": "6"}, False),
        ({"key": "tier", "operator": "Exists", "effect": "NoExecute"}, False),
        ({"operator": "Exists"}, True),
        ({"key": "tier", "operator": "Gt", "value": "4"}, True),
        ({"key": "tier", "operator": "Lt", "value": "4"}, False),
    ],
)
def test_taints(toleration, tolerated):
    fleet = usage_of([node("a", taints=[taint("tier", "5"), taint("soft", effect="PreferNoSchedule")])]).fleet
    assert bool(fleet.tolerated(shape(spec={"tolerations": [toleration]}).spec)) is tolerated


@pytest.mark.parametrize(
    ("toleration", "names"),
    [
        ({"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute"}, "a"),
        ({"key": "node.kubernetes.io/not-ready", "operator": "Exists"}, "ac"),
        ({"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}, "ab"),
    ],
)
def test_a_node_out_of_service_takes_only_pods_that_tolerate_that(toleration, names):
    fleet = usage_of([node("a"), node("b", cordoned=True), node("c", ready=False)]).fleet
    assert fleet.in_service(shape(spec={"tolerations": [toleration]}).spec) == set(names)


def test_a_flavor_adds_its_labels_and_tolerations():
    spec = with_flavor(shape(spec={"nodeSelector": {"a": "1"}}).template, {"b": "2"}, [Toleration("gpu")]).spec
    assert (spec.node_selector, spec.tolerations) == ({"a": "1", "b": "2"}, (Toleration("gpu"),))


def test_a_change_of_usage_leaves_the_original_alone_and_an_overfull_node_has_nothing_free():
    usage = usage_of([node("a", gpu=4), node("b", gpu=4)], [pod("x", on="a", gpu=3), pod("y", on="a", gpu=3)])
    assert usage.free(GPU) == {"a": 0, "b": 4}
    after = usage.changed(remove=usage.on("a")[:1])
    assert (after.free(GPU), after.free("pods")) == ({"a": 1, "b": 4}, {"a": 109, "b": 110})
    assert usage.free(GPU) == {"a": 0, "b": 4}
    assert after.changed(add=usage.on("a")[:1]).free(GPU) == {"a": 0, "b": 4}
