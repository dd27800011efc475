"""The generated cluster's Kueue half: full cohorts on the GPU pool, and the jobs that wait in them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle

from benchmarks.objects import GPU, POOL, Factory, Json
from benchmarks.sizes import Size

API = "kueue.x-k8s.io/v1beta2"
_SMALL = {"cpu": "1", "memory": "4Gi"}
_WHOLE_NODE = {"cpu": "1", "memory": "4Gi", GPU: "8"}
_LENT = 4
FAIR_SHARING = {
    "controller_manager_config.yaml": """\
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}
"""
}
_MISTAKES = (
    ("kueue/exceeds-max-quota", {"requests": {"cpu": "90", "memory": "4Gi"}, "count": 5000}),
    ("kueue/local-queue-missing", {"local_queue": "mian"}),
    ("kueue/flavor-mismatch", {"pool": "tpu"}),
    ("kueue/resource-not-covered", {"requests": {**_SMALL, "ephemeral-storage": "1Gi"}}),
)
# The part that a queue plays in each ten. Every cohort is exactly full: the borrower holds what the lender lacks.
_PARTS = ("lender", "borrower", "strict", "stopped", "capped", *["plain"] * 5)
_BUSY = {"lender": "kueue/quota-lent", "stopped": "kueue/queue-stopped"}


@dataclass
class _Queue:
    name: str
    part: str
    cohort: str
    cpus: int = 0
    gpus: int = 0
    reserving: int = 0
    has_head: bool = False


class KueuePool:
    def __init__(self, make: Factory, size: Size, queues: int, nodes: list[str], causes: dict[str, str]) -> None:
        self._make, self._size, self._causes = make, size, causes
        self._nodes = cycle(nodes)
        whole_tens = queues - queues % 10
        self._queues = [
            _Queue(f"team-{i:04}", _PARTS[i % 10] if i < whole_tens else "plain", f"org-{i // size.queues_per_cohort}")
            for i in range(queues)
        ]
        self._serial = 0

    def objects(self) -> Iterator[Json]:
        size, make = self._size, self._make
        for queue in self._queues:
            yield make.object("v1", "Namespace", queue.name)
            yield make.object(API, "LocalQueue", "main", queue.name, spec={"clusterQueue": queue.name})
        pending = size.workloads // 5
        running = size.workloads - pending
        pods_each = size.pods * 7 // 10 // running
        for _, queue in zip(range(running), cycle(self._queues)):
            yield from self._job(queue, count=pods_each, admitted=True)
        unplaceable = pending // 20
        for _, queue in zip(range(unplaceable), cycle(self._queues)):
            yield from self._job(queue, "node/fragmented", requests=_WHOLE_NODE, count=2, admitted=True)
        for _, queue in zip(range(pending - unplaceable), cycle(self._queues)):
            yield from self._waiting(queue)
        for _ in range(size.backlog):
            yield from self._waiting(self._queues[-1])
        yield make.object(API, "ResourceFlavor", "gpu", spec={"nodeLabels": {POOL: "gpu"}})
        for cohort in dict.fromkeys(queue.cohort for queue in self._queues):
            yield make.object(API, "Cohort", cohort, spec={})
        yield from map(self._cluster_queue, self._queues)
        if size.fair_sharing:
            yield make.object("v1", "ConfigMap", "kueue-manager-config", "kueue-system", data=FAIR_SHARING)

    def _waiting(self, queue: _Queue) -> Iterator[Json]:
        chance = self._make.random
        if queue.part == "strict":
            cause = "kueue/behind-strict-fifo-head" if queue.has_head else "kueue/quota-in-use"
            queue.has_head = True
            return self._job(queue, cause, count=_LENT)
        if queue.part == "plain" and chance.random() < 0.4:
            cause, mistake = chance.choice(_MISTAKES)
            return self._job(queue, cause, **mistake)
        requests = {"cpu": "1", "memory": f"{chance.randint(1, 64)}Gi"}
        return self._job(
            queue, _BUSY.get(queue.part, "kueue/quota-in-use"), requests=requests, count=chance.randint(1, _LENT)
        )

    def _job(
        self,
        queue: _Queue,
        cause: str = "",
        *,
        requests: dict[str, str] = _SMALL,
        count: int = 1,
        pool: str = "gpu",
        local_queue: str = "main",
        admitted: bool = False,
    ) -> Iterator[Json]:
        make = self._make
        self._serial += 1
        # Each is a second younger than the last, so a queue's order is the order of making.
        name, age = f"train-{self._serial}", 80_000 - self._serial
        if cause:
            self._causes[f"{queue.name}/{name}"] = cause
        labels = {"app": name, "example.com/team": queue.name}
        template = {"metadata": {"labels": labels}, "spec": make.pod_spec(pool, requests)}
        job = make.object(
            "batch/v1",
            "Job",
            name,
            queue.name,
            age=age,
            labels={"kueue.x-k8s.io/queue-name": local_queue},
            spec={"parallelism": count, "completions": count, "suspend": not admitted, "template": template},
            status={"active": count, "ready": 0 if cause else count} if admitted else {},
        )
        yield job
        spec = {"active": True, "priority": 0, "queueName": local_queue}
        spec["podSets"] = [{"name": "main", "count": count, "template": template}]
        refused = [make.condition("QuotaReserved", "False", "Pending", "couldn't assign flavors to pod set main", age)]
        status = self._admit(queue, requests, count, age) if admitted else {"conditions": refused}
        yield make.object(
            API, "Workload", f"job-{name}-{make.hex(5)}", queue.name, age=age, owner=job, spec=spec, status=status
        )
        for i in range(count if admitted else 0):
            node = None if cause else next(self._nodes)
            pod_labels = {**labels, "batch.kubernetes.io/job-name": name, "kueue.x-k8s.io/podset": "main"}
            yield make.pod(f"{name}-{i}", queue.name, template["spec"], node, age=age, owner=job, labels=pod_labels)

    def _admit(self, queue: _Queue, requests: dict[str, str], count: int, age: int) -> Json:
        gpus = int(requests.get(GPU, 0)) * count
        queue.cpus += count
        queue.gpus += gpus
        queue.reserving += 1
        usage = {"cpu": str(count), "memory": f"{4 * count}Gi", **({GPU: str(gpus)} if gpus else {})}
        assignment = {"name": "main", "count": count, "flavors": dict.fromkeys(usage, "gpu"), "resourceUsage": usage}
        return {
            "admission": {"clusterQueue": queue.name, "podSetAssignments": [assignment]},
            "conditions": [self._make.condition(name, reason=name, age=age) for name in ("QuotaReserved", "Admitted")],
        }

    def _cluster_queue(self, queue: _Queue) -> Json:
        cpu = {"name": "cpu", "nominalQuota": queue.cpus + {"lender": _LENT, "borrower": -_LENT}.get(queue.part, 0)}
        if queue.part == "capped":
            cpu["borrowingLimit"] = 0
        quotas = [
            cpu,
            {"name": "memory", "nominalQuota": f"{4 * queue.cpus + 256}Gi"},
            {"name": GPU, "nominalQuota": queue.gpus},
        ]
        spec = {
            "cohortName": queue.cohort,
            "namespaceSelector": {},
            "preemption": {"reclaimWithinCohort": "Any" if self._size.fair_sharing else "Never"},
            "queueingStrategy": "StrictFIFO" if queue.part == "strict" else "BestEffortFIFO",
            "stopPolicy": "Hold" if queue.part == "stopped" else "None",
            "resourceGroups": [
                {"coveredResources": ["cpu", "memory", GPU], "flavors": [{"name": "gpu", "resources": quotas}]}
            ],
        }
        return self._make.object(
            API, "ClusterQueue", queue.name, spec=spec, status={"reservingWorkloads": queue.reserving}
        )
