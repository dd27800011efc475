from dashboard.diagnosis.report import analyse
from dashboard.queries.nodes import fleet
from dashboard.queries.scope import WHOLE_CLUSTER
from tests.support.build import listing, node, paste, pod
from tests.support.numa import pinned_pod, two_zones


def fleet_of(snapshot):
    return fleet(analyse(snapshot), WHOLE_CLUSTER)


def test_the_fullest_zone_comes_first_and_nodes_without_zones_last():
    plain = node("a-plain", cpu=4), pod("p", on="a-plain", cpu=4)
    snapshot = listing(*plain, *two_zones("even", 6, 6), *two_zones("idle"), *two_zones("lopsided", 16, 2))
    assert [each.node for each in fleet_of(snapshot).nodes] == ["lopsided", "even", "idle", "a-plain"]


def test_unpinned_pods_fill_the_node_and_no_zone():
    pods = pinned_pod("pinned", on="a", cpu=4), pod("burstable", on="a", cpu=25)
    (found,) = fleet_of(listing(*two_zones("a", 12, 16), *pods)).nodes
    assert (found.shared["cpu"].value, found.zone_load(), found.load()) == (25, 4 / 16, 29 / 32)
    assert found.zones[1].largest_fit["cpu"].value == 3


def test_without_pods_nothing_is_known_to_be_shared_or_free():
    everything = fleet_of(paste(*two_zones("a", 12, 16, counted=[])))
    (found,) = everything.nodes
    assert (found.shared, found.requested[0].free, found.freshness) == (None, None, "unknown")
    assert ["Pod" in reason for reason in everything.unchecked] == [True]
