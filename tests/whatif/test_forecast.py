"""When jobs start, on recorded timelines and on clusters small enough to work out by hand.

Each handover from one job to the next takes a second.
"""

import re

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.history.finding import no_history
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.queries.start import job_start, start_views
from dashboard.whatif.forecast import starts
from tests.support import volcano
from tests.support.autoscalers import node_claim, node_pool
from tests.support.build import NOW, ago, batch_job, condition, listing, namespace, node, obj, pod, pod_spec
from tests.support.cli import run, run_json, saved
from tests.support.history import at, recorded
from tests.support.kueue import admission_check, cluster_queue, holder, kueue_cluster, workload
from tests.support.pages import links_of, run_page, text_of
from tests.support.timelines import TIMELINES, seconds, snapshots_at, timeline_truth

NODE, LARGE_NODE = node("n1", cpu=4), node("n1", cpu=64)
WAITER = pod("waiter", cpu=4)


def forecast(snapshot, history=None):
    report = analyse(snapshot)
    return {job.name: view for job, view in start_views(report, history, report.verdicts).items()}


def after(time):
    return time and (time - NOW).total_seconds()


def expected(snapshot):
    return {name: after(view.expected) for name, view in forecast(snapshot).items()}


def limit(seconds):
    return {"maximumExecutionTimeSeconds": seconds}


def running(name, since=10, deadline=None, owner=None, cpu=4):
    spec = {"activeDeadlineSeconds": deadline} if deadline else {}
    return pod(name, on="n1", cpu=cpu, spec=spec, status={"startTime": ago(since)}, meta={"owner": owner, "age": since})


@pytest.mark.parametrize("name", [name for name in TIMELINES if name.startswith("forecast")])
def test_each_recorded_start_is_foretold_within_three_seconds(name):
    truth = timeline_truth(name)
    asked = seconds(truth["asked_at"])
    views = forecast(next(snapshots_at(name, [asked])))

    real = {job["ref"].rpartition("/")[2]: seconds(job["start"]) for job in truth["jobs"] if job.get("start")}
    later = {name: start for name, start in real.items() if start > asked}
    assert len(later) >= 10
    assert {name: view.expected.timestamp() for name, view in views.items()} == pytest.approx(later, abs=3)


@pytest.mark.parametrize(("strategy", "small"), [("StrictFIFO", 352), ("BestEffortFIFO", 41)])
def test_the_jobs_ahead_take_their_turns(strategy, small):
    snapshot = kueue_cluster(
        LARGE_NODE,
        cluster_queue("q", 4, queueingStrategy=strategy),
        holder("short", "q", 2, since=60, spec=limit(100)),
        holder("long", "q", 2, since=50, spec=limit(300)),
        workload("large", "q", 4, age=30, spec=limit(100)),
        workload("small", "q", 2, age=20, spec=limit(10)),
    )

    views = forecast(snapshot)

    assert (after(views["large"].expected), after(views["small"].expected)) == (251, small)
    assert views["large"].basis == "limits"
    assert views["large"].summary.endswith("in 4 min, when team/long reaches its maximum execution time.")
    assert "runs to its time limit" in views["large"].assumes


@pytest.mark.parametrize("field", ["accumulatedPastExecutionTimeSeconds", "accumulatedPastExexcutionTimeSeconds"])
def test_the_time_before_an_eviction_counts_against_kueues_limit(field):
    snapshot = kueue_cluster(
        LARGE_NODE,
        cluster_queue("q", 4),
        holder("first", "q", 4, since=10, spec=limit(100), status={field: 30}),
        workload("second", "q", 4, age=30, spec=limit(100), status={field: 80}),
        workload("third", "q", 4, age=20),
    )

    assert expected(snapshot) == {"second": 61, "third": 82}


def test_a_preempted_job_has_only_the_rest_of_its_limit_when_it_returns():
    snapshot = kueue_cluster(
        LARGE_NODE,
        cluster_queue("q", 4, preemption={"withinClusterQueue": "LowerPriority"}),
        holder("peer", "q", 2, since=0, priority=9, spec=limit(49)),
        holder("victim", "q", 2, since=0, age=90, spec=limit(200)),
        workload("urgent", "q", 4, priority=5, spec=limit(99)),
        workload("last", "q", 4),
    )

    # The victim runs for 50 s, waits for 100 s, and then has 150 s left.
    assert expected(snapshot) == {"urgent": 50, "last": 301}


def kubeflow(**policy):
    replicas = {"Worker": {"template": {"spec": pod_spec(cpu=4)}}}
    spec = {"runPolicy": policy, "pytorchReplicaSpecs": replicas}
    return obj("kubeflow.org/v1", "PyTorchJob", "a", "team", spec=spec, status={"startTime": ago(30)})


def ray(**spec):
    spec |= {"activeDeadlineSeconds": 100, "rayClusterSpec": {"headGroupSpec": {"template": {"spec": pod_spec(cpu=4)}}}}
    return obj("ray.io/v1", "RayJob", "a", "team", spec=spec, status={"startTime": ago(30)})


def batch(pods=None, failed=0, **spec):
    made = batch_job("a", cpu=4, spec=pods)
    return made | {"spec": made["spec"] | spec, "status": {"startTime": ago(30), "failed": failed}}


def job_set(restarts):
    jobs = [{"name": "main", "template": {"spec": batch(activeDeadlineSeconds=100)["spec"]}}]
    spec = {"replicatedJobs": jobs, "failurePolicy": {"maxRestarts": restarts}}
    return obj("jobset.x-k8s.io/v1alpha2", "JobSet", "a", "team", age=30, spec=spec)


def train_job():
    status = {"conditions": [condition("Suspended", "False", age=30)]}
    spec = {"activeDeadlineSeconds": 100}
    return obj("trainer.kubeflow.org/v1alpha1", "TrainJob", "a", "team", age=500, spec=spec, status=status)


POD_DEADLINE = {"activeDeadlineSeconds": 100}
OWNERS = {
    "a Job's deadline": (batch(activeDeadlineSeconds=100), 71),
    "the earlier of two": (batch(POD_DEADLINE, backoffLimit=0, activeDeadlineSeconds=500), 91),
    "a pod that is not replaced": (batch(POD_DEADLINE, backoffLimit=0), 91),
    "a pod on its last try": (batch(POD_DEADLINE, failed=2, backoffLimit=2), 91),
    "a pod that is replaced": (batch(POD_DEADLINE, backoffLimit=6), None),
    "a deadline beyond any date": (batch(activeDeadlineSeconds=2**63 - 1), None),
    "a PyTorchJob": (kubeflow(activeDeadlineSeconds=100), 71),
    "a TrainJob, from its resumption": (train_job(), 71),
    "a RayJob": (ray(shutdownAfterJobFinishes=True, ttlSecondsAfterFinished=5), 76),
    "a RayJob whose cluster stays": (ray(), None),
    "a JobSet": (job_set(0), 71),
    "a JobSet that restarts": (job_set(1), None),
}


@pytest.mark.parametrize(("owner", "start"), OWNERS.values(), ids=OWNERS)
def test_the_limits_of_each_kind(owner, start):
    assert expected(listing(NODE, owner, running("a-0", owner=owner), WAITER)) == {"waiter": start}


def test_a_limit_that_passed_long_ago_is_not_relied_on():
    assert expected(listing(NODE, running("a", since=5000, deadline=100), WAITER)) == {"waiter": None}
    assert expected(listing(NODE, running("a", since=105, deadline=100), WAITER)) == {"waiter": 0}


def test_a_job_that_is_no_gang_takes_room_pod_by_pod():
    pair = batch_job("pair", count=2, cpu=2, meta={"age": 50})
    pods = [pod(f"pair-{n}", cpu=2, meta={"owner": pair, "age": 50}) for n in range(2)]
    holders = running("a", 0, 100, cpu=2), running("b", 0, 200, cpu=2)

    assert expected(listing(NODE, *holders, pair, *pods, pod("later", cpu=2))) == {"pair": 201, "later": None}


def test_a_pod_that_has_its_node_and_is_being_set_up_counts_as_starting():
    pair = batch_job("pair", count=2, cpu=1)
    first, second = (pod(f"pair-{n}", cpu=1, meta={"owner": pair}) for n in range(2))
    first["spec"]["nodeName"] = "n1"
    alone = pod("alone", on="n1", phase="Pending", cpu=1)

    assert expected(listing(NODE, running("a", 0, 100, cpu=2), pair, first, second, alone)) == {"pair": 101, "alone": 0}


def test_a_volcano_gang_waits_for_room_for_all_of_it():
    def held(name, deadline):
        pods = {"spec": {"activeDeadlineSeconds": deadline}, "status": {"startTime": ago(0)}}
        return volcano.gang(name, on="n1", cpu=8, pods=pods)

    assert expected(volcano.cluster(held("a", 100), held("b", 200), volcano.gang("c", count=2, cpu=8))) == {"c": 201}


def test_a_job_whose_own_deadline_comes_first_is_not_expected_to_start():
    owner = batch(activeDeadlineSeconds=100)
    snapshot = listing(NODE, running("holder", 0, 500), owner, pod("a-0", cpu=4, meta={"owner": owner}))

    (view,) = forecast(snapshot).values()

    assert view.expected is None
    assert view.summary.startswith("It is not expected to start: it reaches its own activeDeadlineSeconds at")


def test_a_job_in_back_off_returns_when_that_ends():
    backing_off = {
        "conditions": [condition("Requeued", "False", "PodsReadyTimeout")],
        "status": {"requeueState": {"count": 1, "requeueAt": ago(-90)}},
    }
    objects = cluster_queue("q", 4), holder("a", "q", 4, since=0, spec=limit(30)), workload("b", "q", 4, **backing_off)

    assert expected(kueue_cluster(LARGE_NODE, *objects)) == {"b": 91}


def test_a_preemptor_starts_when_its_victim_has_gone():
    victim = holder("victim", "q", 4, conditions=[condition("Evicted", reason="Preempted")])
    queue = cluster_queue("q", 4, preemption={"withinClusterQueue": "LowerPriority"})

    (view,) = forecast(kueue_cluster(LARGE_NODE, queue, victim, workload("urgent", "q", 4, priority=5))).values()

    assert after(view.expected) == 1
    assert "when team/victim has stopped" in view.summary


@pytest.mark.parametrize("coming", [[], [node_claim(cpu=4)]])
def test_a_job_that_may_get_new_nodes_is_not_promised_to_wait_for_a_holder(coming):
    (view,) = forecast(listing(NODE, running("a", 0, 7200), WAITER, node_pool(), *coming)).values()

    assert view.expected is None
    assert "an autoscaler may add nodes first. On the present nodes it is expected to start at" in view.summary


def test_a_pool_that_cannot_help_leaves_the_forecast_as_it_is():
    full = node_pool(limits={"cpu": 4}, used={"cpu": 4})
    jobs = holder("a", "q", 4, since=0, spec=limit(30)), workload("b", "q", 4)

    assert expected(listing(NODE, running("a", 0, 100), WAITER, full)) == {"waiter": 101}
    assert expected(kueue_cluster(LARGE_NODE, node_pool(), cluster_queue("q", 4), *jobs)) == {"b": 31}


@pytest.mark.parametrize(
    ("holders", "said"),
    [
        (4, "team/h00, team/h01, team/h02 and 1 more, which have no time limit."),
        (12, "12 jobs, of which at least 10 have no time limit: team/h00, team/h01, team/h02 and 7 more."),
    ],
)
def test_the_holders_that_are_not_named_are_counted(holders, said):
    jobs = [holder(f"h{n:02}", "q", 1) for n in range(holders)]

    (view,) = forecast(kueue_cluster(LARGE_NODE, cluster_queue("q", holders), *jobs, workload("w", "q", 1))).values()

    assert view.summary == f"Cannot tell when it starts: it waits for {said}"


def test_holders_with_no_limit_are_named_and_cost_no_replay(monkeypatch):
    monkeypatch.setattr("dashboard.whatif.forecast.run.Run", None)
    queue = cluster_queue("q", 4, queueingStrategy="StrictFIFO")
    jobs = holder("a", "q", 2), holder("b", "q", 1), workload("head", "q", 4, age=30), workload("small", "q", 1)

    views = forecast(kueue_cluster(LARGE_NODE, queue, *jobs))

    assert (
        views["head"].summary == "Cannot tell when it starts: it waits for team/a and team/b, which have no time limit."
    )
    assert [part.text for part in views["small"].summary.parts if not isinstance(part, str)] == [
        "team/head",
        "team/a",
        "team/b",
    ]


def test_a_job_ahead_with_no_limit_is_named_as_the_holder_that_it_will_be():
    jobs = holder("a", "q", 4, since=0, spec=limit(30)), workload("b", "q", 4, age=30), workload("c", "q", 4)

    views = forecast(kueue_cluster(LARGE_NODE, cluster_queue("q", 4), *jobs))

    assert after(views["b"].expected) == 31
    assert (views["c"].expected, views["c"].basis) == (None, None)
    assert views["c"].summary.endswith("it waits for team/b, which has no time limit.")


def test_an_admission_check_ends_the_forecast_at_the_quota():
    queue = cluster_queue("q", 4, admissionChecksStrategy={"admissionChecks": [{"name": "check"}]})
    jobs = holder("a", "q", 4, since=0, spec=limit(30)), workload("b", "q", 4)

    (view,) = forecast(kueue_cluster(LARGE_NODE, admission_check("check"), queue, *jobs)).values()

    assert view.expected is None
    assert "get its quota at" in view.summary
    assert "in 31 s" in view.summary


def test_a_stuck_job_gets_no_time():
    (view,) = forecast(listing(NODE, running("a", 0, 100), pod("huge", cpu=64))).values()

    assert (view.expected, view.summary) == (None, "It does not start unless something is changed.")


@pytest.mark.parametrize(("work", "runs_out"), [(4000, False), (1500, True)])
def test_short_of_work_it_gives_a_range_and_then_only_a_lower_bound(monkeypatch, work, runs_out):
    holders = [holder(f"h{n}", "q", 1, since=0, spec=limit(100 * n)) for n in range(1, 41)]
    jobs = [workload(f"w{n}", "q", 1, age=100 - n) for n in range(1, 41)]
    snapshot = kueue_cluster(LARGE_NODE, cluster_queue("q", 40), *holders, *jobs)
    monkeypatch.setattr(starts, "WORK_FOR_ALL", work)

    views = [(100 * int(name[1:]) + 1, view) for name, view in forecast(snapshot).items()]

    ranges = [(after(view.earliest), true, after(view.latest)) for true, view in views if view.earliest]
    assert ranges
    assert all(earliest <= true <= latest for earliest, true, latest in ranges)
    assert all(after(view.expected) == true for true, view in views if view.expected and not view.earliest)
    assert any(view.summary.startswith("Not expected in the next") for _, view in views) == runs_out


@pytest.fixture(scope="module")
def history():
    """Jobs named `eval-N` have run for 100, 200 and 400 s."""
    scenes, time = [at(-1000, NODE)], -999
    for number, length in enumerate((100, 400, 200)):
        stages = ((0, {}), (1, {"on": "n1"}), (1 + length, {"on": "n1", "phase": "Succeeded"}))
        scenes += [at(time + t, NODE, pod(f"eval-{number}", cpu=4, meta={"age": -time}, **how)) for t, how in stages]
        time += length + 2
    return recorded(*scenes)


@pytest.mark.parametrize(("since", "times", "runs"), [(10, (91, 191, 391), 3), (150, (51, 251, 251), 2)])
def test_earlier_runs_that_were_longer_than_this_one_so_far_give_a_range(history, since, times, runs):
    (view,) = forecast(listing(NODE, running("eval-9", since), WAITER), history).values()

    assert (view.basis, *map(after, (view.earliest, view.expected, view.latest))) == ("history", *times)
    assert view.summary.endswith(f"This is a guess from {runs} earlier runs of jobs like team/eval-9.")


def test_a_holder_that_has_outlasted_all_like_jobs_gives_no_guess(history):
    (view,) = forecast(listing(NODE, running("eval-9", 500), WAITER), history).values()

    assert view.summary.endswith("team/eval-9, which has no time limit and has outlasted all like jobs.")


def test_a_limit_comes_before_a_guess(history):
    limited = listing(NODE, running("eval-9", 0, 1000), WAITER)
    beside = listing(NODE, running("eval-9", 0, cpu=1), running("a", 0, 50, cpu=3), pod("waiter", cpu=3))

    views = [forecast(snapshot, history)["waiter"] for snapshot in (limited, beside)]

    assert [(view.basis, after(view.expected)) for view in views] == [("limits", 1001), ("limits", 51)]


def test_one_job_is_answered_without_history():
    report = analyse(listing(NODE, running("a", 0, 100), WAITER))

    assert after(job_start(report, WHOLE_CLUSTER, no_history, "waiter").expected) == 101
    assert job_start(report, WHOLE_CLUSTER, no_history, "a") is None


OTHERS = pod("secret", on="n1", cpu=4, spec=POD_DEADLINE, status={"startTime": ago(10)}, ns="rivals")
TWO_TEAMS = namespace("kube-system", age=0), namespace("team"), namespace("rivals"), NODE, OTHERS, WAITER


@pytest.mark.parametrize("name", [[], ["waiter"]])
def test_why_gives_the_start_and_what_it_assumes(tmp_path, name):
    command = "why", *name, "--from", saved(tmp_path, *TWO_TEAMS)

    (job,), text = run_json(*command)["jobs"], " ".join(run(*command).stdout.split())

    assert (seconds(job["start"]["expected"]), job["start"]["basis"]) == (NOW.timestamp() + 91, "limits")
    assert "when rivals/secret reaches its pods' activeDeadlineSeconds." in text
    assert "A forecast assumes that each job runs to its time limit" in text


def test_a_tenant_gets_the_true_start_and_no_name_of_another_team(tmp_path):
    dump = saved(tmp_path, *TWO_TEAMS)

    answer = run_json("why", "--from", dump, "--as-tenant", "team")

    start = answer["jobs"][0]["start"]
    assert seconds(start["expected"]) == NOW.timestamp() + 91
    assert "when a job of another team reaches" in start["summary"]
    assert not {"secret", "rivals"} & set(re.findall(r"\w+", str(answer["jobs"])))


def test_the_jobs_page_gives_the_start_and_links_the_holder():
    app = run_page("job", listing(NODE, OTHERS, WAITER), ref="waiter")

    assert "When it will start by declared time limits Expected at" in text_of(app)
    assert any("secret" in link for link in links_of(app))
    assert "when rivals/secret reaches" in app.code[-1].value


def test_the_jobs_page_marks_a_guess(history):
    app = run_page("job", listing(NODE, running("eval-9"), WAITER), ref="waiter", history=lambda: history)

    assert "a guess from earlier runs Expected in" in text_of(app)
    assert "from 3 earlier runs" in text_of(app)
