import pytest

from tests.support import numa
from tests.support.build import namespace, node
from tests.support.cli import run, run_json, saved
from tests.support.kueue import cluster_queue, flavor


def dump(tmp_path, quota, *more, **spec):

    return saved(tmp_path, namespace("kube-system"), flavor(), cluster_queue("a", quota, **spec), *more)


HOST = node("n", cpu=32)
ZONES = numa.nrt("n", numa.zone(cpu=16), numa.zone(cpu=16))
"""They hold 2 pods of 10 CPUs; the node as a whole holds 3."""


@pytest.mark.parametrize(
    ("quota", "objects", "counts"),
    [
        (19, [HOST], (1, "quota", 1, 3, None)),
        (50, [HOST], (3, "nodes", 5, 3, None)),
    ],
)
def test_the_least_of_the_counts_binds(tmp_path, quota, objects, counts):
    room = run_json("headroom", "a", "cpu=10", "--from", dump(tmp_path, quota, *objects))["headroom"]
    assert tuple(room[key] for key in ("pods", "binds", "byQuota", "byNodes", "byZones")) == counts


def test_zones_bind_a_pod_that_is_pinned(tmp_path):
    quotas = [{"name": "cpu", "nominalQuota": 50}, {"name": "memory", "nominalQuota": "1Ti"}]
    groups = [{"coveredResources": ["cpu", "memory"], "flavors": [{"name": "default", "resources": quotas}]}]
    path = dump(tmp_path, 0, node("n", cpu=32, memory="64Gi"), ZONES, groups=groups)
    printed = run("headroom", "a", "cpu=10,memory=1Gi", "--from", path).stdout
    assert "can start 2 more pods" in printed
    assert "limited by NUMA zones" in printed


def test_without_nodes_the_count_is_only_a_bound(tmp_path):
    assert "at most 5 more pods" in run("headroom", "a", "cpu=10", "--from", dump(tmp_path, 50)).stdout


def test_a_stopped_queue_has_none(tmp_path):
    room = run_json("headroom", "a", "cpu=1", "--from", dump(tmp_path, 50, HOST, stopPolicy="Hold"))["headroom"]
    assert (room["pods"], "stopPolicy" in room["notes"][0]) == (0, True)


def test_quota_that_is_set_aside_for_a_peer_is_named():
    room = run_json("headroom", "vision", "gpu=1", "--flavor", "h100", "--demo")["headroom"]
    assert (room["byQuota"], "aside for llm/pretrain-30b" in room["notes"][0]) == (0, True)


def test_a_job_that_is_skipped_on_its_first_flavor_is_counted_on_the_next():
    """The cohort holds 44 of a100's quota of 48, and those nodes have 20 GPUs free."""
    room = run_json("headroom", "vision", "gpu=1", "--demo")["headroom"]
    assert (room["flavors"], room["byQuota"], room["byNodes"]) == (["a100"], 4, 20)


def test_where_quota_binds_it_says_what_stops_one_more(tmp_path):
    (note,) = run_json("headroom", "a", "cpu=10", "--from", dump(tmp_path, 19, HOST))["headroom"]["notes"]
    assert note.startswith("A job of 2 such pods would wait. It needs 20 CPUs")


@pytest.mark.parametrize(
    ("queue", "shape", "message"), [("b", "cpu=1", "No queue is named"), ("a", "8", "resource=amount")]
)
def test_wrong_usage(tmp_path, queue, shape, message):
    assert message in run("headroom", queue, shape, "--from", dump(tmp_path, 1), status=2).stderr


def test_a_taint_that_costs_room_is_named_and_can_be_tolerated(tmp_path):
    taint = {"key": "team", "value": "ml", "effect": "NoSchedule"}
    path = dump(tmp_path, 100, HOST, node("t", cpu=20, labels={"pool": "ml"}, taints=[taint]))

    def count(*options):
        return run_json("headroom", "a", "cpu=10", *options, "--from", path)["headroom"]

    assert (count()["pods"], count()["notes"]) == (
        3,
        ["The pod does not tolerate the taint team=ml:NoSchedule, which keeps it off 1 node with room for 2 more."],
    )
    assert [count("--toleration", each)["pods"] for each in ("team", "team=ml:NoSchedule", "team=web")] == [5, 5, 3]
    assert count("--toleration", "team", "--selector", "pool=ml")["pods"] == 2
    assert "none match the selector" in count("--selector", "pool=web")["notes"][0]


def test_the_limit_that_is_explained_is_the_one_that_binds():
    """In the demo, a100 has quota for 4 more GPUs. Flavor l4 has quota for 13, and its nodes have 1 free."""
    room = run_json("headroom", "search", "gpu=1", "--demo")["headroom"]
    assert (room["pods"], room["flavors"]) == (4, ["a100"])
    assert room["notes"] == [
        "A job of 5 such pods would get its quota on flavor l4 instead, whose nodes have room for only 1."
    ]
    on_l4 = run_json("headroom", "search/training", "gpu=1", "--flavor", "l4", "--demo")["headroom"]
    assert [on_l4[key] for key in ("queue", "byQuota", "pods", "binds")] == ["ClusterQueue/search", 13, 1, "nodes"]


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--flavor", "defualt", "Did you mean"),
        ("--selector", "pool", "label=value"),
        ("--toleration", "a:b", "key=value"),
    ],
)
def test_a_wrong_option(tmp_path, option, value, message):
    assert message in run("headroom", "a", "cpu=1", option, value, "--from", dump(tmp_path, 1), status=2).stderr
