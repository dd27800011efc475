"""Each piece of evidence withdraws or softens a stuck cause, and a near miss leaves the job stuck."""

import pytest

from dashboard.diagnosis.diagnose import outcomes
from dashboard.diagnosis.report import analyse
from dashboard.diagnosis.verdict import Cause
from dashboard.model.core import Node
from dashboard.whatif.edits import set_field
from dashboard.whatif.replay.world import advanced
from tests.support import numa, volcano
from tests.support.build import GPU, batch_job, condition, listing, node, obj, pod, verdict_for
from tests.support.gang import HOSTNAME, codes, event, pod_affinity, scheduler_config, taint
from tests.support.kueue import (
    cluster_queue,
    configuration,
    flavor,
    group,
    holder,
    kueue_cluster,
    pod_set,
    workload,
)

MEMORY = "example.com/gpumem"
NODE = node("n1", cpu=8)
TAINTED = node("n1", cpu=8, taints=[taint("team")])
QUEUE = {"kueue.x-k8s.io/queue-name": "a"}
A = cluster_queue("a", 4)


def profile(**written):
    return scheduler_config(name="default-scheduler", **written)


def just_bound(age, **rest):
    return pod("twin", on="n1", status={"conditions": [condition("PodScheduled", age=age)]}, **rest)


def refused(message, **rest):
    return workload("job", "a", age=90, conditions=[condition("QuotaReserved", "False", "", message, 90)], **rest)


def aged(found, seconds):
    return found | {"metadata": obj("v1", "Node", found["metadata"]["name"], age=seconds)["metadata"]}


def ran(name, got, ns="team", written=None):
    job = batch_job(name, ns, spec=written, cpu=1)
    return job, pod(f"{name}-0", ns, on="n1", spec=got, meta={"owner": job}, cpu=1)


def stopped(spec=None, **amounts):
    """A Job with no pods yet, as its queue is on hold. What would stop it on the nodes is in `also`."""
    job = batch_job("job", suspend=True, spec=spec, meta={"labels": QUEUE}, **amounts)
    held = workload("job", "a", pod_sets=[pod_set(spec=spec, **amounts)], owner=job)
    return cluster_queue("a", 4, stopPolicy="Hold"), job, held


def managed(age):
    """Kueue has made a Workload for another Job."""
    job = batch_job("other", cpu=1, meta={"age": 900})
    return job, holder("other", "a", 1, owner=job, age=age)


def daemon(priority):
    owner = obj("apps/v1", "DaemonSet", "agent", "team")
    return pod("agent", on="n1", spec={"priority": priority}, meta={"owner": owner}, cpu=2)


WANTS_MEMORY = pod("job", **{MEMORY: 5})
EXTENDER = {"managedResources": [{"name": MEMORY, "ignoredByScheduler": True}]}
GROUPS = {"pluginConfig": [{"name": "NodeResourcesFit", "args": {"ignoredResourceGroups": ["example.com"]}}]}
NO_TAINTS = {"plugins": {"filter": {"disabled": [{"name": "TaintToleration"}]}}}
SAYS_TAINT = {"conditions": [condition("PodScheduled", "False", message="1 node(s) had untolerated taint(s)")]}
POOL, TOLERATES = {"nodeSelector": {"pool": "virtual"}}, {"tolerations": [{"key": "team", "operator": "Exists"}]}
UNMANAGED = (
    A,
    configuration(integrations={"frameworks": ["pod"]}),
    batch_job("job", suspend=True, cpu=1, meta={"labels": QUEUE, "age": 99}),
)
REFUSED, OTHER = refused("insufficient unused quota"), volcano.vcjob("other", cpu=1)
STRICT = cluster_queue("a", 4, queueingStrategy="StrictFIFO")

# For each: the code, the objects, what disproves it, and a near miss in its place.
DISPROVED = {
    "a pod holds an unlisted resource": (
        "node/resource-absent",
        [WANTS_MEMORY, pod("other", on="n1", **{MEMORY: 5})],
        [NODE],
        [node("n1", cpu=8, **{MEMORY: 0})],
    ),
    "an extender": ("node/resource-absent", [NODE, WANTS_MEMORY], [profile(extenders=[EXTENDER])], [profile()]),
    "an ignored group": ("node/resource-absent", [NODE, WANTS_MEMORY], [profile(profile=GROUPS)], []),
    "a filter is off": ("node/untolerated-taint", [TAINTED, pod("job")], [profile(profile=NO_TAINTS)], [profile()]),
    "an equal pod was bound since": (
        "node/untolerated-taint",
        [TAINTED, pod("job")],
        [just_bound(5)],
        [just_bound(50)],
    ),
    "the scheduler does not confirm it": (
        "node/untolerated-taint",
        [TAINTED, just_bound(5)],
        [pod("job")],
        [pod("job", status=SAYS_TAINT)],
    ),
    "a webhook rewrites the selector": (
        "node/selector-mismatch",
        [NODE, *stopped(POOL, cpu=1)],
        ran("other", {}, written=POOL),
        ran("other", POOL, written=POOL),
    ),
    "a webhook gave a pod the toleration": (
        "node/untolerated-taint",
        [TAINTED, *stopped(cpu=1)],
        ran("other", TOLERATES, "elsewhere"),
        ran("other", TOLERATES, "elsewhere", TOLERATES),
    ),
    "an equal Workload was admitted since": (
        "kueue/exceeds-max-quota",
        [A, workload("job", "a", 6, age=60)],
        [holder("twin", "a", 6, since=20)],
        [holder("twin", "a", 6, since=90)],
    ),
    "Kueue does not confirm it": (
        "kueue/exceeds-max-quota",
        [A, holder("twin", "a", 6, since=20)],
        [refused("insufficient unused quota", cpu=6)],
        [refused("(6) > maximum capacity (4)", cpu=6)],
    ),
    "Kueue still manages that kind": ("kueue/job-not-managed", UNMANAGED, managed(20), managed(800)),
    "a StrictFIFO head is always retried": ("kueue/not-retried", [refused("insufficient unused quota")], [STRICT], [A]),
    "a controller that no pod shows": (
        "volcano/controller-absent",
        [volcano.queue("default"), NODE, volcano.vcjob("job", age=100, cpu=1), OTHER],
        [volcano.pod_group("other", owner=OTHER, age=20)],
        [volcano.pod_group("other", owner=OTHER, age=200)],
    ),
    "an unknown refusal": ("kueue/not-retried", [A], [refused("a newer rule")], [refused("insufficient unused quota")]),
}


@pytest.mark.parametrize("name", DISPROVED)
def test_a_cause_is_withdrawn(name):
    code, objects, evidence, near_miss = DISPROVED[name]
    withdrawn, kept = (verdict_for(kueue_cluster(*objects, *more), "job") for more in (evidence, near_miss))
    assert code not in codes(withdrawn)
    assert any(f"its objects suggest {code}, but" in gap.reason for gap in withdrawn.unchecked)
    assert (code in codes(kept), kept.outlook) == (True, "stuck")


NOT_READY = node("n1", cpu=8, ready=False)
BESIDE = pod("job", spec=pod_affinity(HOSTNAME, {"app": "db"}))
DOUBTED = {
    "disk pressure": (
        [pod("job")],
        [node("n1", taints=[taint("node.kubernetes.io/disk-pressure")])],
        [TAINTED],
    ),
    "a node came for it": (
        [pod("job", status=SAYS_TAINT, meta={"age": 120})],
        [aged(NOT_READY, 30)],
        [aged(NOT_READY, 300)],
    ),
    "its device plugin has yet to start": (
        [pod("job", status=SAYS_TAINT, meta={"age": 999}, gpu=1)],
        [aged(NODE, 30)],
        [aged(NODE, 700)],
    ),
    "a start-up taint": (
        [pod("job")],
        [node("n1", taints=[taint("node.cilium.io/agent-not-ready")])],
        [aged(node("n1", taints=[taint("node.cilium.io/agent-not-ready")]), 700)],
    ),
    "it outranks a DaemonSet": ([NODE, pod("job", spec={"priority": 5}, cpu=7)], [daemon(0)], [daemon(5)]),
    "its neighbour is pending": ([NODE, BESIDE], [pod("db", meta={"labels": {"app": "db"}})], [pod("db")]),
}


@pytest.mark.parametrize("name", DOUBTED)
def test_a_cause_that_may_end_by_itself_is_not_stuck(name):
    objects, evidence, near_miss = DOUBTED[name]
    doubted, kept = (verdict_for(listing(*objects, *more), "job") for more in (evidence, near_miss))
    assert (doubted.cause.code, doubted.outlook, kept.outlook) == (kept.cause.code, "unknown", "stuck")
    assert doubted.cause.notes[-1].startswith("It may yet start by itself")


def test_a_template_may_be_given_the_toleration_of_its_devices_taint():
    job = volcano.submitted("job", gpu=1)
    for key, outlook in ((GPU, "unknown"), ("team", "stuck")):
        verdict = verdict_for(volcano.cluster(node("n1", gpu=8, taints=[taint(key)]), job), "job")
        assert (verdict.cause.code, verdict.outlook) == ("node/untolerated-taint", outlook)


def test_a_job_that_must_run_beside_another_only_waits_for_room_there():
    db = pod("db", on="n1", meta={"labels": {"app": "db"}}, cpu=1)
    job = pod("job", spec=pod_affinity(HOSTNAME, {"app": "db"}), cpu=4)
    verdict = verdict_for(listing(NODE, db, pod("hog", on="n1", cpu=6), job), "job")
    assert (codes(verdict), verdict.outlook) == (["node/insufficient-free"], "waiting")


@pytest.mark.parametrize(("pool", "outlook"), [("second", "waiting"), ("neither", "stuck")])
def test_another_flavor_may_have_the_nodes_that_the_nearest_lacks(pool, outlook):
    flavors = [flavor(name, nodeLabels={"pool": name}) for name in ("first", "second")]
    holders = holder("x", "a", 3, on="first"), holder("y", "a", 4, on="second")
    queue, nodes = cluster_queue("a", groups=[group(first=4, second=4)]), node("n1", cpu=8, labels={"pool": pool})
    verdict = verdict_for(kueue_cluster(queue, *flavors, *holders, nodes, workload("job", "a", 2)), "job")
    assert (codes(verdict), verdict.outlook) == (["kueue/quota-in-use", "node/selector-mismatch"], outlook)


@pytest.mark.parametrize(("bound_ago", "outlook"), [(5, "unknown"), (200, "stuck")])
def test_zone_data_is_stale_for_a_minute_after_a_pod_arrives(bound_ago, outlook):
    arrived = numa.pinned_pod("new", on="n1", status={"conditions": [condition("PodScheduled", age=bound_ago)]}, cpu=1)
    job = numa.gang("job", {"cpu": 2}, said="invalid node topology data")
    objects = *numa.two_zones("n1", counted=[]), numa.scheduler_config()
    verdict = verdict_for(listing(*objects, arrived, *job), "job")
    assert (verdict.cause.code, verdict.outlook) == ("cosched/topology-stale", outlook)


@pytest.mark.parametrize(("tried_ago", "outlook"), [(20, "unknown"), (90, "stuck")])
def test_a_workload_that_kueue_has_just_tried_is_not_forgotten(tried_ago, outlook):
    verdict = verdict_for(kueue_cluster(A, REFUSED, event(REFUSED, "Pending", age=tried_ago)), "job")
    assert (verdict.cause.code, verdict.outlook) == ("kueue/not-retried", outlook)


def test_volcano_without_predicates_ignores_selectors():
    job = volcano.gang("job", cpu=1, pods={"spec": POOL})
    lax = volcano.conf(("gang", "proportion"))
    assert codes(verdict_for(volcano.cluster(job), "job")) == ["node/selector-mismatch"]
    assert codes(verdict_for(volcano.cluster(job, lax), "job")) == ["unknown/cannot-tell"]


def causes_after_an_edit(*objects, path, value):
    index = analyse(listing(*objects)).index
    after = advanced(index, set_field(index.snapshot.get(Node, "n1"), path, value))
    (job,) = after.pending
    return [found.code for found in outcomes(after, job) if isinstance(found, Cause)]


def test_evidence_outlasts_an_edit_but_does_not_excuse_what_the_edit_breaks():
    objects = pod("job"), just_bound(5)
    assert causes_after_an_edit(TAINTED, *objects, path="/metadata/labels/a", value="b") == []
    assert causes_after_an_edit(NODE, *objects, path="/spec/taints", value=[taint("team")]) == [
        "node/untolerated-taint"
    ]
