"""Topology-aware scheduling, on cases worked out by hand from Kueue v0.19.2 `tas_flavor_snapshot.go`."""

import itertools
import random

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.diagnosis.schedulers.kueue.topology.placing import assignments, first_misfit, placings
from dashboard.diagnosis.schedulers.kueue.topology.usage import reserved_usage
from tests.support.build import condition, finding_refs, node, verdict_for
from tests.support.kueue import admission_check, case_for, configuration, flavor, group, holder
from tests.support.racks import HOST, admitted, gang, host, outsider, rack_cluster, racks, waiting
from tests.support.recordings import CASES, recorded_report, truth

FITS = "unknown/should-fit"
TAINT = {"key": "repair", "effect": "NoSchedule"}
PREEMPTS = {"preemption": {"withinClusterQueue": "LowerPriority"}}


def verdict(*objects, **options):
    return verdict_for(rack_cluster(*objects, **options), "job")


def answer(*objects, **options):
    """The pods that fit and the outlook, or else the code."""
    found = verdict(*objects, **options)
    return (found.cause.facts.pods_fit, found.outlook) if found.cause.code.startswith("kueue/") else found.cause.code


def placed(*objects, **options):
    case = case_for(rack_cluster(*objects, **options))
    usage, gangs = reserved_usage(case.index), placings(case, case.sized)
    if first_misfit(usage, gangs):
        return None
    return {name: {d.values[-1]: d.count for d in each.domains} for name, each in assignments(usage, gangs).items()}


@pytest.mark.parametrize("case", [case for case in CASES if case.startswith("topology/")])
def test_every_fact_of_the_recordings(case):
    for want in truth(case)["jobs"]:
        (cause,) = [each.cause for each in recorded_report(case).verdicts if want["ref"] in each.job.refs]
        facts = dict(want["facts"])
        assert set(facts.pop("holders", ())) <= {blocker.job.ref for blocker in cause.blockers.largest}
        assert facts.items() <= cause.facts.strings().items()


@pytest.mark.parametrize(
    ("pods", "expected"),
    [
        (gang(5, required="rack"), FITS),
        (gang(6, required="rack"), (5, "stuck")),
        (gang(8, required="block"), FITS),
        (gang(9, required="block"), (8, "stuck")),
        (gang(11, preferred="rack"), FITS),
        (gang(12, preferred="rack"), (11, "stuck")),
        (gang(12, unconstrained=True), (11, "stuck")),
        (gang(12), (11, "stuck")),
        (gang(3, cpu=3, required=HOST), (2, "stuck")),
        # In slices of 2 the racks hold 4, 2 and 2, and in slices of 3 each holds 3.
        (gang(6, required="block", slices=[("rack", 2)]), FITS),
        (gang(8, required="block", slices=[("rack", 2)]), (6, "stuck")),
        (gang(9, slices=[("rack", 3)]), FITS),
        (gang(10, slices=[("rack", 2)]), (8, "stuck")),
        (gang(10, preferred="block", slices=[("rack", 2)]), (8, "stuck")),
        # A node holds 4 such pods, which is one slice of 3.
        (gang(18, cpu=2, required="rack", slices=[(HOST, 3)]), (15, "stuck")),
        # With 3 to a node, the racks hold 15, 9 and 9: two slices of 6, one, and one. Without that layer, 3, 2 and 2.
        (gang(24, cpu=2, slices=[("rack", 6), (HOST, 3)]), FITS),
        (gang(30, cpu=2, slices=[("rack", 6), (HOST, 3)]), (24, "stuck")),
        (gang(42, cpu=2, slices=[("rack", 6)]), FITS),
        # A layer that skips a level: b1 holds 8 x 3 pods, and b2 3 x 3.
        (gang(36, cpu=2, slices=[("block", 12), (HOST, 3)]), (24, "stuck")),
        (gang(2, required="rack", slices=[("block", 2)]), (0, "stuck")),
        (gang(4, slices=[("rack", 4), (HOST, 3)]), (0, "stuck")),
        (gang(9, least=5, required="rack"), FITS),
        (gang(9, least=6, required="rack"), (5, "stuck")),
    ],
)
def test_one_pod_set_on_racks_of_five_and_three_and_in_another_block_three(pods, expected):
    assert answer(*racks(b1_r1=5, b1_r2=3, b2_r1=3), waiting(pods)) == expected


def pair(workers, leader_cpu, cpu=4, **request):
    return waiting(
        gang(1, "leader", leader_cpu, group="g", **request), gang(workers, "workers", cpu, group="g", **request)
    )


@pytest.mark.parametrize(
    ("more", "job", "expected"),
    [
        ([], pair(3, 1, required="rack"), FITS),
        ([], pair(4, 1, required="rack"), (3, "stuck")),
        ([], pair(3, 5, required="rack"), (2, "stuck")),
        ([], pair(2, 9, required="rack"), (0, "stuck")),
        # The leader fits in what the workers leave of a node, or on a node that is too small for one.
        ([], pair(4, 2, 3, required="rack"), FITS),
        ([host("b1-r1-3", cpu=1)], pair(4, 1, required="rack"), FITS),
        ([host("b1-r3-1", cpu=1)], pair(4, 1, required="rack"), (3, "stuck")),
        # It costs a worker by any resource, here the node's places for pods.
        ([host("b1-r1-3", cpu=99, pods=1)], pair(5, 1, required="rack"), (4, "stuck")),
        ([], pair(7, 1, preferred="rack"), FITS),
        ([], pair(8, 1, preferred="rack"), (7, "stuck")),
        ([], pair(8, 1, required="block", slices=[("rack", 2)]), (6, "stuck")),
        ([outsider("b1-r1-1", 4), outsider("b1-r2-1")], pair(3, 1, required="rack"), (2, "waiting")),
    ],
)
def test_a_leader_and_its_workers_on_two_racks_of_two(more, job, expected):
    assert answer(*racks(b1_r1=2, b1_r2=2), *more, job) == expected


def test_each_pod_set_takes_the_tightest_domain_and_is_never_moved():
    nodes = racks(b1_r1=4, b1_r2=3)
    sets = [gang(count, f"set{n}", required="rack") for n, count in enumerate((2, 3, 2))]
    assert placed(*nodes, waiting(*sets[:2]))["set0"] == {"b1-r2-1": 1, "b1-r2-2": 1}
    # 2 + 2 in r1 and 3 in r2 would do, but the first has gone to r2 and the second to r1.
    found = verdict(*nodes, waiting(*sets))
    assert (found.cause.facts.pod_set, found.cause.facts.pods_fit, found.outlook) == ("set2", 1, "stuck")
    assert "once set0 and set1 are placed" in found.cause.summary


@pytest.mark.parametrize(
    ("pods", "expected"),
    [
        (gang(2, preferred="rack"), {"r2": 2}),
        # It spills from the largest rack, and ends on the tightest that holds the rest.
        (gang(5, preferred="rack"), {"r1": 4, "r3": 1}),
        (gang(6, required="block", slices=[("rack", 2)]), {"r1": 4, "r2": 2}),
        # Slices alone fill the gaps first.
        (gang(4, slices=[("rack", 2)]), {"r2": 2, "r1": 2}),
    ],
)
def test_which_racks_a_gang_gets(pods, expected):
    hosts = placed(*racks(b1_r1=4, b1_r2=2, b1_r3=1), waiting(pods))["main"]
    assert {rack: sum(rack in name for name in hosts) for rack in expected} == expected


def test_an_unconstrained_gang_fills_the_smallest_gaps_unless_that_profile_is_off():
    nodes = host("b1-r1-1", cpu=4), host("b1-r1-2", cpu=2), host("b1-r1-3", cpu=3)
    job = waiting(gang(5, cpu=1, unconstrained=True))
    assert placed(*nodes, job)["main"] == {"b1-r1-2": 2, "b1-r1-3": 3}
    off = configuration(featureGates={"TASProfileMixed": False})
    assert placed(*nodes, job, off)["main"] == {"b1-r1-1": 4, "b1-r1-2": 1}


@pytest.mark.parametrize("seed", range(60))
def test_a_gang_is_placed_if_and_only_if_a_search_of_all_placements_finds_one(seed):
    draw = random.Random(seed)
    cpus = {f"b{b}-r{r}-{n}": draw.randint(1, 6) for b, r, n in ("111", "112", "121", "122", "211")}
    size, leader, level = draw.choice((1, 2, 3)), draw.choice((0, 1, 3)), draw.choice((None, "block", "rack"))
    count, at = size * draw.randint(2 // size or 1, 6 // size), draw.choice(("rack", HOST))

    def within(name, key):
        return name.split("-")[: {None: 0, "block": 1, "rack": 2, HOST: 3}[key]]

    def valid(pods, led):
        used = [name for name in cpus if pods.get(name) or name == led]
        return (
            sum(pods.values()) == count
            and all(2 * pods.get(name, 0) + leader * (name == led) <= cpus[name] for name in cpus)
            and all(within(name, level) == within(used[0], level) for name in used)
            and not any(sum(n for m, n in pods.items() if within(m, at) == within(name, at)) % size for name in used)
        )

    request = {"required": level} if level else {"preferred": "rack"}
    sets = [gang(count, "workers", 2, group="g", slices=[(at, size)], **request)]
    sets += [gang(1, "leader", leader, group="g", **request)] if leader else []
    found = placed(*(host(name, cpu=cpu) for name, cpu in cpus.items()), waiting(*sets))
    if found:
        assert valid(found["workers"], next(iter(found["leader"])) if leader else None)
    else:
        every = (dict(zip(cpus, each, strict=True)) for each in itertools.product(range(4), repeat=len(cpus)))
        assert not any(valid(pods, led) for pods in every for led in (cpus if leader else [None]))


def test_without_a_hostname_level_kueue_adds_up_a_rack_and_ignores_taints():
    nodes = host("b1-r1-1", cpu=3), host("b1-r1-2", cpu=3, taints=[TAINT])
    assert placed(*nodes, waiting(gang(3, cpu=2, required="rack")), levels=("block", "rack")) == {"main": {"r1": 3}}
    assert answer(*nodes, waiting(gang(3, cpu=2, required="rack"))) == (1, "stuck")


def test_nodes_that_kueue_leaves_out_are_named():
    out = host("b1-r1-2", cordoned=True), host("b1-r1-3", taints=[TAINT]), node("loose", labels={"block": "b1"}, cpu=8)
    snapshot = rack_cluster(host("b1-r1-1"), *out, waiting(gang(2, required="rack")))
    notes = verdict_for(snapshot, "job").cause.notes
    assert [name in note for name, note in zip(("loose", "b1-r1-2", "b1-r1-3"), notes, strict=True)] == [True] * 3
    assert finding_refs(snapshot, "config/node-outside-topology") == ["ResourceFlavor/default"]
    assert not finding_refs(rack_cluster(*out[:2]), "config/node-outside-topology")


def test_another_flavor_that_is_only_full_makes_it_wait():
    flavors = [
        flavor(name, topologyName="dc", nodeLabels={"block": b}) for name, b in (("default", "b1"), ("big", "b2"))
    ]
    objects = *flavors, *racks(b1_r1=1, b2_r1=2), outsider("b2-r1-1"), waiting(gang(2, required="rack"))
    assert answer(*objects, groups=[group(default=99, big=99)]) == (1, "waiting")
    assert answer(*objects, groups=[group(default=99, big=8)]) == (1, "stuck")


def test_the_holders_of_the_nearest_rack_come_first_and_those_of_a_rack_that_is_too_small_not_at_all():
    busy = map(outsider, ("b1-r1-1", "b1-r1-2", "b1-r2-1", "b1-r3-1"))
    found = verdict(*racks(b1_r1=3, b1_r2=3, b1_r3=2), *busy, waiting(gang(3, required="rack")))
    assert [each.job.name for each in found.cause.blockers.largest] == ["on-b1-r2-1", "on-b1-r1-1", "on-b1-r1-2"]


@pytest.mark.parametrize(
    ("priority", "more", "note", "rule"),
    [
        (1, [], "would clear a domain", ""),
        (1, [outsider("b1-r1-2")], "so Kueue preempts none", ""),
        (0, [], "", "its priority 0 is not below"),
    ],
)
def test_why_nothing_was_preempted(priority, more, note, rule):
    low = admitted(gang(1, required="rack"), ["b1-r1-1"], "low")
    cause = verdict(
        *racks(b1_r1=2), *low, *more, waiting(gang(2, required="rack"), priority=priority), **PREEMPTS
    ).cause
    assert note in " ".join(cause.notes)
    assert rule in cause.blockers.largest[0].protected_by
    assert bool(rule) == bool(cause.blockers.largest[0].protected_by) == (not cause.notes)


def test_a_job_whose_nodes_were_provisioned_then_needs_its_domain():
    ready = {"admissionChecks": [{"name": "c", "state": "Ready"}]}
    job = holder("job", "a", 8, admitted=False, status=ready, pod_sets=[gang(2, required="rack")])
    job["status"]["admission"]["podSetAssignments"][0] |= {"count": 2, "delayedTopologyRequest": "Pending"}
    check = admission_check("c", "kueue.x-k8s.io/provisioning-request")
    assert answer(*racks(b1_r1=1, b1_r2=1), check, job, admissionChecks=["c"]) == (1, "stuck")


@pytest.mark.parametrize(
    ("pods", "hosts", "more", "expected"),
    [
        # The spare nodes of r2 and of b2 are no help to a job that requires its rack.
        (gang(2, required="rack"), ["b1-r1-2"], [], ("rack", "b1/r1", 0, "stuck")),
        (gang(2, required="rack"), ["b1-r1-2"], [host("b1-r1-3")], ("rack", "b1/r1", 1, "waiting")),
        (
            gang(2, required="rack"),
            ["b1-r1-2"],
            [host("b1-r1-3"), outsider("b1-r1-3")],
            ("rack", "b1/r1", 0, "waiting"),
        ),
        (gang(2, required="rack"), ["b1-r1-2"], [host("b1-r1-3", taints=[TAINT])], ("rack", "b1/r1", 0, "stuck")),
        (gang(2, required="block"), ["b1-r1-2"], [], ("block", "b1", 3, "waiting")),
        (gang(2, preferred="rack"), ["b1-r1-2"], [], ("", "", 4, "waiting")),
        (gang(1, required="rack"), [], [], ("", "", 3, "waiting")),
        # The broken slice decides, although the block has a spare node.
        (
            gang(4, required="block", slices=[("rack", 2)]),
            ["b1-r2-1", "b1-r2-2", "b1-r1-2"],
            [],
            ("rack", "b1/r1", 0, "stuck"),
        ),
        # A whole slice was lost, so it may go anywhere in the block, but as a whole.
        (
            gang(4, cpu=4, required="block", slices=[("rack", 2)]),
            ["b1-r1-1", "b1-r1-2", "b1-r1-2"],
            [outsider("b1-r2-1"), outsider("b1-r2-2"), outsider("b1-r2-3", 4)],
            ("block", "b1", 0, "waiting"),
        ),
        # Kueue gives up on an assignment of which another node has left the topology.
        (gang(2, required="block"), ["b1-r3-1"], [host("b1-r3-1", cordoned=True)], ("block", "b1", 4, "stuck")),
    ],
)
@pytest.mark.parametrize("lost", [[], [host("b1-r1-1", ready=False)], [host("b1-r1-1", taints=[TAINT])]])
def test_where_a_failed_node_may_be_replaced(pods, hosts, more, expected, lost):
    nodes = *lost, host("b1-r1-2"), *racks(b1_r2=3, b2_r1=1)
    found = verdict(*nodes, *more, *admitted(pods, ["b1-r1-1", *hosts], failed=["b1-r1-1"]))
    facts = found.cause.facts
    assert (found.cause.code, facts.node, found.also) == ("kueue/awaiting-node-replacement", "b1-r1-1", ())
    assert (facts.level, facts.domain, facts.pods_fit, found.outlook) == expected


def test_a_job_that_was_evicted_for_a_failed_node_says_so():
    job = waiting(gang(2, required="rack"), conditions=[condition("Evicted", reason="NodeFailures")])
    assert "a node failed" in verdict(*racks(b1_r1=1), job).cause.notes[-1]


def test_an_assignment_keeps_its_room_when_a_pod_has_finished():
    job, held, first, second = admitted(gang(2, required="rack"), ["b1-r1-1", "b1-r1-2"], "other")
    first["status"]["phase"] = "Succeeded"
    assert answer(*racks(b1_r1=2), job, held, first, second, waiting(gang(1, required="rack"))) == (0, "waiting")


def test_a_whole_number_of_slices_runs():
    job = admitted(gang(2, slices=[("rack", 2)]), ["b1-r1-1", "b1-r1-2"])
    assert not analyse(rack_cluster(*racks(b1_r1=2), *job)).verdicts
