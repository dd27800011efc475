from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.sources.pseudonyms import pseudonyms
from dashboard.sources.vocabulary import NAMES

PARTS = st.sampled_from([*sorted(NAMES), "a", "b", "z", "0", "9", "A", "kube", "-", ".", "-scheduler"])
NAME = (
    st.lists(PARTS, min_size=1, max_size=3).map("".join).filter(lambda name: name[0].isalnum() and name[-1].isalnum())
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.sets(NAME, max_size=30))
def test_pseudonyms_sort_as_the_names_do_among_those_that_are_kept(names):
    given = pseudonyms(names - NAMES, NAMES)

    renamed = [given.get(name, name) for name in sorted(names | NAMES)]
    assert renamed == sorted(set(renamed))


def test_refs_keep_their_order_where_one_namespace_extends_another():
    given = pseudonyms(["team", "team-a"], ["default"])

    assert f"{given['team-a']}/x" < f"{given['team']}/x"


def test_a_pseudonym_depends_on_order_alone():
    assert list(pseudonyms(["acme", "corp"], []).values()) == list(pseudonyms(["top", "zecret"], []).values())
