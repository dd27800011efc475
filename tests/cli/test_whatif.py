import re

import pytest

from tests.support import volcano
from tests.support.build import batch_job, namespace, obj, pod
from tests.support.cli import run, run_json, saved
from tests.support.kueue import cluster_queue, flavor, holder, local_queue, workload
from tests.support.recordings import dump_path

QUEUED = {"labels": {"kueue.x-k8s.io/queue-name": "main"}}
BASE = (flavor(), cluster_queue("a", 4, "org"), cluster_queue("b", 6, "org"), local_queue("b"))


@pytest.fixture
def review(tmp_path, monkeypatch):
    """The arguments for a pull request from `base` to these manifests, on a machine with no cluster."""
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)

    def arguments(*manifests, base=BASE):
        return "whatif", "-f", saved(tmp_path, *manifests), "--base", saved(tmp_path, *base, name="base.json")

    return arguments


def submit(tmp_path, cpu):
    job = saved(tmp_path, batch_job("new", "team-b", cpu=cpu, meta=QUEUED))
    return "whatif", "--from", dump_path("kueue/borrowing-limit"), "-f", job


def test_a_new_job_starts_and_an_old_pending_one_is_no_new_problem(tmp_path):
    answer = run_json(*submit(tmp_path, 1), "--fail-on", "pending")
    assert (answer["starts"], answer["evicts"]) == (["Job/team-b/new"], [])


def test_a_new_job_that_would_not_start_says_why(tmp_path):
    (change,) = run_json(*submit(tmp_path, 500), "--fail-on", "stuck", status=1)["jobs"]
    assert (change["before"], change["after"]["cause"]["code"]) == (None, "kueue/exceeds-max-quota")
    assert "It needs 500 CPUs" in run(*submit(tmp_path, 500)).stdout


def test_a_review_shows_each_changed_ceiling_with_nothing_pending(review):
    arguments = review(flavor(), cluster_queue("a", 4, "org"), cluster_queue("b", 6, "org", lend=2), local_queue("b"))
    rows = {
        c["after"]["clusterQueue"]: (c["before"]["ceiling"], c["after"]["ceiling"], c["after"]["kept"])
        for c in run_json(*arguments)["quotas"]
    }
    assert rows == {"a": ("10", "6", "0"), "b": ("10", "10", "4")}
    assert "10 → 6" in run(*arguments).stdout
    row = "| `a` | `default` | `cpu` | 4 | 4 | 0 | 0 | 10 → 6 | 10 → 6 |"
    assert row in run(*arguments, "-o", "markdown").stdout


def test_a_guarantee_falls_by_what_a_new_job_borrows_for_good(tmp_path):
    cluster = saved(tmp_path, *BASE, namespace("kube-system"), namespace("team"), name="cluster.json")
    printed = run("whatif", "--from", cluster, "-f", saved(tmp_path, workload("new", "b", 9)), "-o", "markdown").stdout
    assert "| `a` | `default` | `cpu` | 4 | 4 → 1 |" in printed


def test_a_local_queue_cannot_be_pointed_elsewhere(review):
    arguments = review(*BASE[:3], local_queue("b", "a"))
    (change,) = run_json(*arguments, "--fail-on", "error", status=1)["findings"]
    assert (change["after"]["code"], change["after"]["ref"]) == ("config/webhook-would-refuse", "LocalQueue/team/b")
    assert "The cluster would refuse 1 object." in run(*arguments).stdout


def test_a_new_pod_that_would_wait_goes_by_its_own_name(tmp_path):
    manifest = pod("new", cpu=99, meta=QUEUED)
    manifest["metadata"]["namespace"] = "a"
    answer = run_json("whatif", "--from", dump_path("quota/example-1-borrowing"), "-f", saved(tmp_path, manifest))
    assert [change["after"]["refs"][0] for change in answer["jobs"]] == ["Pod/a/new"]


def test_what_is_gone_from_the_base_is_deleted(review):
    answer = run_json(*review(flavor(), BASE[1], local_queue("b")), "--fail-on", "warning", status=1)
    assert [change["before"]["clusterQueue"] for change in answer["quotas"] if change["after"] is None] == ["b"]
    assert [change["after"]["code"] for change in answer["findings"]] == ["config/dangling-reference"]


def test_only_a_new_problem_fails_the_review(review):
    refused = cluster_queue("c", 2, borrow=1)
    answer = run_json(*review(*BASE, refused), "--fail-on", "error", status=1)
    assert [change["after"]["code"] for change in answer["findings"]] == ["config/webhook-would-refuse"]
    run(*review(*BASE, refused, cluster_queue("d", 1), base=(*BASE, refused)), "--fail-on", "error")


def test_the_first_manifests_of_a_repository_are_checked_against_each_other(review):
    answer = run_json(*review(flavor(), cluster_queue("a"), local_queue("a", "typo"), base=()))
    assert [change["after"]["code"] for change in answer["findings"]] == ["config/dangling-reference"]


def test_names_stay_text_in_markdown(review):
    printed = run(*review(*BASE, cluster_queue("x|`![i](u)\n\x1b", 1)), "-o", "markdown").stdout
    assert r"| `` x\|`![i](u) \x1b `` |" in printed


def test_a_kind_that_is_not_read_is_named(review):
    assert "TFJob" in run(*review(*BASE, obj("kubeflow.org/v1", "TFJob", "train"))).stdout


def test_a_file_with_no_objects_is_an_error(tmp_path):
    assert "no Kubernetes objects" in run("whatif", "--demo", "-f", saved(tmp_path), status=2).stderr


def test_a_limit_that_is_not_known_is_told_from_no_limit(tmp_path):
    changed = saved(tmp_path, volcano.queue("a", capability={"cpu": "8"}), name="new.json")
    tree = volcano.conf(volcano.FIRST_TIER, volcano.TREE)
    for objects, limits in (((), "not known"), ((tree,), "no limit → 8")):
        dump = saved(tmp_path, volcano.queue("a"), *objects)
        (line,) = re.findall(r"(?m)^  a +cpu .*", run("whatif", "-f", changed, "--from", dump).stdout)
        assert line.endswith(limits)


def applied_to(tmp_path, cluster, *manifests):
    dump = saved(tmp_path, namespace("kube-system"), namespace("team"), flavor(), *cluster, name="cluster.json")
    return "whatif", "--from", dump, "-f", saved(tmp_path, *manifests)


def test_a_quota_cut_below_its_use_is_a_warning_and_only_the_edited_field_is_shown_first(tmp_path):
    live = cluster_queue("a", 32, stopPolicy="None", preemption={"reclaimWithinCohort": "Never"})
    arguments = applied_to(tmp_path, [live, holder("x", "a", 16)], cluster_queue("a", 3))
    field = "spec.resourceGroups[0].flavors[default].resources[cpu].nominalQuota"
    edit = {"ref": "ClusterQueue/a", "type": "edited", "field": field, "before": "32", "after": "3"}
    assert run_json(*arguments, "--fail-on", "error")["edits"] == [edit]
    lines = run(*arguments, "-o", "markdown", "--fail-on", "warning", status=1).stdout.splitlines()
    assert lines[2].startswith("1 quota would be cut below what is in use;")
    assert lines[4] == "#### What is edited"


def test_an_eviction_is_a_warning_and_comes_before_the_start(tmp_path):
    queues = cluster_queue("a", 4, "org"), cluster_queue("b", 0, "org"), local_queue("a"), local_queue("b")
    reclaiming = cluster_queue("a", 4, "org", preemption={"reclaimWithinCohort": "Any"})
    arguments = applied_to(tmp_path, [*queues, holder("x", "b", 4), workload("job", "a", 4)], reclaiming)
    run(*arguments, "--fail-on", "error")
    assert "1 job would be evicted; 1 job would start;" in run(*arguments, "--fail-on", "warning", status=1).stdout


def test_a_lost_job_is_an_error(tmp_path):
    solo = pod("solo", on="n", cpu=1)
    cluster = cluster_queue("a", 1), local_queue("a"), solo, holder("solo", "a", 1, owner=solo)
    arguments = applied_to(tmp_path, cluster, cluster_queue("a", 1, stopPolicy="HoldAndDrain"))
    assert list(run_json(*arguments, "--fail-on", "error", status=1)["lost"]) == ["Workload/team/solo"]
    assert "1 job would be lost for good;" in run(*arguments).stdout


def test_a_job_for_a_missing_namespace_is_refused(tmp_path):
    arguments = applied_to(tmp_path, [], batch_job("new", "taem", cpu=1))
    assert "The cluster would refuse 1 object. 1 new finding" in run(*arguments, "--fail-on", "error", status=1).stdout
