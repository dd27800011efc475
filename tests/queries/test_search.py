import pytest

from dashboard.diagnosis.report import analyse
from dashboard.queries.gate import ask
from dashboard.queries.job import job_details
from dashboard.queries.scope import WHOLE_CLUSTER, Scope
from dashboard.queries.search import exists, search
from tests.support.build import batch_job, listing
from tests.support.kueue import workload
from tests.support.recordings import recorded_report
from tests.support.volcano import vcjob


def found(text, scope=WHOLE_CLUSTER):
    return [(m.kind, m.title) for m in ask(search, recorded_report("mixed/showcase"), scope, text).matches]


@pytest.mark.parametrize(
    "text",
    ["job.batch/crash-fem", "crash-fem ", "CRASH-Fem", "ash-fe", "pod/crash-fem-zmcqn", "`simulation/crash-fem`"],
)
def test_a_name_is_found_as_people_paste_it(text):
    assert found(text) == [("Job", "simulation/crash-fem")]


def test_a_kind_narrows_a_name_and_whole_names_come_first():
    assert found("ranking") == [("ClusterQueue", "ranking"), ("Namespace", "ranking")]
    assert found("cq/ranking") == [("ClusterQueue", "ranking")]
    assert found("ranking/training") == [("LocalQueue", "ranking/training")]
    assert found("h100")[:2] == [("ResourceFlavor", "h100"), ("Node", "h100-01")]


def test_a_scope_hides_other_namespaces_and_all_that_is_in_them():
    llm = Scope(frozenset({"llm"}))
    assert (found("crash-fem", llm), found("ranking", llm)) == ([], [("ClusterQueue", "ranking")])
    assert not ask(exists, recorded_report("mixed/showcase"), llm, "Job/simulation/crash-fem")


def test_two_jobs_with_one_ref_each_get_a_name_of_their_own():
    report = analyse(listing(batch_job("train", cpu=1), vcjob("train", cpu=2)))
    refs = [match.ref for match in search(report, WHOLE_CLUSTER, "train").matches]
    assert sorted(refs) == ["Job.batch.volcano.sh/team/train", "Job.batch/team/train"]
    assert [job_details(report, WHOLE_CLUSTER, name).job.scheduler for name in (*sorted(refs), "vcjob/train")] == [
        "volcano",
        "default-scheduler",
        "volcano",
    ]


def test_a_job_is_found_by_the_kind_of_an_owner_that_is_not_read():
    member = workload("fit-0", "main")
    owner = {"apiVersion": "example.com/v1", "kind": "Experiment", "name": "fit", "uid": "1", "controller": True}
    member["metadata"]["ownerReferences"] = [owner]
    report = analyse(listing(member))
    titles = [[m.title for m in search(report, WHOLE_CLUSTER, text).matches] for text in ("experiment/fit", "job/fit")]
    assert titles == [["team/fit"], []]
