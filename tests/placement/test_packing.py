import random
from collections import Counter
from functools import cache

import pytest

from dashboard.placement import arrangement, bins
from dashboard.placement.packing import Demand, pack, pack_in_one
from tests.support.build import GPU, namespace, node, pod
from tests.support.gang import HOSTNAME, host_port, pod_affinity, shape, spread, taint, usage_of

APP = {"app": "train"}


def packed(usage, *gang, **options):
    return pack(usage, [Demand(members, usage.fleet.names) for members in gang], **options)


def zoned(*zones, **amounts):
    return [node(f"n{i}", labels={"zone": zone} if zone else {}, **amounts) for i, zone in enumerate(zones)]


def test_one_shape_takes_whole_pods_on_each_node():
    packing = packed(usage_of([node("a", gpu=7), node("b", gpu=8, pods=1), node("c", gpu=2)]), shape(4, gpu=3))
    assert (packing.fit, packing.impossible, packing.sure) == (3, True, True)
    assert Counter(occupant.node for occupant in packing.occupants()) == {"a": 2, "b": 1}


def awkward():
    """Fits only as 4 + 3 + 3 on each node, which neither largest first nor smallest first finds."""
    return usage_of([node("a", cpu=10), node("b", cpu=10)]), shape(2, cpu=4), shape(4, cpu=3)


def test_the_search_finds_what_a_first_fit_misses():
    assert packed(*awkward()).fits


def test_a_search_that_is_cut_short_claims_nothing(monkeypatch):
    monkeypatch.setattr(bins, "SEARCH_STEPS", 1)
    packing = packed(*awkward())
    assert (packing.fits, packing.impossible, packing.sure) == (False, False, False)


def test_too_many_shapes_are_not_attempted():
    packing = packed(usage_of(zoned(*"a" * 60, cpu=1000)), *(shape(cpu=1) for _ in range(300)))
    assert (packing.fits, packing.impossible) == (False, False)


def test_a_callers_test_limits_each_node():
    usage = usage_of([node("a", gpu=8), node("b", gpu=8)])
    packing = packed(
        usage, shape(3, gpu=2), shape(3, gpu=1), holds=lambda name, pods: len(pods) <= {"a": 1, "b": 3}[name]
    )
    assert (packing.fit, packing.sure) == (4, True)


@pytest.mark.parametrize(("count", "fit"), [(3, 3), (4, 3)])
def test_confined_to_one_domain(count, fit):
    usage = usage_of(zoned("a", "a", "b", "b", "b", gpu=1))
    demands = [Demand(shape(count, gpu=1), usage.fleet.names)]
    packing = pack_in_one(usage, demands, usage.fleet.domains("zone").values())
    assert (packing.fit, packing.sure) == (fit, True)
    assert {occupant.node for occupant in packing.occupants()} == {"n2", "n3", "n4"}


@pytest.mark.parametrize(
    ("theirs", "ours", "fit"),
    [
        ({}, {}, 0),
        ({"protocol": "UDP"}, {}, 1),
        ({"hostIP": "10.0.0.1"}, {"hostIP": "10.0.0.2"}, 1),
        ({"hostIP": "10.0.0.1"}, {"hostIP": "0.0.0.0"}, 0),
    ],
)
def test_host_ports(theirs, ours, fit):
    usage = usage_of([node("a")], [pod("web", on="a", spec=host_port(80, **theirs))])
    assert packed(usage, shape(2, host_port(80, **ours))).fit == fit


@pytest.mark.parametrize(
    ("term", "fit"),
    [
        ({}, 1),
        ({"namespaces": ["other"]}, 0),
        ({"namespaceSelector": {}}, 0),
        ({"namespaceSelector": {"matchLabels": {"tier": "gold"}}}, 0),
        ({"namespaceSelector": {"matchLabels": {"tier": "tin"}}}, 1),
        ({"namespaceSelector": {}, "matchLabelKeys": ["run"]}, 1),
        ({"namespaceSelector": {}, "mismatchLabelKeys": ["run"]}, 0),
    ],
)
def test_which_pods_a_term_is_about(term, fit):
    theirs = pod("db", "other", on="a", meta={"labels": APP | {"run": "1"}})
    usage = usage_of([node("a")], [theirs], [namespace("other", {"tier": "gold"})])
    assert packed(usage, shape(1, pod_affinity(HOSTNAME, APP, anti=True, **term), {"run": "2"})).fit == fit


def test_an_existing_pods_anti_affinity_binds_the_newcomer_until_it_is_removed():
    usage = usage_of([node("a")], [pod("db", on="a", spec=pod_affinity(HOSTNAME, APP, anti=True))])
    assert packed(usage, shape(labels=APP)).fit == 0
    assert packed(usage, shape(labels={"app": "other"})).fit == 1
    assert packed(usage.changed(remove=usage.on("a")), shape(labels=APP)).fit == 1


@pytest.mark.parametrize(
    ("constraint", "fit"),
    [
        ({}, 2),
        ({"maxSkew": 2}, 4),
        ({"whenUnsatisfiable": "ScheduleAnyway"}, 6),
        ({"nodeTaintsPolicy": "Honor"}, 6),
        ({"nodeTaintsPolicy": "Honor", "minDomains": 3}, 2),
    ],
)
def test_spread_counts_a_zone_that_the_pod_cannot_use(constraint, fit):
    usage = usage_of([*zoned("a", "b"), node("x", labels={"zone": "c"}, taints=[taint("no")])])
    assert pack(usage, [Demand(shape(6, spread("zone", APP, **constraint), APP), frozenset({"n0", "n1"}))]).fit == fit


@pytest.mark.parametrize(
    ("spec", "fit"),
    [
        pytest.param({}, 2400, id="resources"),
        pytest.param(host_port(80), 300, id="port"),
        pytest.param(pod_affinity("zone", APP, anti=True), 2, id="apart"),
        pytest.param(pod_affinity("zone", APP), 1600, id="together"),
        pytest.param(spread("zone", APP), 1601, id="spread"),
        pytest.param(spread("zone", APP) | pod_affinity(HOSTNAME, APP, anti=True), 201, id="spread and apart"),
    ],
)
def test_a_large_gang_of_one_shape_gets_a_sure_answer(spec, fit):
    packing = packed(usage_of(zoned(*"abb" * 100, gpu=8)), shape(4000, spec, APP, gpu=1))
    assert (packing.fit, packing.sure) == (fit, True)


def test_a_launcher_and_its_workers_that_shun_each_other_need_a_node_each(monkeypatch):
    monkeypatch.setattr(arrangement, "SEARCH_STEPS", 0)
    apart = pod_affinity(HOSTNAME, APP, anti=True)
    packing = packed(
        usage_of(zoned(*"a" * 50, cpu=8, gpu=8)), shape(1, apart, APP, cpu=1), shape(50, apart, APP, gpu=8)
    )
    assert (packing.fit, packing.sure) == (50, True)


RULES = {
    "none": lambda key, app: {},
    "port": lambda key, app: host_port(80),
    "apart": lambda key, app: pod_affinity(key, {"app": app}, anti=True),
    "together": lambda key, app: pod_affinity(key, {"app": app}),
    "spread": lambda key, app: spread(key, {"app": app}),
}


def random_case(seed):
    """Nodes are (cpu, gpu, zone); a kind of pod is (cpu, gpu, app, rule, key, the app that the rule is about)."""
    rng = random.Random(seed)
    rules = list(RULES) if seed % 3 else ["none"]

    def kind(cpu):
        rule = rng.choice(rules), rng.choice(["zone", HOSTNAME]), rng.choice("xy")
        return cpu, rng.randint(0, 2) if cpu else 0, rng.choice("xy"), *rule

    nodes = [(rng.randint(2, 10), rng.randint(0, 4), rng.choice("aab")) for _ in range(rng.randint(1, 4))]
    gang = [(kind(rng.randint(1, 5)), rng.randint(1, 3)) for _ in range(rng.randint(1, 3))]
    allowed = [[n for n in range(len(nodes)) if rng.random() < 0.85] for _ in gang]
    there = tuple((kind(0), rng.randrange(len(nodes))) for _ in range(rng.randint(0, 2)))
    return nodes, gang, allowed, there


def admits(nodes, there, kind, n):
    """The scheduler's filters for one pod, written out plainly."""
    cpu, gpu, app, rule, key, about = kind

    def domain(key, n):
        return nodes[n][2] if key == "zone" else n

    here = [other for other, m in there if m == n]
    if cpu + sum(o[0] for o in here) > nodes[n][0] or gpu + sum(o[1] for o in here) > nodes[n][1]:
        return False
    if any(o[3] == "apart" and o[5] == app and domain(o[4], m) == domain(o[4], n) for o, m in there):
        return False
    matching = Counter(domain(key, m) for other, m in there if other[2] == about)
    near = matching[domain(key, n)]
    return {
        "none": True,
        "port": all(other[3] != "port" for other in here),
        "apart": not near,
        "together": bool(near) or (not matching and app == about),
        "spread": near + (app == about) - min(matching[domain(key, m)] for m in range(len(nodes))) <= 1,
    }[rule]


def reachable(nodes, gang, allowed, there):
    """Every placement that some order of scheduling leads to, as sorted (shape, node) pairs."""

    @cache
    def explore(done):
        now = (*there, *((gang[i][0], n) for i, n in done))
        found = {done}
        for i, (kind, count) in enumerate(gang):
            for n in allowed[i] if sum(j == i for j, _ in done) < count else ():
                if admits(nodes, now, kind, n):
                    found |= explore(tuple(sorted((*done, (i, n)))))
        return found

    return explore(())


def test_the_packer_agrees_with_exhaustive_search_and_returns_a_placement_that_the_filters_accept():
    def written(kind):
        return {"spec": RULES[kind[3]](*kind[4:]), "cpu": kind[0], "gpu": kind[1]}

    answers = Counter()
    for seed in range(600):
        nodes, gang, allowed, there = case = random_case(seed)
        usage = usage_of(
            [node(str(n), labels={"zone": zone}, cpu=cpu, gpu=gpu) for n, (cpu, gpu, zone) in enumerate(nodes)],
            [pod("p", on=str(n), meta={"labels": {"app": kind[2]}}, **written(kind)) for kind, n in there],
        )
        shapes = [shape(count, labels={"app": kind[2]}, **written(kind)) for kind, count in gang]
        packing = pack(usage, [Demand(s, frozenset(map(str, ns))) for s, ns in zip(shapes, allowed, strict=True)])
        placement = sorted((i, int(n)) for i, s in enumerate(shapes) for n in Counter(packing.placement[s]).elements())
        possible = reachable(*case)
        assert tuple(placement) in possible, seed
        assert len(placement) == packing.fit <= max(map(len, possible)) <= packing.at_most, seed
        for name in usage.fleet.names:
            assert sum(o.holds(GPU) for o in packing.occupants() if o.node == name) <= nodes[int(name)][1], seed
        answers["unsure" if not packing.sure else "fits" if packing.fits else "short"] += 1
    assert answers["unsure"] < 10 and answers["fits"] > 50 and answers["short"] > 50
