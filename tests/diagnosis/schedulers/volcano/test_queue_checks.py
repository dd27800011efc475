import pytest

from dashboard.diagnosis.report import analyse
from dashboard.diagnosis.schedulers.volcano.queues import volcano_queues
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.queries.shares import queue_groups, share_detail, shares
from tests.support.build import index_of, listing, node, paste
from tests.support.volcano import CAPACITY, TREE, cluster, conf, gang, pod_group, queue


def cpu_row(snapshot, name="a"):
    queues = volcano_queues(index_of(snapshot))
    return queues, next(row for row in queues.rows if (row.queue, row.resource) == (name, "cpu"))


def test_a_row_and_the_groups_behind_it():
    a = queue("a", deserved={"cpu": "4"}, capability={"cpu": "12"})
    leftover = pod_group("leftover", "a", minResources={"cpu": "3"})
    snapshot = cluster(conf(CAPACITY), a, gang("busy", "a", cpu=6, on="n1"), leftover)
    _, row = cpu_row(snapshot)
    assert (row.deserved, row.allocated, row.borrowed, row.reserved, row.limit) == (4000, 6000, 2000, 3000, 12_000)
    groups = queue_groups(analyse(snapshot), WHOLE_CLUSTER, "a")
    assert [(each.title, each.runs_nothing) for each in groups] == [("team/leftover", True), ("team/busy", False)]


def test_every_queue_has_a_row_for_what_nodes_offer_with_parents_first():
    snapshot = cluster(conf(TREE), node("n1", cpu=1, gpu=1), queue("z"), queue("a", parent="z"))
    queues = volcano_queues(index_of(snapshot))
    members = shares(analyse(snapshot), WHOLE_CLUSTER).queues.values()
    assert [(each.name, each.depth) for each in members] == [("default", 0), ("z", 0), ("a", 1)]
    assert queues.resources == ("cpu", "memory", "nvidia.com/gpu")
    assert all(row.unlimited for row in queues.rows)


def test_without_nodes_or_pods_no_number_is_invented():
    queues, row = cpu_row(paste(queue("a", capability={"cpu": "8"})))
    assert (row.deserved, row.allocated, row.limit, row.reserved, row.request) == (None,) * 5
    assert (row.capability, row.unlimited) == (8000, False)
    assert {kind.KIND for gap in queues.unchecked for kind in gap.kinds} == {"Node", "Pod", "PodGroup"}


def test_without_pods_allocated_comes_from_the_status_and_says_so():
    queues, row = cpu_row(paste(queue("a", allocated={"cpu": "3"})))
    assert row.allocated == 3000
    assert "taken from its status" in queues.notes[-1]


def test_a_cluster_without_volcano_has_nothing_to_say():
    queues = volcano_queues(index_of(listing()))
    assert (queues.rows, queues.notes, queues.unchecked) == ((), (), ())


@pytest.mark.parametrize(
    ("parts", "sentence"),
    [
        ([queue("a")], "gives an idle queue nothing"),
        ([queue("a"), gang("x", "a", cpu=3)], "It deserves 3 CPUs: all that its pods ask for"),
        ([queue("a", guarantee={"cpu": "5"}), gang("x", "a", cpu=3)], "It deserves 5 CPUs: its guarantee"),
        ([queue("a", capability={"cpu": "2"}), gang("x", "a", cpu=3)], "no more than its limit, 2 CPUs"),
        (
            [queue("a", weight=3), gang("x", "a", cpu=20), gang("y", cpu=2)],
            "weight 3 of 4 among 2 queues with jobs gives it 12 of the nodes' 16, "
            "and with what the others leave unused it deserves 14 CPUs",
        ),
        ([conf(CAPACITY), queue("a", deserved={"cpu": "20"})], "20 CPUs is cut to its limit, 16 CPUs"),
        ([conf(CAPACITY), queue("a")], "all that it uses is borrowed"),
    ],
)
def test_why_deserved(parts, sentence):
    assert sentence in share_detail(analyse(cluster(*parts)), WHOLE_CLUSTER, "a", "cpu").deserved


@pytest.mark.parametrize(
    ("parts", "sentence"),
    [
        (
            [queue("a", capability={"cpu": "12"}), queue("prod", guarantee={"cpu": "6"})],
            "Its capability is 12 CPUs; the nodes hold 16 CPUs, less 6 guaranteed to prod; so its limit is 10 CPUs.",
        ),
        (
            [conf(TREE), queue("ml", capability={"cpu": "9"}), queue("a", parent="ml")],
            "It inherits a capability of 9 CPUs; its parent ml may have 9 CPUs; so its limit is 9 CPUs.",
        ),
        ([conf(TREE), queue("a")], "It has no cpu capability, so only the nodes limit it."),
    ],
)
def test_why_limit(parts, sentence):
    assert share_detail(analyse(cluster(*parts)), WHOLE_CLUSTER, "a", "cpu").limit == sentence


@pytest.mark.parametrize(("version", "deserved"), [("v1.14.1", 16_000), ("v1.14.2", 4000)])
def test_the_root_deserves_the_nodes_or_later_its_childrens_sum_and_never_borrows(version, deserved):
    queues = queue("root"), queue("a", deserved={"cpu": "4"})
    _, row = cpu_row(cluster(conf(TREE), *queues, gang("busy", "a", cpu=6, on="n1"), version=version), "root")
    assert (row.deserved, row.allocated, row.borrowed) == (deserved, 6000, 0)
