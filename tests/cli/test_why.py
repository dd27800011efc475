import json

import pytest

from tests.support.build import batch_job, namespace, node, pod
from tests.support.cli import run, run_json, saved
from tests.support.recordings import dump_path, truth

LENT = dump_path("kueue/lent-no-reclaim")
HEALTHY = dump_path("kueue/healthy-cohort")


def test_the_demo_lists_each_job_with_its_recorded_cause():
    jobs = run_json("why", "--demo")["jobs"]
    wanted = {job["ref"]: job["cause"] for job in truth("mixed/showcase")["jobs"]}
    assert {ref: job["cause"]["code"] for job in jobs for ref in job["refs"] if ref in wanted} == wanted
    assert len(jobs) == 18
    assert not any("fixes" in job for job in jobs)


def test_json_has_the_documented_keys():
    answer = run_json("why", "train-3", "--from", LENT)
    (job,) = answer["jobs"]
    assert answer["schemaVersion"] == 1
    assert answer["source"]["objects"]["ClusterQueue"] == 2
    assert job["refs"] == ["Job/team-a/train-3", "Workload/team-a/job-train-3-87906"]
    assert job["outlook"] == "waiting"
    assert job["schedulerSaid"] == truth("kueue/lent-no-reclaim")["jobs"][0]["scheduler_said"]
    assert job["cause"]["facts"]["short_by"] == "2"
    assert all(ref.startswith("Workload/team-b/") for ref in job["cause"]["blockers"])
    assert {"summary", "checked", "starts", "evicts", "patches", "manifests", "commands"} <= job["fixes"][0].keys()


@pytest.mark.parametrize(
    "name",
    [
        "thermal-sweep",
        "simulation/thermal-sweep",
        "PodGroup/thermal-sweep",
        "job.batch/thermal-sweep",
        "Job/simulation/thermal-sweep",
        "thermal-sweep-l68hr",
        "pods/thermal-sweep-l68hr",
    ],
)
def test_any_name_finds_the_job(name):
    (job,) = run_json("why", name, "--demo")["jobs"]
    assert "PodGroup/simulation/thermal-sweep" in job["refs"]


def test_a_mistyped_name_gets_a_suggestion():
    result = run("why", "pretrain-3b", "--demo", status=2)
    assert result.stderr == "Error: No job is named 'pretrain-3b'. Did you mean 'llm/pretrain-30b'?\n"


def test_a_name_in_another_namespace_is_pointed_out():
    assert "Did you mean 'llm/pretrain-30b'?" in run("why", "pretrain-30b", "-n", "vision", "--demo", status=2).stderr


def test_a_namespace_filters_what_is_shown_and_not_what_is_computed():
    jobs = run_json("why", "--demo", "-n", "llm")["jobs"]
    assert {job["name"] for job in jobs} == {"pretrain-30b", "eval-harness", "tokenizer-ablation"}
    assert jobs == [job for job in run_json("why", "--demo")["jobs"] if job["namespace"] == "llm"]


def test_one_job_in_full_has_cause_blockers_the_schedulers_words_and_fixes():
    text = run("why", "train-3", "--from", LENT).stdout
    for part in ("kueue/quota-lent", "In the way", "team-b/", "reclaimWithinCohort", "2 more needed", "kubectl patch"):
        assert part in text


@pytest.mark.parametrize(
    ("status", "said"),
    [
        ({"phase": "Running"}, "it runs 1 pod on n1"),
        ({"containerStatuses": [{"state": {"waiting": {"reason": "CrashLoopBackOff"}}}]}, "crash-looping"),
        ({"phase": "Succeeded"}, "has ended"),
    ],
)
def test_a_job_that_is_not_pending_says_what_it_is(tmp_path, status, said):
    job = batch_job("train", cpu=1)
    if status.get("phase") == "Succeeded":
        job["status"] = {"conditions": [{"type": "Complete", "status": "True"}]}
    member = pod("train-0", on="n1", status=status, meta={"owner": job}, cpu=1)
    dump = saved(tmp_path, namespace("kube-system"), node("n1", cpu=4), job, member)
    assert said in run("why", "train", "--from", dump).stdout
    answer = run_json("why", "train", "--from", dump)
    assert answer["jobs"] == []
    assert said in answer["notPending"][0]["summary"]


@pytest.mark.parametrize(
    ("dump", "fail_on", "status"),
    [
        (LENT, "pending", 1),
        (LENT, "stuck", 0),
        (dump_path("kueue/local-queue-typo"), "stuck", 1),
        (HEALTHY, "pending", 0),
    ],
)
def test_fail_on(dump, fail_on, status):
    assert run("why", "--from", dump, "--fail-on", fail_on, status=None).exit_code == status


def test_an_empty_list_is_a_valid_input_that_proves_nothing(tmp_path):
    assert "No pending job in what could be read" in run("why", "--from", saved(tmp_path)).stdout
    assert run_json("why", "--from", saved(tmp_path))["source"]["unknown"] == ["Pod"]


def test_a_malformed_object_is_named_and_hides_no_other(tmp_path):
    broken = pod("broken", cpu="1GB")
    dump = saved(tmp_path, namespace("kube-system"), node("n1", cpu=4), broken, pod("huge", cpu=8))
    text = run("why", "--from", dump).stdout
    assert "Could not read Pod/team/broken" in text
    assert "node/pod-too-large" in text


@pytest.mark.parametrize("terminal", [{}, {"FORCE_COLOR": "1", "NO_COLOR": "1"}], ids=["pipe", "terminal"])
@pytest.mark.parametrize("named", [(), ("huge",)], ids=["all", "one"])
def test_text_from_the_cluster_stays_text(tmp_path, terminal, named):
    hostile = "[red]x[/] :smile: \x1b]0;owned\x07\x9b2J"
    refused = {"conditions": [{"type": "PodScheduled", "status": "False", "message": hostile}]}
    huge = pod("huge", spec={"nodeSelector": {"pool": hostile}}, status=refused, cpu=1)
    dump = saved(tmp_path, namespace("kube-system"), node("n1", cpu=4), huge)
    text = run("why", *named, "--from", dump, env={**terminal, "COLUMNS": "300"}).stdout
    assert r"[red]x[/] :smile: \x1b]0;owned\x07\x9b2J" in text
    assert not {"\x07", "\x9b"} & set(text)
    assert "\x1b]" not in text
    printed = run("why", *named, "--from", dump, "-o", "json").stdout
    assert printed.isascii()
    assert json.loads(printed)["jobs"][0]["schedulerSaid"] == hostile


def test_colour_is_for_terminals_that_want_it():
    red = "\x1b[1;31m"
    assert red in run("why", "--demo", env={"FORCE_COLOR": "1", "NO_COLOR": None, "TERM": "xterm"}).stdout
    assert red not in run("why", "--demo", env={"FORCE_COLOR": "1", "NO_COLOR": "1", "TERM": "xterm"}).stdout
    assert "\x1b" not in run("why", "--demo", env={"FORCE_COLOR": None}).stdout


@pytest.mark.parametrize("named", [(), ("train-1",)], ids=["all", "one"])
def test_a_quota_that_equals_the_node_count_is_explained_without_asking(named):
    text = run("why", *named, "--from", dump_path("quota/node-count-quota-1024")).stdout
    assert "counts cores" in text
    assert "32,614" in text
