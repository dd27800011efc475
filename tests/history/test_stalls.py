"""The figures behind the alerts for a stall."""

from contextlib import closing
from datetime import UTC, datetime

from dashboard.diagnosis.report import analyse
from dashboard.service.metrics import render_metrics
from dashboard.service.stalls import stall_seconds
from tests.support import kueue
from tests.support.build import NOW, ago, condition, node, pod
from tests.support.cluster_server import eventually
from tests.support.history import LiveCluster, after, at, database_at, recorded, recording

QUEUE = (kueue.flavor(), kueue.local_queue("q"), kueue.cluster_queue("q", 8), kueue.workload("w", "q", 4, age=5000))


def stall(node_cpu, *beside, logged_start=None):
    """A job has waited 5,000 s for quota, and the one that holds it started 3,000 s ago."""
    runs = pod("h", on="n", cpu=8, status={"startTime": ago(3000)})
    holder = kueue.holder("h", "q", 8, owner=runs)
    return stall_seconds(analyse(at(0, node("n", cpu=node_cpu), runs, holder, *QUEUE, *beside)), logged_start)


def test_it_counts_from_the_last_start_while_the_nodes_have_room():
    assert stall(16) == 3000
    assert stall(16, logged_start=after(-60)) == 60


def test_a_full_cluster_or_a_deliberate_hold_is_no_stall():
    assert stall(8) == 0
    assert stall(16, kueue.cluster_queue("q", 8, stopPolicy="Hold")) == 0


def test_a_plain_pods_start_does_not_hide_it():
    assert stall(16, pod("cron", on="n", status={"startTime": ago(1)})) == 3000


def figure(service, name):
    lines = render_metrics(service.state()).decode().splitlines()
    return [float(line.split()[-1]) for line in lines if line.startswith(f"queuelens_{name}")]


def test_an_unknown_outlook_is_timed_from_when_it_became_so(tmp_path):
    objects = (
        node("n", cpu=8),
        pod("fits", cpu=1, status={"conditions": [condition("PodScheduled", "False", "Unschedulable")]}),
    )
    cluster = LiveCluster(*objects)
    with recording(cluster, tmp_path / "history.db") as service:
        eventually(lambda: cluster.set(*objects) or figure(service, "unknown_seconds") > [0.1], service.state)

        assert figure(service, "unknown_seconds") < [600]
        cluster.set(objects[0])
        eventually(lambda: figure(service, "unknown_seconds") == [], service.state)


def test_evictions_of_one_job_are_counted_for_an_hour(where):
    def evicted(name, age):
        return kueue.workload(name, "q", conditions=[condition("Evicted", reason="Preempted", age=age)])

    start = (datetime.now(UTC) - NOW).total_seconds()
    steps = [
        at(start - age, *QUEUE[:3], evicted("a", age - start), evicted("b", 900 - start if age < 900 else 9999))
        for age in (9000, 5000, 3000, 900, 60)
    ]
    with closing(database_at(where)) as database:
        recorded(*steps, into=database)

    with recording(LiveCluster(*QUEUE[:3]), where) as service:
        assert eventually(lambda: figure(service, "most_evictions"), service.state) == [3]
