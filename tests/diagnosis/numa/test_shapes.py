import pytest

from dashboard.diagnosis.numa.shapes import parse_shape, where_it_fits
from dashboard.diagnosis.numa.zones import numa_nodes
from dashboard.diagnosis.report import analyse
from dashboard.model.qos import Qos
from tests.support.build import GPU, listing, node, paste, pod
from tests.support.numa import two_zones


def answers(snapshot, qos=Qos.GUARANTEED):
    fits = where_it_fits(numa_nodes(analyse(snapshot).index).values(), {"cpu": 8000}, qos)
    return {fit.node: (fit.answer, *fit.zones) for fit in fits}


def test_each_step_can_refuse():
    snapshot = listing(
        *two_zones("second-zone", 7, 16),
        *two_zones("split", 7, 7),
        *two_zones("restricted", 7, 7, policy="restricted"),
        *two_zones("best-effort", 7, 7, policy="best-effort"),
        *two_zones("full"),
        pod("burstable", on="full", cpu=25),
        *two_zones("stale", counted=[pod("gone")]),
        node("plain", cpu=8),
        node("no-slot", cpu=8, pods=0),
        node("cordoned", cpu=8, cordoned=True),
    )
    assert answers(snapshot) == {
        "second-zone": ("fits", "node-1"),
        "best-effort": ("fits", "node-0", "node-1"),
        "plain": ("fits",),
        "stale": ("cannot tell", "node-0"),
        "split": ("no zone",),
        "restricted": ("kubelet rejects",),
        "full": ("no room",),
        "no-slot": ("no room",),
        "cordoned": ("out of service",),
    }
    assert answers(snapshot, Qos.BURSTABLE)["split"] == ("fits",)


def test_without_pods_a_shortage_is_proved_but_never_room():
    snapshot = paste(*two_zones("idle"), *two_zones("split", 7, 7), node("small", cpu=4))
    assert answers(snapshot) == {"idle": ("cannot tell", "node-0"), "split": ("no zone",), "small": ("no room",)}


def test_a_shape_is_written_as_for_kubectl():
    assert parse_shape("cpu=1.5, memory=1Ki gpu=2", ["cpu", GPU]) == {"cpu": 1500, "memory": 1024, GPU: 2}


@pytest.mark.parametrize(
    ("written", "problem"),
    [
        ("", "resource=amount pairs"),
        ("8", "resource=amount pairs"),
        ("memory=16GB", "not a Kubernetes quantity"),
        ("memroy=1Gi", "Did you mean 'memory'"),
        ("gpu=1", "No node offers 'gpu'"),
        ("cpu=-1", "negative"),
        ("cpu=0", "more than 0"),
        ("cpu=1,cpu=2", "twice"),
    ],
)
def test_a_bad_shape_says_what_to_correct(written, problem):
    with pytest.raises(ValueError, match=problem):
        parse_shape(written, ["memory"])
