import gc
import weakref

from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import analyse
from dashboard.whatif.edit import create
from tests.support.build import batch_job, listing, node, pod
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
