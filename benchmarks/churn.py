"""What goes on in the cluster while the dashboard is measured."""

import multiprocessing
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count, cycle
from multiprocessing.connection import Connection
from threading import Event

from benchmarks.figure import Figure
from benchmarks.objects import Factory, Json
from benchmarks.site import Site
from tests.support.cluster import Cluster
from tests.support.cluster_etcd import Etcd

MARKER = ("marker", "services")
"""The name and namespace of a pod whose label `step` says how far the churn has come."""
_STEP_SECONDS, _BORN_EACH_STEP = 0.1, 5
_STAGES, _STEPS_PER_STAGE = 4, 15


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
    """200 pod changes a second, from a process of its own, so that it waits for no interpreter that is measured."""

    def __init__(self, site: Site) -> None:
        self._etcd, self._namespaces = site.cluster.server.etcd, sorted({t.partition("/")[0] for t in site.causes})
        self.steps: list[float] = []
        """When each step was sent, by `time.monotonic`. Filled once the churn has ended."""

    @contextmanager
    def running(self) -> Iterator["Churn"]:
        processes = multiprocessing.get_context("spawn")
        ours, theirs = processes.Pipe()
        processes.Process(target=_churn, args=(self._etcd, self._namespaces, theirs), daemon=True).start()
        theirs.close()
        ours.recv()
        try:
            yield self
        finally:
            ours.send("stop")
            self.steps = ours.recv()

    def rate(self) -> Figure:
        achieved = _STAGES * _BORN_EACH_STEP * (len(self.steps) - 1) / (self.steps[-1] - self.steps[0])
        return Figure("pod changes a second", achieved, "")


class Tasks:
    """Short-lived pods under new names. Each is created, bound, relabelled and deleted, so the size stays the same."""

    def __init__(self, namespaces: Sequence[str]) -> None:
        self._namespaces, self._make = cycle(namespaces), Factory(2, datetime.now(UTC))
        self._spec = self._make.pod_spec("batch", {"cpu": "10m", "memory": "16Mi"})
        self._born: dict[int, list[Json]] = {}

    def step(self, number: int) -> tuple[list[Json], list[Json]]:
        """The pods to write, and those to delete. Each pod is in the next namespace, so all of them take turns."""
        make = self._make
        self._born[number] = [
            make.pod(f"task-{number}-{i}", next(self._namespaces), self._spec, None) for i in range(_BORN_EACH_STEP)
        ]
        new, unbound, bound = (self._born.get(number - stage * _STEPS_PER_STAGE, []) for stage in range(_STAGES - 1))
        marker = make.pod(*MARKER, self._spec, "batch-0003", labels={"step": str(number)})
        for pod in unbound:
            pod.update(spec=marker["spec"], status=marker["status"])
        for pod in bound:
            pod["metadata"]["labels"] = {"stage": "last"}
        return [*new, *unbound, *bound, marker], self._born.pop(number - (_STAGES - 1) * _STEPS_PER_STAGE, [])


def _churn(etcd: Etcd, namespaces: Sequence[str], parent: Connection) -> None:
    tasks, sent = Tasks(namespaces), []

    def step(number: int) -> None:
        written, deleted = tasks.step(number)
        sent.append(time.monotonic())
        etcd.write(written, deleted)

    with repeating(step, _STEP_SECONDS):
        parent.send("started")
        parent.recv()
    parent.send(sent)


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
