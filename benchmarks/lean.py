"""Objects with little in them that queuelens can skip, so that `json.load` is a hard baseline to meet."""

from collections.abc import Iterator, Mapping
from typing import Any

from benchmarks.generate import NOW
from benchmarks.kueue import API
from benchmarks.objects import GPU, POOL, Factory, Json

RACK, HOST = "example.com/rack", "kubernetes.io/hostname"
Amounts = Mapping[str, float]
"""Memory is in MiB."""
ROOM: Amounts = {"cpu": 96, "memory": 768 * 1024, GPU: 8}


def times(amounts: Amounts, factor: float) -> Amounts:
    return {name: amount * factor for name, amount in amounts.items()}


def _written(amounts: Amounts) -> dict[str, str]:
    return {name: f"{int(amount)}{'Mi' * (name == 'memory')}" for name, amount in amounts.items()}


class LeanFactory(Factory):
    def __init__(self) -> None:
        super().__init__(1, NOW)
        self._age = 80_000

    def flavor(self, name: str, **spec: Any) -> Json:
        return self.object(API, "ResourceFlavor", name, spec={"nodeLabels": {POOL: name}, **spec})

    def host(self, pool: str, number: int, room: Amounts = ROOM) -> Json:
        name, allocatable = f"{pool}-{number}", _written(room) | {"pods": "110"}
        status = {"allocatable": allocatable, "capacity": allocatable, "conditions": [self.condition("Ready")]}
        labels = {HOST: name, RACK: f"rack-{number // 16}", POOL: pool}
        return self.object("v1", "Node", name, labels=labels, status=status)

    def pool(self, name: str, nodes: int, **spec: Any) -> Iterator[Json]:
        yield self.flavor(name, **spec)
        yield from (self.host(name, i) for i in range(nodes))

    def team(self, name: str, cohort: str, quotas: Mapping[str, Amounts], **spec: Any) -> Iterator[Json]:
        """`quotas` are by flavor."""
        flavors = [
            {"name": flavor, "resources": [{"name": r, "nominalQuota": q} for r, q in _written(quota).items()]}
            for flavor, quota in quotas.items()
        ]
        groups = [{"coveredResources": list(ROOM), "flavors": flavors}]
        spec |= {"cohortName": cohort, "namespaceSelector": {}, "resourceGroups": groups}
        yield self.object("v1", "Namespace", name)
        yield self.object(API, "ClusterQueue", name, spec=spec)
        yield self.object(API, "LocalQueue", "main", name, spec={"clusterQueue": name})

    def spec(self, asks: Amounts, **fields: Any) -> Json:
        """With an image of its own."""
        resources = dict.fromkeys(("requests", "limits"), _written(asks))
        image = f"registry.example.com/train:{self.hex(8)}"
        return {"containers": [{"name": "main", "image": image, "resources": resources}], **fields}

    def lean_pod(self, name: str, team: str, spec: Json, host: str, phase: str = "Running", **metadata: Any) -> Json:
        """It waits for a node if `host` is empty."""
        scheduled = self.condition("PodScheduled", str(bool(host)), "" if host else "Unschedulable")
        status = {"phase": phase if host else "Pending", "conditions": [scheduled]}
        return self.object("v1", "Pod", name, team, spec=spec | {"nodeName": host}, status=status, **metadata)

    def job(
        self,
        team: str,
        name: str,
        asks: Amounts,
        flavor: str = "",
        host: str = "",
        *,
        count: int = 1,
        priority: int = 0,
        in_a_rack: bool = False,
        **fields: Any,
    ) -> Iterator[Json]:
        """With a `flavor` it is admitted, and has one pod. Each is a second younger than the last."""
        self._age -= 1
        age, pod_spec = self._age, self.spec(asks, **fields)
        annotations = {"kueue.x-k8s.io/podset-required-topology": RACK} if in_a_rack else {}
        template = {"metadata": {"annotations": annotations, "labels": {"run": self.hex(16)}}, "spec": pod_spec}
        spec: Json = {"parallelism": count, "completions": count, "suspend": not flavor, "template": template}
        labels = {"kueue.x-k8s.io/queue-name": "main"}
        job = self.object("batch/v1", "Job", name, team, age=age, labels=labels, spec=spec)
        pod_set: Json = {"name": "main", "count": count, "template": template}
        assignment: Json = {"name": "main", "flavors": dict.fromkeys(asks, flavor), "resourceUsage": _written(asks)}
        if in_a_rack:
            pod_set["topologyRequest"] = {"required": RACK}
            assignment["topologyAssignment"] = {"levels": [HOST], "domains": [{"values": [host], "count": 1}]}
        status: Json = {"conditions": [self.condition("QuotaReserved", "False", "Pending", age=age)]}
        if flavor:
            conditions = [self.condition(each, reason=each, age=age) for each in ("QuotaReserved", "Admitted")]
            status = {"admission": {"clusterQueue": team, "podSetAssignments": [assignment]}, "conditions": conditions}
        spec = {"queueName": "main", "priority": priority, "podSets": [pod_set]}
        yield job
        yield self.object(API, "Workload", f"job-{name}", team, age=age, owner=job, spec=spec, status=status)
        if flavor:
            yield self.lean_pod(
                f"{name}-0", team, pod_spec | {"nodeSelector": {POOL: flavor}}, host, age=age, owner=job
            )
