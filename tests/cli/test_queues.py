import pytest

from tests.support import volcano
from tests.support.build import namespace, node
from tests.support.cli import run, run_json, saved
from tests.support.kueue import cluster_queue, flavor, group, holder, local_queue, workload


@pytest.fixture
def dump(tmp_path):
    """Queue a has 4 CPUs of default and 6 of spot, and two jobs hold 3 and 2. Queue b is stopped."""
    spot = flavor("spot", nodeLabels={"pool": "spot"}, nodeTaints=[{"key": "spot", "effect": "NoSchedule"}])
    objects = (
        *map(namespace, ("kube-system", "team")),
        flavor(),
        spot,
        node("n1", cpu=8),
        node("n2", cpu=4, labels={"pool": "spot"}),
        cluster_queue("a", parent="org", groups=[group(default=4, spot=6)], queueingStrategy="StrictFIFO"),
        cluster_queue("b", 2, stopPolicy="Hold"),
        *map(local_queue, ("a", "b", "gone")),
        holder("x", "a", 3),
        holder("y", "a", 2, on="spot"),
        workload("first", "a", 9),
        workload("urgent", "a", 9, priority=5),
    )
    return "--from", saved(tmp_path, *objects)


def test_every_queue_with_its_state_and_counts(dump):
    keys = ("ref", "parent", "state", "pending", "running", "used")
    assert [[queue[key] for key in keys] for queue in run_json("queues", *dump)["queues"]] == [
        ["ClusterQueue/a", "Cohort/org", "active", 2, 2, {"cpu": "5"}],
        ["ClusterQueue/b", None, "stopped", 0, 0, {"cpu": "0"}],
        ["LocalQueue/team/a", "ClusterQueue/a", "active", 2, 2, {"cpu": "5"}],
        ["LocalQueue/team/b", "ClusterQueue/b", "inactive", 0, 0, {}],
        ["LocalQueue/team/gone", "ClusterQueue/gone", "inactive", 0, 0, {}],
    ]


def test_a_flavor_has_its_nodes_queues_and_quota_beside_hardware(dump):
    (spot,) = run_json("queues", "spot", *dump)["flavors"]
    assert (spot["nodes"], spot["queues"], spot["taints"]) == (["n2"], ["ClusterQueue/a"], ["spot:NoSchedule"])
    assert [spot[key]["cpu"] for key in ("used", "quota", "hardware")] == ["2", "6", "4"]
    assert ["cpu", "2", "6", "4"] in [line.split() for line in run("queues", "spot", *dump).stdout.splitlines()]


def test_a_named_queue_has_its_line_in_order_and_its_policies_in_words(dump):
    (detail,) = run_json("queues", "clusterqueue.kueue.x-k8s.io/A", *dump)["details"]
    assert [(job["position"], job["name"]) for job in detail["waiting"]] == [(1, "urgent"), (2, "first")]
    assert sorted(job["name"] for job in detail["running"]) == ["x", "y"]
    text = run("queues", "team/a", *dump).stdout
    for said in (
        "5 CPUs",
        "Nothing passes the first job in line",
        "tries flavor default, then spot",
        "never takes lent",
    ):
        assert said in text
    assert "inactive, because its ClusterQueue gone does not exist" in run("queues", "gone", *dump).stdout


def test_what_was_not_read_is_not_counted_as_nothing(tmp_path):
    answer = run_json("queues", "--from", saved(tmp_path, cluster_queue("a", 4), local_queue("elsewhere")))
    assert [(queue["pending"], queue["running"]) for queue in answer["queues"]] == [(None, None)] * 2
    assert [(each["exists"], each["nodes"], each["hardware"]) for each in answer["flavors"]] == [(None, None, None)]


def test_a_volcano_parent_counts_its_childrens_jobs(tmp_path):
    queues = volcano.queue("ml", capability={"cpu": "9"}), volcano.queue("a", parent="ml")
    busy = volcano.gang("busy", "a", cpu=6, on="n1")
    path = saved(tmp_path, namespace("kube-system"), node("n1", cpu=16), volcano.conf(volcano.TREE), *queues, *busy)
    (ml,) = run_json("queues", "Queue/ml", "--from", path)["queues"]
    assert (ml["state"], ml["running"], ml["used"]["cpu"]) == ("open", 1, "6")
    assert "It may never hold more than 9 CPUs." in run("queues", "ml", "--from", path).stdout


def test_a_namespace_shows_its_own_queues_and_their_flavors():
    answer = run_json("queues", "-n", "llm", "--demo")
    assert [each["ref"] for each in (*answer["queues"], *answer["flavors"])] == [
        "ClusterQueue/llm",
        "LocalQueue/llm/training",
        "ResourceFlavor/h100",
    ]


def test_a_mistyped_name_gets_a_suggestion():
    assert "Did you mean 'Queue/genomics'?" in run("queues", "genomcs", "--demo", status=2).stderr
