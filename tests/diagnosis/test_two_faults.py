"""With the first fault taken as mended, `also` names the second, whichever scheduler it belongs to."""

import pytest

from tests.support import gang, kueue, numa, volcano
from tests.support.build import batch_job, condition, listing, node, obj, pod, verdict_for
from tests.support.gang import codes, taint

QUEUE = "kueue.x-k8s.io/queue-name"
STOPPED = kueue.cluster_queue("a", 99, stopPolicy="Hold")
TAINTED = node("n1", cpu=16, memory="64Gi", taints=[taint("gpu")])
ON_VOLCANO = {"schedulerName": "volcano"}


def held_by_kueue(spec, *objects, count=1, pod_meta=None):
    """The Job `job`, of pods with 20 CPUs, in a stopped queue."""
    spec = {"containers": [numa.container(cpu=20)], **spec}
    job = batch_job("job", count=count, suspend=True, spec=spec, pod_meta=pod_meta, meta={"labels": {QUEUE: "a"}})
    workload = kueue.workload("w", "a", pod_sets=[kueue.pod_set(count=count, spec=spec)], owner=job)
    groups = [kueue.group(default=99), kueue.group(default="1Ti", resource="memory")]
    queue = kueue.cluster_queue("a", groups=groups, stopPolicy="Hold")
    return codes(verdict_for(kueue.kueue_cluster(queue, job, workload, *objects), "job"))


@pytest.mark.parametrize(("zone", "also"), [(19, ["numa/pod-exceeds-zone"]), (20, [])])
def test_below_kueue_a_zone_that_is_too_small(zone, also):
    zones = numa.nrt("n", *[numa.zone(cpu=zone, memory="8Gi")] * 2)
    objects = node("n", cpu=40, memory="16Gi"), zones, numa.scheduler_config()
    assert held_by_kueue({"schedulerName": numa.SCHEDULER}, *objects) == ["kueue/queue-stopped", *also]


@pytest.mark.parametrize(("hard", "also"), [(39, ["gang/resource-quota"]), (40, [])])
def test_below_kueue_a_resource_quota(hard, also):
    quota = obj("v1", "ResourceQuota", "q", "team", spec={"hard": {"cpu": hard}})
    assert held_by_kueue({}, node("n", cpu=40, memory="16Gi"), quota, count=2) == ["kueue/queue-stopped", *also]


@pytest.mark.parametrize(("most", "also"), [(19, ["cosched/elastic-quota-max"]), (20, [])])
def test_below_kueue_an_elastic_quota(most, also):
    spec = {"max": {"cpu": most, "memory": "1Ti"}, "min": {"cpu": 99, "memory": "1Ti"}}
    quota = obj("scheduling.x-k8s.io/v1alpha1", "ElasticQuota", "q", "team", spec=spec)
    found = held_by_kueue({"schedulerName": gang.SCHEDULER}, node("n", cpu=40, memory="16Gi"), quota)
    assert found == ["kueue/queue-stopped", *also]


@pytest.mark.parametrize(
    ("queue", "also"),
    [
        (volcano.queue("v", capability={"cpu": 39}), ["volcano/exceeds-capability"]),
        (volcano.queue("v", state="Closed"), ["volcano/queue-closed"]),
        (volcano.queue("other"), ["volcano/queue-missing"]),
        (volcano.queue("v", capability={"cpu": 40}), []),
    ],
)
def test_below_kueue_a_volcano_queue(queue, also):
    objects = queue, volcano.pod_group("g", "v", min_member=2, phase="Pending"), node("n", cpu=40, memory="16Gi")
    objects += (volcano.program("scheduler"),)
    meta = {"annotations": {"scheduling.k8s.io/group-name": "g"}}
    assert held_by_kueue(ON_VOLCANO, *objects, count=2, pod_meta=meta) == ["kueue/queue-stopped", *also]


def test_a_job_that_names_its_queue_in_an_annotation_is_judged_by_that_queue():
    job = batch_job("job", suspend=True, cpu=5, meta={"annotations": {QUEUE: "a"}})
    verdict = verdict_for(kueue.kueue_cluster(kueue.cluster_queue("a", 4), job, node("n", cpu=8)), "job")
    assert codes(verdict) == ["kueue/job-not-managed", "kueue/exceeds-max-quota"]


def test_node_fit_needs_no_queue_and_blames_no_taint_that_a_flavor_may_tolerate():
    verdict = verdict_for(kueue.kueue_cluster(STOPPED, batch_job("job", suspend=True, cpu=17), TAINTED), "job")
    assert codes(verdict) == ["kueue/job-not-managed", "node/pod-too-large"]


def test_node_fit_goes_on_where_no_flavor_suits():
    spot = kueue.flavor(nodeTaints=[taint("gpu")], nodeLabels={"pool": "none"})
    snapshot = kueue.kueue_cluster(spot, kueue.cluster_queue("a", 99), kueue.workload("job", "a", 17), TAINTED)
    assert codes(verdict_for(snapshot, "job")) == ["kueue/flavor-mismatch", "node/pod-too-large"]


@pytest.mark.parametrize(("declared", "also"), [(17, ["cosched/min-resources-unmet"]), (16, [])])
def test_after_a_taint_inflated_min_resources(declared, also):
    verdict = gang.train(TAINTED, *gang.gang(2, cpu=1, group={"minResources": {"cpu": declared}}))
    assert codes(verdict) == ["node/untolerated-taint", *also]


def test_after_a_taint_a_zone_is_tested_with_the_room_on_its_node():
    """The node with a free zone is full of pods that pin nothing, and the other's zones have 4 CPUs each."""
    (full, idle_zones), (roomy, busy_zones) = numa.two_zones("a"), numa.two_zones("b", 4, 4)
    nodes = [each | {"spec": {"taints": [taint("gpu")]}} for each in (full, roomy)]
    objects = *nodes, idle_zones, busy_zones, pod("filler", on="a", cpu=32), numa.scheduler_config()
    assert codes(gang.train(*objects, *numa.gang("train", 6))) == ["node/untolerated-taint", "numa/no-zone-free"]


def test_after_a_taint_a_share_that_is_used_up():
    rival = volcano.gang("rival", "other", count=8, cpu=1, pods={"spec": {"nodeSelector": {"pool": "none"}}})
    snapshot = volcano.cluster(TAINTED, volcano.queue("other"), rival, volcano.gang("job", count=9, cpu=1))
    assert codes(verdict_for(snapshot, "job")) == ["node/untolerated-taint", "volcano/share-used-up"]


def test_after_a_taint_a_network_domain_that_is_too_small():
    plugins = volcano.conf(volcano.FIRST_TIER, ("predicates", "proportion", "network-topology-aware"))
    second = node("n2", cpu=16, memory="64Gi", taints=[taint("gpu")])
    racks = volcano.hyper_node("r1", 1, "n1"), volcano.hyper_node("r2", 1, "n2")
    job = volcano.gang("job", count=2, cpu=9, group={"networkTopology": {"highestTierAllowed": 1}})
    verdict = verdict_for(volcano.cluster(TAINTED, second, plugins, *racks, job), "job")
    assert codes(verdict) == ["node/untolerated-taint", "volcano/network-topology"]


@pytest.mark.parametrize(("free", "also"), [("0-3,8-11", ["numa/no-zone-free"]), ("0-15", [])])
def test_after_a_shortage_volcanos_zones_are_tested_alone(free, also):
    plugins = volcano.conf(volcano.FIRST_TIER, ("predicates", "proportion", "numa-aware"))
    job = volcano.gang("job", pods={"spec": {"containers": [numa.container(cpu=6)]}})
    snapshot = volcano.cluster(plugins, volcano.numatopology("n1", free), pod("filler", on="n1", cpu=12), job)
    assert codes(verdict_for(snapshot, "job")) == ["node/insufficient-free", *also]


def test_after_a_missing_pod_group_a_scheduler_that_nothing_serves():
    member = gang.member("train-0", cpu=1, spec={"schedulerName": "typo"}, meta={"age": 61})
    verdict = verdict_for(listing(node("n", cpu=1), member), "train")
    assert codes(verdict) == ["gang/pod-group-missing", "gang/scheduler-absent"]


@pytest.mark.parametrize(("on", "code"), [("n", "node/insufficient-free"), (None, "numa/kubelet-rejected")])
def test_a_rejection_is_over_once_its_replacement_runs_though_another_pod_waits(on, code):
    job = batch_job("train", count=2, cpu=2)
    old, new = ({"owner": job, "age": age} for age in (30, 20))
    pods = numa.rejected_pod("a", "n", cpu=2, meta=old), pod("b", cpu=2, meta=old), pod("c", on=on, cpu=2, meta=new)
    assert gang.train(node("n", cpu=3), job, *pods).cause.code == code


def test_a_job_that_the_kubelet_failed_is_not_sent_back_to_kueue():
    job = batch_job("job", cpu=1) | {"status": {"conditions": [condition("Failed")]}}
    finished = kueue.holder("w", "a", 1, owner=job, conditions=[condition("Finished")])
    rejected = numa.rejected_pod("p", "n", cpu=1, meta={"owner": job})
    snapshot = kueue.kueue_cluster(STOPPED, job, finished, rejected, node("n", cpu=2, memory="8Gi"))
    assert verdict_for(snapshot, "job").cause.code == "numa/kubelet-rejected"
