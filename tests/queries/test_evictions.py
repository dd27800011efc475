import pytest

from dashboard.queries import evictions
from dashboard.queries.scope import WHOLE_CLUSTER
from tests.support.build import ago, index_of, listing, obj, pod
from tests.support.recordings import recorded_report


def recent_evictions(index):
    return evictions.recent_evictions(index, WHOLE_CLUSTER)


def event(about, reason, message, age=5):
    involved = {"kind": about["kind"], **{key: about["metadata"][key] for key in ("namespace", "name", "uid")}}
    body = {"involvedObject": involved, "reason": reason, "message": message, "lastTimestamp": ago(age)}
    return obj("v1", "Event", f"{reason}-{age}", "team", **body)


def test_a_preemption_is_listed_once_with_who_caused_it():
    report = recorded_report("kueue/awaiting-preemption")
    (eviction,) = recent_evictions(report.index)
    (waiting,) = report.verdicts
    assert (eviction.victim.title, eviction.by.ref, eviction.preempted) == ("team-a/sweep-1", waiting.job.ref, True)
    assert eviction.reason == "due to prioritization in the ClusterQueue"


def test_an_eviction_is_not_called_a_preemption():
    found = recent_evictions(recorded_report("kueue/local-queue-drained").index)
    assert {(e.preempted, e.by, e.reason) for e in found} == {(False, None, "The LocalQueue is stopped")}


def test_a_pod_that_is_gone_is_named_by_its_event():
    victim, urgent = pod("victim"), pod("urgent", on="n")
    said = event(victim, "Preempted", f"Preempted by pod {urgent['metadata']['uid']} on node n")
    (eviction,) = recent_evictions(index_of(listing(urgent, said)))
    assert (eviction.ref, eviction.victim, eviction.by.title) == ("Pod/team/victim", None, "team/urgent")


@pytest.mark.parametrize(("hours", "count"), [(23, 1), (25, 0)])
def test_only_the_last_day_counts(hours, count):
    said = event(pod("victim"), "Evict", "Pod is evicted, because of reclaim", age=hours * 3600)
    assert len(recent_evictions(index_of(listing(said)))) == count
