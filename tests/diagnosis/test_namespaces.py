import gc
import weakref

import pytest

from dashboard.diagnosis.nodefit.nodes import node_usage
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import analyse
from dashboard.whatif.edit import create
from tests.support.build import batch_job, listing, node, obj, pod
from tests.support.kueue import admission_check, cluster_queue, holder


def with_more(snapshot, *objects):
    return create(obj for found in listing(*objects).objects.values() for obj in found.values()).apply(snapshot)


def test_only_the_job_that_changed_is_made_again():
    first = analyse(listing(node("n", cpu=4), pod("a", "east", cpu=1), pod("b", "east", cpu=1), pod("c", "west")))
    second = analyse(with_more(first.snapshot, pod("b", "east", on="n", cpu=1)), first)

    assert [job in first.index.progress for job in second.index.jobs] == [True, False, True]
    assert [job.name for job in second.index.pending] == ["a", "c"]
    assert second.index.namespaces["west"] is first.index.namespaces["west"]


def test_a_suspended_job_becomes_pending_when_kueue_appears_elsewhere():
    first = analyse(listing(batch_job("train", suspend=True)))
    second = analyse(with_more(first.snapshot, cluster_queue("q", 4)), first)
    assert [*first.index.progress.values(), *second.index.progress.values()] == [Progress.SUSPENDED, Progress.PENDING]


def test_a_job_is_elsewhere_once_its_check_turns_out_to_be_multikueue():
    dispatched = holder("w", "q", 1)
    dispatched["status"]["admissionChecks"] = [{"name": "away", "state": "Ready"}]
    first = analyse(listing(cluster_queue("q", 4), dispatched, admission_check("away")))
    second = analyse(with_more(first.snapshot, admission_check("away", "kueue.x-k8s.io/multikueue")), first)
    assert [*first.index.progress.values(), *second.index.progress.values()] == [Progress.OWNERLESS, Progress.ELSEWHERE]


def test_a_report_keeps_no_earlier_one_alive():
    first = analyse(listing(node("n", cpu=4), pod("held", on="n", cpu=4), pod("waits", cpu=1))).complete()
    second = analyse(with_more(first.snapshot, pod("other", "west", cpu=1)), first).complete()
    earlier = [weakref.ref(part) for part in (first, first.index, first.snapshot)]

    del first
    gc.collect()

    assert [part() for part in earlier] == [None] * 3
    assert len(second.verdicts) == 2


def static_pods(rejected_in):
    host = node("n", cpu=4)
    rejection = {"phase": "Failed", "status": {"reason": "TopologyAffinityError"}}
    return listing(
        host,
        pod("etcd-n", "kube-system", on="n", cpu=1, meta={"owner": host}),
        pod("agent-n", rejected_in, on="n", cpu=1, meta={"owner": host}, **rejection),
    )


@pytest.mark.parametrize("namespace", ["infra", "kube-system"])
def test_a_nodes_other_static_pod_does_not_replace_a_rejected_one(namespace):
    assert [job.title for job in analyse(static_pods(namespace)).index.pending] == [f"{namespace}/agent-n"]


def test_pods_of_two_namespaces_with_one_owner_are_each_counted_once():
    owner = obj("example.com/v1", "Fleet", "everywhere")
    member = {"owner": owner, "labels": {"scheduling.x-k8s.io/pod-group": "absent"}}
    first = analyse(listing(node("n", cpu=4), *(pod("p", ns, on="n", cpu=1, meta=member) for ns in ("east", "west"))))
    assert [job.namespace for job in first.index.jobs] == ["east", "west"]

    second = analyse(with_more(first.snapshot, pod("unrelated", "west")), first)

    assert node_usage(second.index).requested("n")["cpu"] == 2000
