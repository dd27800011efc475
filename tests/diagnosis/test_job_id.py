"""A job keeps its id while controllers add objects to it, and no two jobs share one."""

import pickle

import pytest

from dashboard.diagnosis.job import JobId
from tests.support.build import batch_job, index_of, listing, obj, pod
from tests.support.kueue import workload
from tests.support.recordings import CASES, recorded_report

JOB = batch_job("train")
SOLO = pod("solo")
MEMBER = pod("a", meta={"labels": {"kueue.x-k8s.io/pod-group-name": "team-run"}})
VOLCANO_JOB = obj("batch.volcano.sh/v1alpha1", "Job", "train", "team", spec={})


def pod_group(name, owner):
    return obj("scheduling.volcano.sh/v1beta1", "PodGroup", name, "team", owner=owner, spec={"minMember": 1})


def ids(*objects):
    return [str(job.id) for job in index_of(listing(*objects)).jobs]


@pytest.mark.parametrize(
    ("submitted", "added", "expected"),
    [
        (JOB, [workload("job-train-1a", "q", owner=JOB), pod("train-x", meta={"owner": JOB})], "Job.batch/team/train"),
        (SOLO, [workload("pod-solo-1a", "q", owner=SOLO)], "Pod/team/solo"),
        (MEMBER, [workload("team-run", "q", owner=MEMBER)], "Workload.kueue.x-k8s.io/team/team-run"),
        (VOLCANO_JOB, [pod_group("train-1a", VOLCANO_JOB)], "Job.batch.volcano.sh/team/train"),
    ],
)
def test_the_id_is_the_same_before_and_after_the_controllers_act(submitted, added, expected):
    assert ids(submitted) == ids(submitted, *added) == [expected]


def test_the_id_is_the_same_where_the_owner_was_not_read():
    assert ids(workload("job-train-1a", "q", owner=JOB)) == ["Job.batch/team/train"]


def test_two_gangs_of_one_owner_have_an_id_each():
    assert ids(JOB, pod_group("a", JOB), pod_group("b", JOB)) == ["PodGroup/team/a", "PodGroup/team/b"]


def test_an_id_finds_the_job_that_its_object_has_joined():
    joined = pod("solo", meta={"annotations": {"scheduling.k8s.io/group-name": "gang"}})
    index = index_of(listing(joined, pod_group("gang", None)))
    assert index.find(JobId("team", "Pod", "solo")).group.name == "gang"
    assert index.find(JobId("team", "Pod", "other")) is None


@pytest.mark.parametrize("name", CASES)
def test_each_recorded_job_is_found_by_its_id_from_another_process(name):
    index = recorded_report(name).index
    assert [index.find(pickle.loads(pickle.dumps(job.id))) for job in index.jobs] == list(index.jobs)
