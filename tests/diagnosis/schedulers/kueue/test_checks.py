"""Each cause fires, and a near miss does not."""

import pytest

from dashboard.diagnosis.catalogue import CAUSES
from dashboard.diagnosis.report import analyse
from tests.support import racks
from tests.support.build import (
    GPU,
    ago,
    api_server_lease,
    batch_job,
    condition,
    lease,
    node,
    obj,
    paste,
    pod,
    verdict_for,
)
from tests.support.devices import DRIVER, exactly, from_template, template
from tests.support.handovers import admitted_while_gated, child_suspended, evicted_and_stopped, prebuilt
from tests.support.kueue import (
    API,
    admission_check,
    cluster_queue,
    cohort,
    configuration,
    controller,
    flavor,
    group,
    holder,
    kueue_cluster,
    local_queue,
    pod_set,
    workload,
)
from tests.support.recordings import recorded_report

QUEUE = "kueue.x-k8s.io/queue-name"
HOST = "kubernetes.io/hostname"
A = cluster_queue("a", 4)
JOB = workload("job", "a", 2)
STRICT = cluster_queue("a", 4, queueingStrategy="StrictFIFO")
TAINT = {"key": "spot", "effect": "NoSchedule"}
TOLERATION = {"key": "spot", "operator": "Exists"}
UNREADY = holder("x", "a", 1)
BLOCKING = configuration(waitForPodsReady={"blockAdmission": True})
RACKS = [
    obj(API, "Topology", "t", spec={"levels": [{"nodeLabel": "rack"}, {"nodeLabel": HOST}]}),
    flavor(topologyName="t"),
    cluster_queue("a", 99),
    *(node(name, labels={"rack": name[0]}, cpu=2) for name in ("a1", "a2", "b1")),
]


def renewed(age):
    return lease("c1f6bfd2.kueue.x-k8s.io", age, "kueue-system"), api_server_lease()


def pinned_to(host):
    """Its topology assignment has only the node a1."""
    assignment = {"levels": [HOST], "domains": [{"values": ["a1"], "count": 1}]}
    job = batch_job("job", cpu=1)
    held = holder("job", "a", 1, owner=job, assigned={"topologyAssignment": assignment})
    return [*RACKS, job, held, pod("job-0", spec={"nodeSelector": {HOST: host}}, meta={"owner": job}, cpu=1)]


def suspended(labels=None, ns="team", **rest):
    return batch_job("job", ns, suspend=True, cpu=1, meta={"labels": labels}, **rest)


def requeued(reason, seconds_ahead):
    status = {"requeueState": {"count": 1, "requeueAt": ago(-seconds_ahead)}}
    return workload("job", "a", conditions=[condition("Requeued", "False", reason)], status=status)


def refused(age, *more, message="insufficient unused quota", reason="Pending"):
    return workload("job", "a", age=age, conditions=[condition("QuotaReserved", "False", reason, message, age), *more])


def misjudged(name, preference):
    """The job can borrow its CPU, and reclaim its queue's one GPU."""

    def quota(cpu, gpu):
        listed = [{"name": "cpu", "nominalQuota": cpu}, {"name": GPU, "nominalQuota": gpu}]
        return [{"coveredResources": ["cpu", GPU], "flavors": [{"name": "default", "resources": listed}]}]

    fungibility = {"whenCanBorrow": "TryNextFlavor", "whenCanPreempt": "TryNextFlavor", "preference": preference}
    reclaims = {"reclaimWithinCohort": "Any"}
    return [
        cluster_queue("a", parent="org", groups=quota(0, 1), flavorFungibility=fungibility, preemption=reclaims),
        cluster_queue("b", parent="org", groups=quota(4, 0)),
        holder("x", "b", 0, assigned={"flavors": {GPU: "default"}, "resourceUsage": {GPU: "1"}}),
        workload(name, "a", pod_sets=[pod_set(cpu=1, gpu=1)], priority=5),
    ]


def checked(state):
    return holder("job", "a", 1, admitted=False, status={"admissionChecks": [{"name": "c", "state": state}]})


def maximum(cpu, kind="Container"):
    return obj("v1", "LimitRange", "bounds", "team", spec={"limits": [{"type": kind, "max": {"cpu": cpu}}]})


def with_spec(**spec):
    return workload("job", "a", pod_sets=[pod_set(cpu=1, spec=spec)])


def in_topology(count, spec=None, **request):
    return workload("job", "a", pod_sets=[pod_set(count=count, cpu=2, spec=spec, extra={"topologyRequest": request})])


def victim(uid):
    return holder("x", "a", 4, conditions=[condition("Evicted", "True", "Preempted", f"Preempted (UID: {uid}) due to")])


def peers(a=None, b=None):
    return [cluster_queue("a", 4, "org", **(a or {})), cluster_queue("b", 4, "org", **(b or {}))]


def peer_head(**spec):
    queues = cluster_queue("a", 0, "org"), cluster_queue("b", 6, "org", **spec)
    return [*queues, holder("x", "a", 3), workload("head", "b", 5), JOB]


def admitted_while_suspended(since):
    owner = suspended({QUEUE: "a"})
    return [A, owner, holder("wl", "a", 1, since=since, owner=owner)]


def claiming(request, mapped):
    settings = configuration(resources={"deviceClassMappings": [{"name": "a.io/gpu", "deviceClassNames": [mapped]}]})
    return [A, settings, template(request), workload("job", "a", pod_sets=[pod_set(spec=from_template(), cpu=1)])]


CASES = {
    "controller-down": ([A, JOB, *renewed(16)], [A, JOB, *renewed(15)]),
    "job-not-managed": ([A, suspended()], [A, suspended({QUEUE: "a"})]),
    "job-not-managed namespace": (
        [A, suspended({QUEUE: "a"}, "kube-system")],
        [A, suspended({QUEUE: "a"}, "kube-system"), controller("v0.11.4")],
    ),
    "priority-class-missing": (
        [A, suspended({QUEUE: "a"}, spec={"priorityClassName": "p"})],
        [
            A,
            suspended({QUEUE: "a"}, spec={"priorityClassName": "p"}),
            obj("scheduling.k8s.io/v1", "PriorityClass", "p"),
        ],
    ),
    "deactivated": (
        [A, workload("job", "a", spec={"active": False})],
        [A, workload("job", "a", spec={"active": True})],
    ),
    "requeue-backoff": ([A, requeued("PodsReadyTimeout", 1)], [A, requeued("PodsReadyTimeout", 0)]),
    "local-queue-missing": ([A, workload("job", "b")], [A, workload("job", "b"), local_queue("b", "a")]),
    "local-queue-missing unnamed": (
        [A, suspended(), configuration(manageJobsWithoutQueueName=True)],
        [A, suspended(), configuration()],
    ),
    "queue-stopped": ([A, JOB, local_queue("a", stopPolicy="Hold")], [A, JOB, local_queue("a", stopPolicy="None")]),
    "cluster-queue-missing": ([A, JOB, local_queue("a", "gone")], [A, JOB, local_queue("other", "gone")]),
    "cluster-queue-inactive": (
        [cluster_queue("a", 4, admissionChecks=["c"]), JOB, admission_check("c", active="False")],
        [cluster_queue("a", 4, admissionChecks=["c"]), JOB, admission_check("c")],
    ),
    "cluster-queue-inactive deleted": ([A | {"metadata": {"name": "a", "deletionTimestamp": ago(1)}}, JOB], [A, JOB]),
    **{
        f"cluster-queue-inactive {second}": tuple(
            [
                cluster_queue("a", 4, admissionChecks=["c", "d"]),
                JOB,
                admission_check("c", "kueue.x-k8s.io/multikueue"),
                admission_check("d", other),
            ]
            for other in (f"kueue.x-k8s.io/{second}", "example.com/budget")
        )
        for second in ("multikueue", "provisioning-request")
    },
    "admission-gated": ([A, workload("job", "a", annotations={"kueue.x-k8s.io/admission-gated-by": "x"})], [A, JOB]),
    "cohort-cycle": (
        [cluster_queue("a", 4, "x"), cohort("x", parent="y"), cohort("y", parent="x"), JOB],
        [cluster_queue("a", 4, "x"), cohort("x", parent="y"), cohort("y"), JOB],
    ),
    "behind-strict-fifo-head": (
        [STRICT, workload("head", "a", 9, age=20), JOB],
        [A, workload("head", "a", 9, age=20), JOB],
    ),
    "behind-strict-fifo-head priority": (
        [STRICT, workload("head", "a", 9, age=1, priority=1), JOB],
        [STRICT, workload("head", "a", 9, age=1), JOB],
    ),
    "namespace-not-selected": (
        [cluster_queue("a", 4, namespaceSelector={"matchExpressions": [{"key": "x", "operator": "Exists"}]}), JOB],
        [cluster_queue("a", 4, namespaceSelector={"matchLabels": {"kubernetes.io/metadata.name": "team"}}), JOB],
    ),
    "invalid-requests": ([A, JOB, maximum(1)], [A, JOB, maximum(2)]),
    "invalid-requests pod": ([A, JOB, maximum(1, "Pod")], [A, JOB, maximum(2, "Pod")]),
    "resource-not-covered": ([A, workload("job", "a", pod_sets=[pod_set(gpu=1)])], [A, JOB]),
    "flavor-mismatch": (
        [A, JOB, flavor(nodeTaints=[TAINT])],
        [A, JOB, flavor(nodeTaints=[TAINT], tolerations=[TOLERATION])],
    ),
    "flavor-mismatch 0.8": (
        [A, JOB, flavor(nodeTaints=[TAINT], tolerations=[TOLERATION]), controller("v0.8.1")],
        [A, with_spec(tolerations=[TOLERATION]), flavor(nodeTaints=[TAINT]), controller("v0.8.1")],
    ),
    "flavor-mismatch affinity": tuple(
        [
            A,
            flavor(nodeLabels={"pool": "x"}),
            with_spec(
                affinity={
                    "nodeAffinity": {
                        "requiredDuringSchedulingIgnoredDuringExecution": {
                            "nodeSelectorTerms": [
                                {"matchExpressions": [{"key": key, "operator": "In", "values": ["y"]}]} for key in keys
                            ]
                        }
                    }
                }
            ),
        ]
        for keys in (["pool"], ["pool", "zone"])
    ),
    "flavor-mismatch topology only": (
        [*RACKS, flavor("plain", nodeTaints=[TAINT]), cluster_queue("a", groups=[group(default=9, plain=9)]), JOB],
        [*RACKS, JOB],
    ),
    "exceeds-max-quota": ([A, workload("job", "a", 5)], [A, workload("job", "a", 4)]),
    "exceeds-max-quota minCount": tuple(
        [A, workload("job", "a", pod_sets=[pod_set(count=9, cpu=1, extra={"minCount": least})])] for least in (5, 4)
    ),
    "awaiting-preemption": ([A, JOB, victim("uid-Workload-team-job")], [A, JOB, victim("uid-Workload-team-job2")]),
    "quota-lent": ([*peers(), holder("x", "b", 7), JOB], [*peers(), holder("x", "b", 4), holder("y", "a", 3), JOB]),
    "borrowing-limit": (
        [*peers({"borrow": 1}), holder("x", "a", 4), JOB],
        [*peers({"borrow": 1}), holder("x", "a", 4), holder("y", "b", 3), JOB],
    ),
    "lending-limit": (
        [*peers(b={"lend": 1}), holder("x", "a", 4), JOB],
        [*peers(b={"lend": 1}), holder("x", "a", 4), holder("y", "b", 3), JOB],
    ),
    "quota-in-use": ([A, holder("x", "a", 3), JOB], [A, holder("x", "a", 2), JOB]),
    "topology-no-fit": ([*RACKS, in_topology(3, required="rack")], [*RACKS, in_topology(3, preferred="rack")]),
    "topology-no-fit whole": ([*RACKS, in_topology(4, preferred="rack")], [*RACKS, in_topology(2, required="rack")]),
    "topology-no-fit selector": tuple(
        [*RACKS, in_topology(2, {"nodeSelector": {"rack": rack}}, required="rack")] for rack in "ba"
    ),
    "topology-no-fit other flavor": tuple(
        [
            *RACKS,
            flavor(topologyName="t", nodeLabels={"rack": "b"}),
            flavor("next", topologyName="t", nodeLabels={"rack": "a"}),
            cluster_queue("a", groups=[group(default=9, next=quota)]),
            in_topology(2, required="rack"),
        ]
        for quota in (3, 4)
    ),
    "quota-held-for-peer": (peer_head(queueingStrategy="StrictFIFO"), peer_head()),
    "quota-held-for-peer reclaim": (
        peer_head(queueingStrategy="StrictFIFO", preemption={"reclaimWithinCohort": "LowerPriority"}),
        peer_head(queueingStrategy="StrictFIFO", preemption={"reclaimWithinCohort": "Any"}),
    ),
    "flavor-misjudged": (misjudged("job", "PreemptionOverBorrowing"), misjudged("job", "BorrowingOverPreemption")),
    "behind-skipped-head": (
        [*misjudged("head", "PreemptionOverBorrowing"), workload("job", "a")],
        [*misjudged("head", "PreemptionOverBorrowing"), workload("job", "a", priority=9)],
    ),
    "waiting-for-pods-ready": (
        [A, JOB, UNREADY, BLOCKING],
        [A, JOB, holder("x", "a", 1, conditions=[condition("PodsReady")]), BLOCKING],
    ),
    "waiting-for-pods-ready unread settings": (
        [A, UNREADY, refused(99, message="waiting for all admitted workloads to be in PodsReady condition")],
        [A, UNREADY, JOB],
    ),
    "admission-check-pending": ([A, checked("Pending")], [A, checked("Ready")]),
    "awaiting-node-replacement": tuple(
        [A, *racks.admitted(racks.gang(2), ["a1"], failed=failed), *RACKS] for failed in (["a1"], [])
    ),
    "topology-slice-remainder": tuple(
        [A, *racks.admitted(racks.gang(3, slices=[("rack", size)]), ["a1", "a2"]), *RACKS] for size in (2, 1)
    ),
    "stale-topology-pin": (pinned_to("a2"), pinned_to("a1")),
    "not-retried": ([A, refused(61)], [A, refused(60)]),
    "not-retried reactivated": (
        [A, refused(99, condition("Requeued", "False", "DeactivatedDueToAdmissionCheck", age=61))],
        [A, refused(99, condition("Requeued", "False", "DeactivatedDueToAdmissionCheck", age=9))],
    ),
    "not-ungated": (admitted_while_gated(61), admitted_while_gated(60)),
    "workload-missing": ([A, prebuilt(61)], [A, prebuilt(60)]),
    "eviction-stalled": (evicted_and_stopped(601), [A, JOB]),
    "child-job-suspended": (child_suspended(True), child_suspended(False)),
    "claim-unsupported": (claiming(exactly("All"), DRIVER), claiming(exactly(1), DRIVER)),
    "device-class-unmapped": (claiming(exactly(1), "other"), claiming(exactly(1), DRIVER)),
    "not-unsuspended": (admitted_while_suspended(61), admitted_while_suspended(60)),
}


def verdict(*objects):
    return verdict_for(kueue_cluster(*objects), "job")


def codes(found):
    return [cause.code for cause in (found.cause, *found.also)]


@pytest.mark.parametrize("name", CASES)
def test_fires_and_a_near_miss_does_not(name):
    code, (fires, misses) = f"kueue/{name.split()[0]}", CASES[name]
    assert verdict(*fires).cause.code == code
    missed = verdict(*misses)
    assert code not in codes(missed)
    assert "queuelens failed" not in missed.cause.summary


def test_every_cause_has_a_case():
    assert {f"kueue/{name.split()[0]}" for name in CASES} == {code for code in CAUSES if code.startswith("kueue/")}


@pytest.mark.parametrize(
    "assignment",
    [
        {"domains": [{"values": ["a1"], "count": 1}]},
        {"slices": [{"valuesPerLevel": [{"universal": "a1"}], "podCounts": {"universal": 1}}]},
        {
            "slices": [
                {"valuesPerLevel": [{"individual": {"prefix": "a", "roots": ["1"]}}], "podCounts": {"individual": [1]}}
            ]
        },
    ],
)
def test_a_topology_assignment_takes_room_before_its_pods_exist(assignment):
    held = holder("x", "a", 2, assigned={"topologyAssignment": {"levels": [HOST], **assignment}})
    found = verdict(*RACKS, held, in_topology(2, required="rack"))
    assert (found.cause.facts.strings()["pods_fit"], found.outlook) == ("1", "waiting")


def test_a_domain_that_is_too_small_when_empty_is_stuck():
    assert verdict(*RACKS, in_topology(3, required="rack")).outlook == "stuck"


@pytest.mark.parametrize(
    "objects",
    [
        [A, with_spec(resourceClaims=[{"name": "gpu"}])],
        [A, workload("job", "a", spec={"preemptionGates": [{"name": "g"}]})],
        [A, refused(99, reason="OnHold")],
        [A, workload("job", "a", 9, annotations={"kueue.x-k8s.io/workload-slice-replacement-for": "team/old"})],
        [*RACKS, in_topology(2, required="rack", podSetSliceRequiredTopology=HOST)],
    ],
)
def test_a_feature_that_is_not_modelled_gives_no_verdict(objects):
    assert verdict(*objects).cause.code == "unknown/cannot-tell"


def test_a_paste_proves_a_shortage_but_never_room():
    queue = flavor(), A, local_queue("a")
    assert verdict_for(paste(*queue, workload("job", "a", 5)), "job").cause.code == "kueue/exceeds-max-quota"
    assert verdict_for(paste(*queue, JOB), "job").cause.code == "unknown/cannot-tell"
    assert verdict_for(paste(JOB), "job").cause.code == "unknown/cannot-tell"
    said = refused(5, message="LocalQueue a doesn't exist")
    assert verdict_for(paste(said), "job").cause.code == "kueue/local-queue-missing"


def test_a_job_with_no_workload_is_judged_by_the_one_it_would_get():
    job = suspended({QUEUE: "a", "kueue.x-k8s.io/priority-class": "urgent"}, count=5)
    assert codes(verdict(A, job)) == ["kueue/priority-class-missing", "kueue/exceeds-max-quota"]


def test_node_fit_uses_the_flavor_and_blames_no_taint_that_an_unknown_flavor_may_tolerate():
    tainted, busy = node("n", cpu=8, taints=[TAINT]), holder("x", "a", 3)
    assert codes(verdict(A, busy, JOB, tainted)) == ["kueue/quota-in-use", "node/untolerated-taint"]
    assert codes(verdict(A, busy, JOB, tainted, flavor(tolerations=[TOLERATION]))) == ["kueue/quota-in-use"]
    assert codes(verdict(A, workload("job", "typo"), tainted)) == ["kueue/local-queue-missing"]


def test_nodes_that_a_check_will_provision_are_not_missed():
    queue = cluster_queue("a", 4, admissionChecks=["c"])
    rest = queue, checked("Pending"), node("n", cpu="500m")
    assert codes(verdict(*rest, admission_check("c")))[1:] == ["node/pod-too-large"]
    assert codes(verdict(*rest, admission_check("c", "kueue.x-k8s.io/provisioning-request")))[1:] == []


def test_holders_that_run_nothing_are_pointed_out():
    owner = batch_job("busy", cpu=1)
    running = owner, holder("wl", "a", 1, owner=owner), pod("p", on="n", cpu=1, meta={"owner": owner})
    cause = verdict(A, *running, holder("ghost", "a", 3), JOB).cause
    assert [(each.job.name, each.runs_nothing) for each in cause.blockers.largest] == [("ghost", True), ("busy", False)]
    assert "team/ghost holds 3 CPUs of that quota and runs nothing." in cause.notes


def positions(*objects):
    return {found.job.name: found.position for found in analyse(kueue_cluster(*objects)).verdicts}


@pytest.mark.parametrize(
    ("reason", "timestamp", "place"),
    [
        ("Preempted", "Eviction", 1),
        ("PodsReadyTimeout", "Eviction", 2),
        ("PodsReadyTimeout", "Creation", 1),
        ("AdmissionCheck", "Creation", 2),
    ],
)
def test_some_evictions_send_a_job_to_the_back(reason, timestamp, place):
    config = configuration(waitForPodsReady={"requeuingStrategy": {"timestamp": timestamp}})
    old = workload("old", "a", age=99, conditions=[condition("Evicted", "True", reason, age=1)])
    off = workload("off", "a", age=200, spec={"active": False})
    assert positions(A, config, old, JOB, off) == {"old": place, "job": 3 - place, "off": None}


def test_admission_fair_sharing_puts_the_least_used_local_queue_first():
    queue = cluster_queue("a", 4, admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"})
    status = {"fairSharing": {"admissionFairSharingStatus": {"consumedResources": {"cpu": 3}}}}
    jobs = local_queue("heavy", "a") | {"status": status}, workload("first", "heavy", priority=9), JOB
    assert positions(queue, *jobs) == {"job": 1, "first": 2}
    assert positions(A, *jobs) == {"job": 2, "first": 1}


def test_the_job_refused_on_1024_idle_nodes_is_told_that_quota_counts_cores():
    (found,) = recorded_report("quota/node-count-quota-1024").verdicts
    assert "equals its node count, but quota counts cores" in found.cause.notes[0]
    assert "32,614.4 CPUs" in found.cause.notes[0]


def test_an_unlabelled_job_is_not_managed_even_where_workloads_were_not_read():
    assert verdict_for(paste(A, suspended()), "job").cause.code == "kueue/job-not-managed"


def test_a_job_whose_namespace_was_not_read_is_not_blamed_as_the_head():
    queue = cluster_queue("a", 4, queueingStrategy="StrictFIFO", namespaceSelector={"matchLabels": {"org": "ml"}})
    snapshot = paste(flavor(), queue, local_queue("a"), workload("head", "a", age=20), JOB)
    assert verdict_for(snapshot, "job").cause.code == "unknown/cannot-tell"


@pytest.mark.parametrize(
    ("reason", "code"),
    [("ClusterQueueDoesNotExist", "kueue/cluster-queue-missing"), ("Stopped", "unknown/cannot-tell")],
)
def test_with_no_cluster_queue_at_hand_the_local_queue_may_say_that_it_is_missing(reason, code):
    local = local_queue("a") | {"status": {"conditions": [condition("Active", "False", reason)]}}
    assert verdict_for(kueue_cluster(local, JOB), "job").cause.code == code
