"""A what-if says what would be refused, lost or cut, on clusters small enough to work out by hand."""

import pytest

from dashboard.diagnosis.lookup import find_jobs
from dashboard.diagnosis.report import analyse
from dashboard.model.codec import from_builtins
from dashboard.model.core import Node, ResourceQuota
from dashboard.model.kinds import kind_of
from dashboard.model.kueue import ClusterQueue, Cohort
from dashboard.model.pod import Pod
from dashboard.model.volcano import VolcanoQueue
from dashboard.whatif.compare import what_if
from dashboard.whatif.edit import create
from dashboard.whatif.edits import drain_nodes, finish_job, set_field, set_queue, set_quota
from dashboard.whatif.link import from_token, to_token
from dashboard.whatif.manifests import apply_manifests
from dashboard.whatif.stack.changes import AddNodes, Manifests, with_change
from dashboard.whatif.stack.draft import draft_of
from tests.support import volcano
from tests.support.build import batch_job, condition, listing, namespace, node, obj, paste, pod
from tests.support.kueue import cluster_queue, cohort, holder, kueue_cluster, workload
from tests.support.recordings import recorded_report

NODES = node("a", cpu=8), node("b", cpu=8)
WEB = obj("apps/v1", "ReplicaSet", "web", "team")
DISRUPTED = {"onPodConditions": [{"type": "DisruptionTarget"}]}


def names(jobs):
    return sorted(job.name for job in jobs)


def record(raw):
    return from_builtins(kind_of(raw["apiVersion"], raw["kind"]), raw)


def drained(*objects):
    snapshot = listing(*objects)
    return what_if(analyse(snapshot), from_token(to_token(drain_nodes(snapshot, [snapshot.get(Node, "a")]))))


def raised(result, code):
    return [change.after.summary for change in result.findings if change.after and change.after.code == code]


def running_job(pods=2, failed=0, owner=None, failures_of_index=0, **spec):
    job = batch_job("train", count=pods, cpu=1, meta={"owner": owner})
    job["spec"] |= {"backoffLimit": 6} | spec
    job["status"] = {"active": pods, "failed": failed}
    meta = {"owner": job, "annotations": {"batch.kubernetes.io/job-index-failure-count": str(failures_of_index)}}
    return [job, *(pod(f"train-{i}", on="a", cpu=1, meta=meta) for i in range(pods))]


def policy(*rules):
    return {"podFailurePolicy": {"rules": list(rules)}}


def on_exit(action, operator, *codes):
    return {"action": action, "onExitCodes": {"operator": operator, "values": list(codes)}}


def web(count, **more):
    meta = {"owner": WEB, "labels": {"app": "web"}}
    return [WEB, *(pod(f"web-{i}", on="a", cpu=2, meta=meta, **more) for i in range(count))]


def budget(allowed, name="web", app="web", **spec):
    status = {"disruptionsAllowed": allowed, "currentHealthy": 1, "desiredHealthy": 2}
    body = {"selector": {"matchLabels": {"app": app}}, **spec}
    return obj("policy/v1", "PodDisruptionBudget", name, "team", spec=body, status=status)


def test_a_drain_loses_the_pods_that_have_no_controller():
    report = recorded_report("kueue/topology-pods-outside-kueue")
    nodes = [report.snapshot.get(Node, name) for name in ("a100-r1-1", "a100-r2-2")]
    result = what_if(report, drain_nodes(report.snapshot, nodes))
    assert len(result.lost) == 2
    assert all(why.startswith("No controller owns") for why in result.lost.values())
    assert result.ended == ()


def test_a_pod_that_is_deleted_on_purpose_is_not_lost():
    report = analyse(listing(*NODES, pod("solo", on="a", cpu=1)))
    result = what_if(report, finish_job(*find_jobs(report.index, "solo")))
    assert (names(result.ended), result.lost) == (["solo"], {})


def test_a_plain_pod_that_kueue_evicts_is_lost():
    solo = pod("solo", on="a", cpu=1)
    snapshot = kueue_cluster(*NODES, cluster_queue("q", 1), solo, holder("pod-solo", "q", 1, owner=solo))
    result = what_if(analyse(snapshot), set_field(snapshot.get(ClusterQueue, "q"), "/spec/stopPolicy", "HoldAndDrain"))
    assert names(result.lost) == ["pod-solo"]


@pytest.mark.parametrize(
    ("job", "lost"),
    [
        ({"backoffLimit": 2}, False),
        ({"backoffLimit": 1}, True),
        ({"backoffLimit": 2, "failed": 1}, True),
        ({"pods": 6}, False),
        ({"pods": 7}, True),
        ({"backoffLimit": 0} | policy({"action": "Ignore", **DISRUPTED}), False),
        ({"backoffLimit": 0} | policy({"action": "Count", **DISRUPTED}, {"action": "Ignore", **DISRUPTED}), True),
        (policy({"action": "FailJob", **DISRUPTED}), True),
        (policy(on_exit("FailJob", "In", 42)), False),
        (policy(on_exit("FailJob", "NotIn", 42), {"action": "Ignore", **DISRUPTED}), True),
        ({"backoffLimit": 2**31 - 1, "backoffLimitPerIndex": 1}, False),
        ({"backoffLimit": 2**31 - 1, "backoffLimitPerIndex": 1, "failures_of_index": 1}, True),
    ],
)
def test_a_drained_job_is_lost_once_it_has_no_retry_left(job, lost):
    result = drained(*NODES, *running_job(**job))
    assert (names(result.evicts), names(result.lost), result.unchecked) == (["train"], ["train"] * lost, ())
    if not lost:
        assert {each.spec.node_name for each in result.after.snapshot.all(Pod)} == {"b"}


def test_where_the_exit_code_decides_the_answer_says_so():
    result = drained(*NODES, *running_job(**policy(on_exit("FailJob", "In", 137))))
    assert result.lost == {}
    assert "depends on how its pods exit" in result.unchecked[0].reason


@pytest.mark.parametrize(("restarts", "lost"), [(0, ["set"]), (1, [])])
def test_a_job_set_outlives_a_failed_job_only_if_it_may_restart(restarts, lost):
    job_set = obj(
        "jobset.x-k8s.io/v1alpha2", "JobSet", "set", "team", spec={"failurePolicy": {"maxRestarts": restarts}}
    )
    assert names(drained(*NODES, job_set, *running_job(owner=job_set, backoffLimit=0)).lost) == lost


def test_a_job_that_fails_gives_up_its_quota():
    job, *pods = running_job(pods=1, backoffLimit=0)
    snapshot = kueue_cluster(
        *NODES, cluster_queue("q", 1), job, *pods, holder("job-train", "q", 1, owner=job), workload("next", "q")
    )
    result = what_if(analyse(snapshot), drain_nodes(snapshot, [snapshot.get(Node, "a")]))
    assert (names(result.lost), names(result.starts)) == (["train"], ["next"])


@pytest.mark.parametrize(
    ("objects", "evicted", "says"),
    [
        ([*NODES, *web(1), budget(0)], [], "it allows no disruption"),
        ([*NODES, *web(1), budget(0, app="other")], ["web-0"], ""),
        ([*NODES, *web(1), budget(1), budget(1, "second")], [], "a pod may have only one"),
        ([*NODES, *web(2), budget(1)], ["web-0", "web-1"], ""),
        ([NODES[0], node("b", cpu=2), *web(2), budget(1)], ["web-0", "web-1"], ""),
        ([NODES[0], *web(2), budget(1)], ["web-0", "web-1"], "2 pods would not be replaced"),
        ([*NODES, *web(1, phase="Pending"), budget(0)], ["web-0"], ""),
        ([*NODES, *web(1, status={"conditions": [condition("Ready", "False")]}), budget(0)], [], "no disruption"),
        (
            [
                *NODES,
                *web(1, status={"conditions": [condition("Ready", "False")]}),
                budget(0, unhealthyPodEvictionPolicy="AlwaysAllow"),
            ],
            ["web-0"],
            "",
        ),
    ],
)
def test_a_disruption_budget_can_stop_a_drain(objects, evicted, says):
    result = drained(*objects)
    assert names(result.evicts) == evicted
    assert [says in summary for summary in raised(result, "config/drain-blocked")] == [True] * bool(says)


def test_a_drain_says_so_where_the_budgets_were_not_read():
    snapshot = paste(*NODES, *web(1))
    result = what_if(analyse(snapshot), drain_nodes(snapshot, [snapshot.get(Node, "a")]))
    assert any("PodDisruptionBudget" in check.reason for check in result.unchecked)


@pytest.mark.parametrize(
    ("kind", "name", "field", "value", "says"),
    [
        (ClusterQueue, "a", "nominalQuota", "3", ""),
        (ClusterQueue, "a", "nominalQuota", "2", "cut from 4 to 2 CPUs, below the 3 in use"),
        (ClusterQueue, "b", "nominalQuota", "1", ""),
        (ClusterQueue, "b", "borrowingLimit", "4", ""),
        (ClusterQueue, "b", "borrowingLimit", "3", "ClusterQueue b would use 1 CPU more than it may"),
        (Cohort, "org", "nominalQuota", "3", ""),
        (Cohort, "org", "nominalQuota", "1", "Cohort org would use 2 CPUs more than it may"),
    ],
)
def test_a_kueue_quota_that_is_cut_below_its_use_is_a_finding(kind, name, field, value, says):
    """The tree has 8 CPUs, of which `a` uses 3 of its own 4, and `b` borrows 4."""
    queues = cohort("org", 4), cluster_queue("a", 4, "org"), cluster_queue("b", 0, "org")
    snapshot = kueue_cluster(*queues, holder("x", "a", 3), holder("y", "b", 4))
    result = what_if(analyse(snapshot), set_quota(snapshot, snapshot.get(kind, name), "default", "cpu", field, value))
    assert [says in summary for summary in raised(result, "config/quota-cut-below-use")] == [True] * bool(says)


@pytest.mark.parametrize(("limit", "findings"), [("4", 0), ("3", 2)])
def test_so_is_a_volcano_capability_and_a_resource_quota(limit, findings):
    quota = obj("v1", "ResourceQuota", "cap", "team", spec={"hard": {"cpu": "8"}}, status={"used": {"cpu": "4"}})
    snapshot = volcano.cluster(volcano.queue("q"), volcano.gang("job", "q", count=1, on="n1", cpu=4), quota)
    edit = set_queue(snapshot.get(VolcanoQueue, "q"), "capability", "cpu", limit)
    edit += set_field(snapshot.get(ResourceQuota, "cap", "team"), "/spec/hard/cpu", limit)
    assert len(raised(what_if(analyse(snapshot), edit), "config/quota-cut-below-use")) == findings


@pytest.mark.parametrize(("with_it", "starts"), [([], []), ([namespace("new")], ["job"])])
def test_a_job_in_a_missing_namespace_is_refused(with_it, starts):
    report = analyse(listing(*NODES))
    result = what_if(report, apply_manifests(report, list(map(record, [batch_job("job", "new", cpu=1), *with_it]))))
    assert names(result.starts) == starts
    assert len(raised(result, "config/namespace-missing")) == (not starts)


def test_the_same_generated_job_and_the_same_nodes_can_be_added_twice():
    job = batch_job("", cpu=16)
    job["metadata"] = {"generateName": "train-", "namespace": "team"}
    changes = []
    for change in [Manifests(to_token(create([record(job)]))), AddNodes("big", "1")] * 2:
        changes = with_change(changes, change)
    report = analyse(listing(node("big", cpu=16), pod("full", on="big", cpu=16)))
    result = what_if(report, draft_of(report, changes).edit)
    assert len(set(names(result.starts))) == 2
    assert len(result.after.snapshot.all(Node)) == 3
