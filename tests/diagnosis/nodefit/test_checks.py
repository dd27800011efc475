import pytest

from dashboard.diagnosis.report import analyse
from dashboard.placement import bins
from tests.support.build import GPU, batch_job, listing, node, obj, paste, pod, verdict_for
from tests.support.gang import (
    GROUP_LABEL,
    HOSTNAME,
    codes,
    gang,
    host_port,
    member,
    node_affinity,
    pod_affinity,
    pod_group,
    taint,
    train,
)
from tests.support.recordings import CASES, raw_objects

FITS = "unknown/should-fit"
CONTROL_PLANE = taint("node-role.kubernetes.io/control-plane")
DAEMON_SET = obj("apps/v1", "DaemonSet", "agent", "team")
APART = pod_affinity(HOSTNAME, {GROUP_LABEL: "train"}, anti=True)


def two(**each):
    return [node("a", **each), node("b", **each)]


@pytest.mark.parametrize(
    ("code", "facts", "pods", "broken", "mended"),
    [
        ("node/none-ready", {"nodes": "2"}, {}, two(ready=False), two()),
        ("node/none-ready", {"nodes": "1"}, {"gpu": 1}, [node("a", gpu=2, cordoned=True), node("b")], two(gpu=1)),
        ("node/selector-mismatch", {"key": "x"}, {"spec": {"nodeSelector": {"x": "1"}}}, two(), two(labels={"x": "1"})),
        ("node/resource-absent", {"resource": GPU}, {"gpu": 1}, two(gpu=0), two(gpu=1)),
        (
            "node/pod-too-large",
            {"resource": "cpu", "request": "8", "largest": "7900m", "short_by": "100m"},
            {"cpu": 8},
            two(cpu="7900m"),
            two(cpu=8),
        ),
        (
            "node/untolerated-taint",
            {"taint": "x"},
            {"gpu": 1},
            [node("a", gpu=2, taints=[taint("x")]), node("b")],
            [node("a", gpu=2, taints=[taint("x", effect="PreferNoSchedule")])],
        ),
        (
            "node/insufficient-free",
            {"resource": GPU, "needed": "8", "free": "7", "short_by": "1"},
            {"gpu": 4},
            [*two(gpu=4), pod("other", on="a", gpu=1)],
            [*two(gpu=4), pod("other", on="a", phase="Succeeded", gpu=1)],
        ),
        (
            "node/fragmented",
            {"resource": GPU, "needed": "8", "free": "10", "pods_needed": "2", "pods_fit": "1"},
            {"gpu": 4},
            [*two(gpu=7), pod("other", on="a", gpu=4)],
            [*two(gpu=7), pod("other", on="a", gpu=3)],
        ),
        ("node/spread-conflict", {"pods_needed": "2", "pods_fit": "1"}, {"spec": APART}, [node("a")], two()),
    ],
)
def test_each_cause_alone_and_its_near_miss(code, facts, pods, broken, mended):
    verdict = train(*gang(2, **pods), *broken)
    assert (codes(verdict), verdict.cause.facts.strings()) == ([code], facts)
    assert codes(train(*gang(2, **pods), *mended)) == [FITS]


def test_the_funnel_the_sentence_and_the_other_way_to_gain_room():
    gpus = {"labels": {"pool": "gpu"}, "gpu": 8}
    nodes = [*two(**gpus), node("c", taints=[taint("x")], **gpus), node("d"), node("e", taints=[CONTROL_PLANE])]
    held = [pod("big", on="a", gpu=5), pod("small", on="b", gpu=1), pod("elsewhere", on="c", gpu=1)]
    cause = train(*gang(2, spec={"nodeSelector": {"pool": "gpu"}}, gpu=4), *nodes, *held).cause
    assert [step.nodes for step in cause.funnel] == [5, 4, 3, 2, 1]
    assert cause.summary == (
        "Only 1 of its 2 pods fits: the 2 nodes it can use have 10 GPUs free, but at most 7 on one node, "
        "and each pod needs 4."
    )
    assert [(b.job.name, b.holds) for b in cause.blockers.largest] == [("big", {GPU: 5}), ("small", {GPU: 1})]
    assert cause.notes == ("c would have room for 1 more pod, but is tainted against it.",)
    assert [(need.resource, need.needed, need.available) for need in cause.needs] == [(GPU, 8, 10), ("pods", 2, 1)]


def test_blockers_are_ranked_by_what_they_hold_on_the_eligible_nodes():
    wide = [pod_group("wide", 2), member("w0", "wide", on="a", cpu=1), member("w1", "wide", on="b", cpu=90)]
    small = [pod(f"p{i:02}", on="a", cpu=i) for i in range(2, 14)]
    pinned = gang(1, spec={"nodeSelector": {HOSTNAME: "a"}}, cpu=50)
    blockers = train(*pinned, *two(cpu=100), *wide, *small).cause.blockers
    assert ([b.job.name for b in blockers.largest], blockers.count) == ([f"p{i:02}" for i in range(13, 3, -1)], 13)


def test_the_control_plane_is_set_aside_unless_only_it_matches():
    nodes = [node("a", cpu=4), node("b", cpu=64, taints=[CONTROL_PLANE])]
    assert codes(train(*gang(1, cpu=8), *nodes)) == ["node/pod-too-large"]
    assert codes(train(*gang(1, spec={"nodeSelector": {HOSTNAME: "b"}}, cpu=8), *nodes)) == ["node/untolerated-taint"]


def test_among_shapes_the_earliest_step_comes_first():
    pods = [member("a", cpu=99), member("b", spec={"nodeSelector": {"x": "1"}}, cpu=1)]
    assert codes(train(pod_group(minimum=2), *pods, *two(cpu=8))) == ["node/selector-mismatch", "node/pod-too-large"]


def test_terms_that_fail_on_different_keys_name_no_key():
    cause = train(*gang(1, spec=node_affinity([("x", "Exists")], [("y", "In", "1")])), *two()).cause
    assert (cause.summary, cause.facts.strings()) == (
        "Its pod needs a node with the label x or y=1, but no node has that.",
        {},
    )


def test_the_resource_that_lacks_the_largest_share_is_named():
    assert (
        train(*gang(1, cpu=9, memory="32Gi"), *two(cpu=8, memory="16Gi")).cause.facts.strings()["resource"] == "memory"
    )


def test_a_pod_whose_resources_are_each_on_a_different_node_is_too_large():
    cause = train(*gang(1, cpu=16, gpu=4), node("a", cpu=32, gpu=2), node("b", cpu=8, gpu=8)).cause
    assert cause.facts.strings() == {"resource": "cpu", "request": "16", "largest": "8", "short_by": "8"}


def test_no_resource_is_named_where_only_their_combination_fails():
    held = [pod("x", on="a", cpu=8), pod("y", on="b", gpu=8)]
    cause = train(*gang(1, cpu=4, gpu=4), *two(cpu=8, gpu=8), *held).cause
    assert (cause.code, cause.facts.strings()) == ("node/fragmented", {"pods_needed": "1", "pods_fit": "0"})


def test_room_that_only_the_launcher_can_use_does_not_count_for_the_workers():
    workers = [member(f"w{i}", spec={"nodeSelector": {HOSTNAME: "a"}}, cpu=6) for i in range(2)]
    cause = train(pod_group(minimum=3), member("launcher", cpu=1), *workers, *two(cpu=8)).cause
    assert cause.facts.strings() == {"resource": "cpu", "needed": "12", "free": "8", "short_by": "4"}


@pytest.mark.parametrize(("owner", "outlook"), [(None, "waiting"), (DAEMON_SET, "stuck")])
@pytest.mark.parametrize("taken", [{"cpu": 1}, {"spec": host_port(80)}])
def test_only_a_daemon_sets_pods_never_make_way(owner, outlook, taken):
    held = pod("held", on="a", meta={"owner": owner}, **taken)
    assert train(*gang(1, spec=host_port(80), cpu=8), node("a", cpu=8), held).outlook == outlook


@pytest.mark.parametrize(("priority", "code"), [(10, "node/insufficient-free"), (9, FITS)])
def test_a_nominated_pod_takes_room_unless_the_gang_outranks_it(priority, code):
    nominated = pod("next", spec={"priority": priority}, status={"nominatedNodeName": "a"}, cpu=8)
    snapshot = listing(*gang(1, spec={"priority": 10}, cpu=8), node("a", cpu=8), nominated)
    assert verdict_for(snapshot, "train").cause.code == code
    assert verdict_for(snapshot, "next").cause.code == FITS


def claim(phase="Pending", **spec):
    return obj("v1", "PersistentVolumeClaim", "data", "team", spec=spec, status={"phase": phase})


def storage(mode):
    return obj("storage.k8s.io/v1", "StorageClass", "fast", volumeBindingMode=mode)


def volume_on(name):
    terms = [{"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [name]}]}]
    spec = {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}
    return [claim("Bound", volumeName="v"), obj("v1", "PersistentVolume", "v", spec=spec)]


@pytest.mark.parametrize(
    ("objects", "code"),
    [
        ([], "node/volume-unbound"),
        ([claim("Lost")], "node/volume-unbound"),
        ([claim(storageClassName="fast"), storage("Immediate")], "node/volume-unbound"),
        ([claim(storageClassName="fast"), storage("WaitForFirstConsumer")], FITS),
        (volume_on("gone"), "node/volume-unbound"),
        (volume_on("a"), "node/insufficient-free"),
        (volume_on("b"), FITS),
    ],
)
def test_volumes(objects, code):
    mounts = {"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]}
    assert codes(train(*gang(1, spec=mounts, cpu=1), *two(cpu=1), pod("x", on="a", cpu=1), *objects)) == [code]


def test_resource_claims_are_not_judged():
    assert codes(train(*gang(1, spec={"resourceClaims": [{"name": "gpu"}]}), *two())) == ["unknown/cannot-tell"]


def test_a_search_that_is_cut_short_names_no_cause(monkeypatch):
    pods = [member(f"m{i}", cpu=cpu) for i, cpu in enumerate([4, 4, 3, 3, 3, 3])]
    assert codes(train(pod_group(minimum=6), *pods, *two(cpu=10))) == [FITS]
    monkeypatch.setattr(bins, "SEARCH_STEPS", 1)
    assert codes(train(pod_group(minimum=6), *pods, *two(cpu=10))) == ["unknown/cannot-tell"]


@pytest.mark.parametrize(("held", "code"), [(8, "node/insufficient-free"), (1, "unknown/cannot-tell")])
def test_some_of_the_pods_prove_a_shortage_but_never_room(held, code):
    snapshot = paste(*gang(1, cpu=4), node("a", cpu=8), pod("x", on="a", cpu=held))
    assert verdict_for(snapshot, "train").cause.code == code


@pytest.mark.parametrize(("cpu", "code"), [(9, "node/pod-too-large"), (8, "unknown/cannot-tell")])
def test_without_pods_a_template_is_still_held_against_the_nodes(cpu, code):
    assert verdict_for(paste(batch_job("train", cpu=cpu), node("a", cpu=8)), "train").cause.code == code


@pytest.mark.parametrize(("zones", "code"), [("xy", "node/spread-conflict"), ("xx", FITS)])
def test_a_native_group_confined_to_one_domain(zones, code):
    spec = {"schedulingPolicy": {"gang": {"minCount": 2}}, "schedulingConstraints": {"topology": [{"key": "zone"}]}}
    group = obj("scheduling.k8s.io/v1alpha2", "PodGroup", "train", "team", spec=spec)
    pods = [pod(f"p{i}", spec={"schedulingGroup": {"podGroupName": "train"}}, gpu=8) for i in range(2)]
    nodes = [node(f"n{i}", labels={"zone": zone}, gpu=8) for i, zone in enumerate(zones)]
    assert codes(train(group, *pods, *nodes)) == [code]


@pytest.mark.parametrize("case", CASES)
def test_without_nodes_and_pods_no_job_gets_a_node_cause(case):
    objects = raw_objects(case)
    # A cluster that really has no nodes says so in its events, and then the cause is right.
    had_nodes = any(each["kind"] == "Node" for each in objects)
    report = analyse(paste(*(each for each in objects if each["kind"] not in ("Node", "Pod"))))
    found = {code for verdict in report.verdicts for code in codes(verdict) if code.startswith("node/")}
    assert found <= (set() if had_nodes else {"node/none-ready"})
    assert [u.reason for verdict in report.verdicts for u in verdict.unchecked if "failed on" in u.reason] == []


@pytest.mark.parametrize(
    ("pods", "also", "outlook"),
    [
        ({"gpu": 5}, ["node/fragmented"], "stuck"),
        ({"gpu": 4, "spec": APART}, ["node/spread-conflict"], "stuck"),
        ({"gpu": 4}, [], "waiting"),
    ],
)
def test_full_nodes_do_not_hide_that_the_gang_would_not_fit_empty_ones(pods, also, outlook):
    verdict = train(*gang(3, **pods), *two(gpu=8), pod("other", on="a", gpu=8))
    assert (codes(verdict), verdict.outlook) == (["node/insufficient-free", *also], outlook)


@pytest.mark.parametrize(("host_network", "also"), [(True, ["node/spread-conflict"]), (False, [])])
def test_on_the_hosts_network_a_templates_ports_are_host_ports(host_network, also):
    job = batch_job(
        "train", count=2, spec={"hostNetwork": host_network, "containers": [{"ports": [{"containerPort": 22}]}]}
    )
    assert codes(train(job, node("a"))) == (also or ["unknown/should-fit"])
