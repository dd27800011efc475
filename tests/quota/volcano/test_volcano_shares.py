from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.diagnosis.schedulers.volcano.state import groups_of, shares_of
from dashboard.quota.volcano.order import queue_order
from dashboard.quota.volcano.shares import Claim, Division
from tests.support.build import GPU, index_of, node
from tests.support.volcano import CAPACITY, TREE, cluster, conf, gang, pod_group, queue


def shares(*parts, **install):
    return shares_of(index_of(cluster(*parts, **install)))


def by_rounds(total, claims):
    """The proportion plugin's loop, in floats as upstream runs it."""
    deserved, active, left = dict.fromkeys(claims, 0.0), set(claims), float(total)
    while active and left > 1e-9:
        weights, grown = sum(claims[name].weight for name in active), 0.0
        for name in sorted(active):
            claim, before = claims[name], deserved[name]
            deserved[name] = max(min(before + left * claim.weight / weights, claim.wanted), claim.guarantee)
            grown += deserved[name] - before
            if claim.wanted <= deserved[name] or deserved[name] == before:
                active.remove(name)
        left = max(left - grown, 0)
    return deserved


CLAIMS = st.builds(Claim, st.integers(1, 7), st.integers(0, 60), st.sampled_from([0, 0, 0, 5, 30]))


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.integers(1, 100), st.lists(CLAIMS, min_size=1, max_size=6), st.integers(0, 80))
def test_the_exact_division_agrees_with_the_loop_whatever_one_queue_asks(total, listed, wanted):
    claims = {str(position): claim for position, claim in enumerate(listed)}
    division = Division(total, claims)
    for name, claim in claims.items():
        changed = claims | {name: Claim(claim.weight, wanted, claim.guarantee)}
        level = division.level(name, wanted)
        ours = {other: float(division.share_at(level, changed[other])) for other in claims}
        assert ours == pytest.approx(by_rounds(total, changed), abs=1e-6)


def test_a_queue_becomes_a_borrower_when_another_asks_for_its_share():
    found = shares(queue("idle"), pod_group("no-pods-yet", "idle"), gang("busy", cpu=14, on="n1"))
    assert [found.borrowers("cpu", "idle", more) for more in (0, 2000, 5000)] == [[], [], ["default"]]
    assert found.borrowed("default", "cpu", "idle", 5000) == 3000


def test_a_share_of_devices_may_be_a_fraction():
    found = shares(node("n1", gpu=10), queue("a"), queue("b", weight=2), gang("x", "a", gpu=9), gang("y", "b", gpu=9))
    assert (found.deserved("a", GPU), found.deserved("b", GPU)) == (Fraction(10, 3), Fraction(20, 3))


def test_an_idle_queue_deserves_nothing_until_pods_are_added_to_its_request():
    found = shares(queue("idle"), gang("busy", cpu=16, on="n1"))
    assert (found.deserved("idle", "cpu"), found.deserved("idle", "cpu", 12_000)) == (0, 8000)


@pytest.mark.parametrize(("version", "limit"), [("v1.10.0", 20_000), ("v1.11.0", 28_000)])
def test_cordoned_nodes_count_and_from_1_11_unready_ones_too(version, limit):
    found = shares(node("n2", cpu=4, cordoned=True), node("n3", cpu=8, ready=False), version=version)
    assert found.tree.limit("default", "cpu").amount == limit


@pytest.mark.parametrize(
    ("version", "capability", "resource", "limit"),
    [
        ("v1.15.1", {"cpu": "0"}, "cpu", 16_000),
        ("v1.15.1", {GPU: "0"}, GPU, 0),
        ("v1.8.1", {"rdma/hca": "1"}, GPU, 0),
        ("v1.8.1", {"cpu": "1"}, GPU, 8),
        ("v1.8.2", {"rdma/hca": "1"}, GPU, 8),
    ],
)
def test_zero_and_unlisted_capabilities(version, capability, resource, limit):
    found = shares(node("n1", cpu=16, gpu=8), queue("a", capability=capability), version=version)
    assert found.tree.limit("a", resource).amount == limit


@pytest.mark.parametrize(("version", "deserved"), [("v1.11.0", 2000), ("v1.12.0", 6000)])
def test_capacity_cuts_deserved_to_the_limit_and_once_to_the_request(version, deserved):
    a = queue("a", deserved={"cpu": "10"}, capability={"cpu": "6"})
    assert shares(conf(CAPACITY), a, gang("x", "a", cpu=2), version=version).deserved("a", "cpu") == deserved


def test_a_child_gets_its_parents_limit_less_its_siblings_guarantees_and_use_rolls_up():
    parent, sibling = queue("ml", capability={"cpu": "10"}), queue("b", parent="ml", guarantee={"cpu": "3"})
    found = shares(conf(TREE), parent, sibling, queue("a", parent="ml"), gang("x", "a", cpu=2, on="n1"))
    assert [found.tree.limit(name, "cpu").amount for name in ("ml", "a", "b")] == [10_000, 7000, 10_000]
    assert [found.usage[name].allocated["cpu"] for name in ("a", "ml", "root")] == [2000] * 3


@pytest.mark.parametrize(("version", "limit"), [("v1.14.1", 16_000), ("v1.14.2", None)])
def test_the_root_is_unlimited_from_1_14_2(version, limit):
    assert shares(conf(TREE), version=version).tree.limit("default", "cpu").amount == limit


def test_queues_take_turns_by_priority_and_then_least_used_share():
    queues = [queue("busy"), queue("starved"), queue("urgent", priority=1)]
    jobs = [gang("x", "busy", cpu=2, on="n1"), gang("y", "starved", cpu=2), gang("z", "urgent", cpu=2, on="n1")]
    found = shares(queues, *jobs)
    assert sorted(["busy", "starved", "urgent"], key=lambda q: queue_order(found, q)) == ["urgent", "starved", "busy"]


def test_a_copy_of_the_usage_changes_alone():
    index = index_of(cluster(gang("x", cpu=4, on="n1")))
    usage, (group,) = shares_of(index).usage, groups_of(index).values()
    after = usage.copy()
    after.add(group, -1)
    assert (usage["default"].allocated["cpu"], usage.on_nodes["cpu"]) == (4000, 4000)
    assert (after["default"].allocated["cpu"], after.on_nodes["cpu"], after["default"].groups) == (0, 4000, 0)
