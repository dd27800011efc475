"""A seeded cluster with Kueue, Volcano and NUMA zones, in which every pending job has one known cause.

Each scheduler has a pool of its own, so that the causes follow from the few numbers in this file.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path

import msgspec

from benchmarks.devices import ClaimedDevices
from benchmarks.gangs import GangPools
from benchmarks.kueue import KueuePool
from benchmarks.objects import GPU, Factory, Json
from benchmarks.sizes import Size

NOW = datetime(2026, 1, 1, 12, tzinfo=UTC)
_NODES_PER_RACK = 20
_POOLS = ("gpu", "gpu", "gpu", "batch", "hpc")
_ROOM = {
    "gpu": {"cpu": "96", "memory": "1Ti", GPU: "8"},
    "batch": {"cpu": "96", "memory": "512Gi"},
    "hpc": {"cpu": "64", "memory": "512Gi"},
}


class Cluster:
    def __init__(self, size: Size, seed: int = 1, now: datetime = NOW) -> None:
        self.size = size
        self._make = Factory(seed, now)
        self.causes: dict[str, str] = {}
        """By `namespace/name`. Complete once `objects` is exhausted."""

    def objects(self) -> Iterator[Json]:
        """Owners come before what they own. Call it once."""
        gpu_nodes = [f"gpu-{i:04}" for i, pool in zip(range(self.size.nodes), cycle(_POOLS)) if pool == "gpu"]
        return ClaimedDevices(self._make, self.size.claimed_devices, gpu_nodes, self.causes).among(self._unclaimed())

    def _unclaimed(self) -> Iterator[Json]:
        size, make = self.size, self._make
        nodes: dict[str, list[str]] = {pool: [] for pool in _ROOM}
        for name in ("kube-system", "services", "hpc"):
            yield make.object("v1", "Namespace", name, age=0)
        for i, pool in zip(range(size.nodes), cycle(_POOLS)):
            nodes[pool].append(f"{pool}-{i:04}")
            yield make.node(nodes[pool][-1], pool, i // _NODES_PER_RACK, _ROOM[pool])
        volcano_queues = size.queues // 10
        kueue = KueuePool(make, size, size.queues - volcano_queues, nodes["gpu"], self.causes)
        gangs = GangPools(make, size, volcano_queues, nodes, self.causes)
        made = Counter[str]()
        for part in (self._one_gpu_on_each(nodes["gpu"]), kueue.objects(), gangs.objects()):
            for obj in part:
                made[obj["kind"]] += 1
                yield obj
        yield from self._services(size.pods + size.giant_gang - made["Pod"], nodes["gpu"] + nodes["batch"])

    def write(self, path: Path, *, indent: int | None = None) -> None:
        """As `kubectl get -o json` prints it, with `indent=4`."""
        with path.open("wb") as file:
            file.write(b'{"apiVersion":"v1","items":[')
            for i, obj in enumerate(self.objects()):
                written = msgspec.json.encode(obj, order="sorted")
                if indent:
                    lines = b"\n" + msgspec.json.format(written, indent=indent)
                    written = lines.replace(b"\n", b"\n" + b" " * 2 * indent)
                file.write(b"," * (i > 0) + written)
            file.write(b'],"kind":"List","metadata":{"resourceVersion":""}}')

    def _one_gpu_on_each(self, nodes: list[str]) -> Iterator[Json]:
        """So no node has all 8 free, and a pod that wants 8 meets fragmentation."""
        for node in nodes:
            spec = self._make.pod_spec("gpu", {"cpu": "1", "memory": "4Gi", GPU: "1"})
            yield self._make.pod(f"inference-{node}", "services", spec, node)

    def _services(self, count: int, nodes: list[str]) -> Iterator[Json]:
        for i, node in zip(range(count), cycle(nodes), strict=False):
            spec = self._make.pod_spec(node.partition("-")[0], {"cpu": "100m", "memory": "128Mi"})
            yield self._make.pod(f"agent-{i}", "services", spec, node, labels={"app": f"agent-{i % 50}"})
