"""Full Kueue clusters in which a search for fixes is costly, each for a reason of its own."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchmarks.generate import NOW
from benchmarks.kueue import API, FAIR_SHARING
from benchmarks.objects import GPU, POOL, Factory, Json

_RACK, _HOST = "example.com/rack", "kubernetes.io/hostname"
_ROOM = {"cpu": 96, "memory": 768 * 1024, GPU: 8}
_PREEMPTION = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}

Amounts = Mapping[str, int]
"""Memory is in MiB."""


def racks(nodes: int) -> Iterator[Json]:
    """Every other node is full, and a gang for each four nodes needs over half of one rack. No two gangs are alike."""
    make = _Maker()
    yield make.object(API, "Topology", "site", spec={"levels": [{"nodeLabel": _RACK}, {"nodeLabel": _HOST}]})
    yield from make.pool("gpu", nodes, topologyName="site")
    yield from make.team("team-0", "", {"gpu": nodes})
    for i in range(0, nodes, 2):
        yield from make.job("team-0", f"running-{i}", "gpu", _pod(8), [f"gpu-{i}"], in_a_rack=True)
    for i in range(nodes // 4):
        yield from make.job("team-0", f"waiting-{i}", "gpu", _pod(8, 1024 + i), count=9 + i % 7, in_a_rack=True)


def reclaiming(gpus: int) -> Iterator[Json]:
    """Under fair sharing ten queues borrow from ten others, whose waiting jobs all may preempt."""
    make = _Maker()
    yield make.object("v1", "ConfigMap", "kueue-manager-config", "kueue-system", data=FAIR_SHARING)
    yield from make.pool("gpu", gpus // 8)
    for i in range(20):
        yield from make.team(f"team-{i}", "org", {"gpu": gpus / 160}, preemption=_PREEMPTION)
    for i in range(gpus):
        team = i % 10 if i % 40 < 30 else 10 + i % 10
        yield from make.job(f"team-{team}", f"running-{i}", "gpu", _pod(1), [f"gpu-{i // 8}"], priority=100)
    for i in range(gpus // 2):
        count, priority = make.random.randint(1, 8), make.random.choice((0, 200))
        team = 10 + i % 10
        yield from make.job(f"team-{team}", f"waiting-{i}", "gpu", _pod(8, 1024 + i), count=count, priority=priority)


def varied(jobs: int) -> Iterator[Json]:
    """One-pod jobs of many sizes fill 40 queues in 4 cohorts on 6 flavors, and the last ones wait."""
    make, flavors, nodes = _Maker(), [f"model-{i}" for i in range(6)], jobs // 38
    for flavor in flavors:
        yield from make.pool(flavor, nodes)
    for i in range(40):
        yield from make.team(f"team-{i}", f"org-{i % 4}", dict.fromkeys(flavors, nodes / 40))
    in_cohort, on_node = Counter[tuple[int, str]](), {flavor: [0] * nodes for flavor in flavors}
    for i in range(jobs):
        team, flavor = int(40 * make.random.random() ** 1.3), make.random.choice(flavors)
        gpus = make.random.choices((1, 2, 4, 8), (85, 7, 4, 4))[0]
        node = next((n for n, used in enumerate(on_node[flavor]) if used + gpus <= 8), None)
        hosts = []
        if node is not None and in_cohort[team % 4, flavor] + gpus <= 10 * (nodes // 5):
            hosts = [f"{flavor}-{node}"]
            on_node[flavor][node] += gpus
            in_cohort[team % 4, flavor] += gpus
        yield from make.job(f"team-{team}", f"job-{i}", flavor, _pod(gpus, make.random.randrange(1, 64) * 512), hosts)


def _pod(gpus: int, memory: int = 1024) -> Amounts:
    return {"cpu": gpus, "memory": memory, GPU: gpus}


def _written(amounts: Amounts, times: float = 1) -> dict[str, str]:
    return {name: f"{int(amount * times)}{'Mi' * (name == 'memory')}" for name, amount in amounts.items()}


class _Maker(Factory):
    def __init__(self) -> None:
        super().__init__(1, NOW)
        self._age = 80_000

    def pool(self, name: str, nodes: int, **spec: Any) -> Iterator[Json]:
        yield self.object(API, "ResourceFlavor", name, spec={"nodeLabels": {POOL: name}, **spec})
        yield from (self.node(f"{name}-{i}", name, i // 16, _written(_ROOM)) for i in range(nodes))

    def team(self, name: str, cohort: str, nodes: Mapping[str, float], **spec: Any) -> Iterator[Json]:
        """Its quota on each flavor is what so many nodes hold."""
        flavors = [
            {"name": flavor, "resources": [{"name": r, "nominalQuota": q} for r, q in _written(_ROOM, count).items()]}
            for flavor, count in nodes.items()
        ]
        groups = [{"coveredResources": list(_ROOM), "flavors": flavors}]
        spec |= {"cohortName": cohort, "namespaceSelector": {}, "resourceGroups": groups}
        yield self.object("v1", "Namespace", name)
        yield self.object(API, "ClusterQueue", name, spec=spec)
        yield self.object(API, "LocalQueue", "main", name, spec={"clusterQueue": name})

    def job(
        self,
        team: str,
        name: str,
        flavor: str,
        asks: Amounts,
        hosts: Sequence[str] = (),
        *,
        count: int = 1,
        priority: int = 0,
        in_a_rack: bool = False,
    ) -> Iterator[Json]:
        """It runs on `hosts`, or waits if there are none. Each is a second younger than the last."""
        self._age -= 1
        age, requests = self._age, _written(asks)
        container = {"name": "main", "resources": {"requests": requests, "limits": requests}}
        pod_spec = {"containers": [container], "nodeSelector": {POOL: flavor}}
        annotations = {"kueue.x-k8s.io/podset-required-topology": _RACK} if in_a_rack else {}
        template = {"metadata": {"annotations": annotations}, "spec": pod_spec}
        spec: Json = {"parallelism": count, "completions": count, "suspend": not hosts, "template": template}
        job = self.object(
            "batch/v1", "Job", name, team, age=age, labels={"kueue.x-k8s.io/queue-name": "main"}, spec=spec
        )
        pod_set: Json = {"name": "main", "count": count, "template": template}
        assignment: Json = {"name": "main", "flavors": dict.fromkeys(asks, flavor), "resourceUsage": requests}
        if in_a_rack:
            pod_set["topologyRequest"] = {"required": _RACK}
            domains = [{"values": [host], "count": 1} for host in hosts]
            assignment["topologyAssignment"] = {"levels": [_HOST], "domains": domains}
        status: Json = {"conditions": [self.condition("QuotaReserved", "False", "Pending", age=age)]}
        if hosts:
            conditions = [self.condition(each, reason=each, age=age) for each in ("QuotaReserved", "Admitted")]
            status = {"admission": {"clusterQueue": team, "podSetAssignments": [assignment]}, "conditions": conditions}
        spec = {"queueName": "main", "priority": priority, "podSets": [pod_set]}
        yield job
        yield self.object(API, "Workload", f"job-{name}", team, age=age, owner=job, spec=spec, status=status)
        yield from (self.pod(f"{name}-{i}", team, pod_spec, host, age=age, owner=job) for i, host in enumerate(hosts))
