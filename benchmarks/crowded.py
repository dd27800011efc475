"""Full clusters in which the diagnosis or a search for fixes is costly, each for a reason of its own."""

from collections.abc import Iterator

from benchmarks.kueue import API, FAIR_SHARING
from benchmarks.lean import HOST, RACK, ROOM, Amounts, LeanFactory, times
from benchmarks.objects import GPU, Json

_PREEMPTION = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}


def racks(nodes: int) -> Iterator[Json]:
    """Every other node is full, and a gang for each four nodes needs over half of one rack. No two gangs are alike."""
    make = LeanFactory()
    yield make.object(API, "Topology", "site", spec={"levels": [{"nodeLabel": RACK}, {"nodeLabel": HOST}]})
    yield from make.pool("gpu", nodes, topologyName="site")
    yield from make.team("team-0", "", {"gpu": times(ROOM, nodes)})
    for i in range(0, nodes, 2):
        yield from make.job("team-0", f"running-{i}", _pod(8), "gpu", f"gpu-{i}", in_a_rack=True)
    for i in range(nodes // 4):
        yield from make.job("team-0", f"waiting-{i}", _pod(8, 1024 + i), count=9 + i % 7, in_a_rack=True)


def reclaiming(gpus: int, fair: bool = False) -> Iterator[Json]:
    """Ten queues borrow from ten others, whose waiting jobs all may preempt."""
    make = LeanFactory()
    yield from _lent_out(make, gpus, fair)
    for i in range(gpus // 2):
        count, priority = make.random.randint(1, 8), make.random.choice((0, 200))
        yield from make.job(f"team-{10 + i % 10}", f"waiting-{i}", _pod(8, 1024 + i), count=count, priority=priority)


def fair_reclaiming(gpus: int) -> Iterator[Json]:
    return reclaiming(gpus, fair=True)


def borrowing(gpus: int, fair: bool = False, cohorts: int = 1) -> Iterator[Json]:
    """Ten queues borrow from ten others and want more, so each search for victims ends in vain."""
    make = LeanFactory()
    yield from _lent_out(make, gpus, fair, cohorts)
    for i in range(gpus // 2):
        size, priority = make.random.choice((1, 2, 4, 8)), make.random.choice((0, 50, 100))
        yield from make.job(f"team-{i % 10}", f"waiting-{i}", _pod(size, 1024 + i), priority=priority)


def fair_borrowing(gpus: int) -> Iterator[Json]:
    return borrowing(gpus, fair=True)


def deep_tree(gpus: int) -> Iterator[Json]:
    """The queues hang from a tree of Cohorts with six levels."""
    return borrowing(gpus, fair=True, cohorts=63)


def many_flavors(flavors: int) -> Iterator[Json]:
    """Each is one full node, and 200 jobs in 20 queues could take any."""
    make, names = LeanFactory(), [f"model-{i}" for i in range(flavors)]
    for team in range(20):
        quotas = {name: times(ROOM, i % 20 == team) for i, name in enumerate(names)}
        yield from make.team(f"team-{team}", "org", quotas, preemption=_PREEMPTION)
    for i, name in enumerate(names):
        yield from make.pool(name, 1)
        yield from make.job(f"team-{i % 20}", f"running-{i}", _pod(8), name, f"{name}-0")
    for i in range(200):
        yield from make.job(f"team-{i % 20}", f"waiting-{i}", _pod(1, 1024 + i))


def one_queue(gpus: int) -> Iterator[Json]:
    """One namespace has all the jobs, and as many wait as run."""
    make = LeanFactory()
    yield from make.pool("gpu", gpus // 8)
    yield from make.team("team-0", "", {"gpu": times(ROOM, gpus // 8)}, preemption=_PREEMPTION)
    for i in range(gpus):
        yield from make.job("team-0", f"running-{i}", _pod(1), "gpu", f"gpu-{i // 8}")
        yield from make.job("team-0", f"waiting-{i}", _pod(1))


def leftovers(count: int) -> Iterator[Json]:
    """A small cluster with so many finished pods, and as many Events about its waiting jobs."""
    make, objects = LeanFactory(), list(one_queue(80))
    yield from objects
    waiting = [obj["metadata"] for obj in objects if obj["metadata"]["name"].startswith("job-waiting")]
    for i in range(count):
        about = {"kind": "Workload"} | {key: waiting[i % 80][key] for key in ("name", "namespace", "uid")}
        said = {"reason": "Pending", "message": f"insufficient unused quota, {i} more needed"}
        yield make.object("v1", "Event", f"event-{i}", "team-0", age=600 + i % 3000, involvedObject=about) | said
        yield make.lean_pod(f"done-{i}", "team-0", make.spec(_pod(1)), f"gpu-{i % 10}", "Succeeded")


def distinct_pods(nodes: int) -> Iterator[Json]:
    """Without Kueue, a pod waits for each full node, and no two are alike."""
    make = LeanFactory()
    yield from (make.host("gpu", i) for i in range(nodes))
    for i in range(5 * nodes):
        yield _plain_pod(make, i, nodes, runs=i < 4 * nodes, asks=_pod(2, 1024 + i))


def one_per_node(nodes: int) -> Iterator[Json]:
    """Every node has a pod of one app, whose pods keep apart, and more of them wait."""
    make = LeanFactory()
    yield from (make.host("gpu", i) for i in range(nodes))
    for i in range(nodes + nodes // 4):
        yield _plain_pod(make, i, nodes, runs=i < nodes, asks=_pod(1), apart="solo")
    for i in range(2 * nodes, 11 * nodes):
        yield _plain_pod(make, i, nodes, runs=True, asks={"cpu": 1})


def spread_jobs(nodes: int) -> Iterator[Json]:
    """Each job's four pods keep apart, so the full nodes hold as many rules as there are jobs."""
    make = LeanFactory()
    yield from (make.host("gpu", i) for i in range(nodes))
    for i in range(4 * nodes + nodes // 4):
        yield _plain_pod(make, i, nodes, runs=i < 4 * nodes, asks=_pod(2), apart=f"job-{i // 4}")


def _pod(gpus: int, memory: int = 1024) -> Amounts:
    return {"cpu": 1, "memory": memory, GPU: gpus}


def _plain_pod(make: LeanFactory, number: int, nodes: int, runs: bool, asks: Amounts, apart: str = "") -> Json:
    """`apart` is its app, whose pods may not share a node."""
    terms = [{"labelSelector": {"matchLabels": {"app": apart}}, "topologyKey": HOST}] if apart else []
    spec = make.spec(asks, affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}})
    name, host = (f"running-{number}", f"gpu-{number % nodes}") if runs else (f"waiting-{number}", "")
    return make.lean_pod(name, "team-0", spec, host, labels={"app": apart, "run": name})


def _lent_out(make: LeanFactory, gpus: int, fair: bool, cohorts: int = 1) -> Iterator[Json]:
    """Twenty equal queues, of which the first ten hold three quarters of the GPUs."""
    if fair:
        yield make.object("v1", "ConfigMap", "kueue-manager-config", "kueue-system", data=FAIR_SHARING)
    yield from make.pool("gpu", gpus // 8)
    for i in range(1, cohorts):
        yield make.object(API, "Cohort", f"org-{i}", spec={"parentName": f"org-{(i - 1) // 2}"})
    for i in range(20):
        quotas = {"gpu": times(ROOM, gpus / 160)}
        yield from make.team(f"team-{i}", f"org-{max(cohorts - 1 - i, 0)}", quotas, preemption=_PREEMPTION)
    for i in range(gpus // 8 * 8):
        team = i % 10 if i % 40 < 30 else 10 + i % 10
        yield from make.job(f"team-{team}", f"running-{i}", _pod(1), "gpu", f"gpu-{i // 8}", priority=100)
