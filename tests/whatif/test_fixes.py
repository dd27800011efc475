import pytest

from dashboard.diagnosis.lookup import find_jobs
from dashboard.diagnosis.report import analyse
from dashboard.whatif.fixes import fixes_for
from tests.support import volcano
from tests.support.build import node, obj, pod
from tests.support.kueue import cluster_queue, holder, kueue_cluster, workload
from tests.support.recordings import recorded_report


def fixes(report, name="job"):
    (job,) = find_jobs(report.index, name)
    return fixes_for(report, job)


def best(*objects):
    return fixes(analyse(kueue_cluster(*objects)))[0]


def written(fix):
    return [step["value"] for patch in fix.patches for step in patch.json_patch if step["op"] != "test"]


def test_the_raise_covers_the_job_ahead_that_takes_the_new_quota_first():
    fix = best(
        cluster_queue("a", 4), holder("held", "a", 4), workload("ahead", "a", 2, age=30), workload("job", "a", 3)
    )
    assert (fix.checked, written(fix), [job.name for job in fix.starts]) == (True, ["9"], ["job", "ahead"])
    assert fix.summary == "Raise the nominalQuota of ClusterQueue/a on flavor default from 4 to 9 CPUs."


def test_the_raise_covers_what_the_queue_is_over_its_quota():
    assert written(best(cluster_queue("a", 4), holder("held", "a", 7), workload("job", "a", 1))) == ["8"]


def test_at_the_end_of_a_long_line_the_job_passes_the_others():
    ahead = [workload(f"ahead-{n}", "a", 1, age=30) for n in range(60)]
    fix = best(cluster_queue("a", 0), *ahead, workload("job", "a", 1))
    assert (fix.checked, written(fix), len(fix.starts)) == (True, [1, "1"], 1)


def test_one_raise_serves_a_line_that_is_longer_than_a_chain():
    ahead = [workload(f"ahead-{n}", "a", 1, age=30) for n in range(20)]
    fix = best(cluster_queue("a", 0), *ahead, workload("job", "a", 2))
    assert (fix.checked, written(fix), len(fix.starts)) == (True, ["22"], 21)


@pytest.mark.parametrize("name", ["default-schedulr", "batch"])
def test_a_pod_for_a_scheduler_that_is_not_there_is_resubmitted(name):
    fix = best(node("n", cpu=4), pod("job", cpu=1, spec={"schedulerName": name}, meta={"age": 600}))
    assert (fix.checked, fix.summary) == (True, "Resubmit it with the schedulerName default-scheduler.")


def test_a_gang_is_sent_only_to_a_scheduler_of_gangs():
    (fix,) = fixes(recorded_report("cosched/scheduler-name-unknown"), "train-23")
    assert (fix.checked, fix.summary) == (True, "Resubmit it with the schedulerName scheduler-plugins-scheduler.")


def test_a_volcano_parent_is_raised_before_its_child():
    plugin = {"name": "capacity", "enableHierarchy": True}
    snapshot = volcano.cluster(
        volcano.conf(["gang"], ["predicates", plugin]),
        volcano.queue("root"),
        volcano.queue("org", parent="root", capability={"cpu": "4"}),
        volcano.queue("leaf", parent="org", capability={"cpu": "2"}),
        volcano.submitted("job", "leaf", cpu=6),
    )
    fix = fixes(analyse(snapshot))[0]
    assert (fix.checked, [patch.obj.name for patch in fix.patches], written(fix)) == (True, ["org", "leaf"], ["6", "6"])


def test_quota_is_never_offered_without_the_nodes_that_it_needs():
    raises = [fix for fix in fixes(recorded_report("mixed/showcase"), "pretrain-30b") if "nominalQuota" in fix.summary]
    assert [fix.summary.partition("; then ")[2] for fix in raises] == ["add 2 nodes like h100-01."]
    assert not raises[0].patches


def test_taking_back_its_own_quota_comes_before_new_nodes_and_waiting_before_deleting():
    ranked = fixes(recorded_report("mixed/showcase"), "pretrain-30b")
    assert [(fix.summary.split()[0], fix.checked, len(fix.evicts), len(fix.commands)) for fix in ranked] == [
        ("Set", True, 1, 1),
        ("Raise", True, 0, 1),
        ("Wait", False, 0, 0),
        ("Delete", True, 1, 1),
    ]
    assert "reclaimWithinCohort" in ranked[0].summary
    assert "The commands do not cover this: add 2 nodes like h100-01." in ranked[1].notes


def test_nobody_is_told_to_wait_for_a_service_and_deleting_its_pod_is_only_advice():
    held = pod("held", on="n", cpu=4, meta={"owner": obj("apps/v1", "ReplicaSet", "web", "team")})
    _, delete = fixes(analyse(kueue_cluster(node("n", cpu=4), held, pod("job", cpu=1))))
    assert (delete.summary.startswith("Delete"), delete.checked) == (True, False)
    assert "the ReplicaSet web would make team/held again" in delete.notes[0]


@pytest.mark.parametrize("name", ["tokenize-corpus", "parquet-export", "dedupe-crawl"])
def test_where_a_finding_is_the_root_the_first_fix_frees_all_its_jobs(name):
    fix = fixes(recorded_report("mixed/showcase"), name)[0]
    # 4 CPUs are in use, and the three jobs ask for 20, 24 and 64.
    assert (fix.checked, written(fix), len(fix.starts)) == (True, ["112"], 3)
    assert any("config/quota-far-below-capacity" in note for note in fix.notes)


@pytest.mark.parametrize(
    ("asks", "checked", "summary"),
    [
        ({"cpu": 4}, True, "Add 1 node like n."),
        ({"cpu": 6}, False, "Add 1 node of a kind that the cluster lacks, with at least 6 CPUs allocatable."),
        ({"cpu": 1, "gpu": 2}, False, "Add 1 node of a kind that the cluster lacks, with at least 2 GPUs allocatable."),
        (
            {"cpu": 1, "spec": {"nodeSelector": {"pool": "a100"}}},
            False,
            "Add 1 node of a kind that the cluster lacks, with the label pool=a100.",
        ),
    ],
)
def test_only_hardware_that_the_cluster_has_is_checked(asks, checked, summary):
    report = analyse(kueue_cluster(node("n", cpu=4), pod("held", on="n", cpu=1), pod("job", **asks)))
    added = [fix for fix in fixes(report) if fix.summary.startswith("Add") and not fix.shrinks]
    assert [(fix.checked, fix.summary) for fix in added] == [(checked, summary)]


def test_a_missing_device_plugin_is_looked_at_before_new_hardware():
    first, second = fixes(recorded_report("cosched/device-plugin-down"), "train-9")
    assert ("device plugin" in first.summary, second.summary.startswith("Add"), second.checked) == (True, True, False)


def test_a_step_that_leaves_a_cause_is_advice_and_says_what_is_left():
    fix = fixes(recorded_report("kueue/v011-check-pending-holds-quota"), "train-2")[0]
    assert not fix.checked
    assert "admission check budget" in fix.notes[0]


def test_no_change_is_credited_with_a_job_that_is_about_to_start():
    fix = best(cluster_queue("a", 4), workload("job", "a", 1))
    assert (fix.checked, bool(fix.edit), fix.summary.startswith("Wait")) == (False, False, True)


def test_a_pod_that_uses_what_is_not_modelled_has_no_checked_fix():
    def checked(spec):
        return best(node("n", cpu=1), pod("job", cpu=2, spec=spec)).checked

    assert checked({})
    assert not checked({"resourceClaims": [{"name": "gpu"}]})


@pytest.mark.parametrize(
    ("metadata", "manager"),
    [
        ({"annotations": {"argocd.argoproj.io/tracking-id": "x", "meta.helm.sh/release-name": "x"}}, "Argo CD"),
        ({"labels": {"kustomize.toolkit.fluxcd.io/name": "x"}}, "Flux"),
        ({"labels": {"app.kubernetes.io/managed-by": "Helm"}}, "Helm"),
        ({"labels": {"app.kubernetes.io/instance": "x"}}, ""),
    ],
)
def test_the_manager_is_named_beside_a_diff(metadata, manager):
    queue = cluster_queue("a", 4)
    queue["metadata"] |= metadata
    fix = best(queue, workload("job", "a", 5))
    assert (fix.manager, any("would revert" in note for note in fix.notes)) == (manager, bool(manager))
    assert [line.replace(" ", "") for line in fix.diff.splitlines() if line[0] in "+-"] == [
        "-nominalQuota:4",
        '+nominalQuota:"5"',
    ]


def test_a_change_to_a_template_is_a_diff_with_no_patch():
    (fix,) = fixes(recorded_report("kueue/flavor-taint"), "sweep-2")
    assert (fix.checked, fix.patches, fix.manifests, fix.commands) == (True, (), (), ())
    assert fix.summary.startswith("Resubmit")
    assert "+        - key: example.com/spot" in fix.diff


def test_a_change_to_settings_shows_only_its_line():
    fix = fixes(recorded_report("volcano/tutorial-no-enqueue-action"), "job-1")[0]
    assert [line for line in fix.diff.splitlines() if line[0] == "+"] == ['+    actions: "enqueue, allocate, backfill"']


def test_fixes_are_kept_with_their_report():
    snapshot = kueue_cluster(cluster_queue("a", 4), workload("job", "a", 5))
    report = analyse(snapshot)
    assert fixes(report) is fixes(report)
    assert fixes(report) is not fixes(analyse(snapshot))
