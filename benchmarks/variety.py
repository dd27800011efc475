"""A full Kueue cluster whose nodes and pods come in as many shapes as those of a real GPU fleet."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from benchmarks.lean import ROOM, Amounts, LeanFactory, times
from benchmarks.objects import GPU, POOL, Json

_MODELS = {
    "cpu": (0, 18),
    "model-a": (8, 36),
    "model-b": (2, 26),
    "model-c": (4, 9),
    "model-d": (4, 5),
    "model-e": (8, 3),
    "model-f": (8, 2),
    "model-g": (1, 1),
}
"""For each flavor, the GPUs of a node and its percentage of the nodes."""
_BUILDS = ((96, 384), (104, 512), (64, 256), (128, 768))
"""A node's cores and GiB."""
_JOBS_PER_NODE, _JOBS_PER_QUEUE, _QUEUES_PER_COHORT = 5.4, 200, 10


def varied(jobs: int) -> Iterator[Json]:
    """One-pod jobs take the first flavor with quota and the first node with room, until neither is left."""
    make = LeanFactory()
    free: dict[str, dict[str, Counter[str]]] = defaultdict(dict)
    for flavor, (gpus, percent) in _MODELS.items():
        yield make.flavor(flavor)
        for i in range(max(round(jobs / _JOBS_PER_NODE * percent / 100), 1)):
            cores, gib = make.random.choices(_BUILDS, (12, 5, 2, 1))[0]
            free[flavor][f"{flavor}-{i}"] = room = Counter({"cpu": cores, "memory": gib * 1024, GPU: gpus})
            yield make.host(flavor, i, room)
    cohorts = max(jobs // _JOBS_PER_QUEUE // _QUEUES_PER_COHORT, 1)
    queues = cohorts * _QUEUES_PER_COHORT
    quotas = {f: {r: sum(room[r] for room in pool.values()) // queues for r in ROOM} for f, pool in free.items()}
    for i in range(queues):
        yield from make.team(f"team-{i}", f"org-{i % cohorts}", quotas)
    left = {(i, f): dict(times(quotas[f], _QUEUES_PER_COHORT)) for i in range(cohorts) for f in quotas}
    shapes = _pod_shapes(make)
    popularity = [(1, 6, 0.06)[min(int(shape.get(GPU, 0)), 2)] / (rank + 10) for rank, shape in enumerate(shapes)]
    for i, asks in enumerate(make.random.choices(shapes, popularity, k=jobs)):
        team = make.random.randrange(queues)
        is_choosy = GPU in asks and make.random.random() < 1 / 3
        models = sorted(make.random.sample(list(_MODELS)[1:6], make.random.randint(1, 2))) if is_choosy else []
        flavor = next((f for f in models or _MODELS if _take(left[team % cohorts, f], asks)), "")
        host = next((name for name, room in free.get(flavor, {}).items() if _take(room, asks)), "")
        yield from make.job(f"team-{team}", f"job-{i}", asks, flavor, host, **_only_on(models))


def _pod_shapes(make: LeanFactory) -> list[Amounts]:
    """In the order of their popularity."""
    shapes: list[Amounts] = [
        {"cpu": cores * max(gpus, 1), "memory": cores * max(gpus, 1) * gib * 1024} | ({GPU: gpus} if gpus else {})
        for gpus, cores, gib in product((0, 1, 2, 4, 8), (3, 4, 8, 11, 12, 16), (2, 3, 4, 6))
    ]
    make.random.shuffle(shapes)
    return shapes


def _take(room: dict[str, int] | dict[str, float], asks: Amounts) -> bool:
    if any(room[resource] < amount for resource, amount in asks.items()):
        return False
    for resource, amount in asks.items():
        room[resource] -= int(amount)
    return True


def _only_on(models: Sequence[str]) -> Json:
    terms = [{"matchExpressions": [{"key": POOL, "operator": "In", "values": models}]}]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    return {"affinity": {"nodeAffinity": required}} if models else {}
