"""How long an answer of the cluster is believed. The test of tenants in tests/cluster has the real reviews."""

import threading

import pytest

from dashboard.access.errors import RightsUnknown
from dashboard.access.rights import Rights
from dashboard.sources.cluster.reviews import Subject
from dashboard.sources.errors import SourceError
from tests.support.cluster_server import PATIENCE, eventually

ANA = Subject("ana", frozenset())


class Cluster:
    """Has a clock that only the test moves, and answers only while `answering` is set."""

    def __init__(self):
        self.now, self.allowed, self.reviews, self.answering = 0, {"a"}, 0, threading.Event()
        self.answering.set()
        self.rights = Rights(self.review, lambda: ["a", "b"], 55, lambda: self.now)

    def review(self, subject, namespaces):
        allowed, self.reviews = self.allowed, self.reviews + 1
        self.answering.wait(PATIENCE)
        if allowed is None:
            raise SourceError("It is down.")
        return frozenset(namespaces) & allowed

    def at(self, now, patience=PATIENCE):
        self.now = now
        try:
            return self.rights.namespaces_of(ANA, patience)
        except RightsUnknown:
            return None


@pytest.fixture
def cluster():
    cluster = Cluster()
    yield cluster
    cluster.answering.set()


def test_an_answer_is_reused_and_then_renewed_with_nobody_waiting(cluster):
    assert (cluster.at(0), cluster.at(30), cluster.reviews) == ({"a"}, {"a"}, 1)
    cluster.allowed = {"b"}
    cluster.answering.clear()
    assert [cluster.at(now) for now in (40, 41, 42)] == [{"a"}] * 3
    cluster.answering.set()
    eventually(lambda: cluster.at(43) == {"b"})
    assert cluster.reviews == 2


def test_while_the_cluster_hangs_an_old_answer_runs_out(cluster):
    cluster.at(0)
    cluster.answering.clear()
    assert [cluster.at(now, 0) for now in (54, 55)] == [{"a"}, None]


def test_an_answer_ages_from_when_it_was_asked_for(cluster):
    cluster.answering.clear()
    cluster.at(0, 0)
    eventually(lambda: cluster.reviews)
    cluster.allowed, cluster.now = set(), 30
    cluster.answering.set()
    assert (cluster.at(30), cluster.at(56)) == ({"a"}, set())


def test_a_failed_review_replaces_the_answer_and_is_tried_again_soon(cluster):
    cluster.at(0)
    cluster.allowed = None
    eventually(lambda: cluster.at(40) is None)
    cluster.allowed = {"a"}
    assert (cluster.at(44), cluster.reviews) == (None, 2)
    eventually(lambda: cluster.at(45) == {"a"})
