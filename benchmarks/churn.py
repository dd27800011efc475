"""What goes on in the cluster while the dashboard is measured."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from threading import Event

from benchmarks.figure import Figure
from benchmarks.objects import Factory, Json
from tests.support.cluster import Cluster

MARKER = ("marker", "services")
"""The name and namespace of a pod whose label `step` says how far the churn has come."""
_CHANGES_A_SECOND, _STEP_SECONDS = 200, 0.1
_BORN_EACH_STEP = 5


@contextmanager
def repeating(step: Callable[[int], None], period: float) -> Iterator[None]:
    """In a thread, on a fixed timetable: a late step is made up for."""
    stop, started = Event(), time.monotonic()

    def repeat() -> None:
        for number in count():
            if stop.wait(started + number * period - time.monotonic()):
                return
            step(number)

    with ThreadPoolExecutor(1) as pool:
        repeated = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        repeated.result()


class Churn:
    """Short-lived pods under new names. Each is created, bound, relabelled and deleted, so the size stays the same."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._make = cluster, Factory(2, datetime.now(UTC))
        self._spec = self._make.pod_spec("batch", {"cpu": "10m", "memory": "16Mi"})
        self._pods: list[Json] = []
        self.steps: list[float] = []
        """When each step was sent, by `time.monotonic`."""
        self._changes = 0

    @contextmanager
    def running(self) -> Iterator["Churn"]:
        with repeating(self._step, _STEP_SECONDS):
            yield self

    def rate(self) -> Figure:
        achieved = self._changes / (self.steps[-1] - self.steps[0] + _STEP_SECONDS)
        return Figure("pod changes a second", achieved, "", detail=f"{_CHANGES_A_SECOND} were asked for")

    def _step(self, number: int) -> None:
        make, n = self._make, _BORN_EACH_STEP
        born = [make.pod(f"task-{number}-{i}", "services", self._spec, None) for i in range(n)]
        unbound, bound, old = self._pods[:n], self._pods[n : 2 * n], self._pods[2 * n :]
        running = make.pod(*MARKER, self._spec, "batch-0003", labels={"step": str(number)})
        for pod in unbound:
            pod.update(spec=running["spec"], status=running["status"])
        for pod in bound:
            pod["metadata"]["labels"] = {"stage": "last"}
        self._pods = [*born, *unbound, *bound]
        self.steps.append(time.monotonic())
        self._cluster.restore([running, *self._pods])
        for pod in old:
            self._cluster.delete(pod)
        self._changes += len(self._pods) + len(old)


def renew_leases(cluster: Cluster, nodes: int, second: int) -> None:
    """Each node's every ten seconds, and three leaders' every two."""
    leaders = ("kube-scheduler", "kube-controller-manager", "cloud-controller-manager") if second % 2 == 0 else ()
    due = [(name, "kube-system") for name in leaders]
    due += [(f"node-{i}", "kube-node-lease") for i in range(second % 10, nodes, 10)]
    spec = {"leaseDurationSeconds": 40, "renewTime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"}
    cluster.restore(
        {
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"name": name, "namespace": namespace, "uid": name},
            "spec": spec,
        }
        for name, namespace in due
    )
