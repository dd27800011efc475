"""What Kueue's main branch does that 0.19.2 does not, and the feature gates that change whom it preempts."""

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.diagnosis.schedulers.kueue.contention import waiters_in
from dashboard.diagnosis.schedulers.kueue.state import settings_of, tree_of, usage_of
from dashboard.diagnosis.schedulers.kueue.topology.floor import Domains
from dashboard.model.kueue import QUEUE_NAME, ClusterQueue, ResourceFlavor, Topology
from dashboard.model.owners import BatchJob
from dashboard.quota.kueue.cycles import Cycles, Permission
from dashboard.whatif.compare import what_if
from dashboard.whatif.edits import set_field
from dashboard.whatif.manifests import apply_manifests
from dashboard.whatif.outcome import outcome_of
from tests.support.build import batch_job, obj, paste
from tests.support.kueue import (
    API,
    case_for,
    cluster_queue,
    configuration,
    controller,
    flavor,
    holder,
    kueue_cluster,
    workload,
)
from tests.support.racks import rack_cluster

RECLAIMS = {"preemption": {"reclaimWithinCohort": "Any"}}
FIRST_TO_PREEMPTORS = configuration(featureGates={"PrioritizePreemptorWorkloads": True})


@pytest.mark.parametrize(("release", "priority"), [("v0.19.2", 0), ("v0.20.0", 7)])
def test_a_new_job_gets_the_priority_class_named_default(release, priority):
    default = obj(API, "WorkloadPriorityClass", "default", value=7)
    report = analyse(kueue_cluster(cluster_queue("a"), default, controller(release)))
    manifest = paste(batch_job("job", cpu=1, meta={"labels": {QUEUE_NAME: "a"}})).all(BatchJob)
    (job,) = outcome_of(report, apply_manifests(report, list(manifest))).index.jobs
    assert job.workload.spec.priority == priority


@pytest.mark.parametrize(
    ("kind", "name", "path", "value", "refused"),
    [
        (ResourceFlavor, "default", "/spec/nodeLabels/block", "b2", (True, False)),
        (ResourceFlavor, "default", "/spec/topologyName", "other", (True, True)),
        (Topology, "dc", "/spec/levels/0/nodeLabel", "zone", (True, False)),
        (Topology, "dc", "/spec/levels/2/nodeLabel", "shelf", (True, True)),
    ],
)
def test_more_of_a_topology_may_be_edited(kind, name, path, value, refused):
    def is_refused(release):
        snapshot = rack_cluster(flavor(topologyName="dc", nodeLabels={"block": "b1"}), controller(release))
        found = what_if(analyse(snapshot), set_field(snapshot.get(kind, name), path, value))
        return "cannot be changed" in str([each.latest.summary for each in found.findings])

    assert (is_refused("v0.19.2"), is_refused("v0.20.0")) == refused


class Watcher:
    def __init__(self):
        self.seen = []

    def permit(self, entry, cycles):
        self.seen.append((entry.waiter.workload.name, [victim.workload.name for victim in entry.found.victims]))
        return Permission.GO

    def requeued(self, victim):
        return None


@pytest.mark.parametrize(
    ("release", "borrowers", "second"),
    [
        # Both heads want the newest borrower. 0.19 skips the second until that one has gone.
        ("v0.19.2", {"old": 2, "new": 2}, ("one", ["new"])),
        ("v0.20.0", {"old": 2, "new": 2}, ("two", ["old"])),
        # One victim frees enough for both, so the second only waits for it.
        ("v0.20.0", {"new": 4}, ("one", ["new"])),
    ],
)
def test_a_head_whose_victim_is_taken_looks_for_another_in_the_same_cycle(release, borrowers, second):
    queues = cluster_queue("a", 2, "c", **RECLAIMS), cluster_queue("b", 2, "c", **RECLAIMS), cluster_queue("x", 0, "c")
    held = [holder(name, "x", cpu, since=9 if name == "old" else 5) for name, cpu in borrowers.items()]
    heads = workload("one", "a", 2, age=20), workload("two", "b", 2)
    index, watcher = analyse(kueue_cluster(*queues, *held, *heads, controller(release))).index, Watcher()
    cycles = Cycles(settings_of(index), usage_of(index), Domains(index), index.snapshot.now, watcher)
    cycles.run(waiters_in(index, tree_of(index).queues["a"].root))
    assert watcher.seen[:2] == [("one", ["new"]), second]
    assert (len(cycles.admitted), len(cycles.evicted)) == (2, len(borrowers))


@pytest.mark.parametrize(("buffer", "later", "victims"), [(False, 1, 1), (True, 300, 0), (True, 301, 1)])
def test_the_timestamp_buffer_spares_an_equal_that_came_within_five_minutes(buffer, later, victims):
    queue = cluster_queue("a", 1, preemption={"withinClusterQueue": "LowerOrNewerEqualPriority"})
    gates = configuration(featureGates={"SchedulerTimestampPreemptionBuffer": buffer})
    snapshot = kueue_cluster(queue, gates, workload("job", "a", age=400), holder("x", "a", 1, age=400 - later))
    assert len(case_for(snapshot).attempt.victims) == victims


@pytest.mark.parametrize(("gates", "races"), [([], 0), ([FIRST_TO_PREEMPTORS], 2)])
def test_where_preemptors_go_first_a_replay_with_preemption_proves_nothing(gates, races):
    queues = cluster_queue("a", 1, "c"), cluster_queue("b", 0, "c")
    snapshot = kueue_cluster(*queues, holder("x", "b", 1), workload("job", "a"), *gates)
    edit = set_field(snapshot.get(ClusterQueue, "a"), "/spec/preemption", RECLAIMS["preemption"])
    assert len(outcome_of(analyse(snapshot), edit).races) == races
