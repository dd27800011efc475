from datetime import timedelta

import pytest

from dashboard.diagnosis.schedulers.volcano.state import shares_of
from dashboard.quota.volcano.gates import allocate_refusals, enqueue_refusals, is_halted
from dashboard.quota.volcano.usage import GroupUsage
from tests.support.build import NOW, index_of, node
from tests.support.volcano import CAPACITY, TREE, cluster, conf, gang, member, pod_group, queue

SMALL = queue("default", capability={"cpu": "8"})


def refusals(snapshot, min_resources, age=0):
    group = GroupUsage("default", min_resources=min_resources, created=NOW - timedelta(seconds=age))
    return {
        (r.plugin, r.resource): r.short_by for r in enqueue_refusals(shares_of(index_of(snapshot)).usage, group, NOW)
    }


@pytest.mark.parametrize(("factor", "short_by"), [(None, 5800), (1.5, 1000), (0.5, 5800), ("2", 5800)])
def test_the_overcommit_factor_is_1_2_unless_a_number_of_at_least_1(factor, short_by):
    snapshot = cluster(conf([{"name": "overcommit", "arguments": {"overcommit-factor": factor}}]))
    assert refusals(snapshot, {"cpu": 25_000}) == {("overcommit", "cpu"): short_by}


@pytest.mark.parametrize(
    ("tiers", "refused"),
    [
        ([["overcommit", "proportion"]], True),
        ([["overcommit"], ["proportion"]], False),
        ([[{"name": "overcommit", "enableJobEnqueued": False}], ["proportion"]], True),
        ([[{"name": "proportion", "enableJobEnqueued": False}]], False),
    ],
)
def test_only_the_first_tier_with_a_gate_is_asked(tiers, refused):
    assert bool(refusals(cluster(SMALL, conf(*tiers)), {"cpu": 10_000})) is refused


@pytest.mark.parametrize(("age", "refused"), [(5399, True), (5400, False)])
def test_sla_lets_an_overdue_group_past_later_tiers(age, refused):
    sla = {"name": "sla", "arguments": {"sla-waiting-time": "1h30m"}}
    assert bool(refusals(cluster(SMALL, conf([sla], ["proportion"])), {"cpu": 10_000}, age)) is refused


@pytest.mark.parametrize("declared", [None, {"requests.cpu": 99_000, "count/pods": 9, "pods": 999}])
def test_no_min_resources_and_quota_keys_pass(declared):
    assert refusals(cluster(SMALL), declared) == {}


@pytest.mark.parametrize(("version", "refused"), [("v1.10.0", {("proportion", "cpu"): 4000}), ("v1.11.0", {})])
def test_pods_above_the_minimum_are_elastic(version, refused):
    snapshot = cluster(SMALL, gang("x", count=4, min_member=1, cpu=2, on="n1"), version=version)
    assert refusals(snapshot, {"cpu": 4000}) == refused


@pytest.mark.parametrize(("version", "refused"), [("v1.14.0", {("proportion", "cpu"): 2000}), ("v1.15.0", {})])
def test_a_partly_bound_group_counted_twice_before_1_15(version, refused):
    half = [pod_group("x", min_member=2, minResources={"cpu": "4"}), member("x-0", "x", cpu=2, on="n1")]
    assert refusals(cluster(SMALL, half, version=version), {"cpu": 4000}) == refused


@pytest.mark.parametrize(("version", "refused"), [("v1.9.0", True), ("v1.10.0", False)])
def test_gated_pods_book_nothing_from_1_10(version, refused):
    gated = gang("x", cpu=8, pods={"spec": {"schedulingGates": [{"name": "g"}]}})
    assert bool(refusals(cluster(SMALL, gated, version=version), {"cpu": 1000})) is refused


@pytest.mark.parametrize(("version", "refused"), [("v1.9.0", True), ("v1.10.0", False)])
def test_an_excess_in_a_resource_not_asked_for_refused_before_1_10(version, refused):
    over = [node("n1", cpu=16, gpu=8), queue("default", capability={"nvidia.com/gpu": "2"}), *gang("x", gpu=4, on="n1")]
    assert bool(refusals(cluster(over, version=version), {"cpu": 1000})) is refused


@pytest.mark.parametrize(
    ("tier", "short_by"),
    [
        (["proportion"], [2000]),
        (CAPACITY, []),
        ([{"name": "proportion", "enabledAllocatable": False}], []),
    ],
)
def test_only_proportion_holds_a_queue_to_its_share(tier, short_by):
    snapshot = cluster(conf(tier), queue("b"), gang("x", cpu=10), gang("y", "b", cpu=10))
    found = allocate_refusals(shares_of(index_of(snapshot)), "default", {"cpu": 10_000})
    assert [refusal.short_by for refusal in found] == short_by


def test_proportion_skips_an_overused_queue_even_without_the_check_per_pod():
    lax = conf([{"name": "proportion", "enabledAllocatable": False}])
    snapshot = cluster(lax, queue("b"), gang("x", cpu=8, on="n1"), gang("more", cpu=1), gang("y", "b", cpu=10))
    assert [r.short_by for r in allocate_refusals(shares_of(index_of(snapshot)), "default", {"cpu": 1000})] == [1000]


@pytest.mark.parametrize(
    ("parts", "halted"),
    [
        ([], False),
        ([queue("default", state="Closed")], True),
        ([conf(TREE), queue("lost", parent="gone")], True),
        ([conf(TREE), queue("ml"), queue("a", parent="ml")], False),
        ([conf(TREE), queue("ml"), queue("a", parent="ml"), pod_group("x", "ml")], True),
    ],
)
def test_what_halts_a_queue(parts, halted):
    assert is_halted(shares_of(index_of(cluster(*parts))).usage, "default") is halted
