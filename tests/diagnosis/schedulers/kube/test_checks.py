import pytest

from dashboard.diagnosis.gang.members import needed_members
from dashboard.diagnosis.nodefit.profile import profile_of
from dashboard.diagnosis.report import analyse
from tests.support.build import (
    GPU,
    api_server_lease,
    batch_job,
    condition,
    finding_refs,
    index_of,
    lease,
    listing,
    node,
    obj,
    paste,
    pod,
    resources,
    verdict_for,
)
from tests.support.gang import (
    GROUP_LABEL,
    SCHEDULER,
    codes,
    event,
    gang,
    member,
    pod_group,
    scheduler_config,
    train,
)

FITS, CANNOT_TELL = "unknown/should-fit", "unknown/cannot-tell"
NODE = node("a", cpu=64, memory="64Gi", gpu=8)
OLD_LABEL = "pod-group.scheduling.sigs.k8s.io"


def said(message):
    return {"conditions": [condition("PodScheduled", "False", "Unschedulable", message)]}


def owned(wanted, made, spec=None, **amounts):
    job = batch_job("train", count=wanted, spec=spec, **amounts)
    return [job, *(pod(f"p{i}", spec=spec, meta={"owner": job}, **amounts) for i in range(made))]


@pytest.mark.parametrize(("namespace", "code"), [("other", "gang/pod-group-missing"), ("team", FITS)])
def test_the_group_must_be_in_the_pods_namespace(namespace, code):
    verdicts = analyse(listing(pod_group(ns=namespace), member("p"), NODE)).verdicts
    assert [codes(verdict) for verdict in verdicts if verdict.job.namespace == "team"] == [[code]]


def test_a_paste_does_not_prove_that_the_group_is_missing():
    assert codes(verdict_for(paste(member("p"), NODE), "train")) == [CANNOT_TELL]


@pytest.mark.parametrize(("part", "code"), [("typo", "gang/pod-group-missing"), ("workers", FITS)])
def test_a_native_workload_must_list_the_pods_group(part, code):
    spec = {"podGroups": [{"name": "workers", "policy": {"gang": {"minCount": 1}}}]}
    workload = obj("scheduling.k8s.io/v1alpha1", "Workload", "train", "team", spec=spec)
    assert codes(train(workload, pod("p", spec={"workloadRef": {"name": "train", "podGroup": part}}), NODE)) == [code]


@pytest.mark.parametrize(
    ("each", "code"),
    [
        ({"meta": {"age": 61}}, "gang/scheduler-absent"),
        ({"meta": {"age": 60}}, FITS),
        ({"meta": {"age": 61}, "status": said("no room")}, FITS),
        ({"meta": {"age": 61}, "group": {"scheduleTimeoutSeconds": 90}}, FITS),
    ],
)
def test_pods_that_no_scheduler_has_touched(each, code):
    assert codes(train(*gang(2, **each), NODE)) == [code]


@pytest.mark.parametrize(
    ("renewed", "elects", "code"), [(16, True, "gang/scheduler-absent"), (15, True, FITS), (16, False, FITS)]
)
def test_a_lapsed_lease_counts_unless_the_scheduler_keeps_none(renewed, elects, code):
    config = scheduler_config("Coscheduling", leaderElection={"leaderElect": elects})
    assert codes(train(*gang(1), NODE, lease(SCHEDULER, renewed), api_server_lease(), config)) == [code]


def quota(key, hard, used, **spec):
    return obj("v1", "ResourceQuota", "q", "team", spec={"hard": {key: hard}, **spec}, status={"used": {key: used}})


@pytest.mark.parametrize(
    ("key", "used", "short_by"),
    [("cpu", 2, "3"), ("requests.cpu", 2, "3"), ("limits.cpu", 3, "6"), ("count/pods", 2, "1"), ("pods", 2, "1")],
)
def test_resource_quota_under_each_spelling(key, used, short_by):
    spec = {"containers": [{"resources": {"requests": {"cpu": 2}, "limits": {"cpu": 3}}}]}
    verdict = train(*owned(3, 1, spec), NODE, quota(key, 3, used))
    assert codes(verdict) == ["gang/resource-quota"]
    assert verdict.cause.facts.strings() == {"quota": "q", "resource": key, "hard": "3", "short_by": short_by}
    assert codes(train(*owned(3, 1, spec), NODE, quota(key, 3 + int(short_by), used))) == [FITS]


@pytest.mark.parametrize(("hard", "outlook"), [(4, "waiting"), (3, "stuck")])
def test_resource_quota_clears_only_if_the_whole_job_is_within_it(hard, outlook):
    verdict = train(*owned(2, 1, cpu=2), NODE, pod("other", on="a", cpu=1), quota("cpu", hard, 3))
    assert (verdict.outlook, [b.job.name for b in verdict.cause.blockers.largest]) == (outlook, ["other"])


HIGH = {"scopeSelector": {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}]}}


@pytest.mark.parametrize(
    ("scope", "inside"),
    [
        (HIGH, {"priorityClassName": "high"}),
        ({"scopes": ["Terminating"]}, {"activeDeadlineSeconds": 60}),
        ({"scopes": ["BestEffort"]}, {"containers": [{"name": "main"}]}),
    ],
)
def test_a_scoped_quota_counts_only_pods_in_its_scope(scope, inside):
    assert codes(train(*owned(1, 0, inside, cpu=1), NODE, quota("pods", 0, 0, **scope))) == ["gang/resource-quota"]
    assert codes(train(*owned(1, 0, cpu=1), NODE, quota("pods", 0, 0, **scope))) == [FITS]


@pytest.mark.parametrize(("phase", "code"), [("Failed", "gang/members-missing"), ("Succeeded", FITS)])
def test_a_failed_pod_is_no_member(phase, code):
    assert codes(train(*gang(1, minimum=2), member("done", on="a", phase=phase), NODE)) == [code]


def test_the_owners_warning_is_quoted_when_pods_are_missing():
    (job,) = owned(1, 0)
    cause = train(job, NODE, event(job, "FailedCreate", "must specify limits.cpu"), pod("other", on="a")).cause
    assert cause.notes == ("Job/team/train reports FailedCreate: must specify limits.cpu",)


@pytest.mark.parametrize(("minimum", "code"), [(2, "gang/scheduling-gated"), (1, FITS)])
def test_a_gate_matters_only_on_a_member_that_is_needed(minimum, code):
    gated = member("gated", spec={"schedulingGates": [{"name": "example.com/data"}]})
    assert codes(train(*gang(1, minimum=minimum), gated, NODE)) == [code]


@pytest.mark.parametrize(
    ("reason", "age", "facts"),
    [
        ("ImagePullBackOff", 5, {"reason": "ImagePullBackOff", "pods": "1"}),
        ("ContainerCreating", 601, {"reason": "FailedMount", "pods": "1"}),
        ("ContainerCreating", 600, {}),
    ],
)
def test_bound_pods_that_do_not_start(reason, age, facts):
    status = {
        "conditions": [condition("PodScheduled", age=age)],
        "containerStatuses": [{"state": {"waiting": {"reason": reason}}}],
    }
    group, one = gang(1, on="a", phase="Pending", status=status)
    cause = train(group, one, NODE, event(one, "FailedMount")).cause
    assert (cause.code, cause.facts.strings()) == ("gang/pods-not-starting" if facts else FITS, facts)


def elastic(ns="team", **spec):
    return obj("scheduling.x-k8s.io/v1alpha1", "ElasticQuota", "q", ns, spec=spec)


@pytest.mark.parametrize(
    ("quotas", "code", "short_by"),
    [
        ([elastic(min=resources(gpu=8), max=resources(gpu=5))], "cosched/elastic-quota-max", "1"),
        ([elastic(min=resources(gpu=8), max=resources(gpu=6))], FITS, None),
        ([elastic(min=resources(gpu=8), max=resources(cpu=1))], FITS, None),
        ([elastic(min=resources(gpu=2)), elastic("other", min=resources(gpu=3))], "cosched/elastic-quota-min", "2"),
        ([elastic(min=resources(gpu=2)), elastic("other", min=resources(gpu=5))], FITS, None),
        ([elastic("other", min=resources(gpu=0))], FITS, None),
    ],
)
def test_elastic_quota(quotas, code, short_by):
    cluster = [*gang(2, gpu=2), NODE, pod("ours", on="a", gpu=2), pod("theirs", "other", on="a", gpu=1), *quotas]
    cause = train(*cluster, scheduler_config("Coscheduling", "CapacityScheduling")).cause
    assert (cause.code, cause.facts.strings().get("short_by")) == (code, short_by)
    assert codes(train(*cluster, scheduler_config("Coscheduling"))) == [FITS]


def test_elastic_quota_counts_a_sidecar_as_a_plain_init_container():
    sidecar = {"initContainers": [{"restartPolicy": "Always", "resources": {"requests": {"cpu": 2}}}]}
    assert codes(train(*gang(1, spec=sidecar, cpu=3), NODE, elastic(min={"cpu": 3}, max={"cpu": 3}))) == [FITS]


@pytest.mark.parametrize(("asked", "code"), [(16, "cosched/min-resources-unmet"), (15, FITS)])
def test_min_resources_counts_unusable_nodes_and_its_own_pods_as_free(asked, code):
    members = [*gang(1, minimum=2, group={"minResources": {GPU: asked}}, gpu=1), member("bound", on="a", gpu=1)]
    assert codes(train(*members, NODE, node("b", gpu=8, cordoned=True), pod("other", on="a", gpu=1))) == [code]


@pytest.mark.parametrize(
    ("gpu", "timeout", "code"), [(4, 70, "cosched/permit-timeout"), (5, 70, "node/insufficient-free"), (4, 300, FITS)]
)
def test_a_timeout_is_the_cause_only_if_all_fits_and_it_has_not_been_raised(gpu, timeout, code):
    status = said("rejected due to timeout after waiting 1m10s at plugin Coscheduling")
    assert codes(train(*gang(2, group={"scheduleTimeoutSeconds": timeout}, status=status, gpu=gpu), NODE)) == [code]


def others(scheduler, count, gpu):
    koordinator = {"gang.scheduling.koordinator.sh/name": "train", "gang.scheduling.koordinator.sh/min-available": "2"}
    annotations = {"pod-group-name": "train"} if scheduler == "kai-scheduler" else koordinator
    group = [pod_group(minimum=2, api="scheduling.run.ai/v2alpha2")] if scheduler == "kai-scheduler" else []
    each = {"spec": {"schedulerName": scheduler}, "meta": {"annotations": annotations}, "gpu": gpu}
    return [*group, *(pod(f"p{i}", **each) for i in range(count)), NODE]


@pytest.mark.parametrize("scheduler", ["kai-scheduler", "koord-scheduler"])
def test_other_schedulers_gangs_get_the_neutral_checks_and_no_more(scheduler):
    assert codes(train(*others(scheduler, 1, gpu=1))) == ["gang/members-missing"]
    assert codes(train(*others(scheduler, 2, gpu=5))) == ["node/insufficient-free"]
    cause = train(*others(scheduler, 2, gpu=4)).cause
    assert cause.code == CANNOT_TELL and "queues" in cause.summary


def test_an_unknown_scheduler_is_not_taken_to_be_about_to_start_the_pod():
    assert codes(train(pod("train", spec={"schedulerName": "yunikorn"}), NODE)) == [CANNOT_TELL]


def needs(*objects):
    index = index_of(listing(*objects))
    return sorted((members.requests["cpu"], members.count) for members in needed_members(index, index.pending[0]))


def test_the_needed_members_are_the_smallest_that_can_be_placed_less_those_bound():
    lost = member("lost", spec={"nodeSelector": {"x": "1"}}, cpu="1m")
    pods = [member("bound", on="a", cpu=9), lost, *(member(f"p{i}", cpu=cpu) for i, cpu in enumerate([8, 1, 1, 2]))]
    assert needs(pod_group(minimum=4), *pods, NODE) == [(1000, 2), (2000, 1)]


def test_templates_stand_in_for_the_pods_that_do_not_exist():
    job = batch_job("train", count=3, cpu=2)
    assert needs(job, pod("p", meta={"owner": job}, cpu=3), NODE) == [(2000, 2), (3000, 1)]


@pytest.mark.parametrize(
    ("plugins", "enabled"),
    [
        ({"multiPoint": {"enabled": [{"name": "Coscheduling"}]}}, True),
        ({"permit": {"enabled": [{"name": "Coscheduling"}]}}, True),
        ({"queueSort": {"enabled": [{"name": "Coscheduling"}]}}, False),
        ({"multiPoint": {"enabled": [{"name": "Coscheduling"}]}, "permit": {"disabled": [{"name": "*"}]}}, False),
    ],
)
def test_a_profile_enables_a_plugin_where_it_can_refuse_pods(plugins, enabled):
    index = index_of(listing(scheduler_config(profile={"plugins": plugins})))
    assert profile_of(index, SCHEDULER).enables("Coscheduling") is enabled
    assert profile_of(index, "another") is None


@pytest.mark.parametrize(("scheduler", "found"), [("default-scheduler", ["PodGroup/team/train"]), (SCHEDULER, [])])
def test_a_gang_that_started_in_part_under_a_plain_scheduler_is_not_enforced(scheduler, found):
    spec = {"schedulerName": scheduler}
    snapshot = listing(*gang(1, minimum=2, spec=spec), member("bound", on="a", spec=spec), NODE)
    assert finding_refs(snapshot, "config/gang-not-enforced") == found


@pytest.mark.parametrize(("label", "found"), [(OLD_LABEL, ["PodGroup/team/train"]), (GROUP_LABEL, [])])
def test_the_other_api_groups_label_is_found_in_a_manifest(label, found):
    snapshot = paste(pod_group(), batch_job("train", pod_meta={"labels": {label: "train"}}))
    assert finding_refs(snapshot, "config/gang-not-enforced") == found


def test_the_pod_group_of_a_suspended_job_is_told_why_it_has_no_pods():
    job = batch_job("train", count=2, suspend=True, cpu=1, pod_meta={"labels": {GROUP_LABEL: "train"}})
    cause = train(node("n", cpu=2), pod_group(minimum=2), job).cause
    assert cause.code == "gang/members-missing"
    assert cause.summary.endswith("because its Job is suspended.")
