"""Fixes that a webhook would refuse or a controller would undo. Each expectation follows the upstream rule named."""

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.model import kueue
from dashboard.model.codec import from_builtins
from dashboard.model.core import LimitRange
from dashboard.model.volcano import VolcanoQueue
from dashboard.whatif.patches import changed
from dashboard.whatif.webhooks import refusals
from tests.support import volcano
from tests.support.build import batch_job, index_of, listing, node, obj, pod, pod_spec
from tests.support.kueue import API, cluster_queue, controller, flavor, holder, kueue_cluster, local_queue, workload
from tests.whatif.test_fixes import fixes, written

HIERARCHY = volcano.conf(["gang"], ["predicates", {"name": "capacity", "enableHierarchy": True}])


def fixes_in(snapshot):
    return fixes(analyse(snapshot))


def starting(word, found):
    (fix,) = [fix for fix in found if fix.summary.startswith(word)]
    return fix


@pytest.mark.parametrize(("version", "verb", "commands"), [("v0.11.4", "Resubmit", 0), ("v0.12.0", "Change", 1)])
def test_the_priority_class_label_changes_in_place_only_from_kueue_0_12(version, verb, commands):
    labels = {kueue.QUEUE_NAME: "a", kueue.PRIORITY_CLASS: "hihg-priority"}
    job = batch_job("job", suspend=True, meta={"labels": labels}, cpu=1)
    meant = obj(API, "WorkloadPriorityClass", "high-priority", value=10)
    running = controller(version)
    running["spec"]["replicas"], running["status"] = 1, {"readyReplicas": 1}
    fix = fixes_in(kueue_cluster(running, cluster_queue("a", 4), meant, job))[0]
    assert (fix.summary.split()[0], len(fix.commands)) == (verb, commands)


@pytest.mark.parametrize(
    ("metadata", "writer"),
    [
        ({"labels": {"addonmanager.kubernetes.io/mode": "Reconcile"}}, "the cluster's add-on manager"),
        ({"labels": {"app.kubernetes.io/managed-by": "rhods-operator"}}, "rhods-operator"),
        ({"ownerReferences": [{"kind": "Tenant", "name": "t", "uid": "1", "controller": True}]}, "the Tenant t"),
    ],
)
def test_a_change_to_what_an_operator_writes_is_advice_that_names_the_operator(metadata, writer):
    queue = cluster_queue("a", 4)
    queue["metadata"] |= metadata
    (fix,) = fixes_in(kueue_cluster(queue, workload("job", "a", 5)))
    assert (fix.checked, fix.commands, fix.patches) == (False, (), ())
    assert fix.summary.endswith(f"from 4 to 5 CPUs, by changing {writer}.")


def test_a_workloads_queue_is_not_patched_behind_its_owners_back():
    waiting = workload("job", "trainig", owner=obj("example.com/v1", "Pipeline", "job", "team"))
    fix = starting("Send", fixes_in(kueue_cluster(cluster_queue("training", 4), waiting)))
    assert (fix.checked, fix.commands, fix.summary.endswith("by changing the Pipeline job.")) == (False, (), True)


def with_actions(actions):
    return volcano.conf(text=f"actions: {actions}\ntiers:\n- plugins:\n  - name: gang\n  - name: proportion\n")


def test_settings_that_an_operator_writes_get_no_command():
    settings = with_actions("enqueue")
    settings["metadata"]["ownerReferences"] = [{"kind": "Volcano", "name": "cluster", "uid": "1", "controller": True}]
    fix = starting("Add allocate", fixes_in(volcano.cluster(settings, volcano.submitted("job", cpu=1))))
    assert (fix.checked, fix.commands) == (False, ())
    assert "by changing the Volcano cluster" in fix.summary


@pytest.mark.parametrize(
    ("labels", "key", "checked"),
    [
        ({}, "team", True),
        ({"cloud.google.com/gke-nodepool": "gpu"}, "team", False),
        ({}, "karpenter.sh/disrupted", False),
    ],
)
def test_a_taint_that_a_pool_or_a_controller_sets_is_not_patched_away(labels, key, checked):
    tainted = node("n", cpu=4, labels=labels)
    tainted["spec"]["taints"] = [{"key": key, "effect": "NoSchedule"}]
    removals = [fix for fix in fixes_in(listing(tainted, pod("job", cpu=1))) if fix.summary.startswith("Remove")]
    assert [(fix.checked, bool(fix.commands)) for fix in removals] == [(checked, checked)]


def owned_gang(owner, queue="default", minimum=1):
    group = volcano.pod_group("gang", queue, min_member=minimum, owner=owner, age=600)
    member = volcano.member("gang-0", "gang", cpu=1, age=600)
    member["metadata"]["ownerReferences"] = group["metadata"]["ownerReferences"]
    return volcano.cluster(volcano.queue("research"), owner, group, member)


TEMPLATE = {"spec": pod_spec({"schedulerName": "volcano"}, cpu=1)}
TORCH = obj(
    "kubeflow.org/v1", "PyTorchJob", "job", "team", spec={"pytorchReplicaSpecs": {"Master": {"template": TEMPLATE}}}
)
RAY = obj("ray.io/v1", "RayCluster", "job", "team", spec={"headGroupSpec": {"template": TEMPLATE}})
SPARK = obj("sparkoperator.k8s.io/v1beta2", "SparkApplication", "job", "team")


@pytest.mark.parametrize(
    ("owner", "summary"),
    [
        (TORCH, "Resubmit it with spec.runPolicy.schedulingPolicy.queue set to research."),
        (RAY, "Resubmit it with the label volcano.sh/queue-name=research."),
        (SPARK, "Move it to the queue research, by changing the SparkApplication job."),
    ],
)
def test_a_pod_groups_queue_is_changed_where_its_owner_keeps_it(owner, summary):
    (fix,) = [fix for fix in fixes_in(owned_gang(owner, "reserch")) if "research" in fix.summary]
    assert (fix.summary, fix.checked, fix.commands) == (summary, owner is not SPARK, ())


def test_a_lower_minimum_goes_into_the_kubeflow_jobs_policy():
    fix = starting("Resubmit", fixes_in(owned_gang(TORCH, minimum=2)))
    assert (fix.checked, fix.shrinks, fix.commands) == (True, True, ())
    assert "+      minAvailable: 1" in fix.diff.splitlines()


def test_children_give_up_their_guarantees_before_their_parent():
    def promised(name, parent, cpu):
        return volcano.queue(name, parent=parent, guarantee={"cpu": cpu}, deserved={"cpu": cpu})

    org = volcano.queue("org", parent="root", capability={"cpu": "16"}, guarantee={"cpu": "12"}, deserved={"cpu": "12"})
    prod = [promised("prod", "org", "12"), promised("a", "prod", "9"), promised("b", "prod", "3")]
    dev = [volcano.queue("dev", parent="org"), *volcano.submitted("job", "dev", cpu=8)]
    snapshot = volcano.cluster(HIERARCHY, volcano.queue("root"), org, prod, dev)
    fix = starting("Lower", fixes_in(snapshot))
    # Of 16 CPUs it needs 8, so prod keeps 8, and its larger child gives up the 4.
    assert (fix.checked, [patch.obj.name for patch in fix.patches], written(fix)) == (True, ["a", "prod"], ["5", "8"])


def test_reclaim_is_no_fix_for_pods_that_never_preempt():
    def reclaims(policy):
        borrower = volcano.gang("hog", "a", count=4, min_member=1, on="n1", cpu=4)
        waiting = volcano.gang("job", "b", cpu=4, pods={"spec": {"preemptionPolicy": policy}})
        queues = [volcano.queue("a"), volcano.queue("b")]
        found = fixes_in(volcano.cluster(with_actions("enqueue, allocate"), queues, borrower, waiting))
        return any("reclaim" in fix.summary for fix in found)

    assert reclaims("PreemptLowerPriority")
    assert not reclaims("Never")


LIMITS = obj("v1", "LimitRange", "l", "team", spec={"limits": [{"default": {"cpu": "1"}, "max": {"cpu": "2"}}]})
CAPPED = volcano.queue("q", capability={"cpu": "4"}, deserved={"cpu": "2"})


@pytest.mark.parametrize(
    ("kind", "raw", "changes", "refused"),
    [
        (kueue.ResourceFlavor, flavor(nodeLabels={"a": "b"}), {"/spec/nodeLabels/a": "c"}, False),
        (kueue.ResourceFlavor, flavor(nodeLabels={"a": "b"}, topologyName="t"), {"/spec/nodeLabels/a": "c"}, True),
        (kueue.Workload, workload("w", "a"), {"/spec/queueName": "b"}, False),
        (kueue.Workload, holder("w", "a", 1), {"/spec/queueName": "b"}, True),
        (kueue.ClusterQueue, cluster_queue("a", 4, "org", borrow=1), {"/spec/cohortName": None}, True),
        (LimitRange, LIMITS, {"/spec/limits/0/default/cpu": "2"}, False),
        (LimitRange, LIMITS, {"/spec/limits/0/default/cpu": "3"}, True),
        (VolcanoQueue, CAPPED, {"/spec/deserved/cpu": "4"}, False),
        (VolcanoQueue, CAPPED, {"/spec/deserved/cpu": "5"}, True),
        (VolcanoQueue, volcano.queue("root"), {"/spec/capability/cpu": "5"}, True),
        (VolcanoQueue, volcano.queue("q", state="Closing"), {"/spec/weight": 2}, True),
    ],
)
def test_updates_that_are_refused(kind, raw, changes, refused):
    old = from_builtins(kind, raw)
    assert any(refusals(index_of(volcano.cluster()), old, changed(old, changes), {})) is refused


@pytest.mark.parametrize(("name", "refused"), [("team-a", False), ("Team_A", True)])
def test_a_label_value_need_not_be_a_valid_name(name, refused):
    made = from_builtins(kueue.LocalQueue, local_queue(name))
    assert any(refusals(index_of(listing()), None, made, {})) is refused
