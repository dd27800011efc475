"""How far the service trails a busy cluster."""

import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from statistics import median

from benchmarks.bench import Bench
from benchmarks.churn import MARKER, Churn
from benchmarks.figure import Figure
from benchmarks.site import live_site
from dashboard.model.pod import Pod
from dashboard.service import Service
from dashboard.sources.cluster import watch_cluster
from tests.support.cluster_server import eventually

_STEPS_IN_A_RUN = 300


def freshness(bench: Bench) -> Iterator[Figure]:
    """From a pod's change in etcd to a Report that has it, under 200 pod changes a second in all namespaces."""
    for size, most in (("typical", 1), ("large", 3)):
        yield from _measured(bench, size, most)


def limit_freshness(bench: Bench) -> Iterator[Figure]:
    """The same at the limit size."""
    yield from _measured(bench, "limit", 8)


def _measured(bench: Bench, size: str, most: float) -> Iterator[Figure]:
    with (
        live_site(bench, size) as site,
        Churn(site).running() as churn,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as server,
    ):
        first, arrivals = server.submit(_follow, site.account.kubeconfig, bench.runs * _STEPS_IN_A_RUN).result()
    steps = zip(churn.steps, arrivals, strict=False)
    delays = [arrived - sent for sent, arrived in steps][first : first + bench.runs * _STEPS_IN_A_RUN]
    slowest = [max(delays[at : at + _STEPS_IN_A_RUN]) for at in range(0, len(delays), _STEPS_IN_A_RUN)]
    detail = f"of all {len(delays):,}: the slowest {max(delays):.2f} s, the median {median(delays):.2f} s"
    yield Figure(f"{size}: the slowest change in 30 s", median(slowest), "s", most, detail)
    yield churn.rate()


def _follow(kubeconfig: str, steps: int) -> tuple[int, list[float]]:
    """Runs the service as `serve` does. Returns the first step that counts, and when each step reached a Report."""
    service, arrivals = Service(watch_cluster(kubeconfig, None)), list[float]()

    def arrived() -> int:
        report = service.state().report
        if marker := report and report.snapshot.get(Pod, *MARKER):
            arrivals.extend([time.monotonic()] * (int(marker.labels["step"]) + 1 - len(arrivals)))
        return len(arrivals)

    service.start()
    eventually(arrived, "the first Report with pods", patience=300)
    # The next passes take in all that happened during the first, which is the start and not the steady state.
    settled = service.state().generation + 2
    eventually(lambda: service.state().generation >= settled, "the end of the start", patience=300)
    first = arrived()
    last = first + steps
    eventually(lambda: arrived() >= last, "the last step", patience=600 + steps)
    service.stop()
    return first, arrivals
