from dashboard.diagnosis.report import analyse
from dashboard.queries.amount import Amount
from dashboard.queries.job import job_details
from dashboard.queries.scope import WHOLE_CLUSTER
from tests.support.build import batch_job, listing, pod
from tests.support.recordings import recorded_report


def test_pods_are_added_up_by_node_without_those_that_hold_no_room():
    job = batch_job("train", count=4, cpu=1)
    places = [("a", "n1", None), ("b", "n1", None), ("c", "n2", None), ("d", "n3", "Succeeded"), ("e", None, None)]
    pods = [pod(name, on=on, phase=phase, cpu=1, meta={"owner": job}) for name, on, phase in places]
    nodes = job_details(analyse(listing(job, *pods)), WHOLE_CLUSTER, "train").nodes
    assert [(on.node, on.requests) for on in nodes] == [("n1", {"cpu": Amount("2")}), ("n2", {"cpu": Amount("1")})]


def test_the_jobs_of_a_cohort_hold_what_it_admitted():
    report = recorded_report("quota/additive-0.11.4")
    held = [each for job in report.index.jobs for each in job_details(report, WHOLE_CLUSTER, str(job.id)).quota]
    assert sum(each.amount.value for each in held if each.resource == "cpu") == 6
