"""Room that a change frees can go to the pods of a Job that is no gang."""

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.model.core import ResourceQuota
from dashboard.model.pod import Pod
from dashboard.whatif.edit import delete
from dashboard.whatif.edits import set_field
from dashboard.whatif.outcome import outcome_of
from dashboard.whatif.replay import rivals
from tests.support.build import batch_job, listing, node, obj, pod


def names(jobs):
    return [job.name for job in jobs]


@pytest.mark.parametrize(("cpu", "priority", "races"), [(3, 0, ["job"]), (3, -1, []), (5, 0, [])])
def test_a_job_too_large_to_start_still_takes_room_on_a_node(cpu, priority, races):
    rival = batch_job("rival", count=2, cpu=cpu)
    pods = [pod(f"rival-{i}", spec={"priority": priority}, meta={"owner": rival}, cpu=cpu) for i in range(2)]
    report = analyse(listing(node("n1", cpu=4), pod("hog", on="n1", cpu=4), pod("job", cpu=2), rival, *pods))
    outcome = outcome_of(report, delete([report.snapshot.get(Pod, "hog", "team")]))
    assert (names(outcome.starts), names(outcome.races)) == (["job"], races)


@pytest.mark.parametrize(("hard", "races"), [("2", ["job"]), ("4", [])])
def test_a_job_too_large_to_start_still_takes_a_resource_quota(hard, races):
    quota = obj("v1", "ResourceQuota", "q", "team", spec={"hard": {"cpu": "0"}}, status={"used": {"cpu": "0"}})
    rival = batch_job("rival", count=3, cpu="1500m" if races else 5)
    report = analyse(listing(node("n1", cpu=64), quota, batch_job("job", cpu=2), rival))
    outcome = outcome_of(report, set_field(report.snapshot.get(ResourceQuota, "q", "team"), "/spec/hard/cpu", hard))
    assert (names(outcome.starts), names(outcome.races)) == (["job"], races)


@pytest.mark.parametrize(("cpu", "most_work", "races"), [(4, 0, []), (3, 4000, []), (3, 0, ["a", "b", "c"])])
def test_rivals_that_are_too_many_to_compare_are_doubted_unless_there_is_room_to_spare(
    monkeypatch, cpu, most_work, races
):
    monkeypatch.setattr(rivals, "MOST_WORK", most_work)
    report = analyse(listing(node("n1", cpu=cpu), pod("hog", on="n1", cpu=cpu), *(pod(name, cpu=1) for name in "abc")))
    outcome = outcome_of(report, delete([report.snapshot.get(Pod, "hog", "team")]))
    assert (names(outcome.starts), names(outcome.races)) == (["a", "b", "c"], races)


@pytest.mark.parametrize(("hard", "starts"), [("5", []), ("6", ["job"])])
def test_an_edited_resource_quota_counts_the_pods_that_its_status_had_missed(hard, starts):
    quota = obj("v1", "ResourceQuota", "q", "team", spec={"hard": {"cpu": "3"}}, status={"used": {"cpu": "3"}})
    pods = pod("counted", on="n1", cpu=3), pod("missed", on="n1", cpu=1)
    report = analyse(listing(node("n1", cpu=64), quota, *pods, batch_job("job", cpu=2)))
    outcome = outcome_of(report, set_field(report.snapshot.get(ResourceQuota, "q", "team"), "/spec/hard/cpu", hard))
    assert names(outcome.starts) == starts
