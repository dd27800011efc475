import subprocess
from datetime import timedelta

from prometheus_client.parser import text_string_to_metric_families

from dashboard.diagnosis.report import analyse
from dashboard.service import ServiceState
from dashboard.service.metrics import render_metrics
from tests.support.build import listing, node, pod
from tests.support.programs import program
from tests.support.recordings import recorded_report, truth


def rendered(case, *, age=0, stale=False):
    return render_metrics(ServiceState(recorded_report(case), 1, True, timedelta(seconds=age), stale, (), ""))


def samples(text, name, **labels):
    found = [sample for family in text_string_to_metric_families(text.decode()) for sample in family.samples]
    return [s for s in found if s.name == f"queuelens_{name}" and labels.items() <= s.labels.items()]


def values(text, name, **labels):
    return [sample.value for sample in samples(text, name, **labels)]


def test_pending_jobs_are_counted_by_cause_outlook_and_queue():
    text = rendered("mixed/showcase")
    assert sum(values(text, "pending_jobs")) == 18
    assert values(text, "pending_jobs", cause="kueue/exceeds-max-quota", outlook="stuck", queue="data-eng") == [3]
    assert values(text, "pending_jobs", cause="kueue/local-queue-missing", party="tenant") == [1]
    assert values(text, "oldest_wait_seconds", queue="data-eng")[0] // 60 == 9 * 60 + 23


def test_a_tenants_stuck_job_is_counted_under_its_namespace():
    (job,) = truth("kueue/local-queue-typo")["jobs"]
    (sample,) = samples(rendered("kueue/local-queue-typo"), "namespace_pending_jobs", party="tenant", outlook="stuck")
    assert (sample.labels["job_namespace"], sample.value) == (job["ref"].split("/")[1], 1)


def test_idle_gpus_leave_out_what_pods_request_and_cordoned_nodes():
    cordoned = node("b", gpu=8) | {"spec": {"unschedulable": True}}
    report = analyse(listing(node("a", gpu=8), cordoned, pod("p", on="a", gpu=3)))
    text = render_metrics(ServiceState(report, 1, True, timedelta(0), False, (), ""))
    assert values(text, "idle_gpus", resource="nvidia.com/gpu") == [5]


def test_a_lost_worker_is_told_from_one_that_is_connected():
    found = samples(rendered("multikueue/idle-worker-is-unreachable"), "worker_cluster_active")
    assert {sample.labels["worker"]: sample.value for sample in found} == {"east": 0, "west": 1}


def test_no_label_holds_a_jobs_name():
    text = rendered("mixed/showcase").decode()
    assert not [v.job.name for v in recorded_report("mixed/showcase").verdicts if v.job.name in text]


def test_quota_is_in_cores():
    text = rendered("quota/example-3-borrowing-limit")
    assert values(text, "quota_available", cluster_queue="a", resource="cpu") == [2]
    assert values(text, "quota_ceiling", cluster_queue="a", resource="cpu") == [5]


def test_a_stopped_queue_is_a_deliberate_hold():
    assert {s.labels["deliberate"] for s in samples(rendered("kueue/cluster-queue-on-hold"), "pending_jobs")} == {
        "true"
    }


def test_a_dead_controller_is_the_platforms_problem():
    (sample,) = samples(rendered("kueue/controller-down"), "pending_jobs")
    assert {"outlook": "stuck", "party": "platform", "deliberate": "false"}.items() <= sample.labels.items()


def test_a_job_behind_a_tenants_mistake_is_that_tenants_problem():
    found = samples(rendered("kueue/strict-fifo-head-never-fits"), "pending_jobs")
    assert {s.labels["cause"] for s in found} == {"kueue/exceeds-max-quota", "kueue/behind-strict-fifo-head"}
    assert {(s.labels["outlook"], s.labels["party"]) for s in found} == {("stuck", "tenant")}


def test_stale_data_says_so_with_its_age():
    text = rendered("mixed/showcase", age=90, stale=True)
    assert (values(text, "data_stale"), values(text, "data_age_seconds")) == ([1], [90])
    assert values(rendered("mixed/showcase"), "data_stale") == [0]


def test_before_the_first_report_nothing_is_claimed():
    text = render_metrics(ServiceState(None, 0, True, None, False, (), ""))
    assert values(text, "data_stale") == [1]
    assert b"pending_jobs" not in text


def test_promtool_accepts_them():
    command = [program("promtool", "Debian's prometheus"), "check", "metrics"]
    result = subprocess.run(command, input=rendered("mixed/showcase"), capture_output=True)
    assert result.returncode == 0, result.stderr.decode()


def test_a_job_that_a_mistaken_quota_refuses_is_the_platforms_problem():
    (sample,) = samples(rendered("quota/node-count-quota-1024"), "pending_jobs")
    assert (sample.labels["cause"], sample.labels["party"]) == ("kueue/exceeds-max-quota", "platform")
