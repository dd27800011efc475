from collections import Counter

import pytest

from tests.support.build import batch_job, node, pod
from tests.support.cli import run, run_json, saved
from tests.support.recordings import raw_objects


def names(*options):
    return sorted(job["name"] for job in run_json("jobs", "--demo", *options)["jobs"])


def test_the_pending_jobs_are_those_of_why():
    jobs = run_json("jobs", "--demo")["jobs"]
    assert Counter(job["state"] for job in jobs) == {"pending": 18, "running": 41}
    assert [(job["refs"], job["cause"]) for job in jobs if job["state"] == "pending"] == [
        (job["refs"], job["cause"]["code"]) for job in run_json("why", "--demo")["jobs"]
    ]


def test_each_state_has_its_requests_and_nodes(tmp_path):
    train = batch_job("train", count=2, cpu="1500m")
    pods = [pod(f"train-{on}", on=on, cpu="1500m", meta={"owner": train}) for on in "ab"]
    others = pod("done", on="a", phase="Succeeded", cpu=1), batch_job("large", count=3, cpu=9)
    jobs = run_json("jobs", "--from", saved(tmp_path, node("a", cpu=4), node("b", cpu=4), train, *pods, *others))[
        "jobs"
    ]
    assert [(job["name"], job["state"], job["requests"], job["nodes"]) for job in jobs] == [
        ("large", "pending", {"cpu": "27"}, []),
        ("train", "running", {"cpu": "3"}, ["a", "b"]),
        ("done", "finished", {"cpu": "1"}, ["a"]),
    ]


@pytest.mark.parametrize("queue", ["llm", "ClusterQueue/llm", "cq/LLM"])
def test_a_queue_has_the_workloads_that_its_status_counts(queue):
    (status,) = [
        o["status"]
        for o in raw_objects("mixed/showcase")
        if (o["kind"], o["metadata"]["name"]) == ("ClusterQueue", "llm")
    ]
    assert len(names("--queue", queue, "--state", "pending")) == status["pendingWorkloads"]
    assert len(names("--queue", queue, "--state", "running")) == status["admittedWorkloads"]


def test_filters_of_different_kinds_all_apply_and_those_of_one_kind_add_up():
    assert names("--node", "h100-01", "--node", "h100-02", "-n", "ranking") == ["feed-ranker-v9", "session-transformer"]
    assert names("--queue", "ranking/training", "--flavor", "a100") == ["ads-ctr", "calibration", "two-tower"]


def test_a_filter_that_names_nothing_is_refused_unless_a_job_names_it():
    assert "Did you mean 'Node/h100-01'?" in run("jobs", "--demo", "--node", "h100-1", status=2).stderr
    assert names("--queue", "trainig") == ["coldstart-eval"]


def test_the_text_has_one_line_for_each_job():
    (line,) = [line for line in run("jobs", "--demo").stdout.splitlines() if "ranking/feed-ranker-v9" in line]
    assert " ".join(line.split()).endswith("running ranking 0 2 d 4 h 8 GPUs, 96 CPUs, 960 GiB h100 h100-01")
