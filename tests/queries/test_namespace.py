import pytest

from dashboard.diagnosis.report import analyse
from dashboard.queries.errors import NotFound
from dashboard.queries.gate import ask
from dashboard.queries.namespace import namespace_view
from dashboard.queries.scope import WHOLE_CLUSTER, Scope
from tests.support.build import listing, obj, pod
from tests.support.kueue import cluster_queue, flavor, holder, local_queue, workload
from tests.support.volcano import cluster, gang, queue


def left(snapshot):
    rows = namespace_view(analyse(snapshot), WHOLE_CLUSTER, "team").allowances
    return {(row.ref, row.resource): (row.used.value, row.available and row.available.value) for row in rows}


def test_a_team_can_get_what_its_queue_has_left_with_what_it_may_borrow():
    queues = cluster_queue("a", 10, "all", borrow=2), cluster_queue("b", 8, "all")
    snapshot = listing(flavor(), *queues, local_queue("a"), holder("runs", "a", 3), workload("waits", "a", 20))
    assert left(snapshot) == {("LocalQueue/team/a", "cpu"): (3, 9)}
    answer = namespace_view(analyse(snapshot), WHOLE_CLUSTER, "team")
    assert (answer.running["cpu"].value, answer.wanted["cpu"].value) == (3, 20)


@pytest.mark.parametrize(
    ("shared", "local"),
    [
        ({"stopPolicy": "Hold"}, {}),
        ({}, {"stopPolicy": "Hold"}),
        ({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "x"}}}, {}),
    ],
)
def test_a_queue_that_takes_none_of_its_jobs_gives_it_nothing(shared, local):
    snapshot = listing(flavor(), cluster_queue("a", 10, **shared), local_queue("a", **local))
    (row,) = namespace_view(analyse(snapshot), WHOLE_CLUSTER, "team").allowances
    assert (row.available.value, bool(row.note)) == (0, True)


def test_volcano_queues_and_the_namespaces_own_quotas_limit_it_too():
    hard = obj("v1", "ResourceQuota", "rq", "team", spec={"hard": {"cpu": "5"}}, status={"used": {"cpu": "2"}})
    elastic = obj("scheduling.x-k8s.io/v1alpha1", "ElasticQuota", "eq", "team", spec={"max": {"cpu": "9"}})
    found = left(cluster(queue("q", capability={"cpu": "6"}), gang("g", "q", on="n1", cpu=2), hard, elastic))
    assert [found[ref, "cpu"] for ref in ("Queue/q", "ResourceQuota/team/rq", "ElasticQuota/team/eq")] == [
        (2, 4),
        (2, 3),
        (2, 7),
    ]


def test_a_namespace_outside_the_scope_is_not_found():
    with pytest.raises(NotFound):
        ask(namespace_view, analyse(listing(pod("p"))), Scope(frozenset({"other"})), "team")
