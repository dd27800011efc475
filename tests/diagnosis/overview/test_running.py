from dashboard.diagnosis.overview.running import placement_of, quota_held
from tests.support.build import batch_job, index_of, listing, pod
from tests.support.recordings import recorded_report


def test_pods_are_added_up_by_node_without_those_that_hold_no_room():
    job = batch_job("train", count=4, cpu=1)
    places = [("a", "n1", None), ("b", "n1", None), ("c", "n2", None), ("d", "n3", "Succeeded"), ("e", None, None)]
    pods = [pod(name, on=on, phase=phase, cpu=1, meta={"owner": job}) for name, on, phase in places]
    (linked,) = index_of(listing(job, *pods)).jobs
    assert [(on.node, on.requests) for on in placement_of(linked)] == [("n1", {"cpu": 2000}), ("n2", {"cpu": 1000})]


def test_the_jobs_of_a_cohort_hold_what_it_admitted():
    index = recorded_report("quota/additive-0.11.4").index
    assert sum(c.amount for job in index.jobs for c in quota_held(index, job) if c.quota.resource == "cpu") == 6000
