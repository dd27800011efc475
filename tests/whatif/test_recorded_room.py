"""A new job of exactly the size that Kueue admitted, or that headroom names, starts; one a unit larger does not."""

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.model.codec import from_builtins
from dashboard.model.kinds import kind_of
from dashboard.model.kueue import QUEUE_NAME, ClusterQueue, LocalQueue
from dashboard.model.quantity import format_quantity, parse_quantity
from dashboard.model.volcano import VolcanoQueue
from dashboard.whatif.compare import what_if
from dashboard.whatif.headroom import headroom
from dashboard.whatif.manifests import apply_manifests
from tests.support import numa
from tests.support.build import GPU, batch_job, node, obj
from tests.support.cli import run_json, saved
from tests.support.kueue import cluster_queue, flavor, group, kueue_cluster
from tests.support.recordings import CASES, dump_path, raw_objects, recorded_report, truth


def confirmed(case):
    return [cell for cell in truth(case).get("quotas") or () if "available" in cell.get("confirmed", ())]


def job_in(snapshot, queue, requests, count=1, selector=None):
    local = next(local for local in snapshot.all(LocalQueue) if local.spec.cluster_queue == queue)
    limits = {resource: format_quantity(resource, amount) for resource, amount in requests.items()}
    spec = {"containers": [{"name": "main", "resources": {"limits": limits}}], "nodeSelector": selector or {}}
    return batch_job("probe", local.namespace, count=count, spec=spec, meta={"labels": {QUEUE_NAME: local.name}})


def labelled_flavors(case):
    """The recorded flavors have no labels, so a job could not say which one it wants."""
    flavors = (raw for raw in raw_objects(case) if raw["kind"] == "ResourceFlavor")
    return [raw | {"spec": {"nodeLabels": {"probe": raw["metadata"]["name"]}}} for raw in flavors]


@pytest.mark.parametrize("case", [case for case in CASES if case.startswith("quota/") and confirmed(case)])
def test_a_job_gets_exactly_what_kueue_confirmed_as_available(case, tmp_path):
    snapshot, flavors = recorded_report(case).snapshot, labelled_flavors(case)
    for cell in confirmed(case):
        resource = cell["resource"]
        available = parse_quantity(cell["available"]).units(resource)
        for amount in filter(None, (available, available + 1)):
            shape = ({}, amount) if resource == "pods" else ({resource: amount}, 1)
            job = job_in(snapshot, cell["clusterQueue"], *shape, selector={"probe": cell["flavor"]})
            answer = run_json("whatif", "--from", dump_path(case), "-f", saved(tmp_path, job, *flavors))
            admitted = any(ref.endswith("/probe") for ref in answer["starts"] + answer["admits"])
            assert admitted == (amount == available), (cell, amount)


def starts(report, raw):
    result = what_if(report, apply_manifests(report, [from_builtins(kind_of(raw["apiVersion"], raw["kind"]), raw)]))
    return "probe" in [job.name for job in result.starts] and not result.evicts


def vcjob_in(queue, requests, count):
    amounts = {resource: format_quantity(resource, amount) for resource, amount in requests.items()}
    template = {"spec": {"containers": [{"name": "main", "resources": {"requests": amounts, "limits": amounts}}]}}
    tasks = [{"name": "worker", "replicas": count, "template": template}]
    return obj("batch.volcano.sh/v1alpha1", "Job", "probe", "default", spec={"queue": queue, "tasks": tasks})


@pytest.mark.parametrize("requests", [{"cpu": 3000, "memory": 2**30}, {"cpu": 1000, GPU: 1}], ids=["cpu", "gpu"])
@pytest.mark.parametrize(
    "case",
    [
        *("mixed/showcase", "mixed/admitted-then-no-zone", "mixed/admitted-then-fragmented", "kueue/healthy-cohort"),
        *("kueue/three-flavors-three-reasons", "kueue/admitted-quota-above-capacity", "kueue/lending-limit"),
        *("volcano/healthy-weighted-queues", "volcano/healthy-capacity-borrowing", "volcano/reserved-by-guarantee"),
    ],
)
def test_as_many_pods_as_the_headroom_start_and_one_more_does_not(case, requests):
    report = recorded_report(case)
    for queue in (*report.snapshot.all(ClusterQueue), *report.snapshot.all(VolcanoQueue)):
        room = headroom(report, queue, requests)
        pods = room.pods
        for count in filter(None, (0 if room.unchecked else pods, pods + 1)):
            if isinstance(queue, VolcanoQueue):
                job = vcjob_in(queue.name, requests, count)
            else:
                job = job_in(report.snapshot, queue.name, requests, count)
            assert starts(report, job) == (count == pods), (queue.ref, count)


@pytest.mark.parametrize("count", [2, 3])
def test_where_zones_bind_headroom_and_what_if_agree(count):
    """Two zones of 16 CPUs hold 2 pods of 10; the node as a whole holds 3."""
    queue = cluster_queue("a", groups=[group(default=99), group(resource="memory", spare="1Ti")])
    zones = numa.nrt("n", *[numa.zone(cpu=16, memory="32Gi")] * 2)
    snapshot = kueue_cluster(queue, flavor("spare"), node("n", cpu=32, memory="64Gi"), zones, numa.scheduler_config())
    report, requests = analyse(snapshot), {"cpu": 10_000, "memory": 2**30}
    room = headroom(report, snapshot.get(ClusterQueue, "a"), requests)
    assert (room.by_quota, room.by_nodes, room.by_zones, room.binds) == (9, 3, 2, "zones")
    job = job_in(snapshot, "a", requests, count)
    job["spec"]["template"]["spec"]["schedulerName"] = numa.SCHEDULER
    assert starts(report, job) == (count == 2)
