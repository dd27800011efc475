"""Runs the service against a test cluster with short timeouts, and compares it with a fresh read."""

from contextlib import contextmanager

from dashboard.service import Pace, Service
from dashboard.sources.cluster import read_cluster, watch_cluster
from dashboard.sources.cluster.timing import Timing
from tests.support.cluster_server import eventually

QUICK = Timing(
    watch=2,
    lease_watch=1,
    catch_up=1,
    overdue=2,
    grace=0.3,
    first_retry=0.1,
    reconnect=1,
    start_up=2,
    longest_retry=1,
    recheck=1,
)
QUICK_PACE = Pace(least_apart=0.02, confirm_stuck=0.5)


def contents(snapshot):
    """All that a fresh read must agree on, order included."""
    objects = {kind: list(found.items()) for kind, found in snapshot.objects.items()}
    states = {kind: (coverage.state, coverage.namespaces) for kind, coverage in snapshot.kinds.items()}
    return objects, states, snapshot.malformed


class Watched:
    def __init__(self, feed, service):
        self.feed, self.service = feed, service

    def until(self, condition):
        """The first state that meets the condition."""
        return eventually(lambda: condition(state := self.service.state()) and state, self.service.state)

    def until_snapshot(self, condition):
        return self.until(lambda state: state.report and condition(state.report.snapshot)).report.snapshot

    def until_problem(self, text):
        return self.until(lambda state: any(text in problem for problem in state.problems))

    def until_healthy(self):
        return self.until(lambda state: state.report and not (state.stale or state.problems or state.progress))

    def until_equal_to_a_fresh_read(self, account):
        self.until(
            lambda state: (
                state.report
                and not (state.stale or state.problems)
                and contents(state.report.snapshot) == contents(read_cluster(account.kubeconfig, None))
            )
        )


@contextmanager
def watching(kubeconfig, timing=QUICK, pace=QUICK_PACE):
    feed = watch_cluster(kubeconfig, None, timing=timing)
    service = Service(feed, pace)
    service.start()
    try:
        yield Watched(feed, service)
    finally:
        service.stop()
