"""In each fault the service stays up, says what is wrong, and ends equal to a fresh read."""

import itertools
import random
import socket
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from dashboard.model.core import Lease, Node
from dashboard.model.owners import JobSet, RayCluster, RayJob
from dashboard.model.pod import Pod
from dashboard.model.snapshot import State
from dashboard.sources.cluster import listing, read_cluster
from dashboard.sources.cluster.rbac import least_rules
from dashboard.sources.cluster.timing import Timing
from tests.support import build
from tests.support.cluster import CRDS, definition, rules_without
from tests.support.cluster_proxy import CUT, DROP, SILENCE, Answer
from tests.support.cluster_server import eventually
from tests.support.cluster_watch import QUICK, QUICK_PACE, contents

NODES = "/api/v1/nodes"


def node(name, **options):
    """The API server gives it its uid."""
    made = build.node(name, cpu=4, **options)
    del made["metadata"]["uid"]
    return made


def names(snapshot, kind=Node):
    return [found.name for found in snapshot.all(kind)]


def on_node_watches(fault):
    return lambda request: fault if request.watch and request.path == NODES else None


@pytest.fixture
def watched(cluster, proxied, watch):
    cluster.create(node("first"))
    watched = watch(proxied)
    watched.until_healthy()
    return watched


def test_the_api_server_restarts_and_is_down_at_start_up(cluster, reader, watch):
    cluster.create(node("first"))
    running = watch(reader.kubeconfig)
    running.until_healthy()

    cluster.server.stop_api_server()
    try:
        starting = watch(reader.kubeconfig)
        assert starting.until_problem("Cannot reach the API server at 127.0.0.1").report is None
        state = running.until(lambda state: state.stale and "connection refused" in " ".join(state.problems))
        assert names(state.report.snapshot) == ["first"]
        running.until(lambda later: later.age > state.age + timedelta(seconds=0.5))
    finally:
        cluster.server.start_api_server()
    cluster.create(node("second"))

    for watched in (running, starting):
        watched.until_equal_to_a_fresh_read(reader)
        assert names(watched.service.state().report.snapshot) == ["first", "second"]


def test_in_a_long_outage_retries_slow_down_and_the_clock_stands_still(proxy, reader, watched):
    proxy.inject(lambda request: DROP)
    began = len(proxy.requests)

    def tries():
        return [request.at for request in proxy.requests[began:] if request.path == NODES]

    eventually(lambda: len(tries()) >= 7)
    pauses = [later - earlier for earlier, later in itertools.pairwise(tries())]
    assert min(pauses[4:]) >= QUICK.reconnect / 2
    assert datetime.now(UTC) - watched.feed.snapshot().now > timedelta(seconds=1)

    proxy.heal()
    watched.until_equal_to_a_fresh_read(reader)


def test_however_long_an_outage_lasts_the_next_try_is_seconds_away(proxy, proxied, reader, watch):
    """The pauses start at the length that a long outage brings them to, and every other time is the default."""
    watched = watch(proxied, Timing(first_retry=30, grace=0.3))
    watched.until_healthy()

    proxy.inject(lambda request: DROP)
    watched.until(lambda state: state.stale)
    proxy.heal()

    eventually(lambda: not watched.feed.health().problems, "the feed to be current", patience=15)


@pytest.mark.parametrize("code", [401, 403, 404])
def test_what_a_starting_server_refuses_is_not_blamed_on_the_account(proxy, proxied, reader, watch, code):
    watched = watch(proxied, replace(QUICK, start_up=600))
    watched.until_healthy()
    proxy.inject(lambda request: DROP)
    began = len(proxy.requests)
    eventually(lambda: len([request for request in proxy.requests[began:] if request.path == NODES]) >= 3)

    proxy.inject(lambda request: Answer(code) if request.path == NODES else None)

    watched.until_problem("It may still be starting. This affects nodes.")
    assert watched.feed.snapshot().coverage(Node).state is State.READ
    proxy.heal()
    watched.until_equal_to_a_fresh_read(reader)


def test_a_right_that_was_withdrawn_during_an_outage_is_named_in_the_end(cluster, proxy, reader, watched):
    proxy.inject(lambda request: DROP)
    cluster.grant(reader, rules_without(Node))
    watched.until(lambda state: state.stale)
    proxy.heal()

    watched.until_snapshot(lambda snapshot: snapshot.coverage(Node).state is State.FORBIDDEN)


def test_a_command_reads_an_answer_again_that_was_dropped_or_cut(cluster, proxy, proxied):
    cluster.create(node("first"))
    faults = [CUT, DROP]
    proxy.inject(lambda request: faults.pop() if faults and request.path == NODES else None)

    assert (names(read_cluster(proxied, None)), faults) == (["first"], [])


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        pytest.param(CUT, "cut short", id="cut mid-line"),
        pytest.param(SILENCE, "did not answer in time", id="silent"),
        pytest.param(DROP, "the connection broke", id="dropped"),
        pytest.param(Answer(410, "too old resource version", in_watch=True), "catching up", id="expired"),
        pytest.param(Answer(500, "etcd is unwell", in_watch=True), "etcd is unwell", id="an error in the stream"),
    ],
)
def test_a_broken_watch_is_named_and_loses_nothing(cluster, proxy, reader, watched, fault, said):
    proxy.inject(on_node_watches(fault))
    cluster.create(node("second"))

    watched.until(lambda state: state.stale and any(said in p and "nodes" in p for p in state.problems))
    watched.until_snapshot(lambda snapshot: snapshot.coverage(Node).stale_since)

    proxy.heal()
    watched.until_equal_to_a_fresh_read(reader)


def test_after_a_watch_expires_deletions_and_reused_names_are_found(cluster, proxy, reader, watched):
    old = cluster.create(node("reused"))
    watched.until_snapshot(lambda snapshot: "reused" in names(snapshot))
    proxy.inject(lambda request: DROP)
    cluster.delete(node("first"))
    cluster.delete(old)
    new = cluster.create(node("reused"))

    # No watch of Nodes gets through, so only a new list can tell.
    proxy.inject(on_node_watches(Answer(410, "too old resource version", in_watch=True)))

    snapshot = watched.until_snapshot(lambda snapshot: names(snapshot) == ["reused"])
    assert snapshot.get(Node, "reused").uid == new["metadata"]["uid"] != old["metadata"]["uid"]
    proxy.heal()
    watched.until_equal_to_a_fresh_read(reader)


def test_an_expired_continue_token_gives_one_consistent_list(cluster, proxy, proxied, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)
    for name in "abcde":
        cluster.create(node(name))

    def expire(request):
        if request.path == NODES and "continue" in request.query:
            cluster.delete(node("a"))
            return Answer(410, "The provided continue parameter is too old")
        return None

    proxy.inject(expire)

    assert names(read_cluster(proxied, None)) == list("bcde")


def test_a_throttled_list_waits_as_long_as_it_is_told(cluster, proxy, proxied):
    cluster.create(node("first"))
    answers = [Answer(429, headers={"Retry-After": "1"})]
    proxy.inject(lambda request: answers.pop() if answers and request.path == NODES else None)

    assert names(read_cluster(proxied, None, timing=QUICK)) == ["first"]
    first, second = (request.at for request in proxy.requests if request.path == NODES)
    assert second - first >= 1


def test_a_throttled_watch_waits_as_long_as_it_is_told(proxy, reader, watched):
    throttled = []

    def throttle(request):
        if request.watch and request.path == NODES:
            throttled.append(request.at)
            return Answer(429, "Too many requests", {"Retry-After": "1"})
        return None

    proxy.inject(throttle)

    watched.until_problem("429: Too many requests")
    eventually(lambda: len(throttled) >= 3)
    assert throttled[2] - throttled[1] >= 1
    proxy.heal()
    watched.until_equal_to_a_fresh_read(reader)


def test_one_kind_that_fails_leaves_a_command_the_rest(cluster, proxy, proxied):
    cluster.restore([build.pod("waiting")])
    proxy.inject(lambda request: Answer(500, "etcd is unwell") if request.path == NODES else None)

    snapshot = read_cluster(proxied, None)

    assert (snapshot.coverage(Node).state, names(snapshot, Pod)) == (State.UNAVAILABLE, ["waiting"])
    assert "etcd is unwell" in snapshot.coverage(Node).note


def test_a_slow_kind_is_shown_as_loading_while_the_rest_works(proxy, proxied, reader, watch):
    proxy.inject(lambda request: SILENCE if request.path == NODES else None)
    watched = watch(proxied, replace(QUICK, first_load=0.2))

    watched.until_snapshot(lambda snapshot: snapshot.complete(Pod) and snapshot.coverage(Node).state is State.LOADING)
    assert "nodes" in watched.until(lambda state: state.progress.startswith("Reading nodes")).progress

    proxy.inject(lambda request: None)
    watched.until_equal_to_a_fresh_read(reader)


def test_a_permission_is_withdrawn_then_returned(cluster, reader, watched):
    cluster.grant(reader, rules_without(Node))

    snapshot = watched.until_snapshot(lambda snapshot: snapshot.coverage(Node).state is State.FORBIDDEN)
    assert (names(snapshot), snapshot.coverage(Node).note) == ([], "This account may not list nodes.")
    watched.until_equal_to_a_fresh_read(reader)

    cluster.grant(reader, least_rules())
    watched.until_snapshot(lambda snapshot: names(snapshot) == ["first"])
    watched.until_equal_to_a_fresh_read(reader)


def test_a_kind_that_may_not_be_watched_is_listed_again_and_marked(cluster, reader, watched):
    cluster.grant(reader, [*rules_without(Node), {"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}])

    assert watched.until_problem("may not watch").stale
    cluster.create(node("second"))
    watched.until_snapshot(lambda snapshot: names(snapshot) == ["first", "second"])


def test_a_crd_is_installed_changes_version_and_is_removed(cluster, reader, watched):
    cluster.uninstall(RayCluster)
    watched.until_snapshot(lambda snapshot: snapshot.coverage(RayCluster).state is State.NOT_INSTALLED)

    def versions(snapshot):
        return [found.version for found in snapshot.all(RayCluster)]

    cluster.install(RayCluster, "v1alpha1")
    try:
        cluster.create(build.obj("ray.io/v1alpha1", "RayCluster", "ray", "default"))
        watched.until_snapshot(lambda snapshot: versions(snapshot) == ["v1alpha1"])

        upgraded = definition(RayCluster, ("v1", "v1alpha1"))
        upgraded["spec"]["versions"][1]["served"] = False
        cluster.call("PATCH", f"{CRDS}/rayclusters.ray.io", upgraded)
        watched.until_snapshot(lambda snapshot: versions(snapshot) == ["v1"])
        watched.until_equal_to_a_fresh_read(reader)
    finally:
        cluster.uninstall(RayCluster)

    watched.until_snapshot(lambda snapshot: snapshot.coverage(RayCluster).state is State.NOT_INSTALLED)
    watched.until_equal_to_a_fresh_read(reader)


def test_a_kind_that_discovery_forgets_is_not_taken_for_empty(cluster, proxy, proxied, watch):
    cluster.restore([build.batch_job("train")])
    watched = watch(proxied)
    watched.until_healthy()
    began = len(proxy.requests)

    proxy.fault = lambda request: Answer(200) if request.path == "/apis" else None

    eventually(lambda: sum(request.path == "/apis" for request in proxy.requests[began:]) >= 3)
    assert watched.feed.snapshot().source.objects["Job"] == 1


def test_a_server_without_aggregated_discovery_gives_the_same_snapshot(cluster, proxy, proxied):
    cluster.load("mixed/showcase")
    expected = contents(read_cluster(proxied, None))

    proxy.inject(lambda request: request.headers.update(Accept="application/json"))

    assert contents(read_cluster(proxied, None)) == expected


def test_an_aggregated_api_that_is_down_costs_only_its_own_kind(cluster, reader, watched):
    services = "/apis/apiregistration.k8s.io/v1/apiservices"
    spec = {"group": JobSet.GROUP, "version": "v9", "groupPriorityMinimum": 100, "versionPriority": 100}
    spec |= {"service": {"namespace": "default", "name": "absent"}, "insecureSkipTLSVerify": True}
    cluster.uninstall(JobSet)
    cluster.call("POST", services, {"metadata": {"name": f"v9.{JobSet.GROUP}"}, "spec": spec})
    try:
        watched.until_problem("This affects jobsets.jobset.x-k8s.io")
        cluster.create(node("second"))
        snapshot = watched.until_snapshot(lambda snapshot: names(snapshot) == ["first", "second"])
        assert snapshot.coverage(JobSet).state is State.UNAVAILABLE
    finally:
        cluster.call("DELETE", f"{services}/v9.{JobSet.GROUP}")

    watched.until_equal_to_a_fresh_read(reader)


def test_while_a_conversion_webhook_is_down_the_stored_version_is_read(cluster, reader, watched):
    def ray_job(name):
        return build.obj("ray.io/v1alpha1", "RayJob", name, "default")

    def held(snapshot):
        return [(found.name, found.version) for found in snapshot.all(RayJob)]

    cluster.install(RayJob, "v1alpha1", "v1")
    try:
        cluster.create(ray_job("a"))
        watched.until_snapshot(lambda snapshot: held(snapshot) == [("a", "v1")])
        with socket.socket() as not_listening:
            not_listening.bind(("127.0.0.1", 0))
            url = f"https://127.0.0.1:{not_listening.getsockname()[1]}"
            webhook = {"clientConfig": {"url": url}, "conversionReviewVersions": ["v1"]}
            conversion = {"strategy": "Webhook", "webhook": webhook}
            cluster.call("PATCH", f"{CRDS}/rayjobs.ray.io", {"spec": {"conversion": conversion}})
            eventually(lambda: cluster.server.request("GET", "/apis/ray.io/v1/rayjobs?limit=1").status == 500)
            assert held(read_cluster(reader.kubeconfig, None)) == [("a", "v1alpha1")]
            watched.until_snapshot(lambda snapshot: held(snapshot) == [("a", "v1alpha1")])
            watched.until_equal_to_a_fresh_read(reader)

            cluster.call(
                "PATCH", f"{CRDS}/rayjobs.ray.io", {"spec": {"conversion": {"strategy": "None", "webhook": None}}}
            )
        watched.until_snapshot(lambda snapshot: held(snapshot) == [("a", "v1")])
    finally:
        cluster.empty()
        cluster.uninstall(RayJob)


def test_an_object_that_cannot_be_decoded_is_named_and_the_rest_stand(cluster, reader, watched):
    cluster.install(JobSet, "v1alpha2")
    cluster.create(build.obj("jobset.x-k8s.io/v1alpha2", "JobSet", "good", "default"))
    watched.until_snapshot(lambda snapshot: names(snapshot, JobSet) == ["good"])
    bad = cluster.create(build.obj("jobset.x-k8s.io/v1alpha2", "JobSet", "bad", "default", spec={"suspend": "maybe"}))

    snapshot = watched.until_snapshot(lambda snapshot: snapshot.malformed)
    assert ([found.ref for found in snapshot.malformed], names(snapshot, JobSet)) == (["JobSet/default/bad"], ["good"])
    watched.until_equal_to_a_fresh_read(reader)

    cluster.patch(bad, {"spec": {"suspend": True}})
    watched.until_snapshot(lambda snapshot: names(snapshot, JobSet) == ["bad", "good"] and not snapshot.malformed)


def test_a_lease_that_lapses_or_revives_starts_a_pass(cluster, reader, watch):
    def renewed(seconds):
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        return {"spec": {"renewTime": now, "leaseDurationSeconds": seconds}}

    def lapsed(snapshot):
        return snapshot.get(Lease, "leader", "default").lapsed(snapshot.current_at(Lease))

    lease = cluster.create(build.obj("coordination.k8s.io/v1", "Lease", "leader", "default", **renewed(3600)))
    watched = watch(reader.kubeconfig, pace=replace(QUICK_PACE, least_idle=600, most_idle=600, after_change=600))
    watched.until_healthy()

    cluster.patch(lease, renewed(1))
    watched.until_snapshot(lapsed)
    cluster.patch(lease, renewed(3600))
    watched.until_snapshot(lambda snapshot: not lapsed(snapshot))


def test_random_changes_and_disconnects_end_equal_to_a_fresh_list(cluster, proxy, reader, watched):
    chance, faults = random.Random(7), random.Random(8)
    troubles = [DROP, CUT, Answer(410, in_watch=True), Answer(429), Answer(500), Answer(503, in_watch=True)]
    proxy.inject(lambda request: faults.choice(troubles) if faults.random() < 0.3 else None)
    existing = {}

    for step in range(200):
        name = f"object-{chance.randrange(12)}"
        made = chance.choice(
            [node(name), build.obj("v1", "Event", name, "default", involvedObject={"namespace": "default"})]
        )
        key = (made["kind"], name)
        if key not in existing:
            existing[key] = cluster.create(made)
        elif chance.random() < 0.4:
            cluster.delete(existing.pop(key))
        else:
            cluster.patch(made, {"metadata": {"labels": {"step": str(step)}}})
        if chance.random() < 0.03:
            # Waiting for a watch to be tried again spreads the changes over many connections.
            proxy.disconnect()
            began = len(proxy.requests)
            eventually(lambda began=began: any(r.watch and r.path == NODES for r in proxy.requests[began:]))

    proxy.heal()
    watched.until_equal_to_a_fresh_read(reader)
    expected = sorted(["first", *(name for kind, name in existing if kind == "Node")])
    assert names(watched.service.state().report.snapshot) == expected
