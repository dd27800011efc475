"""Nodes that offer fewer devices than they should."""

import pytest

from tests.support.build import GPU, ago, finding_refs, listing, node


def machine(name, age=3600, capacity=None, **rest):
    found = node(name, **{"cpu": 96, "memory": "768Gi", "gpu": 8} | rest)
    found["metadata"]["creationTimestamp"] = ago(age)
    found["status"]["capacity"] = found["status"]["capacity"] | ({GPU: capacity} if capacity else {})
    return found


@pytest.mark.parametrize(
    ("odd", "found"),
    [
        ({}, False),
        ({"gpu": 0}, True),
        ({"gpu": 7, "capacity": "8", "labels": {"pool": "own"}}, True),
        ({"gpu": 0, "age": 60}, False),
        ({"gpu": 0, "ready": False}, False),
        ({"gpu": 0, "cpu": 32}, False),
        ({"gpu": 4, "labels": {"pool": "own"}}, False),
    ],
    ids=["whole", "none", "one unhealthy", "just joined", "not Ready", "a smaller machine", "another pool"],
)
def test_a_node_among_its_like(odd, found):
    snapshot = listing(machine("a"), machine("b"), machine("odd", **odd))
    assert finding_refs(snapshot, "config/node-devices-missing") == ["Node/odd"] * found
