"""A MultiKueue manager by itself, and with its workers at hand."""

import gzip
import json
import re

import pytest

from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import analyse
from dashboard.model.pod import Pod
from dashboard.queries.headroom import headroom
from dashboard.queries.idle import idle_capacity
from dashboard.queries.job import job_details
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.queries.why import why
from dashboard.sources.files import read_files
from dashboard.whatif.outcome import baseline
from tests.support.build import condition, listing, node, obj, paste
from tests.support.cli import run, run_json, saved
from tests.support.kueue import API, admission_check, cluster_queue, controller, holder, kueue_cluster, workload
from tests.support.recordings import CASES, ROOT, dump_path, raw_objects, recorded_report, truth

RECORDED = [case for case in CASES if case.startswith("multikueue/")]
ON_EAST = "multikueue/admitted-but-pods-meet-a-taint"
EAST_IS_LOST = "multikueue/idle-worker-is-unreachable"
BOTH_FULL = "multikueue/quota-in-use-on-every-worker"
HEALTHY = "multikueue/healthy-jobs-run-on-workers"


def worker_dumps(case):
    return {name: ROOT / case / "workers" / f"{name}.json.gz" for name in ("east", "west")}


def worker_options(case):
    return [f"--worker={name}={path}" for name, path in worker_dumps(case).items()]


def workers_of(case):
    return {name: analyse(read_files([str(path)])) for name, path in worker_dumps(case).items()}


def edited(case, **changes):
    """The manager's Report, after each function has changed the objects of its kind."""
    objects = raw_objects(case)
    for each in objects:
        changes.get(each["kind"], lambda _: None)(each)
    return analyse(paste(*objects))


def manager(*objects, quota=8):
    check = admission_check("dispatch", "kueue.x-k8s.io/multikueue")
    check["spec"]["parameters"] = {"name": "fleet"}
    config = obj(API, "MultiKueueConfig", "fleet", spec={"clusters": ["east"]})
    east = obj(API, "MultiKueueCluster", "east", status={"conditions": [condition("Active")]})
    queue = cluster_queue("remote", quota, admissionChecks=["dispatch"])
    return analyse(kueue_cluster(check, config, east, queue, *objects))


def dispatched(state="Ready", message="", **rest):
    status = {"admissionChecks": [{"name": "dispatch", "state": state, "message": message}]}
    return holder("job", "remote", 1, admitted=state == "Ready", status=status, **rest)


def codes(report):
    return {finding.code for finding in report.findings.found}


@pytest.mark.parametrize("case", RECORDED)
def test_each_worker_gives_its_recorded_cause(case):
    jobs = run_json("why", "--from", dump_path(case), *worker_options(case))["jobs"]
    assert len(jobs) == len(truth(case)["jobs"])
    for want in truth(case)["jobs"]:
        (job,) = [job for job in jobs if want["ref"] in job["refs"]]
        facts = {key: ",".join(fact) if isinstance(fact, list) else fact for key, fact in want["facts"].items()}
        assert facts.items() <= job["cause"]["facts"].items()
        found = {worker["cluster"]: worker for worker in job["workers"]}
        assert found.keys() == want["with_workers"].keys()
        for name, wanted in want["with_workers"].items():
            assert (found[name]["cause"]["code"], found[name]["outlook"]) == (wanted["cause"], wanted["outlook"])
            assert wanted["facts"].items() <= found[name]["cause"]["facts"].items()


def test_a_running_job_says_where():
    report = recorded_report(HEALTHY)
    assert why(report, WHOLE_CLUSTER).complete
    for job in report.index.jobs:
        worker = job.workload.status.cluster_name
        (answer,) = why(report, WHOLE_CLUSTER, job.ref, workers=workers_of(HEALTHY)).not_pending
        assert f"runs it on the worker cluster {worker}" in answer.summary
        assert [(each.cluster, each.cause) for each in answer.workers] == [(worker, None)]
        assert "h100-" in answer.workers[0].summary


@pytest.mark.parametrize(("ready", "succeeded", "pending"), [(1, 0, True), (1, 1, False), (2, 0, False)])
def test_a_job_runs_once_enough_pods_are_ready_or_done(ready, succeeded, pending):
    report = edited(ON_EAST, Job=lambda job: job["status"].update(ready=ready, succeeded=succeeded))
    assert bool(report.verdicts) is pending


@pytest.mark.parametrize(("pods_ready", "pending"), [("False", True), ("True", False), (None, False)])
def test_another_owner_is_judged_by_pods_ready(pods_ready, pending):
    report = manager(dispatched(conditions=[condition("PodsReady", pods_ready)] if pods_ready else []))
    assert [verdict.cause.code for verdict in report.verdicts] == ["multikueue/pods-pending-on-worker"] * pending


def test_an_old_release_keeps_the_check_pending_while_a_worker_runs_the_job():
    report = manager(controller("v0.8.1"), dispatched("Pending", 'The workload got reservation on "east"'))
    assert list(report.index.progress.values()) == [Progress.ELSEWHERE]
    assert "worker cluster east" in job_details(report, WHOLE_CLUSTER, "job").summary


def test_an_old_release_offers_a_job_to_every_worker():
    (verdict,) = manager(controller("v0.11.4"), dispatched("Pending")).verdicts
    assert verdict.cause.facts.workers == "east"


def test_a_worker_that_came_back_has_not_been_offered_the_job():
    report = edited(EAST_IS_LOST, MultiKueueCluster=lambda each: each["status"]["conditions"][0].update(status="True"))
    (job,) = why(report, WHOLE_CLUSTER, fixes=True, workers=workers_of(EAST_IS_LOST)).jobs
    assert [worker.cause.code for worker in job.workers] == ["multikueue/not-offered", "kueue/quota-in-use"]
    assert job.fixes[0].summary.startswith(f"Annotate {job.ref}")
    assert not codes(report)


def test_a_job_that_no_worker_took_keeps_others_out():
    report = manager(dispatched("Pending"), workload("next", "remote", 1), quota=1)
    (verdict,) = [each for each in report.verdicts if each.job.name == "next"]
    assert (verdict.cause.code, verdict.also) == ("kueue/quota-in-use", ())


def test_without_the_new_kinds_the_answer_stands():
    objects = [each for each in raw_objects(BOTH_FULL) if not each["kind"].startswith("MultiKueue")]
    (job,) = why(analyse(paste(*objects)), WHOLE_CLUSTER, workers=workers_of(BOTH_FULL)).jobs
    assert job.cause.facts["workers"] == "east,west"
    assert [worker.cause.code for worker in job.workers] == ["kueue/quota-in-use"] * 2


def test_a_worker_without_the_copy_cannot_tell():
    (job,) = why(recorded_report(ON_EAST), WHOLE_CLUSTER, workers={"east": analyse(listing())}).jobs
    assert [worker.cause.code for worker in job.workers] == ["unknown/cannot-tell"]


@pytest.mark.parametrize(("local", "raised"), [(4, False), (5, True)])
def test_only_local_quota_is_set_against_the_managers_nodes(local, raised):
    report = manager(node("small", cpu=4), cluster_queue("local", local), quota=100)
    assert ("config/quota-exceeds-capacity" in codes(report)) is raised


def test_the_managers_nodes_limit_nothing():
    taint = {"key": "control-plane", "effect": "NoSchedule"}
    report = manager(node("small", cpu=4, taints=[taint]), workload("large", "remote", 200), quota=100)
    assert not codes(report)
    assert idle_capacity(report).wanted.value == 0
    answer = headroom(report, WHOLE_CLUSTER, "remote", "cpu=10")
    assert (answer.headroom.pods, answer.headroom.by_nodes) == (10, None)
    assert answer.count.startswith("at most 10")


def test_a_replay_makes_no_pods_on_the_manager():
    objects = raw_objects(ON_EAST)
    assert not baseline(analyse(paste(*objects, node("large", cpu=64, memory="1Ti", gpu=8)))).snapshot.all(Pod)


def test_no_fix_takes_the_check_off_a_managers_queue():
    (job,) = why(recorded_report("multikueue/no-worker-is-reachable"), WHOLE_CLUSTER, fixes=True).jobs
    assert [fix.summary.partition(":")[0] for fix in job.fixes] == ["Restore the manager's access to east and west"]


def test_quota_alone_is_no_checked_fix_on_a_worker_whose_nodes_are_full():
    (job,) = why(recorded_report(EAST_IS_LOST), WHOLE_CLUSTER, fixes=True, workers=workers_of(EAST_IS_LOST)).jobs
    checked = [fix.summary for fix in job.workers[1].fixes if fix.checked]
    assert any(summary.startswith("Delete team-a/local-1") for summary in checked)
    assert not [summary for summary in checked if "nominalQuota" in summary and "node" not in summary]


def test_a_tenant_is_not_told_of_another_tenants_job_on_a_worker(tmp_path):
    objects = json.loads(gzip.decompress(worker_dumps(EAST_IS_LOST)["west"].read_bytes()))["items"]
    for each in (each for each in objects if "local-1" in each["metadata"]["name"]):
        each["metadata"]["namespace"] = "rival"
    options = ("why", "pretrain", "--from", dump_path(EAST_IS_LOST), f"--worker=west={saved(tmp_path, *objects)}")
    assert "rival/local-1" in run(*options).output
    seen = run(*options, "--as-tenant", "team-a", "-o", "json").output
    assert "kueue/quota-in-use" in seen
    assert not {"rival", "local-1"} & set(re.findall(r"[\w-]+", seen))


@pytest.mark.parametrize(("option", "said"), [("east", "NAME=PATH"), ("eats={path}", "east")])
def test_a_wrong_worker_is_refused(option, said):
    written = option.format(path=worker_dumps(ON_EAST)["east"])
    assert said in run("why", "--from", dump_path(ON_EAST), "--worker", written, status=2).output
