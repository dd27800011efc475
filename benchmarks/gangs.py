"""The generated cluster's other half: Volcano on the batch pool, and coscheduled gangs on the NUMA pool."""

from collections.abc import Iterator
from itertools import cycle

import xxhash

from benchmarks.objects import GPU, POOL, Factory, Json
from benchmarks.sizes import Size

_SCHEDULER = "scheduler-plugins-scheduler"
_SCHEDULER_CONFIG = f"""\
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- schedulerName: {_SCHEDULER}
  plugins: {{multiPoint: {{enabled: [{{name: Coscheduling}}, {{name: NodeResourceTopologyMatch}}]}}}}
"""
_VOLCANO = "scheduling.volcano.sh/v1beta1"
_RUNNING_PER_QUEUE, _PODS_PER_VCJOB = 10, 4
_ZONE_CPUS, _PINNED_CPUS = 32, 20


class GangPools:
    def __init__(
        self, make: Factory, size: Size, queues: int, nodes: dict[str, list[str]], causes: dict[str, str]
    ) -> None:
        self._make, self._size, self._queues, self._nodes, self._causes = make, size, queues, nodes, causes
        self._batch_nodes = cycle(nodes["batch"])

    def objects(self) -> Iterator[Json]:
        make, size = self._make, self._size
        yield make.object("v1", "Namespace", "scheduler-plugins")
        yield make.object(
            "v1",
            "ConfigMap",
            "scheduler-config",
            "scheduler-plugins",
            data={"scheduler-config.yaml": _SCHEDULER_CONFIG},
        )
        for i in range(self._queues):
            yield from self._volcano_queue(f"batch-{i:03}")
        for node in self._nodes["hpc"]:
            yield from self._pinned(node)
        # Each node has 24 CPUs free, 12 in each zone of 32.
        for i in range(size.workloads // 200):
            yield from self._gang(f"solver-{i}", "numa/no-zone-free", "hpc", {"cpu": "16"}, 2)
            yield from self._gang(f"mesh-{i}", "numa/pod-exceeds-zone", "hpc", {"cpu": "40"}, 2)
        if size.giant_gang:
            yield from self._gang("giant", "node/insufficient-free", "gpu", {"cpu": "1", GPU: "2"}, size.giant_gang)
        for i in range(size.odd_gangs):
            yield from self._odd_gang(i)

    def _volcano_queue(self, queue: str) -> Iterator[Json]:
        """Its running jobs use exactly its capability."""
        capability = _RUNNING_PER_QUEUE * _PODS_PER_VCJOB
        yield self._make.object("v1", "Namespace", queue)
        spec = {"weight": 1, "capability": {"cpu": str(capability)}}
        yield self._make.object(_VOLCANO, "Queue", queue, spec=spec, status={"state": "Open"})
        for i in range(_RUNNING_PER_QUEUE):
            yield from self._vcjob(f"etl-{i}", queue, _PODS_PER_VCJOB)
        yield from self._vcjob("report", queue, _PODS_PER_VCJOB, "volcano/capability-in-use")
        yield from self._vcjob("backfill", queue, capability + 1, "volcano/exceeds-capability")

    def _vcjob(self, name: str, queue: str, count: int, cause: str = "") -> Iterator[Json]:
        make = self._make
        phase = "Pending" if cause else "Running"
        if cause:
            self._causes[f"{queue}/{name}"] = cause
        pod_spec = make.pod_spec("batch", {"cpu": "1", "memory": "2Gi"}, schedulerName="volcano")
        tasks = [{"name": "worker", "replicas": count, "template": {"spec": pod_spec}}]
        spec = {"queue": queue, "schedulerName": "volcano", "minAvailable": count, "tasks": tasks}
        job = make.object(
            "batch.volcano.sh/v1alpha1", "Job", name, queue, spec=spec, status={"state": {"phase": phase}}
        )
        yield job
        group = f"{name}-{job['metadata']['uid']}"
        group_spec = {
            "queue": queue,
            "minMember": count,
            "minResources": {"cpu": str(count), "memory": f"{2 * count}Gi"},
        }
        yield make.object(_VOLCANO, "PodGroup", group, queue, owner=job, spec=group_spec, status={"phase": phase})
        annotations = {"scheduling.k8s.io/group-name": group, "volcano.sh/task-spec": "worker"}
        for i in range(0 if cause else count):
            yield make.pod(
                f"{name}-worker-{i}", queue, pod_spec, next(self._batch_nodes), owner=job, annotations=annotations
            )

    def _pinned(self, node: str) -> Iterator[Json]:
        """One Guaranteed pod in each of the node's two zones."""
        make = self._make
        names = [f"pinned-{node}-{zone}" for zone in range(2)]
        for name in names:
            yield make.pod(
                name, "hpc", make.pod_spec("hpc", {"cpu": str(_PINNED_CPUS), "memory": "64Gi"}, guaranteed=True), node
            )
        resources = [
            {"name": "cpu", "capacity": _ZONE_CPUS, "allocatable": _ZONE_CPUS, "available": _ZONE_CPUS - _PINNED_CPUS},
            {"name": "memory", "capacity": "256Gi", "allocatable": "256Gi", "available": "192Gi"},
        ]
        hashes = sorted(xxhash.xxh64_intdigest(name.encode(), xxhash.xxh64_intdigest(b"hpc")) for name in names)
        attributes = {
            "topologyManagerPolicy": "single-numa-node",
            "topologyManagerScope": "pod",
            "nodeTopologyPodsFingerprint": "pfp0v001"
            + xxhash.xxh64_hexdigest(b"".join(h.to_bytes(8, "little") for h in hashes)),
        }
        yield make.object(
            "topology.node.k8s.io/v1alpha2",
            "NodeResourceTopology",
            node,
            attributes=[{"name": name, "value": value} for name, value in attributes.items()],
            zones=[{"name": f"node-{zone}", "type": "Node", "resources": resources} for zone in range(2)],
        )

    def _odd_gang(self, i: int) -> Iterator[Json]:
        """Its request is its own, so no two of these share any work."""
        name, own = f"odd-{i}", {"cpu": f"{1000 + i}m"}
        match i % 5:
            case 0:
                return self._gang(name, "node/selector-mismatch", f"retired-{i}", own, 2)
            case 1:
                return self._gang(name, "node/resource-absent", "gpu", {**own, f"example.com/fpga-{i}": "1"}, 2)
            case 2:
                return self._gang(name, "node/pod-too-large", "gpu", {"cpu": str(97 + i)}, 2)
            case 3:
                return self._gang(name, "node/fragmented", "gpu", {**own, GPU: "8"}, 2)
        apart = {"labelSelector": {"matchLabels": {"app": name}}, "topologyKey": POOL}
        affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
        return self._gang(name, "node/spread-conflict", "gpu", own, 2, affinity=affinity)

    def _gang(
        self, name: str, cause: str, pool: str, requests: dict[str, str], count: int, **fields: Json
    ) -> Iterator[Json]:
        make = self._make
        self._causes[f"hpc/{name}"] = cause
        api = "scheduling.x-k8s.io"
        yield make.object(
            f"{api}/v1alpha1", "PodGroup", name, "hpc", spec={"minMember": count}, status={"phase": "Scheduling"}
        )
        spec = make.pod_spec(pool, {**requests, "memory": "8Gi"}, guaranteed=True, schedulerName=_SCHEDULER, **fields)
        for i in range(count):
            yield make.pod(f"{name}-{i}", "hpc", spec, None, labels={"app": name, f"{api}/pod-group": name})
