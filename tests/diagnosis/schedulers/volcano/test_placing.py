import pytest

from tests.support.build import node, pod, verdict_for
from tests.support.volcano import cluster, conf, gang, hyper_node, numatopology, program

FITS = "unknown/should-fit"
NUMA = conf(["proportion", "numa-aware"])
NETWORK = [conf(["proportion", "network-topology-aware"]), node("n2", cpu=16, labels={"rack": "b"}), node("n3", cpu=16)]
RACKS = [
    hyper_node("a", 1, "n1", tier_name="rack"),
    hyper_node("b", 1, "n2"),
    hyper_node("top", 2, "a", "b", kind="HyperNode"),
]


def pinned(cpu, count=1, policy=None):
    both = {"cpu": str(cpu), "memory": "1Gi"}
    spec = {"containers": [{"name": "c", "resources": {"requests": both, "limits": both}}]}
    annotations = {"volcano.sh/numa-topology-policy": policy} if policy else {}
    return gang("job", count=count, pods={"spec": spec, "annotations": annotations})


def confined(**topology):
    return gang("job", count=2, cpu=12, group={"networkTopology": topology})


CASES = {
    "larger than a zone": ([NUMA, numatopology("n1"), pinned(9)], "numa/pod-exceeds-zone"),
    "as large as a zone": ([NUMA, numatopology("n1"), pinned(8)], FITS),
    "plugin off": ([numatopology("n1"), pinned(9)], FITS),
    "not whole CPUs": ([NUMA, numatopology("n1"), pinned(9.5)], FITS),
    "not Guaranteed": ([NUMA, numatopology("n1"), gang("job", cpu=9)], FITS),
    "no static policy": ([NUMA, numatopology("n1", cpu_policy="none"), pinned(9)], FITS),
    "best effort": ([NUMA, numatopology("n1", policy="best-effort"), pinned(9)], FITS),
    "a node without zones": ([NUMA, numatopology("n1"), node("n2", cpu=16, memory="8Gi"), pinned(9)], FITS),
    "restricted spans two": ([NUMA, numatopology("n1", policy="restricted"), pinned(9)], FITS),
    "restricted may not span": ([NUMA, numatopology("n1", "4-11", "restricted"), pinned(6)], "numa/no-zone-free"),
    "zones half full": ([NUMA, numatopology("n1", "4-7,12,13-15"), pinned(5)], "numa/no-zone-free"),
    "the gang uses zones up": ([NUMA, numatopology("n1"), pinned(5, count=3)], "numa/no-zone-free"),
    "reserved CPUs": ([NUMA, numatopology("n1", "0-11", reserved="2"), pinned(7)], "numa/no-zone-free"),
    "another policy wanted": ([NUMA, numatopology("n1"), pinned(2, policy="restricted")], "node/selector-mismatch"),
    "its policy wanted": ([NUMA, numatopology("n1"), pinned(2, policy="single-numa-node")], FITS),
    "tier too low": ([NETWORK, RACKS, confined(highestTierAllowed=1)], "volcano/network-topology"),
    "tier by name": ([NETWORK, RACKS, confined(highestTierName="rack")], "volcano/network-topology"),
    "unknown tier name": ([NETWORK, RACKS, confined(highestTierName="row")], "unknown/cannot-tell"),
    "tier high enough": ([NETWORK, RACKS, confined(highestTierAllowed=2)], FITS),
    "soft": ([NETWORK, RACKS, confined(mode="soft", highestTierAllowed=1)], FITS),
    "no network plugin": ([NETWORK, RACKS, conf(), confined(highestTierAllowed=1)], FITS),
    "no network plugin on 1.13": (
        [NETWORK, RACKS, conf(), program("scheduler", "v1.13.0"), confined(highestTierAllowed=1)],
        "volcano/network-topology",
    ),
    "by pattern and label": (
        [
            NETWORK,
            hyper_node("a", 1, {"regexMatch": {"pattern": "^n[1]$"}}, {"labelMatch": {"matchLabels": {"rack": "b"}}}),
            confined(highestTierAllowed=1),
        ],
        FITS,
    ),
    "pattern that could hang": (
        [NETWORK, hyper_node("a", 1, {"regexMatch": {"pattern": "(n+)+$"}}), confined(highestTierAllowed=1)],
        "unknown/cannot-tell",
    ),
}


@pytest.mark.parametrize(("parts", "code"), CASES.values(), ids=CASES)
def test_cause(parts, code):
    cause = verdict_for(cluster(*parts), "job").cause
    assert cause.code == code, cause.summary
    assert "queuelens failed" not in cause.summary


def test_the_most_that_a_zone_has_free():
    verdict = verdict_for(cluster(NUMA, numatopology("n1", "5-11"), pinned(5)), "job")
    assert verdict.cause.facts.strings() == {"resource": "cpu", "request": "5", "largest_free": "4"}
    assert verdict.outlook == "waiting"


def test_a_domain_that_another_job_fills_is_worth_waiting_for():
    parts = [NETWORK, hyper_node("a", 1, "n1", "n2"), hyper_node("b", 1, "n3"), pod("x", on="n1", cpu=8)]
    verdict = verdict_for(cluster(*parts, confined(highestTierAllowed=1)), "job")
    assert (verdict.cause.facts.strings()["pods_fit"], verdict.outlook) == ("1", "waiting")
