"""A generated cluster behind a real API server, and the real dashboard in front of it. All on loopback."""

import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import psutil

from benchmarks import generate
from benchmarks.bench import QUEUELENS, Bench
from benchmarks.sizes import SIZES
from tests.support.browser import free_port, get
from tests.support.cluster import Account, Cluster
from tests.support.cluster_server import ControlPlane, eventually

_BATCH = 5000


@dataclass(frozen=True)
class Site:
    cluster: Cluster
    account: Account
    """With the least rights that queuelens needs."""
    causes: Mapping[str, str]


@contextmanager
def live_site(bench: Bench, size: str) -> Iterator[Site]:
    generated = generate.Cluster(SIZES[size], now=datetime.now(UTC))
    with TemporaryDirectory(dir=bench.folder) as folder, ControlPlane(Path(folder)) as server:
        cluster, objects = Cluster(server), generated.objects()
        while batch := list(islice(objects, _BATCH)):
            cluster.restore(batch)
        site = Site(cluster, cluster.account(), generated.causes)
        # The first read also waits for the API server's caches to fill.
        bench.run([QUEUELENS, "why", "--kubeconfig", site.account.kubeconfig])
        yield site


@dataclass(frozen=True)
class Dashboard:
    url: str
    pid: int

    def cpu_seconds(self) -> float:
        times = psutil.Process(self.pid).cpu_times()
        return times.user + times.system

    def own_memory_mib(self) -> float:
        """Its resident size without the workers, which come and go, so this is what would show a leak."""
        return psutil.Process(self.pid).memory_info().rss / 2**20

    def memory_mib(self) -> float:
        """With its workers. A page that they share counts once, as it does against a container's limit."""
        server, total = psutil.Process(self.pid), 0
        for process in (server, *server.children()):
            with suppress(psutil.Error):  # a worker may end at any moment
                total += process.memory_full_info().pss
        return total / 2**20

    def ready(self) -> bool:
        with suppress(OSError):
            return bool(get(f"{self.url}/readyz"))
        return False


@contextmanager
def dashboard(bench: Bench, *source: str | Path, **settings: str) -> Iterator[Dashboard]:
    port = free_port()
    # Generated clusters share a UID, so in one history each would read as a great edit of the one before.
    env = bench.env | {"XDG_STATE_HOME": mkdtemp(dir=bench.folder)} | settings
    with subprocess.Popen([QUEUELENS, "serve", f"--port={port}", *source], env=env) as process:
        try:
            served = Dashboard(f"http://127.0.0.1:{port}", process.pid)
            eventually(served.ready, "the first Report", patience=300)
            yield served
        finally:
            process.kill()
