from dataclasses import replace
from datetime import timedelta

import pytest

from dashboard.model.core import Lease
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Coverage, Malformed, State
from tests.support.build import NOW, listing, pod


def test_objects_are_in_key_order_whatever_the_inputs():
    snapshot = listing(pod("b", "y"), pod("c", "x"), pod("a", "y"))

    assert [found.name for found in snapshot.all(Pod)] == ["c", "a", "b"]


@pytest.mark.parametrize("state", State)
def test_only_a_kind_read_in_full_proves_an_absence(state):
    snapshot = replace(listing(), kinds={Pod: Coverage(state)})

    assert snapshot.lacks(Pod, "p", "team") is (state in (State.READ, State.NOT_INSTALLED))


def test_a_partial_kind_proves_an_absence_in_the_namespaces_that_were_read():
    snapshot = replace(listing(), kinds={Pod: Coverage(State.PARTIAL, frozenset({"team"}))})

    assert (snapshot.lacks(Pod, "p", "team"), snapshot.lacks(Pod, "p", "other")) == (True, False)
    assert (snapshot.known(Pod), snapshot.complete(Pod), snapshot.complete(Pod, "team")) == (True, False, True)


def test_a_malformed_object_exists_and_leaves_its_namespace_incomplete():
    snapshot = replace(listing(), malformed=(Malformed(Pod, "team", "p", "bad"),))

    assert (snapshot.lacks(Pod, "p", "team"), snapshot.lacks(Pod, "q", "team")) == (False, True)
    assert [snapshot.complete(Pod, namespace) for namespace in (None, "team", "other")] == [False, False, True]


def test_a_stale_kind_is_judged_at_the_time_it_was_last_current():
    earlier = NOW - timedelta(minutes=5)
    snapshot = replace(listing(), kinds={Lease: Coverage(State.READ, stale_since=earlier)})

    assert (snapshot.current_at(Lease), snapshot.current_at(Pod)) == (earlier, NOW)
