"""What is logged between one Snapshot and the next."""

from dataclasses import replace

import pytest

from dashboard.history.records import ChangeType, Phase
from dashboard.history.runs import like_runs
from dashboard.model.core import Node
from dashboard.model.kueue import ClusterQueue
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Coverage, State
from tests.support import kueue
from tests.support.build import batch_job, condition, index_of, node, obj, pod
from tests.support.history import after, at, database_at, logged, managed, recorded, summaries

NODE = node("n1", cpu=8)


def queue(cpu, **spec):
    return kueue.cluster_queue("q", cpu, **spec)


def without(snapshot, kind):
    objects = {each: found for each, found in snapshot.objects.items() if each is not kind}
    return replace(snapshot, objects=objects, kinds={**snapshot.kinds, kind: Coverage(State.FORBIDDEN)})


def test_the_first_sight_of_a_cluster_is_no_change():
    assert logged(recorded(at(0, NODE, queue(4), pod("old", on="n1", cpu=1)))) == []


def test_an_edit_has_its_field_values_manager_and_time(database):
    cut = managed(managed(queue(12), "helm", -99, "cohortName"), "argocd", 7, "resourceGroups")

    (change,) = logged(recorded(at(0, managed(queue(48), "helm", -99, "resourceGroups")), at(9, cut), into=database))

    assert change.field == "spec.resourceGroups[0].flavors[0].resources[0].nominalQuota"
    assert (change.before, change.after, change.by, change.at, change.queue) == (48, 12, "argocd", after(7), "q")
    assert change.summary == "argocd cut the nominalQuota for cpu in flavor default of ClusterQueue q from 48 to 12."


def test_a_manager_is_named_only_where_just_one_can_have_made_the_edit():
    held = managed(queue(4, stopPolicy="Hold"), "alice", -99, "stopPolicy")

    (released,) = logged(recorded(at(0, held), at(9, managed(queue(4), "bob", -200, "resourceGroups"))))

    assert (released.by, released.summary) == ("", "ClusterQueue q had its stopPolicy removed (it was Hold).")


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        (NODE, node("n1", cpu=8, cordoned=True), [("spec.unschedulable", False, True)]),
        (NODE, node("n1", cpu=8, ready=False), [("status.conditions[0].status", "True", "False")]),
        (NODE, node("n1", cpu=8, labels={"a.io/b": ""}), [("metadata.labels[a.io/b]", None, "")]),
        (NODE, node("n1", cpu=6), [("status.allocatable.cpu", "8", "6")]),
        (NODE, node("n1", cpu="8000m"), []),
        (queue(4), queue(4, status={"pendingWorkloads": 3}), []),
        (
            kueue.configuration(),
            kueue.configuration(manageJobsWithoutQueueName=True),
            [("data[controller_manager_config.yaml].manageJobsWithoutQueueName", False, True)],
        ),
    ],
)
def test_which_fields_count(before, now, expected):
    assert [(c.field, c.before, c.after) for c in logged(recorded(at(0, before), at(1, now)))] == expected


def test_what_may_no_longer_be_read_was_not_deleted_nor_created_when_it_returns():
    objects = [node("n1", cpu=8) | {"metadata": obj("v1", "Node", "n1", age=999)["metadata"]}]
    objects += [pod("p", on="n1", cpu=1, meta={"age": 999}), queue(4)]
    blind = without(without(without(at(1, *objects), Node), Pod), ClusterQueue)

    history = recorded(at(0, *objects), blind, at(100, *objects))

    assert summaries(history) == []


def test_a_gap_is_not_observed_and_what_differs_after_it_changed_within_it(database):
    recorded(
        at(0, NODE, queue(48), pod("p", on="n1", cpu=1)),
        at(10, NODE, queue(48), pod("p", on="n1", cpu=1)),
        into=database,
    )

    history = recorded(at(500, node("n2"), queue(12)), into=database)

    assert history.observed(None, after(999)) == [(after(0), after(10)), (after(500), after(500))]
    assert {(change.type, change.ref, change.gap) for change in logged(history)} == {
        ("deleted", "Node/n1", (after(10), after(500))),
        ("created", "Node/n2", (after(10), after(500))),
        ("edited", "ClusterQueue/q", (after(10), after(500))),
        ("ended", "Pod/team/p", (after(10), after(500))),
    }


def life(name, born, starts, ends, cpu=1):
    """A bare pod when it is submitted, when it starts and when it has succeeded."""
    stages = ((born, {}), (starts, {"on": "n1"}), (ends, {"on": "n1", "phase": "Succeeded"}))
    return [at(time, NODE, pod(name, cpu=cpu, meta={"age": -born}, **stage)) for time, stage in stages]


def test_a_jobs_waits_and_runs_outlast_it(database):
    history = recorded(at(0, NODE), *life("p", 1, 3, 63), at(70, NODE), into=database)

    assert summaries(history) == [
        "team/p was submitted.",
        "team/p started after waiting for 2 s.",
        "team/p ended (Complete) after running for 1 min.",
    ]
    assert [(s.phase, s.began, s.ended, s.outcome) for s in history.spells_of("Pod/team/p", 9)] == [
        (Phase.WAITING, after(1), after(3), "started"),
        (Phase.RUNNING, after(3), after(63), "finished"),
    ]
    assert [s.ended for s in history.up_to(after(30)).spells_of("Pod/team/p", 9)] == [after(3), None]


def test_like_jobs_share_a_name_but_for_its_numbers_and_at_best_a_size(database):
    lives = [
        life("eval-17", 1, 2, 12),
        life("eval-9f3a", 21, 22, 52),
        life("eval-3", 61, 62, 69, cpu=2),
        life("train-1", 71, 72, 73),
    ]
    history = recorded(at(0, NODE), *(snapshot for each in lives for snapshot in each), into=database)

    def lengths(cpu):
        snapshot = at(99, NODE, pod("eval-18", on="n1", cpu=cpu))
        (found,) = like_runs(history, snapshot, index_of(snapshot).jobs).values()
        return [length.seconds for length in found]

    assert (lengths(1), lengths(4)) == ([10, 30], [7, 10, 30])


def test_a_cause_is_logged_once_it_has_lasted():
    large = pod("large", cpu=64, meta={"age": -1})

    assert logged(recorded(at(0, NODE), at(1, NODE, large), at(2, NODE)), ChangeType.CAUSE_CHANGED) == []
    (change,) = logged(recorded(at(0, NODE), at(1, NODE, large), at(9, NODE, large)), ChangeType.CAUSE_CHANGED)
    assert (change.at, change.before, change.after) == (after(1), None, "node/pod-too-large")


def test_the_pods_of_a_deployment_are_one_job_and_a_daemon_is_none():
    def replica(name, owner):
        return pod(name, on="n1", cpu=1, meta={"owner": owner, "labels": {"pod-template-hash": "5d8"}, "age": -1})

    replica_set, daemon_set = (
        obj("apps/v1", "ReplicaSet", "web-5d8", "team"),
        obj("apps/v1", "DaemonSet", "logs", "team"),
    )
    pods = [replica("web-5d8-a", replica_set), replica("web-5d8-b", replica_set), replica("logs-x", daemon_set)]

    history = recorded(at(0, NODE), at(1, NODE, pods[0]), at(2, NODE, *pods))

    assert [(c.type, c.ref) for c in logged(history)] == [(t, "Deployment/team/web") for t in ("submitted", "started")]


def test_a_name_that_is_used_again_is_another_job():
    again = batch_job("j", cpu=1, meta={"age": -5})
    again["metadata"]["uid"] = "another"

    history = recorded(at(0, NODE, batch_job("j", cpu=1)), at(5, NODE, again))

    assert [(c.type, c.reason) for c in logged(history, ChangeType.ENDED, ChangeType.SUBMITTED)] == [
        ("ended", "Deleted"),
        ("submitted", ""),
    ]


def test_the_preemptor_is_added_when_the_event_comes_after_the_victim_has_gone(database):
    victim, urgent = pod("victim", on="n1", cpu=8), pod("urgent", cpu=8)
    marked = pod(
        "victim",
        on="n1",
        cpu=8,
        status={"conditions": [condition("DisruptionTarget", reason="PreemptionByScheduler", age=-1)]},
    )
    about = {"kind": "Pod", "namespace": "team", "name": "victim", "uid": victim["metadata"]["uid"]}
    message = f"Preempted by pod {urgent['metadata']['uid']} on node n1"
    event = obj("v1", "Event", "e", "team", age=-2, involvedObject=about, reason="Preempted", message=message)
    steps = (at(0, NODE, victim, urgent), at(1, NODE, marked, urgent), at(2, NODE, urgent), at(3, NODE, urgent, event))

    (change,) = logged(recorded(*steps, into=database), ChangeType.EVICTED)

    assert (change.by, change.reason) == ("Pod/team/urgent", "PreemptionByScheduler")
    assert [part.ref for part in change.parts if not isinstance(part, str)] == ["Pod/team/victim", "Pod/team/urgent"]


def test_a_schedulers_fall_and_return_are_logged():
    def lease(renewed):
        spec = {"renewTime": f"{after(renewed):%FT%TZ}", "leaseDurationSeconds": 15}
        return obj("coordination.k8s.io/v1", "Lease", "kube-scheduler", "kube-system", spec=spec)

    steps = [at(now, NODE, lease(renewed)) for now, renewed in ((0, 0), (50, 0), (200, 0), (210, 210))]

    assert summaries(recorded(*steps)) == [
        f"default-scheduler was found to be {state}." for state in ("down", "running again")
    ]


def test_moments_are_saved_at_first_before_an_edit_and_at_a_new_fault_but_not_while_nothing_changes():
    waiting = [kueue.flavor(), kueue.local_queue("q"), kueue.workload("w", "q", 8), kueue.holder("h", "q", 4), NODE]
    calm = [at(seconds, *waiting, queue(10)) for seconds in (0, 100, 200)]

    history = recorded(
        *calm,
        at(205, *waiting, queue(10, stopPolicy="Hold")),
        at(999, *waiting, queue(10, stopPolicy="Hold")),
        into=database_at(),
    )

    assert history.moment_times() == [after(0), after(200), after(205)]
    assert [history.moment(after(s)).get(ClusterQueue, "q").stopped for s in (204, 205)] == [False, True]
    assert history.moment(after(204)).source.past


@pytest.mark.parametrize(("before", "saved"), [(48, True), (12, False)])
def test_a_job_that_is_too_large_is_a_new_fault_only_after_a_cut(before, saved):
    fixed, job = [kueue.flavor(), kueue.local_queue("q"), node("large", cpu=64)], kueue.workload("w", "q", 16)
    scenes = at(0, *fixed, queue(before)), at(5, *fixed, queue(12)), at(10, *fixed, queue(12), job)

    history = recorded(*scenes, *(at(seconds, *fixed, queue(12), job) for seconds in (20, 30)))

    assert (after(10) in history.moment_times()) == saved
