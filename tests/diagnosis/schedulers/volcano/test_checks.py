"""Each cause where it fires, beside a near miss. The node has 16 CPUs."""

import pytest

from tests.support.build import ago, listing, node, obj, paste, pod, verdict_for
from tests.support.volcano import (
    CAPACITY,
    TREE,
    cluster,
    conf,
    gang,
    member,
    pod_group,
    program,
    queue,
    submitted,
    vcjob,
)

FITS, CANNOT_TELL = "unknown/should-fit", "unknown/cannot-tell"
JOB = gang("job", count=2, cpu=2)
SMALL = queue("default", capability={"cpu": "8"})
FAMILY = [conf(TREE), queue("ml"), queue("leaf", parent="ml")]
LENT = [queue("other"), *gang("borrower", "other", count=4, min_member=1, cpu=4, on="n1")]
RECLAIM = conf(actions="enqueue, allocate, reclaim")
COUNTED = submitted("job", cpu=1, declared={"count/pods": "1"})
QUOTA = obj(
    "v1", "ResourceQuota", "q", "team", spec={"hard": {"cpu": "6"}}, status={"hard": {"cpu": "6"}, "used": {"cpu": "4"}}
)


def event(kind):
    about = {"kind": "PodGroup", "uid": COUNTED[1]["metadata"]["uid"]}
    return obj(
        "v1", "Event", kind, "team", involvedObject=about, type=kind, reason="Unschedulable", lastTimestamp=ago(1)
    )


def roles(*names, master=1):
    group = pod_group("job", min_member=2, minTaskMember={"master": master, "worker": 1})
    return [
        group,
        *(member(f"p{i}", "job", annotations={"volcano.sh/task-spec": n}, cpu=1) for i, n in enumerate(names)),
    ]


CASES = {
    "nothing in the way": ([JOB], FITS),
    "queue missing": ([gang("job", "gone", cpu=1)], "volcano/queue-missing"),
    "no PodGroup, controller down": (
        [vcjob("job", cpu=1), program("controller", ready=False)],
        "volcano/controller-absent",
    ),
    "no pods, controller down": (
        [submitted("job", phase="Inqueue", cpu=1), program("controller", ready=False)],
        "volcano/controller-absent",
    ),
    "pods exist, controller down": ([JOB, program("controller", ready=False)], FITS),
    "no PodGroup yet": ([vcjob("job", cpu=1)], FITS),
    "no PodGroup for long": ([vcjob("job", cpu=1, age=90)], CANNOT_TELL),
    "scheduler down": ([JOB, program("scheduler", ready=False)], "gang/scheduler-absent"),
    "no phase after a minute": ([JOB, pod_group("job", phase="", age=61)], "gang/scheduler-absent"),
    "no phase yet": ([JOB, pod_group("job", phase="", age=60)], FITS),
    "heartbeat stopped": ([JOB, pod_group("job", heartbeat=301)], "gang/scheduler-absent"),
    "heartbeat slow": ([JOB, pod_group("job", heartbeat=300)], FITS),
    "heartbeat on another group": (
        [JOB, pod_group("job", heartbeat=900), gang("x", cpu=1, group={"heartbeat": 20})],
        FITS,
    ),
    "misspelt schedulerName": (
        [gang("job", cpu=1, pods={"spec": {"schedulerName": "vulcano"}, "age": 90})],
        "gang/scheduler-absent",
    ),
    "no allocate": ([JOB, conf(actions="enqueue, backfill")], "volcano/action-missing"),
    "no backfill, no requests": ([gang("job"), conf(actions="enqueue, allocate")], "volcano/action-missing"),
    "no backfill": ([JOB, conf(actions="enqueue, allocate")], FITS),
    "no enqueue": ([submitted("job", cpu=1), conf(actions="allocate")], FITS),
    "queue closed": ([JOB, queue("default", state="Closed")], "volcano/queue-closed"),
    "queue closed on 1.11": ([JOB, queue("default", state="Closed"), program("scheduler", "v1.11.0")], FITS),
    "parent closed": ([FAMILY, queue("ml", state="Closed"), gang("job", "leaf", cpu=1)], "volcano/queue-closed"),
    "in a parent": ([FAMILY, gang("job", "ml", cpu=1)], "volcano/queue-not-leaf"),
    "in a parent, no hierarchy": ([FAMILY, conf(CAPACITY), gang("job", "ml", cpu=1)], FITS),
    "another in a parent": ([FAMILY, JOB, gang("x", "ml", cpu=1)], "volcano/queue-tree-broken"),
    "another in a leaf": ([FAMILY, JOB, gang("x", "leaf", cpu=1)], FITS),
    "parent missing": ([FAMILY, JOB, queue("ml", parent="gone")], "volcano/queue-tree-broken"),
    "parent cycle": (
        [FAMILY, gang("job", "x", cpu=1), queue("x", parent="ml"), queue("ml", parent="leaf")],
        "volcano/queue-tree-broken",
    ),
    "quota plugin counts pods twice": (
        [conf(["resourcequota"]), QUOTA, gang("job", count=2, cpu=2, phase="Pending")],
        "gang/resource-quota",
    ),
    "no quota plugin": ([QUOTA, gang("job", count=2, cpu=2, phase="Pending")], FITS),
    "no pods, and let in": ([pod_group("job", minResources={"cpu": "9"})], "gang/members-missing"),
    "no pods, and refused": (
        [SMALL, pod_group("job", phase="Pending", minResources={"cpu": "9"})],
        "volcano/exceeds-capability",
    ),
    "no pods, above the cluster": (
        [pod_group("job", phase="Pending", minResources={"cpu": "99"})],
        "node/insufficient-free",
    ),
    "role missing": ([roles("worker", "worker")], "volcano/task-members-missing"),
    "roles present": ([roles("master", "worker")], FITS),
    "role minimums above the gang's": ([roles("worker", "worker", master=2)], FITS),
    "overstated": ([SMALL, submitted("job", cpu=1, declared={"cpu": "9"})], "volcano/min-resources-overstated"),
    "overstated within the limit": ([SMALL, submitted("job", cpu=1, declared={"cpu": "8"})], FITS),
    "above the capability": ([SMALL, gang("job", count=3, cpu=3)], "volcano/exceeds-capability"),
    "only spare pods above the capability": ([SMALL, gang("job", count=3, min_member=2, cpu=4)], FITS),
    "capability with no plugin": ([SMALL, conf(["gang"]), gang("job", cpu=9)], FITS),
    "capability in use": ([SMALL, JOB, gang("x", cpu=5, on="n1")], "volcano/capability-in-use"),
    "capability just enough": ([SMALL, JOB, gang("x", cpu=4, on="n1")], FITS),
    "share lent": ([JOB, LENT], "volcano/share-not-reclaimed"),
    "share lent to a locked queue": (
        [JOB, LENT, RECLAIM, queue("other", reclaimable=False)],
        "volcano/share-not-reclaimed",
    ),
    "share lent, no pods yet": ([submitted("job", cpu=4), LENT], "volcano/share-not-reclaimed"),
    "share lent, reclaim on": ([JOB, LENT, RECLAIM], "node/insufficient-free"),
    "borrower at its minimum": (
        [JOB, LENT, pod_group("borrower", "other", min_member=4, phase="Running")],
        "node/insufficient-free",
    ),
    "above its own share": ([gang("job", cpu=9), LENT], "node/insufficient-free"),
    "guaranteed to another": ([JOB, queue("prod", guarantee={"cpu": "13"})], "volcano/reserved-by-guarantee"),
    "guarantee leaves enough": ([JOB, queue("prod", guarantee={"cpu": "12"})], FITS),
    "booked": ([SMALL, submitted("job", cpu=4), pod_group("x", minResources={"cpu": "5"})], "volcano/held-by-inqueue"),
    "booked, with enough left": ([SMALL, submitted("job", cpu=4), pod_group("x", minResources={"cpu": "4"})], FITS),
    "share too small": ([gang("job", cpu=9), queue("b"), gang("x", "b", cpu=9)], "volcano/share-used-up"),
    "share too small, no pods yet": (
        [submitted("job", cpu=9), queue("b"), gang("x", "b", cpu=9)],
        "volcano/share-used-up",
    ),
    "share large enough": ([gang("job", cpu=9), queue("b"), gang("x", "b", cpu=7)], FITS),
    "old scheduler": ([COUNTED, program("scheduler", "v1.5.1")], "volcano/version-skew"),
    "1.6 scheduler": ([COUNTED, program("scheduler", "v1.6.0"), event("Warning")], FITS),
    "latest, silent gate": ([COUNTED, program("scheduler", "latest"), event("Warning")], "volcano/version-skew"),
    "latest, a gate spoke": ([COUNTED, program("scheduler", "latest"), event("Warning"), event("Normal")], FITS),
    "latest, no events": ([COUNTED, program("scheduler", "latest")], FITS),
    "image will not pull": (
        [
            gang(
                "job",
                cpu=1,
                on="n1",
                pods={
                    "status": {
                        "phase": "Pending",
                        "containerStatuses": [{"state": {"waiting": {"reason": "ErrImagePull"}}}],
                    }
                },
            )
        ],
        "gang/pods-not-starting",
    ),
    "kubelet refused it": (
        [gang("job", cpu=1, on="n1", pods={"status": {"phase": "Failed", "reason": "TopologyAffinityError"}})],
        "numa/kubelet-rejected",
    ),
    "nodegroup plugin": ([JOB, conf(["proportion", "nodegroup"])], CANNOT_TELL),
    "custom plugin": ([JOB, conf(["proportion", "ours"])], CANNOT_TELL),
    "sub-groups": ([JOB, pod_group("job", subGroupPolicy=[{"name": "s"}])], CANNOT_TELL),
    "shared GPUs": ([gang("job", **{"volcano.sh/vgpu-memory": 3000})], CANNOT_TELL),
    "resource claims": ([gang("job", cpu=1, pods={"spec": {"resourceClaims": [{"name": "c"}]}})], CANNOT_TELL),
}


@pytest.mark.parametrize(("parts", "code"), CASES.values(), ids=CASES)
def test_cause(parts, code):
    verdict = verdict_for(cluster(*parts), "job")
    assert verdict.cause.code == code, verdict.cause.summary
    assert not any("queuelens failed" in gap.reason for gap in verdict.unchecked)


def test_a_missing_queue_is_not_taken_for_a_dead_scheduler_and_node_fit_goes_on():
    snapshot = cluster(gang("job", cpu=99), pod_group("job", "defualt", phase="", age=900))
    verdict = verdict_for(snapshot, "job")
    assert verdict.cause.facts.strings() == {"queue": "defualt", "did_you_mean": "default"}
    assert [cause.code for cause in verdict.also] == ["node/pod-too-large"]


def test_a_blocker_says_why_it_is_not_evicted():
    snapshot = cluster(SMALL, JOB, gang("x", cpu=5, on="n1"), conf(actions="enqueue, allocate, preempt"))
    (blocker,) = verdict_for(snapshot, "job").cause.blockers.largest
    assert (blocker.job.name, blocker.holds) == ("x", {"cpu": 5000})
    assert blocker.protected_by == "its priority of 0 is not below this job's 0"


@pytest.mark.parametrize(
    ("parts", "outlook"),
    [
        ([JOB, queue("prod", guarantee={"cpu": "13"})], "stuck"),
        ([JOB, queue("prod", guarantee={"cpu": "12"}), gang("x", cpu=1, on="n1")], "waiting"),
        ([SMALL, submitted("job", cpu=1, declared={"cpu": "9"})], "stuck"),
        ([SMALL, submitted("job", cpu=1, declared={"cpu": "8"}), gang("x", cpu=1, on="n1")], "waiting"),
        ([SMALL, submitted("job", cpu=4), pod_group("x", minResources={"cpu": "5"})], "stuck"),
        ([gang("job", cpu=9), queue("b"), gang("x", "b", cpu=9)], "stuck"),
    ],
)
def test_outlook(parts, outlook):
    assert verdict_for(cluster(*parts), "job").outlook == outlook


def test_position_goes_by_priority_and_then_age_within_a_queue():
    snapshot = cluster(
        obj("scheduling.k8s.io/v1", "PriorityClass", "high", value=9),
        queue("b"),
        gang("young", cpu=99),
        gang("old", cpu=99, group={"age": 50}),
        gang("urgent", cpu=99, group={"priorityClassName": "high"}),
        gang("elsewhere", "b", cpu=99),
    )
    assert [verdict_for(snapshot, name).position for name in ("urgent", "old", "young", "elsewhere")] == [1, 2, 3, 1]


def unapplied(*objects):
    kept = ("name", "namespace")
    return paste(
        *({**o, "status": {}, "metadata": {k: o["metadata"][k] for k in kept if k in o["metadata"]}} for o in objects)
    )


@pytest.mark.parametrize(
    ("objects", "code"),
    [
        ([vcjob("job", count=2, cpu=4), SMALL], CANNOT_TELL),
        ([vcjob("job", count=3, cpu=4), SMALL], "volcano/exceeds-capability"),
        ([vcjob("job", "absent", cpu=4)], CANNOT_TELL),
        ([vcjob("job", cpu=4), queue("another")], CANNOT_TELL),
        ([vcjob("job", cpu=4), SMALL, program("scheduler"), program("controller")], CANNOT_TELL),
    ],
)
def test_manifests_that_were_never_applied(objects, code):
    assert verdict_for(unapplied(*objects), "job").cause.code == code


def test_plain_pods_are_a_group_of_one():
    template = {"spec": {"schedulerName": "volcano", "containers": [{"resources": {"requests": {"cpu": "4"}}}]}}
    job = obj("batch/v1", "Job", "job", "team", spec={"parallelism": 10, "template": template})
    assert verdict_for(unapplied(job, SMALL), "job").cause.code == CANNOT_TELL


def test_without_pods_the_queues_status_shows_its_capability_in_use():
    full = queue("default", capability={"cpu": "8"}, allocated={"cpu": "6"})
    cause = verdict_for(paste(full, *submitted("job", cpu=4)), "job").cause
    assert (cause.code, cause.facts.strings()["short_by"]) == ("volcano/capability-in-use", "2")


def test_no_controller_pod_in_a_whole_listing_explains_a_missing_pod_group():
    snapshot = listing(queue("default"), node("n1", cpu=4), pod("other", on="n1"), vcjob("job", cpu=1))
    assert verdict_for(snapshot, "job").cause.code == "volcano/controller-absent"


@pytest.mark.parametrize(("priority", "code"), [(1, "node/pod-too-large"), (0, "unknown/should-fit")])
def test_the_minimum_gang_is_taken_by_priority(priority, code):
    pods = [member("big", "job", cpu=17, spec={"priority": priority}), member("small", "job", cpu=1)]
    assert verdict_for(cluster(pod_group("job"), pods), "job").cause.code == code


@pytest.mark.parametrize(("age", "code"), [(61, "gang/scheduler-absent"), (59, "unknown/should-fit")])
def test_a_group_born_pending_whose_pods_nothing_has_touched(age, code):
    job = gang("job", phase="Pending", pods={"age": age}, cpu=1)
    assert verdict_for(listing(queue("default"), node("n", cpu=1), *job), "job").cause.code == code


@pytest.mark.parametrize(("parent", "code"), [("ml", CANNOT_TELL), ("root", FITS)])
def test_without_its_settings_a_tree_of_queues_is_not_taken_for_stock(parent, code):
    queues = queue("default"), queue("ml"), queue("leaf", parent=parent)
    assert verdict_for(listing(*queues, node("n", cpu=4), *JOB), "job").cause.code == code
