"""Order, preemption and what is credited to an Edit, on clusters small enough to work out by hand."""

from dataclasses import replace

import pytest

from dashboard.diagnosis.lookup import find_jobs
from dashboard.diagnosis.report import analyse
from dashboard.model.core import Node
from dashboard.model.kueue import ClusterQueue
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Coverage, State
from dashboard.model.volcano import VolcanoQueue
from dashboard.whatif.compare import what_if
from dashboard.whatif.edit import delete
from dashboard.whatif.edits import add_nodes, drain_nodes, finish_job, set_field, set_queue, set_quota
from dashboard.whatif.fixes.search import fixes_for
from dashboard.whatif.replay.world import advanced
from tests.support import gang, numa, volcano
from tests.support.build import batch_job, condition, listing, node, obj, pod
from tests.support.kueue import (
    API,
    admission_check,
    cluster_queue,
    configuration,
    flavor,
    holder,
    kueue_cluster,
    local_queue,
    pod_set,
    workload,
)
from tests.support.recordings import recorded_report


def names(jobs):
    return [job.name for job in jobs]


def with_quota(snapshot, cpu, queue="a"):
    edit = set_quota(snapshot, snapshot.get(ClusterQueue, queue), "default", "cpu", "nominalQuota", str(cpu))
    return what_if(analyse(snapshot), edit)


def causes(result):
    return {verdict.job.name: verdict.cause.code for verdict in result.after.verdicts}


@pytest.mark.parametrize(("strategy", "started"), [("BestEffortFIFO", ["urgent", "small"]), ("StrictFIFO", ["urgent"])])
def test_new_quota_goes_by_priority_then_age(strategy, started):
    waiting = [
        workload("large", "a", 4, age=30),
        workload("small", "a", 2, age=20),
        workload("urgent", "a", 3, priority=1),
    ]
    assert (
        names(with_quota(kueue_cluster(cluster_queue("a", queueingStrategy=strategy), *waiting), 5).starts) == started
    )


def test_a_queue_within_its_own_quota_goes_before_an_older_borrower():
    queues = cluster_queue("a", 0, "org"), cluster_queue("b", 0, "org")
    snapshot = kueue_cluster(*queues, workload("borrower", "b", 4, age=50), workload("owner", "a", 4))
    assert names(with_quota(snapshot, 4).starts) == ["owner"]


@pytest.mark.parametrize(("settings", "first"), [({}, "older"), ({"fairSharing": {}}, "modest")])
def test_under_fair_sharing_the_lower_share_goes_first(settings, first):
    queues = cluster_queue("a", 3, "org"), cluster_queue("b", 0, "org"), cluster_queue("c", 0, "org")
    jobs = holder("running", "b", 3), workload("older", "b", 2, age=50), workload("modest", "c", 2)
    assert names(with_quota(kueue_cluster(*queues, *jobs, configuration(**settings)), 5).starts) == [first]


def test_a_job_that_would_start_anyway_is_not_credited_but_takes_its_quota():
    snapshot = kueue_cluster(cluster_queue("a", 4), workload("fits", "a", 3, age=20), workload("next", "a", 3))
    assert names(with_quota(snapshot, 5).starts) == []
    assert names(with_quota(snapshot, 6).starts) == ["next"]


def test_a_preempted_job_waits_again():
    queues = cluster_queue("a", 4, "org"), cluster_queue("b", 2, "org")
    snapshot = kueue_cluster(*queues, holder("old", "b", 2, since=9), holder("new", "b", 3), workload("job", "a", 4))
    result = what_if(
        analyse(snapshot), set_field(snapshot.get(ClusterQueue, "a"), "/spec/preemption/reclaimWithinCohort", "Any")
    )
    assert (names(result.starts), names(result.evicts)) == (["job"], ["new"])
    assert causes(result) == {"new": "kueue/quota-in-use"}


def test_draining_a_queue_evicts_its_jobs_and_frees_the_quota_for_a_peer():
    snapshot = kueue_cluster(
        cluster_queue("a", 4, "org"), cluster_queue("b", 0, "org"), holder("held", "a", 4), workload("job", "b", 4)
    )
    result = what_if(analyse(snapshot), set_field(snapshot.get(ClusterQueue, "a"), "/spec/stopPolicy", "HoldAndDrain"))
    assert (names(result.starts), names(result.evicts)) == (["job"], ["held"])


def test_an_admission_check_ends_the_replay_at_quota():
    queue = cluster_queue("a", admissionChecksStrategy={"admissionChecks": [{"name": "budget"}]})
    result = with_quota(kueue_cluster(queue, admission_check("budget"), workload("job", "a")), 1)
    assert (names(result.starts), names(result.admits)) == ([], ["job"])
    assert causes(result) == {"job": "kueue/admission-check-pending"}


def test_quota_without_nodes_to_match_starts_nothing():
    report = recorded_report("mixed/showcase")
    queue = report.snapshot.get(ClusterQueue, "llm")
    result = what_if(report, set_quota(report.snapshot, queue, "h100", "nvidia.com/gpu", "nominalQuota", "44"))
    assert "pretrain-30b" in names(result.admits)
    assert causes(result)["pretrain-30b"] == "node/insufficient-free"


def test_nothing_starts_where_pods_were_only_partly_read():
    snapshot = listing(node("n", cpu=1), pod("job", cpu=1), pod("other", on="n", cpu=1))
    edit = add_nodes(snapshot, snapshot.get(Node, "n"), 1)
    partial = replace(snapshot, kinds={**snapshot.kinds, Pod: Coverage(State.PARTIAL, frozenset(["team"]))})
    assert names(what_if(analyse(snapshot), edit).starts) == ["job"]
    assert causes(what_if(analyse(partial), edit)) == {"job": "unknown/cannot-tell"}


def test_a_new_node_runs_the_daemon_pods_and_serves_the_higher_priority():
    daemon = pod("agent", on="n", cpu=1, meta={"owner": obj("apps/v1", "DaemonSet", "agent", "team")})
    waiting = pod("old", cpu=2, meta={"age": 30}), pod("urgent", cpu=2, spec={"priority": 5})
    snapshot = listing(node("n", cpu=4), daemon, pod("full", on="n", cpu=3), *waiting)
    assert names(what_if(analyse(snapshot), add_nodes(snapshot, snapshot.get(Node, "n"), 1)).starts) == ["urgent"]


@pytest.mark.parametrize(("spare", "left"), [(4, {}), (2, {"web": "node/insufficient-free"})])
def test_a_drained_pod_moves_if_there_is_room(spare, left):
    replicas = obj("apps/v1", "ReplicaSet", "web", "team")
    web = pod("web", on="a", cpu=3, meta={"owner": replicas})
    snapshot = listing(node("a", cpu=4), node("b", cpu=4), pod("other", on="b", cpu=4 - spare), replicas, web)
    result = what_if(analyse(snapshot), drain_nodes(snapshot, [snapshot.get(Node, "a")]))
    assert (names(result.starts), names(result.evicts), causes(result)) == ([], ["web"], left)


def test_gangs_that_start_together_do_not_share_a_zone():
    gangs = [numa.gang(name, 10) for name in ("a", "b", "c")]
    zones = numa.nrt("n", *[numa.zone(cpu=16, memory="64Gi")] * 2)
    host = node("n", cpu=32, memory="128Gi", cordoned=True)
    snapshot = listing(host, zones, numa.scheduler_config(), *(each for objects in gangs for each in objects))
    result = what_if(analyse(snapshot), set_field(snapshot.get(Node, "n"), "/spec/unschedulable", None))
    assert (names(result.starts), causes(result)) == (["a", "b"], {"c": "numa/no-zone-free"})


def test_a_job_that_ends_frees_its_room():
    report = analyse(listing(node("n", cpu=4), pod("holder", on="n", cpu=4), *gang.gang(2, cpu=2)))
    result = what_if(report, finish_job(*find_jobs(report.index, "holder")))
    assert (names(result.starts), names(result.evicts)) == (["train"], ["holder"])


def test_a_volcano_group_that_cannot_be_placed_still_books_the_new_capability():
    stuck = volcano.submitted("stuck", "q", count=1, cpu=4)
    stuck[0]["spec"]["tasks"][0]["template"]["spec"]["nodeSelector"] = {"disk": "none"}
    stuck[1]["metadata"]["creationTimestamp"] = "2026-01-01T11:59:30Z"
    snapshot = volcano.cluster(volcano.queue("q", capability={"cpu": "1"}), stuck, volcano.submitted("job", "q", cpu=4))

    def with_capability(cpu):
        return what_if(analyse(snapshot), set_queue(snapshot.get(VolcanoQueue, "q"), "capability", "cpu", cpu))

    assert causes(with_capability("7"))["job"] == "volcano/held-by-inqueue"
    assert names(with_capability("8").starts) == ["job"]


def test_volcano_reclaims_no_more_pods_than_make_room():
    lender, borrower = volcano.queue("lender"), volcano.queue("borrower", reclaimable=False)
    jobs = (
        volcano.gang("elastic", "borrower", count=8, min_member=1, on="n1", cpu=2),
        volcano.gang("job", "lender", cpu=4),
    )
    snapshot = volcano.cluster(volcano.conf(actions="enqueue, allocate, reclaim"), lender, borrower, *jobs)
    result = what_if(analyse(snapshot), set_field(snapshot.get(VolcanoQueue, "borrower"), "/spec/reclaimable", True))
    assert (names(result.starts), names(result.evicts)) == (["job"], ["elastic"])
    assert sum(each.name.startswith("elastic") for each in result.after.snapshot.all(Pod)) == 6


@pytest.mark.parametrize(
    ("quota", "started"), [(2, []), (3, ["head"]), (5, ["head", "small"]), (9, ["head", "small", "first"])]
)
def test_a_strict_head_gets_new_quota_first_and_no_borrower_takes_what_is_set_aside_for_it(quota, started):
    """The tree has 4 + `quota` CPUs, of which 3 are held. The head needs its own 4, and `first` is parked."""
    queues = (
        cluster_queue("a", 0, "org"),
        cluster_queue("b", 4, "org", queueingStrategy="StrictFIFO"),
        cluster_queue("c", 0, "org"),
    )
    jobs = (
        holder("held", "c", 3),
        workload("first", "a", 5, age=60),
        workload("head", "b", 4, age=30),
        workload("small", "c", 1),
    )
    assert names(with_quota(kueue_cluster(*queues, *jobs), quota).starts) == started


def test_block_admission_is_known_from_a_message_where_the_configuration_was_not_read():
    message = "waiting for all admitted workloads to be in PodsReady condition"
    first = workload("first", "a", age=30, conditions=[condition("QuotaReserved", "False", "Waiting", message)])
    others = workload("second", "a", age=20), workload("third", "a")
    report = analyse(kueue_cluster(cluster_queue("a", 8), holder("unready", "a", 1), first, *others))
    result = what_if(report, finish_job(*find_jobs(report.index, "unready")))
    assert names(result.starts + result.admits) == ["first"]
    assert causes(result) == dict.fromkeys(["second", "third"], "kueue/waiting-for-pods-ready")


def test_a_gang_that_requires_one_rack_is_not_split_over_two_racks_of_one_name():
    """Only the rack in block b2 holds both pods. The other one, with room for one pod, comes first by name."""
    levels = [{"nodeLabel": level} for level in ("block", "rack", "kubernetes.io/hostname")]
    blocks = {"n1": "b1", "n2": "b2", "n3": "b2"}
    job = batch_job("job", count=2, suspend=True, cpu=1, meta={"labels": {"kueue.x-k8s.io/queue-name": "a"}})
    pods = pod_set(count=2, cpu=1, extra={"topologyRequest": {"required": "rack"}})
    snapshot = listing(
        obj(API, "Topology", "dc", spec={"levels": levels}),
        flavor(topologyName="dc", nodeLabels={"rack": "r1"}),
        *(node(name, cpu=1, labels={"block": block, "rack": "r1"}) for name, block in blocks.items()),
        *(cluster_queue("a"), local_queue("a"), job, workload("job", "a", pod_sets=[pods], owner=job)),
    )
    assert {each.spec.node_name for each in with_quota(snapshot, 2).after.snapshot.all(Pod)} == {"n2", "n3"}


def test_a_look_up_is_reused_until_a_kind_that_it_read_changes():
    def count_nodes(snapshot):
        return [len(snapshot.all(Node))]

    report = analyse(listing(node("n", cpu=1), pod("job", cpu=1)))
    first = report.index.derive(count_nodes)
    assert advanced(report.index, delete(report.snapshot.all(Pod))).derive(count_nodes) is first
    assert advanced(report.index, delete(report.snapshot.all(Node))).derive(count_nodes) == [0]


def test_a_job_that_is_preempted_in_the_cycle_after_its_admission_is_not_evicted():
    """`borrower` is admitted beside `first`, and `second` reclaims its quota at once."""
    queues = cluster_queue("a", 0, "org", preemption={"reclaimWithinCohort": "Any"}), cluster_queue("b", 0, "org")
    jobs = workload("first", "a", age=30), workload("second", "a", age=20), workload("borrower", "b")
    result = with_quota(kueue_cluster(*queues, *jobs), 2)
    assert (names(result.starts), names(result.evicts)) == (["first", "second"], [])
    assert names(result.never_ran) == ["borrower"]


@pytest.mark.parametrize(("age", "checked"), [(10, False), (11, True)])
def test_a_fix_is_not_checked_where_a_rival_may_win_the_quota(age, checked):
    queues = cluster_queue("a", 1, "org", lend=0), cluster_queue("b", 0, "org"), cluster_queue("c", 0, "org")
    report = analyse(kueue_cluster(*queues, workload("one", "b", age=age), workload("two", "c")))
    fixes = fixes_for(report, *find_jobs(report.index, "one"))
    assert any(fix.checked and "lendingLimit" in fix.summary for fix in fixes) == checked


@pytest.mark.parametrize(("age", "racing"), [(10, ["one", "two"]), (11, [])])
def test_two_borrowers_of_one_second_race_for_the_quota(age, racing):
    queues = (cluster_queue(name, 0, "org") for name in "abc")
    result = with_quota(kueue_cluster(*queues, workload("one", "b", age=age), workload("two", "c")), 1)
    assert names(result.starts) == ["one"]
    timed = [check.reason for check in result.unchecked if "the order in which Kueue acts" in check.reason]
    assert [reason.split()[1] for reason in timed] == [f"team/{name}" for name in racing]
