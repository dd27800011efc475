import pytest

from dashboard.diagnosis.report import analyse
from dashboard.queries.amount import Amount
from dashboard.queries.job import job_details
from dashboard.queries.scope import WHOLE_CLUSTER
from tests.support.build import batch_job, listing, node, pod
from tests.support.numa import nrt, pinned_pod, zone
from tests.support.recordings import recorded_report


def test_pods_are_added_up_by_node_without_those_that_hold_no_room():
    job = batch_job("train", count=4, cpu=1)
    places = [("a", "n1", None), ("b", "n1", None), ("c", "n2", None), ("d", "n3", "Succeeded"), ("e", None, None)]
    pods = [pod(name, on=on, phase=phase, cpu=1, meta={"owner": job}) for name, on, phase in places]
    nodes = job_details(analyse(listing(job, *pods)), WHOLE_CLUSTER, "train").nodes
    assert [(on.node, on.requests) for on in nodes] == [("n1", {"cpu": Amount("2")}), ("n2", {"cpu": Amount("1")})]


def test_the_jobs_of_a_cohort_hold_what_it_admitted():
    report = recorded_report("quota/additive-0.11.4")
    held = [each for job in report.index.jobs for each in job_details(report, WHOLE_CLUSTER, str(job.id)).quota]
    assert sum(each.amount.value for each in held if each.resource == "cpu") == 6


@pytest.mark.parametrize(
    ("free", "cpu", "options", "words"),
    [
        ((16, 10), 6, {}, "node-1, the only one"),
        ((8, 10), 6, {}, "Among node-0 and node-1"),
        ((16, 10), 6, {"policy": "best-effort"}, "Pinned, but no object says"),
        ((16, 10), 6, {"counted": []}, "Pinned, but no object says"),
    ],
    ids=["one has enough in use", "both have", "it may span them", "a stale report"],
)
def test_a_pods_numa_zone_is_named_only_where_no_other_is_possible(free, cpu, options, words):
    running = pinned_pod("p", on="n", cpu=cpu)
    zones = [zone(cpu=(16, each)) for each in free]
    snapshot = listing(node("n", cpu=32), nrt("n", *zones, **{"counted": [running], **options}), running)
    assert job_details(analyse(snapshot), WHOLE_CLUSTER, "p").nodes[0].numa_zones.startswith(words)
