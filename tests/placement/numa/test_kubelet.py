import pytest

from dashboard.placement.numa.kubelet import admit
from dashboard.placement.numa.refusal import Refusal
from tests.support.numa import container, demand, topology, zone

REJECTED = "rejected"


def cpus(*free, **options):
    return topology(*(zone(cpu=(16, each)) for each in free), **options)


def picks(node, pod):
    """The zone ids of each unit."""
    admission = admit(node, pod, node.available)
    if isinstance(admission, Refusal):
        return REJECTED
    return [[int(name.removeprefix("node-")) for name in choice.zones] for choice in admission.choices]


def test_zone_one_gets_its_first_pod_only_when_zone_zero_is_full():
    node, pod = topology(zone(cpu=36), zone(cpu=36)), demand(container(cpu=5))
    free, chosen = node.available, []
    for _ in range(8):
        admission = admit(node, pod, free)
        free = admission.free
        chosen += admission.choices[0].zones
    assert chosen == ["node-0"] * 7 + ["node-1"]
    assert free == ({"cpu": 1000}, {"cpu": 31000})


@pytest.mark.parametrize(
    ("policy", "free", "asked", "expected"),
    [
        ("single-numa-node", (8, 16), 8, [[0]]),
        ("single-numa-node", (7, 16), 8, [[1]]),
        ("single-numa-node", (7, 7), 8, REJECTED),
        ("single-numa-node", (16, 16), 17, REJECTED),
        ("restricted", (7, 7), 8, REJECTED),
        ("restricted", (16, 16), 17, [[0, 1]]),
        ("restricted", (8, 8, 8), 17, REJECTED),
        pytest.param("restricted", (4, 10, 10, 16), 20, [[1, 2]], id="mask 0110 is below 1001"),
        ("best-effort", (7, 16), 8, [[1]]),
        ("best-effort", (1, 7, 7), 12, [[1, 2]]),
        ("none", (7, 7), 8, []),
    ],
)
def test_choice_by_policy(policy, free, asked, expected):
    assert picks(cpus(*free, policy=policy), demand(container(cpu=asked))) == expected


def test_best_effort_says_when_it_did_not_align():
    node = cpus(7, 7, policy="best-effort")
    admission = admit(node, demand(container(cpu=8)), node.available)
    assert not admission.choices[0].preferred
    assert admission.free == ({"cpu": 0}, {"cpu": 6000})


def test_restricted_wants_every_resource_to_need_as_many_zones():
    node = topology(zone(cpu=16, gpu=2), zone(cpu=16, gpu=2), policy="restricted")
    assert picks(node, demand(container(cpu=8, gpu=4))) == REJECTED
    assert picks(node, demand(container(cpu=20, gpu=4))) == [[0, 1]]


def test_scope_decides_whether_containers_share_a_zone():
    pod = demand(container("a", cpu=12), container("b", cpu=12))
    assert picks(cpus(16, 16, scope="pod"), pod) == REJECTED
    assert picks(cpus(16, 16, scope="container"), pod) == [[0], [1]]


@pytest.mark.parametrize(("scope", "expected"), [("pod", REJECTED), ("container", [[0], [1]])])
def test_a_sidecar_keeps_its_cpus_and_an_init_container_does_not(scope, expected):
    node = cpus(16, 16, scope=scope)
    assert picks(node, demand(container(cpu=12), initContainers=[container(cpu=6, sidecar=True)])) == expected
    assert picks(node, demand(container(cpu=12), initContainers=[container(cpu=6)]))[-1] == [0]


def test_fractional_cpus_are_not_pinned():
    assert picks(cpus(0, 0), demand(container(cpu="8500m"))) == []


def test_devices_are_aligned_whatever_the_qos():
    node = topology(zone(cpu=16, gpu=(2, 0)), zone(cpu=(16, 0), gpu=2))
    assert picks(node, demand({"resources": {"requests": {"cpu": "8", "nvidia.com/gpu": "1"}}})) == [[1]]
