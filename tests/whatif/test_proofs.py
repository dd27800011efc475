"""What-if against the thresholds at which the real schedulers changed their minds."""

import re

import pytest

from dashboard.diagnosis.lookup import find_jobs
from dashboard.model.core import ConfigMap, LimitRange, Node, ResourceQuota
from dashboard.model.groups import ElasticQuota, PluginsPodGroup
from dashboard.model.kueue import ClusterQueue, Cohort, Workload
from dashboard.model.volcano import VolcanoQueue
from dashboard.whatif.compare import what_if
from dashboard.whatif.edit import Edit
from dashboard.whatif.edits import add_nodes, finish_job, set_field, set_queue, set_quota
from dashboard.whatif.patches import changed, pointer
from tests.support.build import GPU
from tests.support.recordings import CASES, recorded_report, truth

_QUOTA = re.compile(
    r"(ClusterQueue|Cohort) (\S+) ([^/\s]+)/(\S+) (\w+) -> (\S+): still pending; "
    r"\1 \2 \3/\4 \5 -> (\S+): (?:all pods|adm)"
)


def quota(kind, name, flavor, resource, field="nominalQuota"):
    return lambda s, value: set_quota(s, s.get(kind, name), flavor, resource, field, value)


def only_quota(kind, resource="cpu"):
    def edit(snapshot, value):
        (holder,) = snapshot.all(kind)
        return set_quota(
            snapshot, holder, holder.spec.resource_groups[0].flavors[0].name, resource, "nominalQuota", value
        )

    return edit


def volcano(name, resource, field="capability"):
    return lambda s, value: set_queue(s.get(VolcanoQueue, name), field, resource, value)


def field(kind, namespace, *path):
    def edit(snapshot, value):
        (obj,) = (obj for obj in snapshot.all(kind) if namespace in (obj.namespace, obj.name))
        return set_field(obj, pointer(*path), value)

    return edit


def hard(snapshot, value):
    (found,) = snapshot.all(ResourceQuota)
    (key,) = (key for key in found.spec.hard if "cpu" in key or "gpu" in key)
    return set_field(found, pointer("spec", "hard", key), value)


def new_node(resource):
    def edit(snapshot, value):
        like = next(node for node in snapshot.all(Node) if resource in node.status.allocatable and not node.spec.taints)
        return add_nodes(snapshot, changed(like, {pointer("status", "allocatable", resource): value}), 1)

    return edit


def every_node(snapshot, value):
    return sum((set_field(node, "/status/allocatable/cpu", value) for node in snapshot.all(Node)), Edit())


def overcommit(snapshot, value):
    (settings,) = snapshot.all(ConfigMap)
    arguments = f"  - name: overcommit\n    arguments:\n      overcommit-factor: {value}\n"
    return set_field(
        settings,
        "/data/volcano-scheduler.conf",
        settings.data["volcano-scheduler.conf"].replace("  - name: overcommit\n", arguments),
    )


def priority(snapshot, value):
    (waiting,) = (workload for workload in snapshot.all(Workload) if not workload.reserved)
    return set_field(waiting, "/spec/priority", value)


def written_proofs():
    """Those that name the object and field in full, and need no other change first."""
    for case in CASES:
        for job in truth(case)["jobs"]:
            if found := _QUOTA.match(job.get("proof") or ""):
                kind, *where, below, at = found.groups()
                yield case, job["ref"], quota(Cohort if kind == "Cohort" else ClusterQueue, *where), below, at


PROOFS = [
    *written_proofs(),
    ("kueue/admitted-pod-too-large", "etl-4", new_node("cpu"), "9", "10"),
    ("kueue/admitted-quota-above-capacity", "train-2", new_node(GPU), "3", "4"),
    ("kueue/admitted-resource-quota", "train-6", hard, "7", "8"),
    ("kueue/lent-equal-priority", "train-3", priority, 100, 101),
    (
        "kueue/limit-range-default-limit",
        "train-2",
        field(LimitRange, "team-a", "spec", "limits", 0, "default", "memory"),
        "8191Mi",
        "8Gi",
    ),
    ("quota/additive-control", "team-b-job", only_quota(Cohort), "5999m", "6"),
    ("quota/additive-full-0.11.4", "team-a-job-2", only_quota(Cohort), "5999m", "6"),
    ("quota/additive-full-0.19.2", "team-a-job-2", only_quota(Cohort), "5999m", "6"),
    ("quota/node-count-quota-0.8.1", "train-1", only_quota(ClusterQueue), "19999m", "20"),
    ("quota/node-count-quota-0.11.4", "train-1", only_quota(ClusterQueue), "19999m", "20"),
    ("quota/node-count-quota-0.19.2", "train-1", only_quota(ClusterQueue), "19999m", "20"),
    ("quota/node-count-quota-1024", "train-1", only_quota(ClusterQueue), "20479999m", "20480"),
    ("mixed/admitted-then-volcano-capability", "etl-1", volcano("team-a", "cpu"), "31", "32"),
    ("mixed/showcase", "fold-benchmark", volcano("sandbox", "cpu"), "23", "24"),
    ("mixed/showcase", "variant-call-8", volcano("genomics", "cpu"), "111", "112"),
    ("volcano/capability-in-use", "train-2", volcano("team-a", "memory"), "45Gi", "46Gi"),
    ("volcano/capability-omits-resource", "train-9", volcano("team-a", "rdma/hca"), "1", "2"),
    ("volcano/exceeds-capability", "train-7", volcano("team-a", GPU), "7", "8"),
    ("volcano/exceeds-capability-limits-only", "train-8", volcano("team-a", GPU), "5", "6"),
    ("volcano/parent-capability-in-use", "train-2", volcano("ml", GPU), "13", "14"),
    ("volcano/tutorial-queue-full", "job-1", volcano("test", "cpu"), "2900m", "3"),
    ("volcano/reserved-by-guarantee", "train-3", volcano("prod", "cpu", "guarantee"), "11", "10"),
    ("volcano/share-used-up", "train-2", field(VolcanoQueue, "team-a", "spec", "weight"), 3, 4),
    ("volcano/overcommit-held-by-inqueue", "train-2", overcommit, "1.24", "1.25"),
    ("volcano/resource-quota-plugin", "train-5", hard, "11", "12"),
    ("volcano/resource-quota-refuses-pods", "train-4", hard, "7", "8"),
    ("volcano/insufficient-free", "train-5", new_node("cpu"), "3", "4"),
    ("volcano/pod-too-large", "train-3", new_node("cpu"), "11", "12"),
    ("cosched/elastic-quota-ceiling", "train-32", field(ElasticQuota, "team-a", "spec", "max", GPU), "7", "8"),
    ("cosched/elastic-quota-min-omits-gpus", "train-33", field(ElasticQuota, "team-b", "spec", "min", GPU), "3", "4"),
    (
        "cosched/min-resources-inflated",
        "etl-29",
        field(PluginsPodGroup, "etl-29", "spec", "minResources", "memory"),
        "201Gi",
        "200Gi",
    ),
    ("cosched/pod-level-request-and-overhead", "etl-39", every_node, "8249m", "8250m"),
]
ON_AN_EMPTY_QUEUE = {"kueue/detailed-reasons-gate"}
"""The proof does not say so, but its 16 CPUs are the job's whole request, and in the dump another job holds 12."""


@pytest.mark.parametrize(
    ("case", "name", "edit", "refused", "accepted"),
    [pytest.param(*proof, id=f"{proof[0]}:{proof[1]}") for proof in PROOFS],
)
def test_both_sides_of_the_threshold(case, name, edit, refused, accepted):
    report = recorded_report(case)
    (job,) = find_jobs(report.index, name)
    others = (other for other in report.index.jobs if other is not job and case in ON_AN_EMPTY_QUEUE)
    first = sum(map(finish_job, others), Edit())
    below = what_if(report, first + edit(report.snapshot, refused))
    assert job not in (*below.starts, *below.admits)
    assert job in what_if(report, first + edit(report.snapshot, accepted)).starts
