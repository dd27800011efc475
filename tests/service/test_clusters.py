import subprocess

import pytest
from prometheus_client.parser import text_string_to_metric_families

from dashboard.service import Clusters, NoSuchCluster, Service
from dashboard.service.metrics import render_clusters, render_metrics
from tests.support.build import listing
from tests.support.clusters import DOWN, clusters_of, live_state
from tests.support.programs import program
from tests.support.recordings import recorded_snapshot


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


def series(text):
    families = text_string_to_metric_families(text.decode())
    return [(sample.name, sample.labels, sample.value) for family in families for sample in family.samples]


def test_with_several_each_series_names_its_cluster_and_with_one_none_does():
    east = live_state("east", recorded_snapshot("mixed/showcase"))
    assert render_clusters(clusters_of(east=east)) == render_metrics(east)
    text = render_clusters(clusters_of(east=east, west=DOWN))
    expected = [(name, {"cluster": "east", **labels}, value) for name, labels, value in series(render_metrics(east))]
    expected.insert(1, ("queuelens_data_stale", {"cluster": "west"}, 1))
    assert series(text) == expected
    check = [program("promtool", "Debian's prometheus"), "check", "metrics"]
    assert subprocess.run(check, input=text, capture_output=True).returncode == 0


def test_one_report_makes_the_server_ready():
    assert not clusters_of(east=DOWN, west=DOWN).ready
    assert clusters_of(east=DOWN, west=live_state("west", listing())).ready
