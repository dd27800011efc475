"""What the recorded probes do not cover."""

import pytest

from dashboard.placement.numa.filter import filter_refusal, overreserved
from dashboard.placement.numa.refusal import nearest_miss
from tests.support.build import GPU
from tests.support.numa import container, demand, topology, zone

NODE = topology(zone(cpu=(16, 8), memory="8Gi"), zone(cpu=(16, 4), memory="8Gi"))


def refusal(pod, node=NODE):
    return filter_refusal(node, pod, node.available)


def test_overhead_counts_under_pod_scope():
    assert refusal(demand(container(cpu=8))) is None
    assert refusal(demand(container(cpu=8), overhead={"cpu": "250m"})).short["node-0"] == {"cpu": 8000}


def test_a_sidecar_is_not_added_to_the_containers():
    assert refusal(demand(container(cpu=8), initContainers=[container(cpu=2, sidecar=True)])) is None


def test_a_fractional_request_must_fit_a_zone_although_it_is_not_pinned():
    assert refusal(demand(container(cpu="8500m"))) is not None


@pytest.mark.parametrize("policy", ["none", "best-effort", "restricted"])
def test_only_single_numa_node_is_filtered(policy):
    assert refusal(demand(container(cpu=8)), topology(zone(cpu=1), zone(cpu=1), policy=policy)) is None


def test_the_cache_charges_every_zone():
    left = overreserved(demand(container(cpu=6, memory="2Gi")), NODE.available)
    assert left == ({"cpu": 2000, "memory": 6 * 2**30}, {"cpu": 0, "memory": 6 * 2**30})


@pytest.mark.parametrize(
    ("zones", "expected"),
    [
        pytest.param([(4, 4), (16, 3)], ("node-1", GPU, 3), id="3 of 4 is nearer than 4 of 16"),
        pytest.param([(15, 3), (4, 4)], ("node-1", "cpu", 4000), id="short of one beats short of two"),
        pytest.param([(12, 1), (2, 1)], ("node-0", GPU, 1), id="short of both: the larger lack"),
    ],
)
def test_the_nearest_miss(zones, expected):
    node = topology(*(zone(cpu=cpu, gpu=gpu, memory="8Gi") for cpu, gpu in zones))
    miss = nearest_miss([("n", refusal(demand(container(cpu=16, gpu=4)), node))])
    assert (miss.zone, miss.resource, miss.has) == expected
