import pytest

from dashboard.service import Clusters, NoSuchCluster, Service
from tests.support.build import listing


def clusters(*names):
    return Clusters({name: Service(listing()) for name in names})


@pytest.mark.parametrize(
    ("names", "asked", "chosen"),
    [(["a", "b"], "b", "b"), (["a"], "a", "a"), (["a"], None, "a"), (["a"], "", "a"), ([""], None, "")],
)
def test_only_a_lone_cluster_need_not_be_named(names, asked, chosen):
    assert clusters(*names).choose(asked) == chosen


@pytest.mark.parametrize(
    ("names", "asked", "said"),
    [
        (["a", "b"], None, "one has to be named: a and b."),
        (["a", "b"], "A", "no cluster named A. It shows a and b."),
        (["a"], "b", "no cluster named b. It shows a."),
        ([""], "b", "one cluster, which has no name."),
    ],
)
def test_another_cluster_never_stands_in(names, asked, said):
    with pytest.raises(NoSuchCluster, match=said):
        clusters(*names).choose(asked)
