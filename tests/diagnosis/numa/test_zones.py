from dashboard.diagnosis.report import analyse
from tests.support.build import listing, node, paste, pod
from tests.support.numa import pinned_pod, two_zones


def test_the_fullest_zone_comes_first_and_nodes_without_zones_last():
    plain = node("a-plain", cpu=4), pod("p", on="a-plain", cpu=4)
    snapshot = listing(*plain, *two_zones("even", 6, 6), *two_zones("idle"), *two_zones("lopsided", 16, 2))
    assert [each.name for each in analyse(snapshot).numa.nodes] == ["lopsided", "even", "idle", "a-plain"]


def test_unpinned_pods_fill_the_node_and_no_zone():
    pods = pinned_pod("pinned", on="a", cpu=4), pod("burstable", on="a", cpu=25)
    (found,) = analyse(listing(*two_zones("a", 12, 16), *pods)).numa.nodes
    assert (found.shared["cpu"], found.fullest(), found.load()) == (25_000, 4 / 16, 29 / 32)
    assert found.largest_pod(found.zones[1])["cpu"] == 3000


def test_without_pods_nothing_is_known_to_be_shared_or_free():
    fleet = analyse(paste(*two_zones("a", 12, 16, counted=[]))).numa
    (found,) = fleet.nodes
    assert (found.shared, found.free("cpu"), found.freshness) == (None, None, "unknown")
    assert [kind.KIND for check in fleet.unchecked for kind in check.kinds] == ["Pod"]
