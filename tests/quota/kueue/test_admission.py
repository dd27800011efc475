"""Requests, flavor assignment and preemption."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.diagnosis.schedulers.kueue.case import case_of
from dashboard.model.kueue import Workload
from dashboard.model.quantity import amounts
from dashboard.quota.kueue.request import computed_request
from tests.support.build import condition, obj, verdict_for
from tests.support.kueue import (
    case_for,
    cluster_queue,
    cohort,
    configuration,
    controller,
    flavor,
    group,
    holder,
    kueue_cluster,
    pod_set,
    workload,
)
from tests.support.recordings import CASES, recorded_report

ANY = {"reclaimWithinCohort": "Any"}
LOWER = {"reclaimWithinCohort": "LowerPriority"}
OWN = {"withinClusterQueue": "LowerPriority"}
FAIR = configuration(fairSharing={})


def attempt_of(*objects):
    return case_for(kueue_cluster(*objects)).attempt


def victims(*objects):
    return sorted(victim.workload.name for victim in attempt_of(*objects).victims)


def protections(*objects):
    blockers = verdict_for(kueue_cluster(*objects), "job").cause.blockers.largest
    return {each.job.name: each.protected_by for each in blockers}


def test_computed_requests_equal_those_that_kueue_wrote():
    compared = 0
    for report in (recorded_report(case) for case in CASES if case.startswith(("kueue", "quota", "mixed"))):
        for pending in (w for w in report.snapshot.all(Workload) if w.status.resource_requests):
            case = case_of(report.index, report.index.job_of(pending))
            for each, written in zip(case.pod_sets, pending.status.resource_requests, strict=True):
                request = computed_request(case.settings, each.template.spec)
                assert {name: amount * each.count for name, amount in request.items()} == amounts(written.resources)
                compared += 1
    assert compared > 50


def transforming(**rule):
    return configuration(resources={"transformations": [{"input": "x/slice", "outputs": {"cpu": 2}, **rule}]})


def limit_range(name, cpu):
    return obj(
        "v1", "LimitRange", name, "team", spec={"limits": [{"type": "Container", "defaultRequest": {"cpu": cpu}}]}
    )


@pytest.mark.parametrize(
    ("others", "pods", "cpu", "uncovered"),
    [
        ([transforming(strategy="Replace")], pod_set(**{"x/slice": 3}), 6, []),
        ([transforming()], pod_set(cpu=1, **{"x/slice": 3}), 7, ["x/slice"]),
        ([transforming(strategy="Replace", multiplyBy="x/n")], pod_set(**{"x/slice": 3, "x/n": 2}), 12, ["x/n"]),
        ([transforming(strategy="Replace", outputs={"cpu": -2})], pod_set(cpu=1, **{"x/slice": 3}), 1, []),
        ([configuration(resources={"excludeResourcePrefixes": ["x/"]})], pod_set(cpu=1, **{"x/n": 1}), 1, []),
        ([configuration(resources={"quotaCheckStrategy": "IgnoreUndeclared"})], pod_set(cpu=1, gpu=1), 1, []),
        ([], pod_set(cpu=1, gpu=0), 1, []),
        ([limit_range("a", 2), limit_range("b", 3)], pod_set(), 2, []),
        ([], pod_set(cpu=1, spec={"resources": {"requests": {"cpu": 5}}}), 5, []),
        ([], pod_set(spec={"resources": {"limits": {"cpu": 5}}}), 5, []),
    ],
)
def test_what_a_pod_is_charged(others, pods, cpu, uncovered):
    snapshot = kueue_cluster(cluster_queue("a", 4), workload("job", "a", pod_sets=[pods]), *others)
    (ask,) = case_for(snapshot).applicant.asks
    assert ask.wants[0].amounts == (("cpu", cpu * 1000),)
    assert [name for name, _ in ask.uncovered] == uncovered


@pytest.mark.parametrize(
    ("fungibility", "peer_uses", "chosen"),
    [
        ({}, 0, "one"),
        ({"whenCanBorrow": "Borrow"}, 0, "one"),
        ({"whenCanBorrow": "TryNextFlavor"}, 0, "two"),
        ({}, 4, "two"),
    ],
)
def test_when_can_borrow(fungibility, peer_uses, chosen):
    a = cluster_queue("a", parent="org", groups=[group(one=1, two=4)], flavorFungibility=fungibility)
    b = cluster_queue("b", parent="org", groups=[group(one=4)])
    found = attempt_of(
        flavor("one"), flavor("two"), a, b, holder("x", "b", peer_uses, on="one"), workload("job", "a", 2)
    )
    assert found.flavors == {"main": {"cpu": chosen}}


@pytest.mark.parametrize(
    ("fungibility", "chosen"),
    [
        ({}, "two"),
        ({"whenCanPreempt": "MayStopSearch"}, "one"),
        ({"whenCanBorrow": "TryNextFlavor"}, "two"),
        ({"whenCanBorrow": "TryNextFlavor", "preference": "PreemptionOverBorrowing"}, "one"),
    ],
)
def test_preempting_on_one_flavor_against_borrowing_on_the_next(fungibility, chosen):
    a = cluster_queue("a", parent="org", groups=[group(one=2, two=0)], flavorFungibility=fungibility, preemption=OWN)
    b = cluster_queue("b", parent="org", groups=[group(two=4)])
    jobs = holder("x", "a", 2, on="one"), workload("job", "a", 2, priority=1)
    found = attempt_of(flavor("one"), flavor("two"), a, b, *jobs)
    assert (found.flavors["main"]["cpu"], found.fits) == (chosen, chosen == "two")


@pytest.mark.parametrize(("first", "second", "flavors"), [(3, 2, ["one", "two"]), (1, 4, ["two", "one"]), (3, 3, None)])
def test_pod_sets_count_against_each_other_and_a_retry_starts_from_the_next_flavor(first, second, flavors):
    job = workload("job", "a", pod_sets=[pod_set("p", cpu=first), pod_set("q", cpu=second)])
    found = attempt_of(flavor("one"), flavor("two"), cluster_queue("a", groups=[group(one=4, two=2)]), job)
    assert ([each["cpu"] for each in found.flavors.values()] if found.fits else None) == flavors


@pytest.mark.parametrize(("least", "count"), [(2, 5), (5, 5), (6, None)])
def test_partial_admission_takes_the_largest_count_that_fits(least, count):
    job = workload("job", "a", pod_sets=[pod_set(count=9, cpu=1, extra={"minCount": least})])
    found = attempt_of(cluster_queue("a", 5), job)
    assert (found.counts["main"] if found.fits else None) == count


@pytest.mark.parametrize(
    ("policy", "priority", "age", "wanted"),
    [
        ("Never", 1, 10, []),
        ("LowerPriority", 1, 10, ["x"]),
        ("LowerPriority", 0, 99, []),
        ("LowerOrNewerEqualPriority", 0, 99, ["x"]),
        ("LowerOrNewerEqualPriority", 0, 10, []),
    ],
)
def test_within_cluster_queue(policy, priority, age, wanted):
    queue = cluster_queue("a", 4, preemption={"withinClusterQueue": policy})
    assert victims(queue, holder("x", "a", 4, age=50), workload("job", "a", 2, priority=priority, age=age)) == wanted


@pytest.mark.parametrize(
    ("x", "y", "wanted"),
    [
        ({"priority": 1}, {"priority": 2}, "x"),
        ({"since": 9}, {"since": 3}, "y"),
        ({"priority": 1}, {"priority": 2, "conditions": [condition("Evicted")]}, "y"),
    ],
)
def test_the_order_of_victims(x, y, wanted):
    held = holder("x", "a", 2, **x), holder("y", "a", 2, **y)
    assert victims(cluster_queue("a", 4, preemption=OWN), *held, workload("job", "a", 2, priority=5)) == [wanted]


def test_other_queues_go_first_and_needless_victims_are_put_back():
    queues = cluster_queue("a", 4, "org", preemption=ANY | OWN), cluster_queue("b", 0, "org")
    held = holder("own", "a", 1), holder("small", "b", 1, priority=1), holder("large", "b", 2, priority=2)
    assert victims(*queues, *held, workload("job", "a", 2, priority=5)) == ["large"]


def test_none_is_evicted_unless_all_together_are_enough():
    held = holder("low", "a", 1), holder("high", "a", 3, priority=9)
    assert protections(cluster_queue("a", 4, preemption=OWN), *held, workload("job", "a", 2, priority=5)) == {
        "high": "withinClusterQueue is LowerPriority, and its priority 9 is not below this job's 5",
        "low": "evicting all that may be evicted would still not make room",
    }


def test_a_queue_gives_no_more_victims_once_it_is_back_within_its_quota():
    queues = cluster_queue("a", 4, "org", preemption=ANY), cluster_queue("b", 2, "org"), cluster_queue("c", 0, "org")
    held = holder("b1", "b", 2, priority=1), holder("b2", "b", 2, priority=2), holder("c1", "c", 2, priority=3)
    assert victims(*queues, *held, workload("job", "a", 4)) == ["b1", "c1"]


@pytest.mark.parametrize(
    ("preemption", "peer", "cpu", "rule"),
    [
        (ANY, {}, 4, ""),
        (LOWER, {}, 4, ""),
        ({}, {}, 4, "reclaimWithinCohort of a is Never"),
        (ANY, {"stopPolicy": "Hold"}, 4, "ClusterQueue b is inactive"),
        (ANY, {}, 5, "larger than its queue's nominal quota"),
        (LOWER | {"borrowWithinCohort": {"policy": "LowerPriority"}}, {}, 5, ""),
        (LOWER | {"borrowWithinCohort": {"policy": "LowerPriority", "maxPriorityThreshold": 2}}, {}, 5, "up to 2"),
    ],
)
def test_reclaim_within_cohort(preemption, peer, cpu, rule):
    queues = cluster_queue("a", 4, "org", preemption=preemption), cluster_queue("b", 2, "org", **peer)
    objects = *queues, holder("x", "b", 6, priority=3), workload("job", "a", cpu, priority=5)
    assert victims(*objects) == ([] if rule else ["x"])
    assert rule in protections(*objects)["x"]
    notes = " ".join(verdict_for(kueue_cluster(*objects), "job").cause.notes)
    assert ("lets it preempt team/x" in notes) == (not rule)


def test_a_job_above_nominal_cannot_preempt_even_in_its_own_queue():
    queues = cluster_queue("a", 2, "org", preemption=OWN), cluster_queue("b", 2, "org")
    assert victims(*queues, holder("x", "a", 4), workload("job", "a", 3, priority=1)) == []
    assert victims(*queues, holder("x", "a", 4), workload("job", "a", 2, priority=1)) == ["x"]


@pytest.mark.parametrize(("version", "wanted"), [("v0.12.0", ["x"]), ("v0.11.4", [])])
def test_a_subtree_reclaims_its_own_quota(version, wanted):
    tree = cohort("dept", 4, "org"), cluster_queue("a", 0, "dept", preemption=ANY), cluster_queue("b", 0, "org")
    assert victims(controller(version), *tree, holder("x", "b", 4), workload("job", "a", 3)) == wanted


def test_a_borrower_is_safe_while_its_cohort_is_within_quota():
    tree = cohort("dept", 4, "org"), cluster_queue("a", 4, "org", preemption=ANY), cluster_queue("b", 0, "dept")
    held = holder("x", "b", 4), holder("own", "a", 3)
    assert protections(*tree, *held, workload("job", "a", 2))["x"] == "Cohort dept is within its own quota"


@pytest.mark.parametrize(
    ("config", "mine", "theirs", "cpu", "wanted"),
    [
        (FAIR, 0, [2, 6], 2, ["b0"]),
        (configuration(), 0, [2, 6], 2, []),
        (configuration("v1beta1", fairSharing={"enable": False}), 0, [2, 6], 2, []),
        (FAIR, 4, [2, 2], 2, []),
        (FAIR, 0, [8], 2, ["b0"]),
        (configuration(fairSharing={"preemptionStrategies": ["LessThanOrEqualToFinalShare"]}), 0, [8], 2, []),
    ],
)
def test_fair_sharing_compares_shares(config, mine, theirs, cpu, wanted):
    tree = cohort("org", 8), cluster_queue("a", 0, "org", preemption=ANY), cluster_queue("b", 0, "org")
    held = [holder(f"b{i}", "b", amount, priority=i) for i, amount in enumerate(theirs)]
    assert victims(config, *tree, *held, holder("own", "a", mine), workload("job", "a", cpu)) == wanted


def test_under_fair_sharing_the_highest_share_gives_way():
    tree = cohort("org", 8), cluster_queue("a", 0, "org", preemption=ANY), *(cluster_queue(n, 0, "org") for n in "bc")
    held = (
        holder("b1", "b", 1),
        holder("b2", "b", 2),
        holder("c1", "c", 1, priority=7),
        holder("c2", "c", 4, priority=9),
    )
    assert victims(FAIR, *tree, *held, workload("job", "a", 1)) == ["c1"]


@pytest.mark.parametrize(("version", "wanted"), [("v0.17.0", ["x"]), ("v0.16.0", [])])
def test_under_fair_sharing_a_job_within_nominal_ignores_shares(version, wanted):
    """Queue a borrows all of the other flavor, so its share is the higher."""
    a = cluster_queue("a", parent="org", groups=[group(default=2, other=0)], preemption=ANY)
    b = cluster_queue("b", parent="org", groups=[group(default=0, other=8)])
    held = holder("x", "b", 2), holder("y", "a", 8, on="other")
    assert victims(FAIR, controller(version), flavor("other"), a, b, *held, workload("job", "a", 2)) == wanted


QUEUES = st.lists(
    st.tuples(st.integers(0, 6), st.sampled_from(["org", "dept"]), st.lists(st.integers(1, 4), max_size=3)),
    min_size=1,
    max_size=4,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(QUEUES, st.integers(1, 6), st.sampled_from([FAIR, configuration()]), st.sampled_from([ANY, ANY | OWN, LOWER]))
def test_victims_always_make_room_and_never_come_from_a_peer_within_its_quota(queues, cpu, config, preemption):
    objects = [config, cohort("dept", 1, "org"), workload("job", "q0", cpu, priority=2)]
    for i, (nominal, parent, held) in enumerate(queues):
        objects.append(cluster_queue(f"q{i}", nominal, parent, preemption=preemption))
        objects += [holder(f"w{i}-{k}", f"q{i}", amount, priority=k) for k, amount in enumerate(held)]
    gone = victims(*objects)
    if gone:
        assert attempt_of(*(o for o in objects if o["metadata"]["name"] not in gone)).fits
    for i, (nominal, _, held) in enumerate(queues):
        if i and sum(held) <= nominal:
            assert not any(name.startswith(f"w{i}-") for name in gone)
