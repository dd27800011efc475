"""A scheduler is called down only when nothing shows it at work."""

from pathlib import Path

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.sources.file_errors import DUMP_COMMAND
from dashboard.sources.files import read_files
from tests.support import volcano
from tests.support.build import NOW, api_server_lease, condition, lease, listing, node, pod, verdict_for
from tests.support.gang import codes, event
from tests.support.kueue import cluster_queue, configuration, controller, kueue_cluster, workload

FAULTS = Path(__file__).parents[1] / "faults"
DOWN, ABSENT = "kueue/controller-down", "gang/scheduler-absent"


def kueues(age, name="c1f6bfd2.kueue.x-k8s.io"):
    return lease(name, age, "kueue-system")


def nodes(*ages):
    return [lease(f"n{i}", age, "kube-node-lease", 40) for i, age in enumerate(ages)]


def deployed(replicas, ready):
    found = controller("v0.19.2")
    return found | {
        "spec": found["spec"] | {"replicas": replicas},
        "status": {"replicas": replicas, "readyReplicas": ready},
    }


def bound(age, name="other"):
    return pod(name, on="n1", status={"conditions": [condition("PodScheduled", age=age)]}, meta={"age": 3000})


REFUSED = workload("other", "a", 9, age=60, conditions=[condition("QuotaReserved", "False", age=60)])
NO_ELECTION = configuration(leaderElection={"leaderElect": False})
KUEUE_CASES = {
    "lapsed by the API server's clock": ([kueues(20), api_server_lease()], True),
    "listed ten minutes before the rest": ([kueues(602), api_server_lease(600)], False),
    "listed early, with no API server's Lease": ([kueues(602), lease("kube-scheduler", 600)], False),
    "lapsed beside a scheduler's": ([kueues(60), lease("kube-scheduler", 0)], True),
    "lapsed by most nodes' clocks": ([kueues(60), *nodes(0, 3, 5000)], True),
    "one node is an hour fast": ([kueues(2), *nodes(-3600, 3, 5)], False),
    "alone, and younger than a slow dump": ([kueues(200)], False),
    "alone, and older than any dump": ([kueues(400)], True),
    "it has refused a job since": ([kueues(600), api_server_lease(), REFUSED], False),
    "it refused that job before": ([kueues(50), api_server_lease(), REFUSED], True),
    "leader election is off": ([kueues(600), api_server_lease(), NO_ELECTION], False),
    "its Lease has another name": (
        [kueues(600), kueues(1, "own"), api_server_lease(), configuration(leaderElection={"resourceName": "own"})],
        False,
    ),
    "Ready, and its settings were not read": ([kueues(600), api_server_lease(), deployed(1, 1)], False),
    "Ready, but it should hold the Lease": ([kueues(600), api_server_lease(), deployed(1, 1), configuration()], True),
    "no Lease and no ready replica": ([deployed(1, 0)], True),
    "no ready replica, but its Lease is held": ([deployed(1, 0), kueues(1), api_server_lease()], False),
    "no election, and scaled to zero": ([deployed(0, 0), NO_ELECTION], True),
}


@pytest.mark.parametrize("name", KUEUE_CASES)
def test_whether_kueue_is_down(name):
    objects, down = KUEUE_CASES[name]
    snapshot = kueue_cluster(cluster_queue("a", 4), workload("job", "a", 2), *objects)
    assert (DOWN in codes(verdict_for(snapshot, "job"))) == down


def test_a_fast_clock_does_not_move_now():
    fast = node("n1", cpu=1) | {"status": {"conditions": [condition("Ready", age=-3600)]}}
    assert listing(fast, *nodes(-3600, 3, 5), api_server_lease(2)).now == NOW


def test_one_node_with_a_fast_clock_is_no_outage():
    verdicts = analyse(read_files([str(FAULTS / "one-node-clock-fast.json.gz")])).verdicts
    assert verdicts
    assert not [verdict for verdict in verdicts if DOWN in codes(verdict)]


def test_the_dump_command_lists_leases_last():
    assert DUMP_COMMAND.count("leases") == 1
    assert ',leases" -A' in DUMP_COMMAND


@pytest.mark.parametrize(
    ("spec", "others", "absent"),
    [
        ({}, [], True),
        ({}, [bound(200)], True),
        ({}, [bound(30)], False),
        ({}, [lease("kube-scheduler", 1)], False),
        ({"resourceClaims": [{"name": "gpu", "resourceClaimName": "missing"}]}, [], False),
    ],
)
def test_a_pod_that_no_scheduler_has_written_on(spec, others, absent):
    snapshot = listing(node("n1", cpu=4), pod("job", spec=spec, meta={"age": 120}, cpu=1), *others)
    assert (ABSENT in codes(verdict_for(snapshot, "job"))) == absent


@pytest.mark.parametrize(("bound_ago", "absent"), [(30, False), (900, True)])
def test_a_scheduler_that_binds_pods_outlives_its_lease(bound_ago, absent):
    leases = lease("kube-scheduler", 600), api_server_lease()
    snapshot = listing(node("n1", cpu=4), pod("job", cpu=1), bound(bound_ago), *leases)
    assert (ABSENT in codes(verdict_for(snapshot, "job"))) == absent


@pytest.mark.parametrize(("event_age", "absent"), [(20, False), (800, True)])
def test_volcanos_events_stand_in_for_its_heartbeat(event_age, absent):
    group = volcano.pod_group("job", heartbeat=900, age=1000)
    objects = group, volcano.member("job-0", "job", cpu=99), event(group, "Unschedulable", age=event_age)
    assert (ABSENT in codes(verdict_for(volcano.cluster(*objects), "job"))) == absent
