"""Which changes start a pass, and what a Snapshot shares with the last."""

from datetime import UTC, datetime, timedelta

import pytest

from dashboard.model.codec import from_builtins
from dashboard.model.core import Lease, Node
from dashboard.model.pod import Pod
from dashboard.sources.cluster.api import Api
from dashboard.sources.cluster.kubeconfig import Context
from dashboard.sources.cluster.listing import Listing
from dashboard.sources.cluster.store import Store
from dashboard.sources.cluster.timing import Timing
from tests.support import build


def node(name, version, **options):
    made = build.node(name, cpu=4, **options)
    made["metadata"]["resourceVersion"] = str(version)
    made["status"]["conditions"][0]["lastHeartbeatTime"] = build.ago(version)
    return from_builtins(Node, made)


def ago(seconds):
    return datetime.now(UTC) - timedelta(seconds=seconds)


def lease(renewed):
    spec = {"renewTime": renewed.isoformat(), "leaseDurationSeconds": 600}
    return from_builtins(Lease, build.obj("coordination.k8s.io/v1", "Lease", "leader", "default", spec=spec))


class Watch:
    """Plays the API server's cache to a Store, and counts the passes that it asks for."""

    def __init__(self):
        self.store = Store(Api(Context("test", "default", ()), Timing()), None)
        self.store.serve(dict.fromkeys((Node, Pod, Lease), ("v1",)))
        self.caches = {cache.target.kind: cache for cache in self.store.caches}
        self.passes = []
        self.store.on_change = lambda: self.passes.append(None)

    def list(self, *objects, at=None):
        entries = {(obj.namespace, obj.name): obj for obj in objects}
        return self._asks(self.store.listed, type(objects[0]), Listing("v1", "1", entries, at or ago(0)))

    def send(self, obj, deleted=False):
        return self._asks(self.store.changed, type(obj), obj, deleted=deleted)

    def end_cleanly(self, kind):
        return self._asks(self.store.caught_up, kind)

    def _asks(self, action, kind, *args, **options):
        self.passes.clear()
        action(self.caches[kind], *args, **options)
        return bool(self.passes)


@pytest.fixture
def watch():
    return Watch()


def test_a_heartbeat_starts_no_pass_and_a_real_change_does(watch):
    assert watch.list(node("a", 1))
    assert not watch.send(node("a", 2))
    assert not watch.list(node("a", 3))
    assert watch.store.snapshot().get(Node, "a").metadata.resource_version == "3"
    assert watch.send(node("a", 4, cordoned=True))
    assert watch.list(node("a", 5))
    assert watch.send(node("b", 6))
    assert watch.send(node("b", 6), deleted=True)


def test_a_snapshot_is_ordered_never_changes_and_shares_unchanged_kinds(watch):
    watch.list(node("b", 1))
    watch.list(from_builtins(Pod, build.pod("worker")))
    before = watch.store.snapshot()

    watch.send(node("a", 2))
    after = watch.store.snapshot()

    assert after.objects[Pod] is before.objects[Pod]
    assert [[found.name for found in snapshot.all(Node)] for snapshot in (before, after)] == [["b"], ["a", "b"]]


def test_a_lease_renewal_starts_no_pass_unless_it_revives(watch):
    watch.list(lease(ago(700)))

    assert watch.send(lease(ago(2)))
    assert not watch.send(lease(ago(1)))
    assert not watch.end_cleanly(Lease)


def test_a_lease_lapses_only_once_its_watch_is_known_to_be_alive(watch):
    held = lease(ago(700))
    watch.list(held, at=ago(690))

    assert not held.lapsed(watch.store.snapshot().current_at(Lease))
    assert watch.end_cleanly(Lease)
    assert held.lapsed(watch.store.snapshot().current_at(Lease))
