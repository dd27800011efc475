import json
from datetime import timedelta

import pytest
import yaml

from dashboard.model.core import LimitRange, Node
from dashboard.model.kueue import ClusterQueue, Cohort, LocalQueue, ResourceFlavor, Workload
from dashboard.model.pod import Pod
from dashboard.model.snapshot import State
from dashboard.model.volcano import VolcanoQueue
from dashboard.sources.file_coverage import NO_TIME
from tests.support.build import NOW, ago, condition, listing, node, obj, paste, pod
from tests.support.files import read

KUEUE = "kueue.x-k8s.io/v1beta2"
NO_NODES = {"conditions": [condition("PodScheduled", "False", message="no nodes available to schedule pods")]}


def event(**body):
    return obj("v1", "Event", "e", "team", **body)


def group(phase):
    return obj("scheduling.volcano.sh/v1beta1", "PodGroup", "g", "team", status={"phase": phase})


@pytest.mark.parametrize("kind", [Pod, Workload, Cohort, LimitRange])
def test_an_absent_kind_is_empty_in_a_listing_and_unknown_in_a_paste(kind):
    assert listing().complete(kind)
    assert not paste(node("n")).known(kind)


@pytest.mark.parametrize("kind", [Node, ClusterQueue, LocalQueue, ResourceFlavor, VolcanoQueue])
def test_some_kinds_are_never_taken_for_empty(kind):
    assert not listing().known(kind)


def test_one_object_makes_a_kind_read_but_pasted_pods_are_partial():
    snapshot = paste(node("n"), pod("p"))

    assert (snapshot.coverage(Node).state, snapshot.coverage(Pod).state) == (State.READ, State.PARTIAL)
    assert listing(pod("p")).complete(Pod)


@pytest.mark.parametrize(
    ("sign", "shows_pods"),
    [
        (obj("batch/v1", "Job", "j", status={"active": 1}), True),
        (obj("batch/v1", "Job", "j", status={"succeeded": 1}), False),
        (obj("apps/v1", "Deployment", "d", status={"replicas": 1}), True),
        (obj("apps/v1", "ReplicaSet", "r", status={"replicas": 0}), False),
        (group("Running"), True),
        (group("Inqueue"), False),
        (obj("scheduling.k8s.io/v1alpha2", "PodGroup", "g", status={"conditions": [condition("Scheduled")]}), True),
        (event(involvedObject={"kind": "Pod"}), True),
        (event(reason="SuccessfulCreate"), True),
        (event(reason="Suspended"), False),
    ],
)
def test_pods_are_unknown_where_something_shows_them(sign, shows_pods):
    assert listing(sign).known(Pod) is not shows_pods


@pytest.mark.parametrize(
    ("objects", "no_nodes"),
    [
        ([pod("p", status=NO_NODES)], True),
        ([event(involvedObject={"kind": "PodGroup"}, message="resource in cluster is overused")], True),
        ([pod("p")], False),
        ([pod("p", status=NO_NODES), pod("q", on="n")], False),
        (
            [event(involvedObject={"kind": "PodGroup"}, message="resource in cluster is overused"), group("Running")],
            False,
        ),
    ],
)
def test_nodes_are_empty_only_where_a_scheduler_agrees(objects, no_nodes):
    assert listing(*objects).known(Node) is no_nodes


@pytest.mark.parametrize(
    ("counted", "at_hand", "state"), [(1, 1, State.READ), (2, 1, State.PARTIAL), (1, 0, State.NOT_IN_INPUT)]
)
def test_a_queue_that_counts_more_workloads_shows_that_some_are_missing(counted, at_hand, state):
    queue = obj(KUEUE, "ClusterQueue", "q", status={"reservingWorkloads": counted})
    status = {"admission": {"clusterQueue": "q"}, "conditions": [condition("QuotaReserved")]}
    workloads = [obj(KUEUE, "Workload", "w", "team", status=status)] * at_hand

    assert listing(queue, *workloads).coverage(Workload).state is state


def test_implicit_cohorts_are_said_to_be_assumed():
    assert "implicit" in listing(obj(KUEUE, "ClusterQueue", "q", spec={"cohortName": "c"})).coverage(Cohort).note


@pytest.mark.parametrize(
    "newest",
    [
        pod("p", meta={"age": 1}),
        pod("p", status={"conditions": [condition("Ready", age=1)]}),
        event(lastTimestamp=ago(1)),
        event(eventTime=ago(1)),
        obj("coordination.k8s.io/v1", "Lease", "l", spec={"renewTime": ago(1)}),
    ],
)
def test_now_is_the_newest_time_that_lies_behind(newest):
    ahead = obj(KUEUE, "Workload", "w", status={"requeueState": {"requeueAt": ago(-60)}})
    ahead["metadata"]["deletionTimestamp"] = ago(-60)

    assert paste(ahead, newest).now == NOW - timedelta(seconds=1)


def test_manifests_have_no_time():
    assert paste({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}}).now == NO_TIME


@pytest.mark.parametrize(
    "write", [json.dumps, yaml.safe_dump, lambda page: yaml.safe_dump(page | {"again": page["items"]})]
)
@pytest.mark.parametrize("item", [node("n"), {"metadata": {"name": "n"}}])
@pytest.mark.parametrize(("token", "state"), [("eyJ2IjoxfQ", State.PARTIAL), ("", State.READ)])
def test_one_page_of_a_list_is_partial(write, item, token, state):
    page = {"kind": "NodeList", "apiVersion": "v1", "metadata": {"continue": token}, "items": [item]}
    snapshot = read(write(page))

    assert snapshot.get(Node, "n")
    assert snapshot.coverage(Node).state is state
