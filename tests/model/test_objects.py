from dashboard.model.objects import Objects, changed_keys
from dashboard.model.pod import Pod
from tests.support.build import listing, pod


def node_of(each):
    return each.spec.node_name


def names_on(pods):
    return {node: [each.name for each in pods.having(node_of, node)] for node in ("n1", "n2", "n3", "n4")}


def test_a_later_reading_amends_the_earlier_groups_and_leaves_those_as_they_were():
    before = listing(pod("b", on="n1"), pod("d", on="n1"), pod("gone", on="n2"), pod("c"), pod("e", on="n3"))
    earlier, news = before.of_kind(Pod), listing(pod("a", on="n1"), pod("c", on="n1"), pod("f", on="n4")).of_kind(Pod)
    later = Objects(sorted((key, each) for key, each in (earlier | news).items() if each.name != "gone"))
    first = names_on(earlier)

    changed = changed_keys(earlier, later)
    later.take_groups(earlier, changed)

    assert {name for _, name in changed} == {"a", "c", "f", "gone"}
    assert names_on(later) == {"n1": ["a", "b", "c", "d"], "n2": [], "n3": ["e"], "n4": ["f"]}
    assert later.having(node_of, "n3") is earlier.having(node_of, "n3")
    assert names_on(earlier) == first == {"n1": ["b", "d"], "n2": ["gone"], "n3": ["e"], "n4": []}
