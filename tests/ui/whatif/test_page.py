"""The What-if page, driven through its forms. A recording's numbers are those of the `proof` in its truth.yaml."""

import json
import shlex

import pytest
import yaml

from dashboard.diagnosis.report import analyse
from dashboard.model.kueue import ClusterQueue
from dashboard.sources.demo import read_demo
from dashboard.ui.whatif.address import written
from dashboard.whatif.edits import set_field, set_quota
from dashboard.whatif.link import from_token, to_token
from dashboard.whatif.stack.changes import AddNodes, Drain, Finish, SetQueue, SetQuota
from tests.support.build import GPU, batch_job, listing, namespace, node, obj, paste, pod
from tests.support.hostile import NAME, NAME_AS_SHOWN, hostile_objects
from tests.support.kueue import cluster_queue, flavor, holder, kueue_cluster, local_queue, workload
from tests.support.pages import html_of, links_of, run_page, text_of
from tests.support.recordings import recorded_report

OWN_JOBS = "kueue/in-use-own-jobs"
TEAM_A_CPU = {"holder": "ClusterQueue/team-a", "flavor": "standard", "resource": "cpu"}
IN_QUEUE_A = {"labels": {"kueue.x-k8s.io/queue-name": "a"}}


def page(source, *changes, **params):
    source = recorded_report(source) if isinstance(source, str) else source
    return run_page("whatif", source, **params, **({"change": written(changes)} if changes else {}))


def click(app, label, position=0):
    [button for button in app.button if button.label == label][position].click().run()
    assert not app.exception, app.exception[0].stack_trace
    return text_of(app)


def add(app, value, key="new value"):
    (app.text_area[-1] if key == "pasted" else app.text_input(key=key)).set_value(value)
    return click(app, "Add the change")


def submit(app, *manifests):
    return add(app, yaml.safe_dump_all(manifests), "pasted")


def values(app):
    return [box for box in app.text_input if box.key.startswith("value-")]


def cpu_quota(queue, value, field="nominalQuota"):
    return SetQuota(f"ClusterQueue/{queue}", "default", "cpu", field, value)


def two_queues(*more):
    """a has 4 CPUs and b has 6, in one cohort, on one node of 8."""
    return kueue_cluster(cluster_queue("a", 4, "all"), cluster_queue("b", 6, "all"), node("n1", cpu=8), *more)


def quota_token(report, value):
    queue = report.snapshot.get(ClusterQueue, "team-a")
    return to_token(set_quota(report.snapshot, queue, "standard", "cpu", "nominalQuota", value))


@pytest.mark.parametrize(
    ("case", "form", "too_little", "enough"),
    [
        (OWN_JOBS, TEAM_A_CPU, "13", "14"),
        ("kueue/borrowing-limit", TEAM_A_CPU | {"field": "borrowingLimit"}, "6", "7"),
        ("kueue/lending-limit", TEAM_A_CPU | {"holder": "ClusterQueue/team-b", "field": "lendingLimit"}, "6", "7"),
        (
            "kueue/borrowing-limit-on-cohort",
            TEAM_A_CPU | {"holder": "Cohort/research", "field": "borrowingLimit"},
            "4",
            "5",
        ),
        ("volcano/exceeds-capability", {"queue": "team-a", "resource": GPU}, "7", "8"),
        ("volcano/share-used-up", {"queue": "team-a", "setting": "weight"}, "3", "4"),
        ("volcano/reserved-by-guarantee", {"queue": "prod", "setting": "guarantee", "resource": "cpu"}, "11", "10"),
    ],
)
def test_a_setting_starts_the_job_exactly_where_the_real_scheduler_did(case, form, too_little, enough):
    app = page(case, **form)
    assert "Starts 1 job" not in add(app, too_little)
    assert "Starts 1 job" in add(app, enough)
    assert [box.value for box in values(app)] == [enough]


def test_a_quota_shows_each_queues_guarantee_and_ceiling_and_the_command():
    app = page(two_queues(), cpu_quota("a", "7"))
    # Both may borrow all of the cohort's 4 + 6, which becomes 7 + 6.
    assert "a cpu on default 4 → 7 4 → 7 0 0 10 → 13 10 → 13" in text_of(app)
    assert "b cpu on default 6 6 0 0 10 → 13 10 → 13" in text_of(app)
    bars = json.loads(app.get("plotly_chart")[0].proto.spec)["data"]
    assert [bar["text"] for bar in bars] == [["4", "6"], ["7", "6"], ["10", "10"], ["13", "13"]]
    command, diff = (block.value for block in app.code)
    assert json.loads(shlex.split(command)[-1])[-1]["value"] == "7"
    assert [line[0] for line in diff.splitlines() if "nominalQuota" in line] == ["-", "+"]
    assert "Nothing is applied." in text_of(app)


def test_two_changes_to_one_queue_are_one_command():
    app = page(two_queues(), cpu_quota("a", "1", "borrowingLimit"), cpu_quota("a", "2", "lendingLimit"))
    _, command = app.code[0].value.splitlines()
    assert [step["value"] for step in json.loads(shlex.split(command)[-1]) if step["op"] == "add"] == ["1", "2"]


def test_a_managed_queue_leads_with_the_diff():
    queue = cluster_queue("a", 4)
    queue["metadata"]["labels"] = {"argocd.argoproj.io/instance": "queues"}
    app = page(kueue_cluster(queue), cpu_quota("a", "5"))
    assert [block.language for block in app.code] == ["diff", "plaintext"]
    assert "Argo CD manages ClusterQueue/a" in text_of(app)


def test_finishing_a_job_starts_the_next():
    app = page("kueue/lent-no-reclaim", kind="Finish a job")
    app.selectbox(key="job").select("team-b/train-1").run()
    text = click(app, "Add the change")
    assert "team-a/train-3 would start" in text
    assert "Ended 1 job Job Before After team-b/train-1 Running Gone" in text
    assert app.code[0].value.splitlines()[1] == "kubectl delete jobs.v1.batch/train-1 --namespace=team-b"


def test_adding_a_node_starts_an_admitted_job():
    app = page("kueue/admitted-quota-above-capacity", kind="Add nodes", like="a100-1")
    assert "team-a/train-2 would start" in add(app, "1", "count")


def test_draining_evicts_what_runs_there():
    app = page(listing(node("n1", cpu=4), node("n2", cpu=4), pod("web", on="n1", cpu=1)), kind="Drain nodes")
    app.multiselect(key="drained").select("n1")
    assert "team/web Running" in click(app, "Add the change")
    assert app.code[0].value.splitlines()[1] == "kubectl drain node/n1 --ignore-daemonsets"


def test_reclaiming_shows_who_is_evicted_and_the_finding_that_goes():
    report = recorded_report("kueue/lent-no-reclaim")
    edit = set_field(report.snapshot.get(ClusterQueue, "team-a"), "/spec/preemption/reclaimWithinCohort", "Any")
    app = page(report, edit=to_token(edit))
    assert "team-b/train-2 would be evicted or lose pods; team-a/train-3 would start" in text_of(app)
    assert "Goes Lent quota cannot be taken back" in text_of(app)
    values(app)[0].set_value("Never").run()
    assert "would start" not in text_of(app).replace("No job would start", "")


@pytest.mark.parametrize(
    ("cpu", "answer"),
    [
        (8, "team/new would start"),
        (9, "team/new would get quota, then wait"),  # the cohort has 10, and the node 8
        (11, "team/new would not start now"),
    ],
)
def test_a_pasted_job(cpu, answer):
    text = submit(page(two_queues(), kind="Manifests"), batch_job("new", suspend=True, cpu=cpu, meta=IN_QUEUE_A))
    assert answer in text
    assert ("can never get more than 10" in text) == (cpu == 11)


def test_a_pasted_queue_changes_ceilings_and_raises_findings():
    text = submit(page(two_queues(), kind="Manifests"), cluster_queue("c", 5, "all"))
    assert "c cpu on default none → 5" in text
    assert "a cpu on default 4 4 0 0 10 → 15 10 → 15" in text
    lost = cluster_queue("a", groups=[{"coveredResources": ["cpu"], "flavors": [{"name": "gone", "resources": []}]}])
    assert "New error" in submit(page(two_queues(), kind="Manifests"), lost)


def test_an_uploaded_job_can_be_edited():
    app = page(two_queues(), kind="Manifests")
    manifest = yaml.safe_dump(batch_job("new", suspend=True, cpu=11, meta=IN_QUEUE_A))
    app.file_uploader(key="uploaded").set_value(("job.yaml", manifest.encode("utf-8-sig"), "text/yaml"))
    assert "team/new would not start now" in click(app, "Add the change")
    editor = app.text_area[0]
    editor.set_value(editor.value.replace('"11"', "3"))
    assert "team/new would start" in click(app, "Try this")


def test_the_url_reopens_a_paste_and_holds_no_secret():
    job = batch_job("new", suspend=True, cpu=1, meta=IN_QUEUE_A)
    job["spec"]["template"]["spec"]["containers"][0] |= {"env": [{"name": "K", "value": "s3cret"}], "args": ["s3cret"]}
    job["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": "s3cret"}
    others = (
        obj("v1", "ConfigMap", "app", "team", data={"controller_manager_config.yaml": "s3cret"}),
        obj("v1", "Secret", "key", "team", stringData={"k": "s3cret"}),
    )
    app = page(two_queues(), kind="Manifests")
    assert "Not read, so left out: ConfigMap and Secret" in submit(app, job, *others)
    change = app.query_params["change"]
    assert "s3cret" not in repr(from_token(json.loads(change)[1])) + str(app.query_params) + html_of(app)
    assert "team/new would start" in text_of(page(two_queues(), change=change))


def test_changes_stack_and_each_can_be_removed():
    job = batch_job("new", suspend=True, cpu=6, count=2, meta=IN_QUEUE_A)
    app = page(two_queues(), cpu_quota("a", "6"), AddNodes("n1", "1"), kind="Manifests")
    assert "team/new would start" in submit(app, job)  # 12 CPUs of quota, and a pod on each node
    assert "team/new would get quota, then wait" in click(app, "Remove", 1)
    assert "team/new would not start now" in click(app, "Remove")
    assert "Try a first change" in click(app, "Remove")
    assert "change" not in app.query_params


@pytest.mark.parametrize(
    ("form", "key", "typed", "message"),
    [
        ({"holder": "ClusterQueue/a"}, "new value", "lots", "lots"),
        ({"holder": "ClusterQueue/a"}, "new value", "-1", "cannot be negative"),
        ({"holder": "ClusterQueue/a"}, "new value", "", "cannot be left empty"),
        ({"kind": "Add nodes", "like": "n1"}, "count", "1.5", "a whole number of 1 or more"),
        ({"kind": "Manifests"}, "pasted", "apiVersion: v1\nkind: Pod\nmetadata: [", "the pasted text, line 3"),
        ({"kind": "Manifests"}, "pasted", "", "No object was found"),
    ],
)
def test_bad_input_is_refused_and_kept(form, key, typed, message):
    app = page(two_queues(), **form)
    assert message in add(app, typed, key)
    assert "change" not in app.query_params
    assert (app.text_area if key == "pasted" else app.text_input)(key=key).value == typed


def test_a_link_opens_filled_in_and_editable():
    app = page(OWN_JOBS, edit=quota_token(recorded_report(OWN_JOBS), "13"))
    (box,) = values(app)
    assert (box.value, "Starts 1 job" in text_of(app)) == ("13", False)
    box.set_value("14").run()
    assert "Starts 1 job" in text_of(app)
    assert "edit" not in app.query_params
    assert "Starts 1 job" in text_of(page(OWN_JOBS, **app.query_params))


@pytest.mark.parametrize(
    "params", [{"edit": "AAAA"}, {"edit": "é"}, {"change": "["}, {"change": '["apply","x"]'}, {"change": '["quota"]'}]
)
def test_a_damaged_link_says_so(params):
    assert "1 change in this link could not be read" in text_of(page(OWN_JOBS, **params))


def test_an_outdated_link_says_so():
    report = recorded_report(OWN_JOBS)
    since = analyse(from_token(quota_token(report, "13")).apply(report.snapshot))
    text = text_of(page(since, edit=quota_token(report, "14")))
    assert "is no longer" in text
    assert "The link is older than the data" in text
    assert "would start" not in text


@pytest.mark.parametrize(
    "gone", [cpu_quota("gone", "1"), SetQueue("gone", "weight"), Finish("Job/x/gone"), Drain(("gone",))]
)
def test_a_change_to_what_is_gone_is_left_out_and_the_answer_says_so(gone):
    text = text_of(page(two_queues(), gone, cpu_quota("a", "7")))
    assert "gone is not in the data" in text
    assert "This is without 1 change that could not be made" in text


def test_what_could_not_be_checked_is_said():
    without_nodes = paste(flavor(), local_queue("a"), cluster_queue("a", 4), workload("job", "a", 5))
    text = text_of(page(without_nodes, cpu_quota("a", "5")))
    assert "could not be checked" in text
    assert "Not checked" in text


def test_with_nothing_to_change_it_says_why():
    assert "Try a first change" in text_of(page(listing()))
    assert "ClusterQueues are not in the input. Cohorts were read, and there are none." in text_of(
        page(listing(), kind="Kueue quota")
    )
    assert "No queue to count for" in text_of(page(listing(), view="headroom"))


def test_headroom_says_what_binds_with_and_without_the_changes():
    cluster, asked = two_queues(holder("runs", "b", 5)), {"view": "headroom", "of": "ClusterQueue/a", "shape": "cpu=2"}
    # 10 - 5 CPUs of quota hold two such pods. The holder has no pods, so the node holds four.
    text = text_of(page(cluster, **asked))
    assert "2 more pods of 2 CPUs now Limited by quota." in text
    assert "By quota ▲ Binds 2 on flavor default By nodes 4" in text
    app = page(cluster, cpu_quota("a", "20"), **asked)
    assert "4 more pods of 2 CPUs after your changes Limited by nodes. Without your changes: 2" in text_of(app)
    assert "change=" in links_of(app)[0]
    assert "This pod cannot be counted" in text_of(page(cluster, **asked | {"shape": "big"}))


def test_a_refresh_keeps_the_choice_of_a_queue_that_is_gone():
    app = page(two_queues(), holder="ClusterQueue/b")
    app.session_state["viewer"].shown = analyse(kueue_cluster(cluster_queue("a", 4)))
    app.run()
    assert app.selectbox(key="holder").value == "ClusterQueue/b"
    assert "ClusterQueue/b is not there" in text_of(app)


def test_hostile_names_stay_text():
    quota = SetQuota(f"ClusterQueue/{NAME}", NAME, GPU, "nominalQuota", "3")
    changes = quota, Finish("Workload/team/hostile"), Drain((NAME,)), AddNodes("n1", NAME)
    app = page(listing(*hostile_objects()), *changes, holder=quota.holder)
    assert f"ClusterQueue/{NAME_AS_SHOWN}: nominalQuota" in text_of(app)
    assert f"Finish team/{NAME_AS_SHOWN}" in text_of(app)
    assert "<b>x" not in html_of(app)
    assert not [widget.label for widget in (*app.text_input, *app.selectbox, *app.button) if "**y**" in widget.label]
    assert shlex.split(app.code[0].value, comments=True)[2].endswith(f"/{NAME_AS_SHOWN}")


def test_long_lists_have_pages_and_a_page_past_the_end_is_harmless():
    waiting = [workload(f"job-{n:02}", "a", 11) for n in range(12)]
    for number, shown in (("2", "team/job-11"), ("9", "team/job-")):
        text = text_of(page(two_queues(*waiting), cpu_quota("a", "3"), **{"pending-page": number}))
        assert "12 jobs would wait, with a changed cause" in text
        assert shown in text


def test_a_large_cluster_sends_little():
    queues = [cluster_queue(f"queue-{n}", 1, "all") for n in range(1000)]
    report = analyse(kueue_cluster(*queues, *(workload(f"job-{n}", "queue-0", 2000) for n in range(10_000))))
    for params in ({}, {"kind": "Finish a job"}, {"view": "headroom"}):
        app = page(report, **params)
        assert sum(element.proto.ByteSize() for element in app if getattr(element, "proto", None)) < 200_000


def test_a_removed_upload_does_not_return_with_the_next_paste():
    app = page(two_queues(), kind="Manifests")
    manifest = yaml.safe_dump(batch_job("old", suspend=True, cpu=1, meta=IN_QUEUE_A))
    app.file_uploader[0].set_value(("job.yaml", manifest.encode(), "text/yaml"))
    assert "team/old would start" in click(app, "Add the change")
    click(app, "Remove")
    text = submit(app, batch_job("new", suspend=True, cpu=1, meta=IN_QUEUE_A))
    assert "team/new would start" in text
    assert "team/old" not in text


def test_adding_nodes_like_one_node_twice_adds_both():
    app = page(
        listing(node("n1", cpu=4), pod("busy", on="n1", cpu=4), pod("p", cpu=4), pod("q", cpu=4)),
        kind="Add nodes",
        like="n1",
    )
    add(app, "1", "count")
    assert "2 jobs would start" in add(app, "1", "count")
    assert [box.value for box in values(app)] == ["1", "1"]


def test_two_jobs_with_one_generated_name_are_two_jobs():
    job = batch_job("new", suspend=True, cpu=1)
    job["metadata"] = {"generateName": "train-", "namespace": "team", **IN_QUEUE_A}
    app = page(two_queues(), kind="Manifests")
    submit(app, job)
    assert "2 jobs would start" in submit(app, job)


def test_a_job_in_a_namespace_that_does_not_exist_would_not_start():
    job = batch_job("new", cpu=1)
    job["metadata"]["namespace"] = "nowhere"
    text = submit(page(two_queues(), kind="Manifests"), job)
    assert "nowhere/new would start" not in text
    assert "there is no namespace nowhere" in text
    assert "nowhere/new would start" in submit(page(two_queues(), kind="Manifests"), job, namespace("nowhere"))


def test_headroom_names_the_taint_and_takes_a_toleration_or_a_flavor():
    """Each node of the demo's pool h100 holds 8 GPUs, and the queue's share is larger than four of them."""
    asked = {"view": "headroom", "of": "Queue/default", "shape": "gpu=8"}
    report, more = analyse(read_demo()), AddNodes("h100-01", "4")
    text = text_of(page(report, more, **asked))
    assert "0 more pods" in text
    assert "does not tolerate the taint nvidia.com/gpu=present:NoSchedule" in text
    for steering in ({"tolerations": "nvidia.com/gpu", "selector": "example.com/pool=h100"}, {"on": "h100"}):
        assert "4 more pods of 8 GPUs after your changes" in text_of(page(report, more, **asked, **steering))


def test_a_refresh_replays_the_same_changes_on_the_new_data():
    app = page(two_queues(workload("job", "a", 7)), cpu_quota("b", "0"))
    assert "a cpu on default 4 4 0" in text_of(app)
    app.session_state["viewer"].shown = analyse(
        kueue_cluster(cluster_queue("a", 5, "all"), cluster_queue("b", 6, "all"))
    )
    assert "a cpu on default 5 5 0 0 11 → 5 11 → 5" in text_of(app.run())
    assert [box.value for box in values(app)] == ["0"]
