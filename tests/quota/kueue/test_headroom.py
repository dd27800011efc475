import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.diagnosis.schedulers.kueue.derivation import derivations, share_derivation
from dashboard.diagnosis.schedulers.kueue.holders import holders
from dashboard.diagnosis.schedulers.kueue.quotas import hardware, kueue_quotas
from dashboard.quota.kueue.guarantees import Guarantee
from dashboard.quota.kueue.shares import INFINITE_SHARE
from tests.support.build import condition, index_of, node, paste
from tests.support.kueue import (
    cluster_queue,
    cohort,
    controller,
    flavor,
    forest_of,
    holder,
    kueue_cluster,
    pod_set,
    quota_rows,
)

RECLAIMS = {"reclaimWithinCohort": "Any"}


@pytest.mark.parametrize(
    ("objects", "ceiling", "limited_by", "limit_on"),
    [
        ([cluster_queue("a", 4)], 4, "nominalQuota", "ClusterQueue/a"),
        ([cluster_queue("a", 4, "org"), cluster_queue("b", 6, "org")], 10, "cohort", "Cohort/org"),
        ([cluster_queue("a", 4, "org", borrow=1), cluster_queue("b", 6, "org")], 5, "borrowingLimit", "ClusterQueue/a"),
        ([cluster_queue("a", 4, "org", borrow=6), cluster_queue("b", 6, "org")], 10, "cohort", "Cohort/org"),
        ([cluster_queue("a", 4, "org"), cluster_queue("b", 6, "org", lend=2)], 6, "lendingLimit", "ClusterQueue/b"),
        (
            [cluster_queue("a", 2, "x"), cohort("x", 0, "org", borrow=1), cohort("org", 9)],
            3,
            "borrowingLimit",
            "Cohort/x",
        ),
        ([cluster_queue("a", 4, stopPolicy="Hold")], 0, "inactive", "ClusterQueue/a"),
        ([cluster_queue("a", 4, "x"), cohort("x", 0, "x")], 0, "inactive", "ClusterQueue/a"),
        ([cluster_queue("a", "1E")], 10**18, "nominalQuota", "ClusterQueue/a"),
    ],
)
def test_the_limit_that_binds_is_named(objects, ceiling, limited_by, limit_on):
    row = quota_rows(kueue_cluster(*objects))["a"]
    assert (row.ceiling, row.limited_by, row.limit_on) == (ceiling * 1000, limited_by, limit_on)


@pytest.mark.parametrize(
    ("version", "peer", "ceiling"),
    [("v0.8.1", {"stopPolicy": "Hold"}, 4), ("v0.9.0", {"stopPolicy": "Hold"}, 10), ("v0.8.1", {"lend": 2}, 10)],
)
def test_kueue_0_8_drops_inactive_queues_and_ignores_lending_limits(version, peer, ceiling):
    snapshot = kueue_cluster(controller(version), cluster_queue("a", 4, "org"), cluster_queue("b", 6, "org", **peer))
    assert quota_rows(snapshot)["a"].ceiling == ceiling * 1000


@pytest.mark.parametrize(
    ("version", "state", "used"),
    [
        ("v0.19.2", {"conditions": [condition("Evicted")]}, 3),
        ("v0.19.2", {"conditions": [condition("Finished")]}, 0),
        ("v0.19.2", {"admitted": False}, 3),
        ("v0.19.2", {"spec": {"active": False}}, 0),
        ("v0.16.0", {"spec": {"active": False}}, 3),
        (
            "v0.19.2",
            {
                "pod_sets": [pod_set(count=3, cpu=1)],
                "assigned": {"count": 3},
                "status": {"reclaimablePods": [{"name": "main", "count": 2}]},
            },
            1,
        ),
    ],
)
def test_who_holds_quota(version, state, used):
    snapshot = kueue_cluster(controller(version), cluster_queue("a", 4), holder("w", "a", 3, **state))
    assert quota_rows(snapshot)["a"].used == used * 1000


@pytest.mark.parametrize(
    ("preemption", "peer", "wanted"),
    [
        ({}, {}, Guarantee(1000, 2000, 0, 3000)),
        (RECLAIMS, {}, Guarantee(1000, 2000, 3000, 0)),
        ({"reclaimWithinCohort": "LowerPriority"}, {}, Guarantee(1000, 2000, 3000, 0, needs_priority=True)),
        (RECLAIMS, {"stopPolicy": "Hold"}, Guarantee(1000, 2000, 0, 3000)),
    ],
)
def test_a_queues_guarantee(preemption, peer, wanted):
    a, b = cluster_queue("a", 6, "org", preemption=preemption), cluster_queue("b", 4, "org", **peer)
    assert quota_rows(kueue_cluster(a, b, holder("x", "a", 1), holder("y", "b", 7)))["a"].guarantee == wanted


def test_a_cohorts_guarantee_is_that_of_its_subtree():
    tree = cohort("dept", 2, "org"), cluster_queue("a", 4, "dept"), cluster_queue("b", 4, "org")
    quotas = forest_of(kueue_cluster(*tree, holder("x", "a", 1), holder("y", "b", 7))).quotas_of
    (org,), (dept,) = quotas["Cohort/org"], quotas["Cohort/dept"]
    figures = [[n.value for n in (r.own, r.total, r.used, *r.guarantee.parts.values())] for r in (org, dept)]
    assert figures == [[0, 10, 8, 8, 2, 0, 0], [2, 6, 1, 1, 2, 0, 3]]
    assert (org.implicit, dept.implicit) == (True, False)


@pytest.mark.parametrize(
    ("version", "weight", "used", "share"),
    [
        ("v0.19.2", 1, 2, 334),
        ("v0.13.4", 1, 2, 333),
        ("v0.13.5", 1, 2, 334),
        ("v0.19.2", 0, 2, INFINITE_SHARE),
        ("v0.19.2", 0, 1, 0),
        ("v0.8.1", 0, 1, INFINITE_SHARE),
    ],
)
def test_weighted_share(version, weight, used, share):
    queues = cluster_queue("a", 1, "org", fairSharing={"weight": weight}), cluster_queue("b", 2, "org")
    tree = forest_of(kueue_cluster(controller(version), *queues, holder("w", "a", used))).members.values()
    assert {entry.name: entry.weighted_share for entry in tree} == {"org": 0, "a": share, "b": 0}


def test_an_old_kueue_gives_minus_one_where_nothing_is_lendable():
    snapshot = kueue_cluster(controller("v0.11.4"), cluster_queue("a", 0, "org"), holder("w", "a", 1))
    assert forest_of(snapshot).members["ClusterQueue/a"].weighted_share == -1


def test_derivations_holders_and_hardware():
    tree = cohort("org", 4), cluster_queue("a", 2, "org"), cluster_queue("b", 2, "org")
    index = index_of(kueue_cluster(*tree, holder("x", "a", 4), holder("y", "b", 1), node("n", cpu=16)))
    assert [each.sentence for each in derivations(index, "ClusterQueue/a", "default", "cpu")] == [
        "2 own + 2 from b + 4 from Cohort org itself = 8 CPUs.",
        "8 ceiling − 4 in use here − 1 taken by other queues = 3 CPUs.",
        "4 reserved by 1 Workload = 4 CPUs.",
        "4 in use − 2 nominal = 2 CPUs.",
    ]
    assert share_derivation(index, "ClusterQueue/a") == "1000 × 2 CPUs borrowed ÷ 8 lendable ÷ weight 1 rounds to 250."
    assert [each.job.name for each in holders(index, "Cohort/org", "default", "cpu").largest] == ["x", "y"]
    (row,) = hardware(index).values()
    assert (row.quota, row.used, row.nodes, row.allocatable) == (8000, 5000, 1, 16000)


def test_a_pasted_queue_takes_usage_from_its_status_and_says_so():
    status = {"flavorsReservation": [{"name": "default", "resources": [{"name": "cpu", "total": 3}]}]}
    quotas = kueue_quotas(index_of(paste(flavor(), cluster_queue("a", 4, "org", status=status))))
    assert quotas.queues[0].available == 1000
    assert "status" in quotas.notes[0]
    assert {kind.KIND for each in quotas.unchecked for kind in each.kinds} == {"Cohort", "Workload"}


AMOUNT = st.integers(0, 12)
MEMBER = st.tuples(AMOUNT, st.sampled_from(["", "c0", "c1", "c2", "x"]), st.none() | AMOUNT, st.none() | AMOUNT, AMOUNT)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(MEMBER, max_size=3), st.lists(MEMBER, min_size=1, max_size=7))
def test_available_never_exceeds_the_ceiling_and_guarantees_add_up(cohorts, queues):
    objects = [cohort(f"c{i}", n, parent, borrow=b, lend=lend) for i, (n, parent, b, lend, _) in enumerate(cohorts)]
    for i, (n, parent, b, lend, used) in enumerate(queues):
        objects += [cluster_queue(f"q{i}", n, parent, borrow=b, lend=lend), holder(f"w{i}", f"q{i}", used)]
    index = index_of(kueue_cluster(*objects))
    quotas = kueue_quotas(index)
    for row in quotas.queues:
        assert 0 <= row.available <= row.ceiling
        for each in derivations(index, f"ClusterQueue/{row.cluster_queue}", "default", "cpu"):
            assert each.value == getattr(row, each.name)
    for row in (row for rows in forest_of(index.snapshot).quotas_of.values() for row in rows):
        parts = [amount.value for amount in row.guarantee.parts.values()]
        assert min(parts) >= 0
        assert sum(parts) == row.nominal.value
